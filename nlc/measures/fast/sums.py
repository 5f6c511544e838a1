"""Sums of products, over points for Pearson's r and over couples of points for tau and dCor."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nlc.arrays import Array, slices
from nlc.measures.fast import compiled
from nlc.measures.fast.ranks import tree_add, tree_total

_COUPLES = 2048  # For each gene in one matrix product: few enough to stay in cache.


@compiled
def spreads(x: Array) -> Array:
    """Each row's total distance from its first value: 0 if it is constant, NaN if it has a gap."""
    out = np.empty(len(x))
    for g in range(len(x)):
        total = 0.0
        for k in range(x.shape[1]):
            total += abs(x[g, k] - x[g, 0])
        out[g] = total
    return out


@compiled
def zscores(x: Array, sum_of_squares: int = 0) -> Array:
    """Give each row mean 0 and standard deviation 1 (ddof = 1), or else the given sum of squares."""
    z, n = np.empty(x.shape), x.shape[1]
    for g in range(len(x)):
        first, total, spread, squares = x[g, 0], 0.0, 1e-300, 1e-300
        for k in range(n):  # Subtracting one of the values removes a large offset exactly.
            z[g, k] = x[g, k] - first
        for k in range(n):
            total, spread = total + z[g, k], spread + abs(z[g, k])
        mean, shrink = total / n, 1 / spread  # Shrinking keeps the squares from overflowing.
        for k in range(n):
            z[g, k] = (z[g, k] - mean) * shrink
            squares += z[g, k] ** 2
        scale = np.sqrt((sum_of_squares or n - 1) / squares)
        for k in range(n):
            z[g, k] *= scale
    return z


@compiled
def row_products(x: Array, y: Array, i: Array, j: Array) -> Array:
    """The inner product of ``x[i[p]]`` and ``y[j[p]]``, for each p."""
    out = np.empty(len(i))
    for p in range(len(i)):
        a, b, total = x[i[p]], y[j[p]], 0.0
        for k in range(len(a)):
            total += a[k] * b[k]
        out[p] = total
    return out


@compiled
def pearson_with_gaps(x: Array, y: Array, i: Array, j: Array, least: int) -> Array:
    """Pearson's r on each pair's shared points; NaN if they are under ``least``, or flat."""
    out = np.empty(len(i))
    for p in range(len(i)):
        a, b, first = x[i[p]], y[j[p]], 0
        while first < len(a) - 1 and np.isnan(a[first] + b[first]):
            first += 1
        n = su = sv = uu = vv = uv = 0.0
        for k in range(len(a)):  # Subtracting a shared point keeps the sums from cancelling.
            u, v = a[k] - a[first], b[k] - b[first]
            seen = (u == u) & (v == v)
            u, v = u if seen else 0.0, v if seen else 0.0
            n, su, sv, uu, vv, uv = n + seen, su + u, sv + v, uu + u * u, vv + v * v, uv + u * v
        spread = np.sqrt(n * uu - su * su) * np.sqrt(n * vv - sv * sv)
        out[p] = (n * uv - su * sv) / spread if n >= least else np.nan
    return out


@compiled
def left_out_variances(x: Array, i: Array, j: Array) -> Array:
    """The jackknife's variance of r, on Fisher's scale. A gap counts as the row's mean."""
    n, z, out = x.shape[1], x.copy(), np.empty(len(i))
    for row in z:
        if np.isnan(row.sum()):
            row[np.isnan(row)] = np.nanmean(row)
    z, inflation = zscores(z, 1), n / (n - 1)
    stretch = 1 / np.sqrt(np.maximum(1 - inflation * z * z, 1e-6))  # Without each point in turn.
    r = row_products(z, z, i, j)
    for p in range(len(i)):
        a, b, u, v, total, squares = z[i[p]], z[j[p]], stretch[i[p]], stretch[j[p]], 0.0, 0.0
        for k in range(n):
            change = (r[p] - inflation * a[k] * b[k]) * u[k] * v[k] - r[p]
            total, squares = total + change, squares + change * change
        out[p] = (squares - total * total / n) / inflation / (1 + 1e-9 - r[p] ** 2) ** 2
    return out


def couple_products(x: Array, y: Array, f: np.ufunc) -> Array:
    """The sum over couples (s, t) of f(x_s - x_t) f(y_s - y_t), for each row of x with each of y.

    That is an inner product of one vector for each gene. Each point meets the one ``lag`` places
    on, round a circle, so that n/2 lags give every couple.
    """
    n, total = x.shape[1], np.zeros((len(x), len(y)))

    def differences(rows: Array, lags: slice) -> Array:
        gaps = rows[:, None] - sliding_window_view(np.hstack([rows, rows]), n, axis=1)[:, lags]
        if 2 * (lags.stop - 1) == n:  # Half-way round, each couple comes up twice.
            gaps[:, -1, n // 2 :] = 0
        return f(gaps).reshape(len(rows), -1)

    for lags in slices(slice(1, n // 2 + 1), _COUPLES // n):
        a = differences(x, lags)
        total += a @ (a if y is x else differences(y, lags)).T
    return total


@compiled
def distance_sums(z: Array, orders: Array) -> Array:
    """For each point of each centred row, the sum of its distances to all the others."""
    sums = np.empty(z.shape)
    for g in range(len(z)):
        below = 0.0
        for k, point in enumerate(orders[g]):
            sums[g, point] = (2 * k - z.shape[1]) * z[g, point] - 2 * below
            below += z[g, point]
    return sums


@compiled
def direct_products(x: Array, y: Array, i: Array, j: Array) -> Array:
    """The sum over couples of |x_s - x_t| |y_s - y_t|."""
    out = np.empty(len(i))
    for p in range(len(i)):
        a, b, total = x[i[p]], y[j[p]], 0.0
        for s in range(len(a)):
            for t in range(s):
                total += abs((a[s] - a[t]) * (b[s] - b[t]))
        out[p] = total
    return out


@compiled
def sorted_products(x: Array, y: Array, order: Array, slots: Array, i: Array, j: Array) -> Array:
    """The same sum in O(n log n): twice that over concordant couples, less the signed sum."""
    n = x.shape[1]
    out = np.empty(len(i))
    # Running totals of 1 and x, and of y and xy, packed in pairs as complex numbers.
    plain, weighted = np.empty(n + 1, np.complex128), np.empty(n + 1, np.complex128)
    for p in range(len(i)):
        plain[:] = weighted[:] = 0
        total = 0.0
        for point in order[i[p]]:
            a, b, slot = x[i[p], point], y[j[p], point], slots[j[p], point] + 1
            lower = b * tree_total(plain, slot) - tree_total(weighted, slot)
            total += 2 * (a * lower.real - lower.imag) - n * a * b
            tree_add(plain, slot, complex(1, a))
            tree_add(weighted, slot, complex(b, a * b))
        out[p] = total
    return out
