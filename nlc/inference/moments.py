"""A quick test of a change in Pearson's r, for hundreds of samples.

With so many, the variance of r is given well by the genes' fourth moments, and needs no jackknife.
Every sum that a draw needs is then a matrix product: each sample's powers of the two genes, times
the labels of all the draws.
"""

from dataclasses import dataclass

import numpy as np

from nlc.arrays import CACHED, Array, only_needed, slices
from nlc.inference.relabelling import Relabelling, given_back

PLENTY = 200  # Samples of each condition, in every block.
MOST_AWKWARD = 0.05  # The share of a table's genes that may need the jackknife.
_LEVERAGE = 0.1  # Moments mislead if one sample can hold this share of a gene's variance.


@dataclass(frozen=True, eq=False)
class Moments(Relabelling):
    """For tables without gaps. A pair with an `awkward` gene still gets the jackknife."""

    shares_draws = True

    def awkward(self, values: Array) -> Array:
        """Which genes have heavy ties, or an outlier. The labels have no say in that."""
        fewest = min(len(units) for block in self.blocks for units in block)
        return given_back(values) | (values[:, 2] ** 2 > _LEVERAGE * fewest).any(axis=1)

    def costs(self, x: Array) -> tuple[float, float]:
        return 25 * x.shape[2], 50 + x.shape[2] / 4

    def batch(self, x: Array) -> float:
        return 8 * CACHED / x.shape[2]

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        out, awkward = np.empty((len(i), len(noise))), self.awkward(x)
        if (slow := awkward[i] | awkward[j]).any():
            genes, (a, b) = only_needed(x, np.array([i[slow], j[slow]]))
            out[slow] = super().resampled(genes, genes, a, b, noise)
        out[~slow] = self._by_products(np.nan_to_num(x[:, 2]), i[~slow], j[~slow], noise)
        return out

    def _by_products(self, keys: Array, i: Array, j: Array, noise: Array) -> Array:
        (draws, n), out = noise.shape, np.empty((len(i), len(noise)))
        chosen = np.vstack([np.ones(n, bool), self.null.treats(noise)])  # First, for the totals.
        labels = [(chosen & np.isin(range(n), np.r_[block])).astype(float) for block in self.blocks]
        for some in slices(len(i), CACHED / 4 / max(n, draws)):
            powers, each = _powers(keys[i[some]], keys[j[some]]).reshape(-1, n), []
            for own, block in zip(labels, self.blocks, strict=True):
                whole, treated = np.split((powers @ own.T).reshape(8, -1, 1 + draws), [1], axis=2)
                (a, u), (b, v) = map(_steadied, (whole - treated, treated), map(len, block))
                each.append([a, b, b - a, u + v])
            *_, difference, variance = self._mean(each)
            out[some] = abs(difference) / np.sqrt(variance)
        return out


def _powers(x: Array, y: Array) -> Array:
    """The last four are of the genes' sum and difference, which keeps a strong r precise."""
    plus, minus = (x + y) ** 2, (x - y) ** 2
    return np.array([x, y, x * x, y * y, x * y, plus * plus, plus * minus, minus * minus])


def _steadied(sums: Array, n: int) -> tuple[Array, Array]:
    """Fisher's z and its variance, from the sums of `_powers` over n standardized samples.

    z is half the log of the ratio of two variances: those of the sum and of the difference.
    """
    x, y, xx, yy, xy, pp, pm, mm = sums
    r = (n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y))
    p, m = xx + yy + 2 * xy + 1e-9 * n, xx + yy - 2 * xy + 1e-9 * n
    variance = (pp / (p * p) - 2 * pm / (p * m) + mm / (m * m)) / 4
    return np.arctanh(r.clip(-1 + 1e-9, 1 - 1e-9)), variance + 1 / n**2
