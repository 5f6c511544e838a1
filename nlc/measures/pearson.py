"""Pearson's r, and Spearman's rho, which is r on ranks."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.base import MIN_POINTS, Measure
from nlc.measures.fast.ranks import midranks
from nlc.measures.fast.sums import left_out_variances, pearson_with_gaps, row_products, zscores


def pearson(x: Array, y: Array) -> float:
    """The mean product of the two genes in standard units."""
    return np.mean((x - x.mean()) / x.std() * (y - y.mean()) / y.std())


def spearman(x: Array, y: Array) -> float:
    """Pearson's r of the ranks."""
    return pearson(midranks(x), midranks(y))


class Coefficient(Measure):
    """A measure that, like r, varies less as it nears 1, and more with heavy tails."""

    trusted = 10  # With so many points, the jackknife and normal theory count alike.

    def steadied(self, x: Array, i: Array, j: Array, scores: Array) -> tuple[Array, Array]:
        """Fisher's z, and the variance of Pearson's. That is 1 / (n - 3) only for normal values,
        so with more points we rely more on the jackknife."""
        n, z = x.shape[1], np.arctanh(scores.clip(-1 + 1e-9, 1 - 1e-9))
        return z, (n * left_out_variances(x, i, j) + self.trusted / max(1, n - 3)) / (
            n + self.trusted
        )


class Pearson(Coefficient):
    """Pearson's correlation coefficient."""

    linear = True

    def costs(self, n: int) -> tuple[float, float]:
        return 5 + n / 4, 2 + n / 20

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        a = zscores(x, 1)
        return np.clip(row_products(a, a if y is x else zscores(y, 1), i, j), -1, 1)

    def block(self, x: Array, y: Array) -> Array:
        a = zscores(x, 1)
        r = a @ (a if y is x else zscores(y, 1)).T
        return np.clip(r, -1, 1, out=r)

    def score_with_gaps(self, x: Array, y: Array, i: Array, j: Array) -> Array | None:
        if self.uses_ranks:  # Ranks depend on which points are shared.
            return None
        # Powers of two rescale exactly, and keep the squares from overflowing.
        a, b = (np.ldexp(v, -np.frexp(np.fmax.reduce(abs(v), axis=1))[1][:, None]) for v in (x, y))
        return np.clip(pearson_with_gaps(a, b, i, j, MIN_POINTS), -1, 1)


class Spearman(Pearson):
    """Spearman's rank correlation coefficient."""

    uses_ranks, linear = True, False
