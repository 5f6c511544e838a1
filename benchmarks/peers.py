"""What nlc is timed against. Each takes a table and returns the statistics of the listed pairs."""

import dcor
import numpy as np
import pandas as pd
from bspline_mutual_information import mutual_information
from scipy import stats
from scipy.spatial.distance import pdist

import nlc
from nlc.arrays import Array


class PlainLocal:
    """pdist, bincount, and all 155 smoothers as matrices made beforehand, applied in one batch."""

    def __init__(self, n: int) -> None:
        hats = []
        for order in range(1, 6):
            differences = np.diff(np.eye(n), order, axis=0)
            for penalty in 10 ** np.linspace(0, 6, 31):
                hats.append(np.linalg.inv(np.eye(n) + penalty * differences.T @ differences))
        self.hats = np.array(hats)
        self.null = nlc.local_correlation(np.arange(n), np.arange(n), n_resamples=0).null_density

    def __call__(self, x: Array, i: Array, j: Array) -> Array:
        n = x.shape[1]
        ranks, raw = stats.rankdata(x, axis=1), np.empty((len(i), n))
        for p, (a, b) in enumerate(zip(i, j, strict=True)):
            distances = pdist(np.column_stack([ranks[a], ranks[b]]))
            bins = np.ceil(distances * (n / distances.max() * (1 - 1e-13))).astype(int)
            raw[p] = np.bincount(bins, minlength=n + 1)[1:] * 2 / n
        best, least = np.empty_like(raw), np.full(len(raw), np.inf)
        for hat in self.hats:
            fit = raw @ hat
            error = (raw - fit) ** 2 @ (1 - np.diag(hat)) ** -2
            better = error < least
            best[better], least[better] = fit[better], error[better]
        return np.abs(best - self.null).max(axis=1)


def kernel(x: Array, i: Array, j: Array) -> Array:
    z, out = stats.zscore(x, axis=1, ddof=1), []
    for start in range(0, len(i), 256):
        a, b = z[i[start : start + 256]], z[j[start : start + 256]]
        k = np.exp(-0.5 * ((a[:, :, None] - a[:, None]) ** 2 + (b[:, :, None] - b[:, None]) ** 2))
        u, v = (k @ a[..., None])[..., 0], (k @ b[..., None])[..., 0]
        u, v = u - u.mean(axis=1, keepdims=True), v - v.mean(axis=1, keepdims=True)
        out.append((u * v).sum(axis=1) / np.sqrt((u * u).sum(axis=1) * (v * v).sum(axis=1)))
    return np.concatenate(out)


def dcor_rowwise(x: Array, i: Array, j: Array) -> Array:
    return dcor.rowwise(
        dcor.distance_correlation, x[i], x[j], compile_mode=dcor.CompileMode.COMPILE_CPU
    )


def dcor_mergesort(x: Array, i: Array, j: Array) -> Array:
    return np.array(
        [
            dcor.distance_correlation(x[a], x[b], method="mergesort")
            for a, b in zip(i, j, strict=True)
        ]
    )


def kendall(x: Array, i: Array, j: Array) -> Array:
    return np.array(
        [
            stats.kendalltau(x[a], x[b], method="asymptotic").statistic
            for a, b in zip(i, j, strict=True)
        ]
    )


def mi(x: Array, i: Array, j: Array, order: int = 1) -> Array:
    return np.array(
        [mutual_information(x[a], x[b], spline_order=order) for a, b in zip(i, j, strict=True)],
        float,
    )


def corrcoef(x: Array) -> Array:
    return np.corrcoef(x)


def corrcoef_on_ranks(x: Array) -> Array:
    return np.corrcoef(stats.rankdata(x, axis=1))


def pandas_corr(x: Array, method: str) -> Array:
    return pd.DataFrame(x.T).corr(method).to_numpy()
