"""Kendall's tau-b."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast.ranks import concordance, tied_couples
from nlc.measures.fast.sums import couple_products
from nlc.measures.pearson import Coefficient


def kendall(x: Array, y: Array) -> float:
    """Couples of points that x and y put in the same order, less those in opposite orders."""
    a, b = np.sign(x[:, None] - x), np.sign(y[:, None] - y)
    return np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))


class Kendall(Coefficient):
    """Concordant minus discordant couples of points, scaled for ties."""

    uses_ranks = True

    def costs(self, n: int) -> tuple[float, float]:
        return 100 + 25 * n, 5 + n**2 / 70

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        return concordance(x, y, i, j) / np.sqrt(_untied(x)[i] * _untied(y)[j])

    def block(self, x: Array, y: Array) -> Array:
        a = x.astype(np.float32)  # Ranks and sums of signs are exact in float32.
        sums = couple_products(a, a if y is x else y.astype(np.float32), np.sign)
        return sums / np.sqrt(np.outer(_untied(x), _untied(y)))


def _untied(ranks: Array) -> Array:
    return ranks.shape[1] * (ranks.shape[1] - 1) / 2 - tied_couples(ranks)
