"""Sequencing depth: whether a table shows it, how deep each sample is, and the counts behind it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from nlc.arrays import CACHED, Array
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

    def counts(self, values: Array) -> Array:
        """The counts behind some genes' values."""
        return np.round(_unlogged(values, self.log) / self.units)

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
            advice = "give depth=, as numbers or the whole table, or else depth=False"
            warn(
                f"these look like counts or cells, but are too few genes to show the depth: {advice}"
            )
        return None

    def weighed(values: Array) -> tuple[Array, Array]:
        """Counts, or else which genes are detected, scaled so that no gene dominates; and the
        same as expected at the mean depth."""
        x, seen = np.sign(values) if depth.units is None else depth.counts(values), values >= 0
        mean = np.nansum(x, axis=1, keepdims=True) / np.maximum(1, seen.sum(axis=1, keepdims=True))
        capped = np.where(seen, np.minimum(x, _OUTLIER * (mean + 1)), 0)
        return capped / (mean + _AMPLE), seen * (mean / (mean + _AMPLE))

    total, expected = sum(np.sum(weighed(chunk), axis=1) for chunk in whole.chunks())  # type: ignore[misc]
    excess, own, shared, weight = total - expected, [], [], []
    for found, usual in map(weighed, whole.chunks()):
        own.append(np.vecdot(found - usual, found - usual))
        shared.append((found - usual) @ excess - own[-1])
        weight.append(usual.max(axis=1) * (own[-1] > 1e-9))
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
