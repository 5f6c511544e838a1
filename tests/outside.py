"""Checks on the definitions that share no code with them: SciPy's, or exact fractions."""

import itertools
from fractions import Fraction

import numpy as np
from scipy import stats
from scipy.interpolate import BSpline


def integral(x, y, bins, rank=True):
    """I(k/m) for k = 0..m, in exact rational arithmetic."""
    columns = []
    for values in np.column_stack([x, y]).T:
        column = [Fraction(v) for v in (stats.rankdata(values) if rank else values).tolist()]
        span = max(column) - min(column) if rank else 1
        columns.append([v / span for v in column])
    points = list(zip(*columns, strict=True))
    squared = [sum((s - t) ** 2 for s, t in zip(a, b, strict=True)) for a in points for b in points]
    ordered, longest = np.sort(squared), max(squared)
    edges = [Fraction(k, bins) ** 2 * longest for k in range(bins + 1)]
    return np.searchsorted(ordered, edges, side="right") / len(squared)


def kernel_correlation(x, y, kernel="rbf", gamma=0.5, degree=2, standardize=True, inner="pearson"):
    if standardize:
        x, y = stats.zscore(x, ddof=1), stats.zscore(y, ddof=1)
    u = np.column_stack([x, y])
    k = (
        np.exp(-gamma * ((u[:, None] - u) ** 2).sum(axis=2))
        if kernel == "rbf"
        else (1 + u @ u.T) ** degree
    )
    h = np.eye(len(x)) - 1 / len(x)
    coefficient = {
        "pearson": stats.pearsonr,
        "spearman": stats.spearmanr,
        "kendall": stats.kendalltau,
    }
    return coefficient[inner](h @ k @ h @ x, h @ k @ h @ y).statistic


def mutual_information(x, y, bins=10, order=1):
    def weights(values):
        position = order - 1 + (values - values.min()) * (bins - order + 1) / np.ptp(values)
        knots = np.arange(bins + order, dtype=float)
        return BSpline.design_matrix(np.minimum(position + 1e-11, bins), knots, order - 1).toarray()

    joint = weights(x).T @ weights(y)
    entropies = [stats.entropy(p, base=2) for p in (joint.sum(0), joint.sum(1), joint.ravel())]
    return entropies[0] + entropies[1] - entropies[2]


def copula_statistic(x, y):
    points, n = sorted(zip(x, y, strict=True)), len(x)
    copula, closeness = [], []
    for a, b in points:
        u, v = Fraction(int(np.sum(x <= a)), n), Fraction(int(np.sum(y <= b)), n)
        c = Fraction(int(np.sum((x <= a) & (y <= b))), n)
        bound = min(u, v) if c >= u * v else max(u + v - 1, 0)
        copula.append(c)
        closeness.append(1 if bound == u * v else (c - u * v) / (bound - u * v))
    runs = [[0]]
    for k in range(1, n):
        values = [copula[t] for t in [*runs[-1], k]]
        if values in (sorted(values), sorted(values, reverse=True)):
            runs[-1].append(k)
        else:
            runs.append([k - 1, k])
    optima = {
        k
        for left, right in itertools.pairwise(runs)
        for k in [right[0]]
        if max(abs(copula[k] - copula[t]) for t in (k - 1, k + 1)) <= Fraction(1, n)
        and len(left) + len(right) > 4
    }
    scores = [
        1 if optima & {run[0], run[-1]} else (closeness[run[0]] + closeness[run[-1]]) / 2
        for run in runs
    ]
    return float(sum(len(r) * s for r, s in zip(runs, scores, strict=True)) / (n + len(runs) - 1))


def hsic(x, y, width=1.0):
    h = np.eye(len(x)) - 1 / len(x)

    def centred(values):
        distances = np.abs(values[:, None] - values)
        return (
            h @ np.exp(-0.5 * (distances / (width * np.median(distances[distances > 0]))) ** 2) @ h
        )

    a, b = centred(x), centred(y)
    return np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))


def exact_pvalue(statistic, x, y):
    null = [abs(statistic(np.array(order), y)) for order in itertools.permutations(x)]
    return np.mean(np.array(null) >= abs(statistic(x, y)) - 1e-9)


def turn(x, y):
    """By SciPy's rho, with each point in the slice whose middle is nearest."""
    n, found = len(x), [0]
    slices = [round(Fraction(15 * (int(2 * rank) - n - 1), 2 * n)) for rank in stats.rankdata(x)]
    for start in range(-7, 6):
        for last in range(start + 2, 8):
            a, b = (v[[start <= s <= last for s in slices]] for v in (x, y))
            if len(a) and np.ptp(a) and np.ptp(b):
                found.append(stats.spearmanr(a, b).statistic * (2 * (len(a) - 1) / (n - 1)) ** 0.5)
    return min(max(found), -min(found))
