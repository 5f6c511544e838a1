"""Chatterjee's xi (2021)."""

import itertools

import numpy as np

from nlc.arrays import Array
from nlc.measures.base import Directed
from nlc.measures.fast.ranks import jump_totals, tied_couples, xis


def xi(x: Array, y: Array) -> float:
    """How little y's rank jumps between neighbours in x: near 1 if y is a function of x."""

    def jump(a: Array, b: Array) -> float:
        return np.abs(a[:, None] - b).mean()

    ranks = np.sum(y <= y[:, None], axis=1)
    # Points tied in x have no order, so each jump is its mean over all their orders.
    groups = [ranks[x == value] for value in np.unique(x)]
    within = sum(len(group) * jump(group, group) for group in groups)
    between = sum(jump(a, b) for a, b in itertools.pairwise(groups))
    return 1 - (within + between) / (len(x) * jump(ranks, ranks))


class Xi(Directed):
    """Chatterjee's xi, or with ``both_ways`` the larger of its two directions."""

    def costs(self, n: int) -> tuple[float, float]:
        return 30 * n, 25 * n  # Blocks are far quicker than this, but only without ties.

    def block(self, x: Array, y: Array) -> Array:
        if tied_couples(x).any() or tied_couples(y).any():
            return self.score(x, y, *np.indices((len(x), len(y))).reshape(2, -1)).reshape(
                len(x), -1
            )
        jumps = _jumps(x, y)
        if self.both_ways:
            jumps = np.minimum(jumps, (jumps if y is x else _jumps(y, x)).T)
        return 1 - jumps * np.float64(3 / (x.shape[1] ** 2 - 1))

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        forward = xis(x, y, i, j)
        return np.maximum(forward, xis(y, x, j, i)) if self.both_ways else forward

    def strength(self, statistics: Array) -> Array:
        return statistics  # A negative xi is no sign of dependence.


def _jumps(x: Array, y: Array) -> Array:
    exact = np.float32 if x.shape[1] ** 2 < 2**25 else np.float64
    return jump_totals(np.argsort(x), y.T.astype(exact, order="C"))
