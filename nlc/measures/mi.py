"""Mutual information from B-spline histograms (Daub et al. 2004)."""

import math
from dataclasses import dataclass

import numpy as np

from nlc.arrays import Array
from nlc.measures.base import Measure
from nlc.measures.fast.histograms import joint_entropies
from nlc.messages import require_integer


def mutual_information(x: Array, y: Array, bins: int = 10, order: int = 1) -> float:
    """In bits, how far the joint histogram is from the product of its margins."""
    (x_bins, x_shares), (y_bins, y_shares) = binned(x, bins, order), binned(y, bins, order)
    joint = np.zeros((bins, bins))
    for a, b, s, t in zip(x_bins, y_bins, x_shares, y_shares, strict=True):
        joint[a : a + order, b : b + order] += np.outer(s, t) / len(x)
    expected, seen = np.outer(joint.sum(axis=1), joint.sum(axis=0)), joint > 0
    return np.sum(joint[seen] * np.log2(joint[seen] / expected[seen]))


def binned(x: Array, bins: int, order: int) -> tuple[Array, Array]:
    """Each value's first bin, of equal ones over the range, and its shares of ``order`` bins."""
    low, spans = x.min(axis=-1, keepdims=True), bins - order + 1
    position = (x - low) * (spans / (x.max(axis=-1, keepdims=True) - low))
    first = np.minimum(position + 1e-9, spans - 1).astype(np.uint32)  # Edges go up.
    shares: list = [np.ones(x.shape)]
    for degree in range(1, order):  # Cox and de Boor's recursion, on even knots.
        stays = [s * (first + k + 1 - position) / degree for k, s in enumerate(shares)]
        moves = [s - stay for s, stay in zip(shares, stays, strict=True)]
        shares = [a + b for a, b in zip([*stays, 0], [0, *moves], strict=True)]
    return first, np.stack(shares, axis=-1)


@dataclass(frozen=True, kw_only=True)
class MutualInformation(Measure):
    """Mutual information in bits. Each value is shared among ``order`` neighbouring bins."""

    bins: int = 10
    order: int = 1

    def __post_init__(self) -> None:
        require_integer("bins", self.bins, 2, 1000)
        require_integer("order", self.order, 1, self.bins)

    def costs(self, n: int) -> tuple[float, float]:
        return self.bins**2 + 2 * n * self.order**2, math.inf

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        a, b = binned(x, self.bins, self.order), binned(y, self.bins, self.order)
        both = joint_entropies(*a, *b, i, j, self.bins)
        return np.maximum(0, self._entropies(*a)[i] + self._entropies(*b)[j] - both)

    def _entropies(self, first: Array, shares: Array) -> Array:
        """A gene's own entropy is its joint one with a gene that lies all in one bin."""
        n, rows = first.shape[1], np.arange(len(first))
        flat = np.zeros((1, n), np.uint32), np.ones((1, n, 1))
        return joint_entropies(*flat, first, shares, 0 * rows, rows, self.bins)
