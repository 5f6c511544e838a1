"""From a family of pairs to a ranked table, with warnings for what is missing from it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import DENSE, Array, by_rows, slices
from nlc.engine.running import TASK
from nlc.engine.tiles import best_rows, blocks, largest, pairs_in, tiles
from nlc.inference.driver import Driver
from nlc.inference.estimate import SAMPLED, announce
from nlc.inference.fdr import qvalues_among
from nlc.measures.base import GENES
from nlc.messages import listed, warn

CANDIDATES = 1000  # Of too many pairs, at least so many of the strongest are tested.
_UNRESOLVED = 0.005  # Smaller p-values are not all resolved alike, so they cannot rank pairs.


def _list_size(driver: Driver) -> float:
    """How many pairs to start in one task. A small family is cut in eight, if that is worth it."""
    full = TASK / 3 / driver.test.costs(driver.values)[1]
    return max(64, min(2**16, full, driver.plan.family / 8 + full / 100))


def run_listed(driver: Driver, i: Array, j: Array) -> Iterator[Array]:
    """Test the pairs (i, j)."""
    size = min(_list_size(driver), DENSE / 2 / driver.values.shape[2])
    parts = list(slices(len(i), size)) or [slice(0, 0)]
    return driver.run(((i[part], j[part]) for part in parts), len(parts))


def announce_all(driver: Driver, strongest: int = 0) -> None:
    """Say how long all the pairs will take."""
    i, j = np.random.default_rng(0).integers(len(driver.values), size=(2, SAMPLED))
    announce(driver, i[i != j], j[i != j], driver.plan.family, strongest)


def run_all(driver: Driver, top: int | None) -> tuple[Iterator[Array], int]:
    """Test all pairs or, if they are too many, the strongest; and say how many are skipped."""
    test, values = driver.test, driver.values
    every = driver.plan.family <= (limits.COURSE_PAIRS if top and test.null.fitted else limits.ROWS)
    announce_all(driver, strongest := 0 if every else max(CANDIDATES, top or 0))
    if every:
        # Wide tiles leave each first gene many partners, to share its draws.
        width = min(len(values), 4 * _list_size(driver) ** 0.5)
        each = tiles(len(values), _list_size(driver) / width, width)
        return driver.run((pairs_in(tile) for tile in each), len(each)), 0
    found = blocks(test.strengths, values, test.costs(values)[1], driver.runner)
    i, j, skipped = largest(found, strongest)
    return run_listed(driver, i, j), skipped


def tabulate(
    driver: Driver, genes: pd.Index, finished: Iterable[Array], skipped: int = 0, top: Any = None
) -> tuple[Array, pd.DataFrame]:
    """The best rows, and the columns that every result has. ``skipped`` pairs count as p = 1."""
    test, tally = driver.test, Counter({1.0: skipped} if skipped else {})
    flat, undefined, untested = np.ones(len(genes), bool), [], []

    def noted() -> Iterator[Array]:
        for rows in finished:
            p = rows["pvalue"]
            distinct, counts = np.unique(p[~np.isnan(p)], return_counts=True)
            tally.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
            missing = np.isnan(rows["statistic"])
            flat[rows["i"][~missing]] = flat[rows["j"][~missing]] = False
            undefined.append([rows["i"][missing], rows["j"][missing]])
            untested.append((~missing & (rows["orderings"] == 0)).any())
            yield rows

    def keys(rows: Array) -> list[Array]:
        by_size = [-rows["strength"].round(12)]  # Equal but for rounding is equal.
        by_pvalue = test.measure.ranked_by_pvalue and "control" not in (rows.dtype.names or ())
        return [np.maximum(rows["pvalue"], _UNRESOLVED), *by_size] if by_pvalue else by_size

    rows, (i, j) = best_rows(noted(), top, keys), np.hstack(undefined)
    # Only a gene that had no statistic with any other can be the cause.
    flat[flat] = by_rows(test.unusable, driver.values, np.flatnonzero(flat))
    warn_undefined(genes, flat, test.unusable_are, *np.compress(~flat[i] & ~flat[j], [i, j], 1))
    if any(untested) and driver.plan.cap > 1:
        warn(test.untestable)
    distinct, counts = np.reshape(sorted(tally.items()), (-1, 2)).T
    columns = {name: rows[name] for name in ("statistic", "pvalue")}
    columns["qvalue"] = qvalues_among(rows["pvalue"], distinct, counts, driver.plan.fdr)
    silent = np.fmin.reduce(columns["qvalue"], initial=np.nan) > 0.05
    if silent and test.null.fitted and driver.plan.family > 1:
        _explain_silence(driver, rows[np.nanargmin(rows["pvalue"])])
    columns |= {name: rows[name].astype(np.int64) for name in ("n", "resamples")}
    for name, codes in test.measure.extras.items():
        if name in (rows.dtype.names or ()):
            columns[name] = _decoded(rows, name, codes, genes) if codes else rows[name]
    table = pd.DataFrame(columns | {"estimated": rows["estimated"]})
    passing = qvalues_among(distinct, distinct, counts, driver.plan.fdr) <= 0.05
    table.attrs["significant"] = int(counts[passing].sum())
    return rows, table


def _decoded(rows: Array, name: str, codes: tuple[str, ...], genes: pd.Index) -> Array:
    """An extra in words, or blank where it has no value."""
    code = np.nan_to_num(rows[name] + 0 * rows["statistic"], nan=-1).astype(int)
    if codes == GENES:
        return np.where(code < 0, "", genes.astype(object)[np.where(code, rows["j"], rows["i"])])
    return np.take([*codes, ""], code)


def _explain_silence(driver: Driver, best: Any) -> None:
    """Say what a time course that shows nothing could have shown."""
    needed = driver.needed(best["i"], best["j"], 0.05 / driver.plan.family)
    bar = f"needs a statistic of {needed:.4g}" if needed < np.inf else "could not pass at all"
    warn(
        f"nothing has q <= 0.05: against random curves at these times, a lone pair among {driver.plan.family:,},"
        f" as smooth as the best here, {bar}. time_course=False asks whether genes follow each other"
        " at all, and strata= with the times whether they vary together within a time"
    )


def warn_undefined(genes: pd.Index, flat: Array, why: str, i: Array, j: Array) -> None:
    """One warning for the ``flat`` genes, and for the other pairs (i, j) that have no statistic."""
    causes = []
    if flat.any():
        causes.append(f"genes that are {why}: {listed(genes[flat])}")
    if len(i):
        named = listed(f"{genes[a]} with {genes[b]}" for a, b in zip(i[:3], j[:3], strict=True))
        causes.append(f"{len(i):,} pair(s) with under 3 shared points or constant on them: {named}")
    if causes:
        warn(f"NaN for {'; and for '.join(causes)}")
