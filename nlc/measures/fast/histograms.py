"""Histograms: of the distances between points, and of the points themselves."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast import compiled


@compiled
def _longest_squared(x: Array, y: Array) -> float:
    """The largest squared distance. Few points could reach it, and only those are tried."""
    left, right, low, high, longest = x.min(), x.max(), y.min(), y.max(), 0.0
    for s in range(len(x)):
        if max(x[s] - left, right - x[s]) ** 2 + max(y[s] - low, high - y[s]) ** 2 > longest:
            for t in range(s):
                longest = max(longest, (x[s] - x[t]) ** 2 + (y[s] - y[t]) ** 2)
    return longest


@compiled
def distance_counts(x: Array, y: Array, i: Array, j: Array, bins: int) -> Array:
    """Histogram the distances between the points (x[i[p]], y[j[p]]), for each p.

    Column k counts the couples with (k - 1) / bins < distance / longest <= k / bins, so column
    0 holds the coincident ones. Values should start near zero.

    Distances are first taken in float32, eight at a time. The few that come out too near an edge
    for that precision are taken again in float64, so the counts are exact.
    """
    n, out = x.shape[1], np.zeros((len(i), bins + 1), np.uint64)
    u, v = np.zeros(2 * n + 8, np.float32), np.zeros(2 * n + 8, np.float32)
    found, margin = np.empty((n + 7) // 8 * 8, np.uint32), np.float32(1e-6 * bins)
    for p in range(len(i)):
        a, b, counts = x[i[p]], y[j[p]], out[p]
        scale = bins * (1 - 1e-13) / np.sqrt(_longest_squared(a, b))  # Edges go down.
        for k in range(n):
            u[k] = u[k + n] = a[k] * scale
            v[k] = v[k + n] = b[k] * scale
        for lag in range(1, n // 2 + 1):  # Round a circle, n/2 lags give every couple.
            u_on, v_on, couples = u[lag:], v[lag:], lag if 2 * lag == n else n
            for k in range(len(found)):
                du, dv = u[k] - u_on[k], v[k] - v_on[k]
                distance = np.sqrt(du * du + dv * dv)
                above = np.ceil(distance + margin)
                found[k] = np.int32(above) if above - distance < np.float32(1) - margin else 0
            unsure = counts[0]  # They are counted in column 0 for now.
            for k in range(couples):
                counts[found[k]] += np.uint64(1)
            for k in range(couples if counts[0] > unsure else 0):
                if found[k] == 0:
                    dx, dy = a[k] - a[(k + lag) % n], b[k] - b[(k + lag) % n]
                    counts[0] -= np.uint64(1)
                    counts[int(np.ceil(np.sqrt(dx * dx + dy * dy) * scale))] += np.uint64(1)
    return out


@compiled
def _stretch(a: Array, b: Array) -> tuple[float, float]:
    """The ends of the distance between two cells, each given as x, y and their variances."""
    dx, dy, vx, vy = (a[0] - b[0]) ** 2, (a[1] - b[1]) ** 2, a[2] + b[2], a[3] + b[3]
    square = dx + dy + vx + vy
    variance = (dx * vx + dy * vy + (vx * vx + vy * vy) / 2) / square
    middle, reach = np.sqrt(square - variance), np.sqrt(3 * variance) + 1e-3
    return max(0.0, middle - reach), middle + reach


@compiled
def spread_counts(x: Array, y: Array, i: Array, j: Array, bins: int) -> Array:
    """As `distance_counts`, for tied ranks. Equal points are taken together, as one cell."""
    n, out = x.shape[1], np.zeros((len(i), bins + 1))
    cells = np.empty((n, 5))
    for p in range(len(i)):
        a, b, count, longest = x[i[p]], y[j[p]], 0, 0.0
        across, up = np.bincount(a.astype(np.int64)), np.bincount(b.astype(np.int64))
        for k in np.argsort(a * 4 * n + b):
            if not count or a[k] != cells[count - 1, 0] or b[k] != cells[count - 1, 1]:
                widths = across[int(a[k])], up[int(b[k])]
                cells[count] = a[k], b[k], (widths[0] ** 2 - 1) / 12, (widths[1] ** 2 - 1) / 12, 0.0
                count += 1
            cells[count - 1, 4] += 1
        steps = np.zeros(bins + 3)  # How much each bin holds, less what the one before holds.
        for counting in (False, True):
            for s in range(count):
                for t in range(s + (cells[s, 4] > 1)):
                    low, high = _stretch(cells[s], cells[t])
                    longest = max(longest, high)
                    if counting:
                        couples = cells[s, 4] * (cells[t, 4] if t < s else (cells[s, 4] - 1) / 2)
                        height = couples * longest / bins / (high - low)
                        for end, rise in ((low, height), (high, -height)):
                            place = end * (bins / longest)
                            k = int(place)
                            steps[k + 1] += rise * (k + 1 - place)
                            steps[k + 2] += rise * (place - k)
        out[p] = steps[: bins + 1].cumsum()
    return out


@compiled
def cell_counts(x: Array, y: Array, i: Array, j: Array, cells: int) -> Array:
    """Each pair's points in a square grid, from their rows and columns."""
    out = np.zeros((len(i), cells, cells))
    for p in range(len(i)):
        a, b, counts = x[i[p]], y[j[p]], out[p]
        for k in range(len(a)):
            counts[a[k], b[k]] += 1
    return out


@compiled
def joint_entropies(
    x: Array, x_shares: Array, y: Array, y_shares: Array, i: Array, j: Array, bins: int
) -> Array:
    """The entropy in bits of each pair's histogram, from the values' first bins and shares."""
    n, order = y_shares.shape[1:]
    out, width, cells = np.zeros(len(i)), np.uint32(bins), bins * (x.max() + x_shares.shape[2])
    counts, weights = np.zeros(cells, np.uint32), np.zeros(cells)
    terms = np.arange(n + 1) * np.log2(np.maximum(1, np.arange(n + 1)))
    for p in range(len(i)):
        a, b, total = x[i[p]], y[j[p]], 0.0
        if order == 1:  # With whole counts, c log c comes from a table.
            counts[:] = 0
            for k in range(n):
                counts[a[k] * width + b[k]] += np.uint32(1)
            for cell in range(cells):
                total += terms[counts[cell]]
        else:
            weights[:] = 0
            u, v = x_shares[i[p]], y_shares[j[p]]
            for k in range(n):
                for s in range(u.shape[1]):
                    for t in range(order):
                        weights[np.uint64((a[k] + s) * bins + b[k] + t)] += u[k, s] * v[k, t]
            for weight in weights:
                total += weight * np.log2(weight) if weight > 0 else 0.0
        out[p] = np.log2(n) - total / n
    return out
