"""The smoother's search: there are 155 candidates and often a million curves, so not all are tried.

A candidate (d, lambda) turns a curve D into z = HD, with H the inverse of I + lambda * P and P
the Gram matrix of d-th differences. Its leave-one-out error is sum(w * (D - z)**2), with weights
w = 1 / (1 - diag H)**2. That is at least the smallest weight times the squared residual, plus the
extra weight of the two end points, and in the eigenbasis of P matrix products give both. Only
candidates whose bound beats the best error so far are fitted, many curves side by side.
"""

from functools import lru_cache

import numpy as np

from nlc.arrays import Array, slices
from nlc.measures.fast import compiled
from nlc.measures.smoother import ORDERS, PENALTIES, TIE

_WIDTH = 72  # Curves side by side. A power of two would crowd the rows into few cache lines.


def smooth_rows(curves: Array) -> Array:
    """Smooth each row with the order and penalty that best predict its left-out points."""
    project, to_floors, factors, weights = _candidates(curves.shape[1])
    bounds, count = np.empty((*to_floors.shape[:2], len(curves)), np.float32), len(PENALTIES)
    for some in slices(len(curves), 128):
        parts = np.square(project @ curves[some].T.astype(np.float32))
        ends = parts[:, :count] + parts[:, count : 2 * count]
        np.add(ends, to_floors @ parts[:, 2 * count :], out=bounds[..., some])
    return _fit_best(curves, bounds.reshape(-1, len(curves)), factors, weights)


@lru_cache(maxsize=64)
def _candidates(m: int) -> tuple[Array, Array, Array, Array]:
    """For curves of m points: two matrices that give the bounds, the factors, and the weights."""
    differences = [np.diff(np.eye(m), order, axis=0) for order in ORDERS[: m - 1]]
    square = [np.pad(d, [(0, m - len(d)), (0, 0)]) for d in differences]
    _, singular, vectors = np.linalg.svd(square)
    stiffness = PENALTIES[:, None] * singular[:, None] ** 2
    left = stiffness / (1 + stiffness)  # Shares in the residual, as [order, penalty, vector].
    weights = (left @ vectors**2) ** -2.0
    floors = weights.min(axis=-1, keepdims=True)
    ends = [np.sqrt(weights[..., [k]] - floors) * left * vectors[:, None, :, k] for k in (0, -1)]
    project = np.hstack([ends[0] @ vectors, ends[1] @ vectors, vectors])
    factors = np.array([_factor(np.eye(m) + p * d.T @ d) for d in differences for p in PENALTIES])
    # A bound needs little precision: float32 is twice as fast, and its error is allowed for.
    return project.astype("f4"), (left**2 * floors).astype("f4"), factors, weights.reshape(-1, m)


def _factor(matrix: Array) -> Array:
    """I + lambda * P as two triangular systems [system, row, band], with six bands for any order."""
    root = np.pad(np.linalg.cholesky(matrix), (0, 5))
    upper = np.column_stack([np.diag(root, -band)[: len(matrix)] for band in range(6)])
    upper[:, 1:] /= upper[:, :1]
    lower = np.column_stack([np.roll(upper[:, band], band) for band in range(6)])
    lower[:, 0], upper[:, 0] = 1, upper[:, 0] ** -2
    return np.array([lower, upper[::-1]])


@compiled
def _fit(curves: Array, some: Array, factor: Array, weights: Array, work: Array) -> Array:
    """One candidate's errors on some curves. Its fits are left in the columns of ``work[2, 5:]``.

    Each layer of ``work`` starts with five rows of zeros, so that fixed offsets can vectorize.
    """
    m, count, w = curves.shape[1], (len(some) + 3) // 4 * 4, _WIDTH
    given, fits, errors = work[0, 5:], work[2, 5:], np.zeros(count)
    for q, p in enumerate(some):
        for k in range(m):
            given[k, q] = curves[p, k]
    for system in range(2):  # Both read backwards: a reversed curve has the reversed fit.
        for k in range(m):
            f0, f1, f2, f3, f4, f5 = factor[system, k]
            row, z = work[system, m + 4 - k], work[system + 1].reshape(-1)[k * w :]
            for q in range(count):
                owed = f5 * z[q] + f4 * z[q + w] + f3 * z[q + 2 * w] + f2 * z[q + 3 * w]
                z[q + 5 * w] = f0 * row[q] - owed - f1 * z[q + 4 * w]
    for k, weight in enumerate(weights):
        for q in range(count):
            errors[q] += weight * (given[k, q] - fits[k, q]) ** 2
    return errors


@compiled
def _fit_best(curves: Array, bounds: Array, factors: Array, weights: Array) -> Array:
    """Fit each curve's most promising candidate, then every other that its error leaves open."""
    total, m = curves.shape
    first, slack = np.argmin(bounds, axis=0), np.sqrt(1e-9 * (curves**2).sum(axis=1))
    best, least, reach = first.copy(), np.full(total, np.inf), np.zeros(total)
    out, work, chosen = np.empty((total, m)), np.zeros((3, m + 5, _WIDTH)), first.copy()
    for opening in (True, False):
        for c in range(len(factors)):
            count = 0
            for p in range(total):  # Write always and advance if open: no branch to mispredict.
                chosen[np.uint64(count)] = p
                count += first[p] == c if opening else (first[p] != c) & (bounds[c, p] <= reach[p])
            for start in range(0, count, _WIDTH):
                some = chosen[start : min(start + _WIDTH, count)]
                errors = _fit(curves, some, factors[c], weights[c], work)
                for q, p in enumerate(some):
                    if errors[q] * TIE < least[p] or (c < best[p] and errors[q] <= least[p] * TIE):
                        best[p], least[p] = c, errors[q]
                        reach[p] = (np.sqrt(errors[q]) + slack[p]) ** 2
                        for k in range(m):
                            out[p, k] = work[2, k + 5, q]
    return out
