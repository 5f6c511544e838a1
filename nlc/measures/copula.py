"""The copula statistic CoS (Ben Hassine, Mili and Karra 2016)."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.base import Directed
from nlc.measures.fast.ranks import copula_statistics


def copula_statistic(x: Array, y: Array) -> float:
    """How close the empirical copula keeps to its bounds, run by monotone run along x."""
    n, order = len(x), np.lexsort([y, x])
    left, lower = x <= x[order, None], y <= y[order, None]
    u, v, copula = left.sum(axis=1), lower.sum(axis=1), (left & lower).sum(axis=1)
    # From independence (0) to the most, or the least, that a copula can be (1).
    excess = n * copula - u * v
    room = n * np.where(excess >= 0, np.minimum(u, v), np.maximum(u + v - n, 0)) - u * v
    closeness = np.divide(excess, room, out=np.ones(n), where=room != 0)
    # Neighbouring runs share their turning point. A run that ends in a gentle turn scores 1.
    steps = np.diff(copula)
    (moves,) = np.nonzero(steps)
    turns = moves[1:][np.diff(steps[moves] > 0)]
    ends = np.r_[0, turns, n - 1]
    sizes = np.diff(ends) + 1
    gentle = (abs(steps[turns - 1]) <= 1) & (abs(steps[turns]) <= 1) & (sizes[:-1] + sizes[1:] > 4)
    scores = (closeness[ends[:-1]] + closeness[ends[1:]]) / 2
    scores[np.r_[False, gentle] | np.r_[gentle, False]] = 1
    return np.average(scores, weights=sizes)


class Copula(Directed):
    """The copula statistic, or with ``both_ways`` the mean of its two directions."""

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        forward = copula_statistics(x, y, i, j)
        return (forward + copula_statistics(y, x, j, i)) / 2 if self.both_ways else forward
