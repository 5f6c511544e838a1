"""Kernelizing many pairs side by side, and all pairs of two tables by matrix products."""

import math

import numpy as np

from nlc.arrays import Array, slices
from nlc.measures.fast import compiled

_TAYLOR = tuple(1 / math.factorial(k) for k in range(8))
_SIDE = 120  # Genes in one matrix product: few enough to stay in cache.


@compiled
def _decay(t: float) -> float:
    """exp(-t) to an absolute error of 1e-15, in arithmetic that vectorizes, as np.exp does not."""
    small, series = min(t, 40.0) / -256, 0.0
    for k in range(7, 0, -1):
        series = series * small + _TAYLOR[k]
    less_one = series * small  # exp(small) - 1; then the exponent is doubled eight times.
    for _ in range(8):
        less_one *= less_one + 2
    return less_one + 1


@compiled
def kernelize(x: Array, y: Array, hx: Array, hy: Array, gamma: float, degree: int) -> Array:
    """K times hx, K times hy, and K's diagonal, for pairs in columns. Degree 0 means the RBF."""
    n, count = x.shape
    out, k = np.zeros((3, n, count)), np.empty(count)
    u, v = out[0], out[1]
    for s in range(n):
        for t in range(s + 1):
            if degree:
                for p in range(count):
                    k[p] = (1 + x[s, p] * x[t, p] + y[s, p] * y[t, p]) ** degree
            else:
                for p in range(count):
                    k[p] = _decay(gamma * ((x[s, p] - x[t, p]) ** 2 + (y[s, p] - y[t, p]) ** 2))
            for p in range(count):
                u[s, p] += k[p] * hx[t, p]
                v[s, p] += k[p] * hy[t, p]
            for p in range(count if t < s else 0):
                u[t, p] += k[p] * hx[s, p]
                v[t, p] += k[p] * hy[s, p]
        out[2, s] = k
    return out


def rbf_block(x: Array, y: Array, gamma: float) -> Array:
    """Kc of each row of z-scores in x with each in y.

    The RBF kernel is Kx * Ky elementwise, so (Kx)_s = sum_t (Kx_st x_t) Ky_st: for each time
    point s, one matrix product serves all pairs.
    """
    n = x.shape[1]
    out, products = np.empty((len(x), len(y))), np.empty((2, n * _SIDE**2))
    for rows in slices(len(x), _SIDE):
        a, ax = _factors(x[rows], gamma)
        for columns in slices(len(y), _SIDE):
            b, by = _factors(y[columns], gamma)
            shape = n, a.shape[2], b.shape[2]
            u, v = (flat[: math.prod(shape)].reshape(shape) for flat in products)
            u, v = np.matmul(ax.mT, b, out=u), np.matmul(a.mT, by, out=v)
            out[rows, columns] = _correlate_layers(u, v)
    return out


@compiled
def _factors(z: Array, gamma: float) -> tuple[Array, Array]:
    """Each gene's own kernel matrix, plain and times its values, indexed [s, t, gene]."""
    (genes, n), z = z.shape, z.T.copy()
    plain, weighted = np.empty((n, n, genes)), np.empty((n, n, genes))
    for s, t in np.ndindex(n, n):
        for g in range(genes):
            k = _decay(gamma * (z[s, g] - z[t, g]) ** 2)
            plain[s, t, g], weighted[s, t, g] = k, k * z[t, g]
    return plain, weighted


@compiled
def _correlate_layers(u: Array, v: Array) -> Array:
    """Pearson's r along the first axis."""
    n, rows, columns = u.shape
    out, sums = np.empty((rows, columns)), np.empty((5, columns))
    su, sv, uu, vv, uv = sums[0], sums[1], sums[2], sums[3], sums[4]
    for a in range(rows):
        sums[:] = 0
        for s in range(n):
            for b in range(columns):
                p, q = u[s, a, b], v[s, a, b]
                su[b], sv[b] = su[b] + p, sv[b] + q
                uu[b], vv[b], uv[b] = uu[b] + p * p, vv[b] + q * q, uv[b] + p * q
        for b in range(columns):
            spread = (n * uu[b] - su[b] ** 2) * (n * vv[b] - sv[b] ** 2)
            out[a, b] = max(-1.0, min(1.0, (n * uv[b] - su[b] * sv[b]) / np.sqrt(spread)))
    return out
