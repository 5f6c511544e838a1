"""The best batched NumPy that we could write for each measure's whole matrix, on untied data."""

import numpy as np
from scipy import special, stats

import nlc
from benchmarks import batched
from nlc.arrays import Array, slices
from nlc.measures.local import raw_density
from nlc.measures.mi import binned


def _cosines(products: Array) -> Array:
    scale = np.diag(products) ** -0.5
    products *= scale
    products *= scale[:, None]
    return products


def pearson(x: Array) -> Array:
    z = x - x.mean(axis=1, keepdims=True)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    return z @ z.T


def spearman(x: Array) -> Array:
    return pearson(x.argsort().argsort())


def kendall(x: Array) -> Array:
    """The cosine of the signs of all differences."""
    ranks, (s, t) = x.argsort().argsort().T.astype("f4", order="C"), np.triu_indices(x.shape[1], 1)
    each = (np.sign(ranks[s[some]] - ranks[t[some]]) for some in slices(len(s), 2048))
    total = next(products := (signs.T @ signs for signs in each))
    for more in products:
        total += more
    return total / np.float32(len(s))


def distance(x: Array) -> Array:
    """The root of the cosine of the centred distances."""
    z, (s, t) = x.T.copy(), np.triu_indices(x.shape[1], 1)
    means = np.array([abs(z - point).mean(axis=0) for point in z])
    means -= means.mean(axis=0) / 2
    total = 2 * means.T @ means  # Half of the diagonal's share.
    for some in slices(len(s), 1024):
        centred = abs(z[s[some]] - z[t[some]]) - means[s[some]] - means[t[some]]
        total += centred.T @ centred
    return np.sqrt(abs(_cosines(total)))


def kernel(x: Array) -> Array:
    """One kernel matrix for each gene, and batched products over the upper half."""
    z, out = batched.zscores(x), np.zeros((len(x), len(x)))
    for rows in slices(len(x), 256):
        out[rows, rows.start :] = batched.rbf_block(z[rows], z[rows.start :], 0.5)
    return out


def mi(x: Array, order: int = 1) -> Array:
    """All joint histograms from one product of the genes' shares of each bin."""
    (first, shares), out = binned(x, 10, order), np.zeros((len(x), len(x)))
    weights = np.zeros((*x.shape, 10))
    np.put_along_axis(weights, first[..., None] + np.arange(order), shares, axis=2)
    own, flat = (
        special.entr(weights.mean(axis=1)).sum(axis=1),
        np.vstack(list(weights.mT)).astype("f4"),
    )
    for rows in slices(len(x), 8):
        joint = flat[10 * rows.start : 10 * rows.stop] / x.shape[1] @ flat[10 * rows.start :].T
        joint *= np.log(joint + np.float32(1e-30))
        by_row = joint.reshape(-1, 10, joint.shape[1]).sum(axis=1, dtype=float)
        out[rows, rows.start :] = by_row.reshape(len(by_row), -1, 10) @ np.ones(10)
    return (out + own + own[:, None]) / np.log(2)


def xi(x: Array) -> Array:
    orders, n = x.argsort(), x.shape[1]
    ranks = orders.argsort().T.astype(np.int16, order="C")
    jumps = np.array([abs(np.diff(ranks[order], axis=0)).sum(0, np.int32) for order in orders])
    return 1 - 3 * np.minimum(jumps, jumps.T) / (n * n - 1)


def local(x: Array) -> Array:
    n, (i, j), out = x.shape[1], np.triu_indices(len(x), 1), np.zeros((len(x), len(x)))
    null = nlc.local_correlation(np.arange(n), np.arange(n), n_resamples=0).null_density
    counts = batched.distance_counts(ranks := stats.rankdata(x, axis=1), ranks, i, j, n)
    out[i, j] = abs(batched.smooth_rows(raw_density(counts, n)) - null).max(axis=1)
    return out
