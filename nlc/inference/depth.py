"""Sequencing depth: whether a table shows it, how deep each sample is, and the counts behind it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from nlc.arrays import CACHED, Array, slices
from nlc.inputs import sample_numbers
from nlc.messages import listed, warn
from nlc.table import Table, as_table

FEWEST_GENES = 100  # With fewer, a module of related genes could pass for depth.
_MANY_ZEROS = 0.1  # From this share on, a normalized table's zeros may betray the depth.
_MOSTLY_ZEROS = 0.25  # From this share on, a few genes look like single cells.
_AMPLE = 5  # A gene with this mean count says half as much about depth as any gene can.
_OUTLIER = 20  # A count is capped at so many times its gene's mean, plus as many.
_FOLLOWING = 2 / 3  # The share of genes that must rise with the rest.
_LOGS = 0, 1, np.log(2), np.log(10)  # No logarithm, or that of 1 + x to the base e, 2 or 10.


@dataclass(frozen=True, eq=False)
class Depth:
    """Each sample's relative size. If the values can be turned back into counts, ``units`` is
    what one count came to in each sample, and ``log`` the logarithm of their base, or 0."""

    sizes: Array
    units: Array | None = None
    log: float = 0

    @property
    def raw(self) -> bool:
        """Whether the values are the counts themselves."""
        return self.units is not None and not self.log and bool((self.units == 1).all())

    def counts(self, values: Array, samples: Any = slice(None)) -> Array:
        """The counts behind some genes' values, or behind single values of these samples."""
        assert self.units is not None
        return np.round(_unlogged(values, self.log) / self.units[samples])

    def take(self, samples: Array) -> Self:
        units = None if self.units is None else self.units[samples]
        return replace(self, sizes=self.sizes[samples], units=units)


def read_depth(table: Table, given: Any, widths: list[int], raw_only: bool) -> Depth | None:
    """The ``depth`` argument in any of its forms. With ``raw_only``, only raw counts have one."""
    if given is None or isinstance(given, bool | np.bool_):
        return _estimated(table, table, raw_only) if given is None or given else None
    if isinstance(given, Table) or sum(side > 1 for side in getattr(given, "shape", ())) > 1:
        layer = table.layer if table.layer in getattr(given, "layers", ()) else None
        return _estimated(table, as_table(given, "depth", layer).like(table), raw_only)
    depth = _given(table, sample_numbers(table.obs, given, "depth", widths))
    if raw_only and not depth.raw:
        raise ValueError("in time courses, replicates and profiles, depth needs raw counts")
    return depth


def _given(table: Table, columns: Array) -> Depth:
    """The user's own depths, with the way back to the table's counts if there is one."""
    if len(columns) > 1:
        raise ValueError(f"depth must be one column, not {len(columns)}")
    if (empty := (sizes := columns[0]) <= 0).any():
        raise ValueError(f"depth must be above 0, but is not for {listed(table.samples[empty])}")
    return _scale(table, sizes / sizes.mean(), [sizes])


def _estimated(table: Table, whole: Table, raw_only: bool) -> Depth | None:
    """The depth of a table that needs it, from the ``whole`` table that it was taken from."""
    n = len(whole.obs)
    depth, some = _scale(whole, np.ones(n), []), _some(whole)
    if depth.units is None and (np.mean(some == 0) < _MANY_ZEROS or (some < 0).any()):
        return None
    if raw_only and not _scale(table, depth.sizes, []).raw:
        return None
    if len(whole) < FEWEST_GENES:
        if n >= 10 and (np.mean(some == 0) >= _MOSTLY_ZEROS or _mostly_skewed(some, depth)):
            advice = "give depth=, as numbers or a table of all the genes, or else depth=False"
            warn(
                f"these look like counts or cells, but are too few genes to show the depth: {advice}"
            )
        return None

    parts = list(slices(len(whole), 8 * CACHED * len(whole) / max(1, whole.stored.size)))
    each = (_weighed(whole.values[part], depth) for part in parts)
    excess, expected = sum(
        np.array([f.sum(axis=0) - u.sum(), u.sum() - u @ gaps]) for f, u, gaps in each
    )  # type: ignore[misc]
    total, own, shared, weight = (excess + expected).round(9), [], [], []
    for found, usual, _ in (_weighed(whole.values[part], depth) for part in parts):
        own.append((found**2).sum(axis=1) - usual * (2 * found.sum(axis=1) - n * usual))
        shared.append(found @ excess - usual * excess.sum() - own[-1])
        weight.append(usual * (own[-1] > 1e-9))
    # Between unrelated genes, the variance of the sum would be the sum of the variances.
    varies = excess @ excess > np.concatenate(own).sum() * (1 + 3 * (2 / n) ** 0.5) + 1e-9
    if not varies or np.average(np.concatenate(shared) > 0, 0, np.concatenate(weight)) < _FOLLOWING:
        return None
    sizes = np.maximum(total / np.maximum(expected, 1e-9), 1e-3)
    fold = np.divide(*np.quantile(sizes[total > 0], [0.95, 0.05]))
    warn(f"allowed for sequencing depth, which varies {fold:.1f}-fold; depth=False turns that off")
    if whole is table:
        return replace(depth, sizes=sizes)
    totals = np.asarray(whole.values.sum(axis=0), float)
    return _scale(table, sizes, [totals] + ([] if depth.units is None else [1 / depth.units]))


