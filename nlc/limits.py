"""The sizes past which a job is refused at once, and not after hours or by running out of memory."""

from nlc.messages import require_integer

GENES = 250_000
SAMPLES = 250_000
VALUES = 500_000_000
MATRIX_GENES = 25_000
PROFILE_GENES = 2_000
TIMES = 1_000
ROWS = 20_000_000
COURSE_PAIRS = 1_000_000
EDGES = 1_000_000


def require_within(size: int, limit: int, what: str, advice: str) -> None:
    """Raise, saying what to do instead, if ``size`` is past ``limit``."""
    if size > limit:
        raise ValueError(f"{size:,} {what} are past the limit of {limit:,}: {advice}")


def require_table(genes: int, samples: int, stored: int | None = None) -> None:
    """Raise if a table is past the limits. Of a sparse one, only the ``stored`` values count."""
    require_within(genes, GENES, "genes", "keep the expressed or most variable ones")
    require_within(samples, SAMPLES, "samples", "take a subsample, or pool similar cells")
    values = genes * samples if stored is None else stored
    require_within(values, VALUES, "values", "keep fewer genes or samples")


def pairs_of(genes: int, top: int | None) -> int:
    """How many pairs there are, or 1 if none; raise if the rows asked for are too many."""
    if top is not None:
        require_integer("top", top, 1)
    pairs, advice = genes * (genes - 1) // 2, "ask for the strongest, with top, or keep fewer genes"
    require_within(min(pairs, top or pairs), ROWS, "rows of output", advice)
    return max(1, pairs)
