"""Other packages. Each takes a table and returns the statistics of the listed pairs."""

import dcor
import numpy as np
import pandas as pd
from bspline_mutual_information import mutual_information
from scipy import stats

from nlc.arrays import Array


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


def xi(x: Array, i: Array, j: Array) -> Array:
    ways = (stats.chatterjeexi(x[a], x[b], axis=1).statistic for a, b in [(i, j), (j, i)])
    return np.maximum(*ways)


def mi(x: Array, i: Array, j: Array, order: int = 1) -> Array:
    return np.array(
        [mutual_information(x[a], x[b], spline_order=order) for a, b in zip(i, j, strict=True)],
        float,
    )


def corrcoef(x: Array, ranked: bool = False) -> Array:
    return np.corrcoef(stats.rankdata(x, axis=1) if ranked else x)


def pandas_corr(x: Array, method: str) -> Array:
    return pd.DataFrame(x.T).corr(method).to_numpy()