def _weighed(values: Any, depth: Depth) -> tuple[Any, Array, Any]:
    """Some genes' counts, or else where they are detected, scaled so that no gene dominates; each
    gene's usual value on that scale, which also fills its gaps; and the gaps. Zeros cost nothing."""
    found = sparse.csr_array(values, dtype=float, copy=True)
    genes, gaps = np.repeat(range(found.shape[0]), np.diff(found.indptr)), found.copy()
    gaps.data = 1.0 - (found.data >= 0)
    x = np.sign(found.data) if depth.units is None else depth.counts(found.data, found.indices)
    found.data = np.where(gaps.data, 0, x)
    mean = found.sum(axis=1) / np.maximum(1, found.shape[1] - gaps.sum(axis=1))
    capped = np.where(gaps.data, mean[genes], np.minimum(x, _OUTLIER * (mean + 1)[genes]))
    found.data = capped / (mean + _AMPLE)[genes]
    return found, mean / (mean + _AMPLE), gaps


def _scale(table: Table, sizes: Array, divisors: list[Array]) -> Depth:
    """Find how counts became these values, by trying what would make them whole numbers again.

    A normalizer divides each sample by a number: perhaps one of the ``divisors``. In a table with
    many zeros, a sample's smallest value above zero is what became of a single count.
    """
    some, ones = _some(table), np.ones(len(sizes))
    if (some < 0).any() or not (some > 0).any():
        return Depth(sizes)
    whole = np.mean(some[some > 0] % 1 == 0)
    if whole > 0.99:
        return Depth(sizes, ones)
    smallest = ones
    if np.mean(some == 0) >= _MANY_ZEROS:
        least = [np.min(chunk, 0, initial=np.inf, where=chunk > 0) for chunk in table.chunks()]
        smallest = np.nan_to_num(np.min(least, axis=0), posinf=1)
    for log in _LOGS:
        values = _unlogged(some, log)
        divided = [np.min((values * d)[some > 0]) / d for d in divisors if (d > 0).all()]
        for units in (ones, *divided, _unlogged(smallest, log)):
            counts = (values / units)[some > 0]
            counts = counts[(abs(counts - 1.25) > 0.3) & (counts < 1e6)]  # Ones prove nothing.
            if len(counts) >= 10:
                low = counts[counts <= np.median(counts)]  # Rounding in a file spoils the rest.
                if np.mean(abs(low - np.maximum(1, low.round())) < 0.05) > 0.9:
                    return Depth(sizes, units, log)
    return Depth(sizes, ones if whole > 0.3 else None)  # Estimated counts are only partly whole.


def _mostly_skewed(values: Array, depth: Depth) -> bool:
    """Counts are skewed. A sequence such as 1, 2, 3 is not."""
    return depth.units is not None and (pd.DataFrame(values).skew(axis=1).abs() > 1e-6).mean() > 0.5


def _some(table: Table) -> Array:
    """Genes from all over the table, enough to tell what kind it is."""
    count = max(FEWEST_GENES, CACHED // len(table.obs))
    return table.rows(slice(None, None, max(1, len(table) // count)))


def _unlogged(values: Array, log: float) -> Array:
    return np.expm1(np.minimum(values * log, 100)) if log else values
