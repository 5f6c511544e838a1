"""How often unrelated time courses are called related, by every measure in 256 simulated designs.

Each design first gets a few pairs. The worst of so many rates is mostly luck, so each measure's
worst designs are then run again, with many fresh pairs.
"""

import itertools

import numpy as np

from benchmarks.report import Table
from nlc.measures import MEASURES
from nlcbook import NAMES
from nlcbook.courses import KINDS, false_positives

WORST = 3
Design = tuple[str, int, bool, int, bool, bool]
DESIGNS: list[Design] = list(
    itertools.product(KINDS, (6, 12, 24, 48), *[(False, True)], (1, 3), *[(False, True)] * 2)  # type: ignore[arg-type]
)


def affordable(design: Design) -> int:
    """From 100 pairs for the largest designs to 1,000 for the smallest."""
    _, points, _, replicates, _, lags = design
    return max(100, 6000 // (points * replicates * (1 + lags)))


def rates(method: str, k: int, pairs: int, run: int) -> tuple[float, float]:
    kind, points, uneven, replicates, skewed, lags = DESIGNS[k]
    return false_positives(method, kind, points, uneven, replicates, skewed, lags, pairs, [run, k])


def main() -> None:
    header = (
        "Measure",
        "Mean at 5%",
        "Worst at 5%",
        "Mean at 0.5%",
        "Worst at 0.5%",
        "Worst design at 5%",
    )
    table = Table("level", header)
    for method in MEASURES:
        counts = np.array([affordable(design) for design in DESIGNS])
        first = np.array([rates(method, k, count, 0) for k, count in enumerate(counts)])
        excess = (first - [0.05, 0.005]) * np.sqrt(counts)[:, None]
        worst = np.unique(np.argsort(-excess, axis=0)[:WORST])
        again = np.array([rates(method, k, max(2000, 10 * counts[k]), 1) for k in worst])
        kind, points, *traits = DESIGNS[worst[again[:, 0].argmax()]]
        names = "uneven", "replicates", "skewed", "lags"
        present = [
            name
            for name, trait, usual in zip(names, traits, (0, 1, 0, 0), strict=True)
            if trait != usual
        ]
        mean, most = np.average(first, 0, counts), again.max(axis=0)
        shown = f"{mean[0]:.1%}", f"{most[0]:.1%}", f"{mean[1]:.2%}", f"{most[1]:.2%}"
        table.add(NAMES[method], *shown, ", ".join([kind, f"{points} points", *present]))
    table.save()


if __name__ == "__main__":
    main()
