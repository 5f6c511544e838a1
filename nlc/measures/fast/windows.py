"""Correlations in every window of slices, from running totals over the slices."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast import compiled
from nlc.measures.fast.ranks import by_rank

SLICES = 15  # An odd number has a middle, so that a gene may be mirrored.
NARROWEST, CROSSWISE = 3, 5  # The fewest slices in a window, for a turn and for its fanning.
_EDGES = SLICES + 1
_LEFT_OF = np.triu(np.ones((SLICES, _EDGES)), 1)  # Whether a slice lies left of an edge.


@compiled
def _slice(rank: float, n: int) -> int:
    return SLICES // 2 + int(np.rint(SLICES * (rank - (n + 1) / 2) / n))


@compiled
def _trend(m: float, n: int, covariance: float, spread_x: float, spread_y: float) -> float:
    """The signed square of the scaled correlation of m points out of n, from its three sums, each
    times m. Roots are slow, so they are taken only of the best."""
    if spread_x <= 0.1 * m or spread_y <= 0.1 * m:
        return 0.0
    return covariance * abs(covariance) * 2 * (m - 1) / ((n - 1) * spread_x * spread_y)


@compiled
def window_extremes(x: Array, y: Array, i: Array, j: Array) -> Array:
    """The best trends by Spearman's rho of the windows that end and that start at each edge, as
    [pair, end or start, rise or fall, edge]."""
    n = x.shape[1]
    out, points, place = np.zeros((len(i), 2, 2, _EDGES)), np.arange(n), np.empty(n, np.int64)
    for p in range(len(i)):
        a, b, totals = x[i[p]] - (n + 1) / 2, y[j[p]], np.zeros((_EDGES, 3))
        for k in range(n):
            place[k] = own = _slice(x[i[p], k], n)
            totals[own + 1, 0] += 1
            totals[own + 1, 1] += a[k]
            totals[own + 1, 2] += a[k] * a[k]
        products, ties = _rank_products(a, b, by_rank(b, points), place)
        _accumulate(totals)
        for start in range(_EDGES):
            for stop in range(start + NARROWEST, _EDGES):
                m, total = totals[stop, 0] - totals[start, 0], totals[stop, 1] - totals[start, 1]
                spread_x = m * (totals[stop, 2] - totals[start, 2]) - total * total
                spread_y = m * (m * m * m - m - ties[start, stop]) / 12
                both = products[stop, stop] - products[stop, start]
                both -= products[start, stop] - products[start, start] + total * m / 2
                trend = _trend(m, n, m * both, spread_x, spread_y)
                for side, edge in enumerate((stop, start)):
                    out[p, side, 0, edge] = max(out[p, side, 0, edge], trend)
                    out[p, side, 1, edge] = max(out[p, side, 1, edge], -trend)
    return np.sqrt(out)


@compiled
def _rank_products(a: Array, b: Array, order: Array, place: Array) -> tuple[Array, Array]:
    """For each two edges: the sum, over the points left of the first, of a times the number of
    points left of the second that are lower in b; and the correction for b's ties between them."""
    products, ties = np.zeros((_EDGES, _EDGES)), np.zeros((_EDGES, _EDGES))
    below, level, start = np.zeros(_EDGES), np.zeros(_EDGES), 0
    for stop in range(1, len(a) + 1):
        own = place[order[stop - 1]]
        for edge in range(_EDGES):
            level[edge] += _LEFT_OF[own, edge]
        if stop < len(a) and b[order[stop]] == b[order[start]]:
            continue
        for k in range(start, stop):
            own, weight = place[order[k]], a[order[k]]
            for edge in range(_EDGES):
                products[own + 1, edge] += weight * (below[edge] + level[edge] / 2)
        for first in range(_EDGES if stop - start > 1 else 0):
            for last in range(_EDGES):
                ties[first, last] += (level[last] - level[first]) ** 3 - level[last] + level[first]
        for edge in range(_EDGES):
            below[edge], level[edge] = below[edge] + level[edge], 0
        start = stop
    _accumulate(products)
    return products, ties


@compiled
def _accumulate(rows: Array) -> None:
    for row in range(1, len(rows)):
        for column in range(rows.shape[1]):
            rows[row, column] += rows[row - 1, column]


@compiled
def fannings(x: Array, y: Array, i: Array, j: Array) -> Array:
    """The weaker of the best rise and fall along y of x clipped at any slice, above or below."""
    n, out, scores = x.shape[1], np.empty(len(i)), np.arange(float(SLICES))
    clipped = np.hstack((np.minimum(scores[:, None], scores), np.maximum(scores[:, None], scores)))
    for p in range(len(i)):
        counts, own = np.zeros((SLICES, SLICES)), np.zeros((_EDGES, 3))
        for k in range(n):
            counts[_slice(y[j[p], k], n), _slice(x[i[p], k], n)] += 1
        sums = np.zeros((_EDGES, 2 * SLICES))
        squares, products = sums.copy(), sums.copy()
        for b, a in zip(*np.nonzero(counts)):  # noqa: B905 (numba's zip has no strict)
            count = counts[b, a]
            own[b + 1, 0] += count
            own[b + 1, 1] += count * b
            own[b + 1, 2] += count * b * b
            for cut in range(2 * SLICES):
                part = count * clipped[a, cut]
                sums[b + 1, cut] += part
                squares[b + 1, cut] += part * clipped[a, cut]
                products[b + 1, cut] += part * b
        for rows in own, sums, squares, products:
            _accumulate(rows)
        rise, fall = np.zeros(2 * SLICES), np.zeros(2 * SLICES)
        for start in range(_EDGES):
            for stop in range(start + CROSSWISE, _EDGES):
                m, total = own[stop, 0] - own[start, 0], own[stop, 1] - own[start, 1]
                spread_y = m * (own[stop, 2] - own[start, 2]) - total * total
                for cut in range(2 * SLICES):
                    part = sums[stop, cut] - sums[start, cut]
                    spread_x = m * (squares[stop, cut] - squares[start, cut]) - part * part
                    both = m * (products[stop, cut] - products[start, cut]) - part * total
                    trend = _trend(m, n, both, spread_x, spread_y)
                    rise[cut], fall[cut] = max(rise[cut], trend), max(fall[cut], -trend)
        out[p] = np.sqrt(min(rise.max(), fall.max()))
    return out
