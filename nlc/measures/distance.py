"""Distance correlation (Székely, Rizzo and Bakirov 2007)."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast import sums
from nlc.measures.pearson import Coefficient


def distance_correlation(x: Array, y: Array) -> float:
    """The root of the correlation between the two genes' double-centred distances."""
    a, b = np.abs(x[:, None] - x), np.abs(y[:, None] - y)
    a, b = (d - d.mean(axis=0) - d.mean(axis=1)[:, None] + d.mean() for d in (a, b))
    return np.sqrt(abs(np.sum(a * b)) / np.sqrt(np.sum(a * a) * np.sum(b * b)))


_DIRECT_UP_TO = 800  # With more points, sorting beats visiting every couple.


class Distance(Coefficient):
    """Distance correlation. The sum of centred products is that of the plain distances less
    terms in their row means, so no matrix has to be stored."""

    trusted = 1

    def costs(self, n: int) -> tuple[float, float]:
        return 50 + n * min(n, _DIRECT_UP_TO) / 6, 10 + n**2 / 32

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        (x, x_means, x_scale), (y, y_means, y_scale) = _prepare(x), _prepare(y)
        if x.shape[1] <= _DIRECT_UP_TO:
            products = sums.direct_products(x, y, i, j)
        else:
            products = sums.sorted_products(x, y, x.argsort(), y.argsort().argsort(), i, j)
        centring = sums.row_products(x_means, y_means, i, j)
        return _root((products - centring) * x_scale[i] * y_scale[j])

    def steadied(self, x: Array, i: Array, j: Array, scores: Array) -> tuple[Array, Array]:
        """Heavy tails unsettle dCor more than r, so their effect on the variance counts twice."""
        z, variance = super().steadied(x, i, j, scores)
        return z, x.shape[1] * variance**2

    def block(self, x: Array, y: Array) -> Array:
        a, a_means, a_scale = prepared = _prepare(x)
        b, b_means, b_scale = prepared if y is x else _prepare(y)
        squared = sums.couple_products(a, b, np.abs)
        squared -= a_means @ b_means.T
        squared *= np.outer(a_scale, b_scale)
        return _root(squared)


def _root(squared: Array) -> Array:
    squared[squared < 1e-14] = 0  # The root would blow rounding error up to 1e-7.
    return np.sqrt(np.minimum(squared, 1, out=squared), out=squared)


def _prepare(x: Array) -> tuple[Array, Array, Array]:
    """Z-scores, a vector whose inner products do the centring, and 1 / sqrt(own covariance)."""
    n, z = x.shape[1], sums.zscores(x)
    totals = sums.distance_sums(z, np.argsort(z))
    means = (totals - (1 - 0.5**0.5) * totals.mean(axis=1, keepdims=True)) / np.sqrt(n)
    return z, means, (n * (n - 1) - np.einsum("gk,gk->g", means, means)) ** -0.5
