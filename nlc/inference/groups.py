"""Groups of comparable samples, and each gene's values seen within them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast.totals import group_totals

_SAMPLES_A_CURVE = 6  # Splines may use up one degree of freedom for every so many samples.


@dataclass(frozen=True, eq=False)
class Groups:
    """Each sample's group, as a number from 0."""

    labels: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.labels)

    def _totals(self, x: Array) -> tuple[Array, Array]:
        sums, counts = group_totals(np.ascontiguousarray(x, float), self.labels, len(self.sizes))
        return sums, np.maximum(1, counts)

    def sums(self, x: Array) -> Array:
        """For each value of each row, the sum over its group, gaps aside."""
        return self._totals(x)[0].take(self.labels, axis=1)

    def means(self, x: Array) -> Array:
        return np.divide(*self._totals(x)).take(self.labels, axis=1)

    def counts(self, x: Array) -> Array:
        """For each value, how many its group has; or 1 if none."""
        return self._totals(x)[1].take(self.labels, axis=1)

    def ranks(self, x: Array) -> Array:
        """Each value's place in its group, from 0. Values should be untied, and of order one."""
        places, starts = np.empty(x.shape), np.cumsum(self.sizes) - self.sizes
        np.put_along_axis(places, np.argsort(self._keys(x)), np.arange(x.shape[1]), axis=1)
        return places - starts[self.labels] + 0 * x

    def hand_out(self, numbers: Array, x: Array) -> Array:
        """Rearrange numbers from 0 to 1 within each group, into the order of x."""
        out, ordered = np.empty(x.shape), np.sort(self._keys(numbers + 0 * x)) % 4
        np.put_along_axis(out, np.argsort(self._keys(x)), ordered / (1 - ordered), axis=1)
        return out + 0 * x

    def _keys(self, x: Array) -> Array:
        """What sorts the samples by group, and within each by value, with its gaps last."""
        return 4 * self.labels + np.fmin(x / (1 + abs(x)), 2)


def smaller_sides(strata: Array, treated: Array) -> Array:
    """For each sample, how many samples its stratum has in the condition with fewer."""
    return np.minimum(*(np.bincount(strata, treated == k) for k in (0, 1)))[strata]


def alike(strata: Array, covariates: Array, least: float) -> Groups:
    """Halve each stratum at the median of one covariate after another, into groups of ``least`` or more."""
    labels, count = np.empty(len(strata), int), 0
    waiting = [(np.flatnonzero(strata == stratum), 0) for stratum in np.unique(strata)]
    while waiting:
        members, turn = waiting.pop()
        for k, values in enumerate(np.roll(covariates[:, members], -turn, axis=0), turn + 1):
            cuts = values < np.median(values), values <= np.median(values)
            if low := [cut for cut in cuts if min(cut.sum(), (~cut).sum()) >= least]:
                waiting += [(members[low[0]], k), (members[~low[0]], k)]
                break
        else:
            labels[members], count = count, count + 1
    return Groups(labels)


def curves(covariates: Array, groups: Groups) -> Array:
    """Orthonormal rows that span a cubic spline in each covariate, less the groups' means.

    More samples get more knots, so that whatever the splines miss stays too small to detect.
    """
    n = covariates.shape[1]
    if not len(covariates):
        return covariates
    from scipy.interpolate import BSpline

    affordable = n / _SAMPLES_A_CURVE / len(covariates)
    degree, rows = 3 if affordable >= 3 else 2 if affordable >= 2 else 1, []
    steps = np.linspace(0, 1, 1 + max(1, round(min(n**0.4, affordable - 2))))
    for values in covariates:
        # Knots lie between even spacing, which serves the tails, and the quantiles.
        knots = (3 * np.quantile(values, steps) + values.min() + steps * np.ptp(values)) / 4
        knots[[0, -1]] = values.min(), values.max()
        if np.ptp(values):
            spline = BSpline.design_matrix(values, np.pad(knots, degree, "edge"), degree)
            rows.append(spline.toarray().T)
    stacked = np.vstack([np.zeros(n), *rows])
    _, lengths, basis = np.linalg.svd(stacked - groups.means(stacked), full_matrices=False)
    return basis[lengths > 1e-6]
