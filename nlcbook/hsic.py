"""The Hilbert-Schmidt independence criterion, which the book uses only for comparison."""

from dataclasses import dataclass

import numpy as np

from nlc.arrays import Array
from nlc.measures import Measure
from nlc.measures.fast import compiled


@dataclass(frozen=True, kw_only=True)
class Hsic(Measure):
    """Normalized HSIC with Gaussian kernels, ``width`` times the median distance wide.

    It keeps an n x n matrix for each gene, so it is for short series only.
    """

    width: float = 1.0

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        return _products(*self._prepare(x), *self._prepare(y), i, j)

    def _prepare(self, x: Array) -> tuple[Array, Array, Array]:
        """Consecutive shuffles of one gene share a matrix: that of its sorted values."""
        ordered = np.sort(x)
        changes = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
        first, which = np.flatnonzero(changes), np.cumsum(changes) - 1
        grams = []
        for values in ordered[first]:
            distances = np.abs(values[:, None] - values)
            gram = np.exp(
                -0.5 * (distances / (self.width * np.median(distances[distances > 0]))) ** 2
            )
            gram += gram.mean() - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True)
            grams.append(gram / np.linalg.norm(gram))
        return np.array(grams), which, np.argsort(x).astype(np.uint32)


@compiled
def _products(
    x: Array,
    x_which: Array,
    x_order: Array,
    y: Array,
    y_which: Array,
    y_order: Array,
    i: Array,
    j: Array,
) -> Array:
    n = x.shape[1]
    out, slot, partner = np.empty(len(i)), np.empty(n, np.uint32), np.empty(n, np.uint32)
    for p in range(len(i)):
        a, b, total = x[x_which[i[p]]], y[y_which[j[p]]], 0.0
        for k in range(n):
            slot[y_order[j[p], k]] = k
        for k in range(n):
            partner[k] = slot[x_order[i[p], k]]
        for s in range(n):
            row, other, part = a[s], b[partner[s]], 0.0
            for t in range(s):
                part += row[t] * other[partner[t]]
            total += 2 * part + row[s] * other[partner[s]]
        out[p] = total
    return out
