"""Totals along the rows of a table, for adjusting genes and for turning wheels."""

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast import compiled


@compiled
def picked_totals(x: Array, places: Array) -> Array:
    """The sum of each row of x over each row of places."""
    out = np.empty((len(x), len(places)))
    for g, d in np.ndindex(out.shape):
        total = 0.0
        for k in range(places.shape[1]):
            total += x[g, places[d, k]]
        out[g, d] = total
    return out


@compiled
def group_totals(x: Array, labels: Array, groups: int) -> tuple[Array, Array]:
    """Each row's sum in each group, gaps aside, and how many values went into it."""
    sums, counts = np.zeros((len(x), groups)), np.zeros((len(x), groups))
    for g in range(len(x)):
        for k in range(x.shape[1]):
            if x[g, k] == x[g, k]:
                sums[g, labels[k]] += x[g, k]
                counts[g, labels[k]] += 1
    return sums, counts


@compiled
def mean_squares(x: Array) -> Array:
    """Of each row, gaps aside, as a column."""
    out = np.empty((len(x), 1))
    for g in range(len(x)):
        row, total, seen = x[g], 0.0, 0
        for k in range(len(row)):
            square = row[k] * row[k]
            total += square if square == square else 0.0
            seen += square == square
        out[g, 0] = total / max(1, seen)
    return out


@compiled
def negative_binomials(counts: Array, sizes: Array, labels: Array) -> tuple[Array, Array]:
    """Each count's mean, which is its group's level times its size; and each row's dispersion."""
    means, dispersions = np.empty(counts.shape), np.empty((len(counts), 1))
    found, exposed = np.empty(labels.max() + 1), np.empty(labels.max() + 1)
    for g in range(len(counts)):
        row, mean, found[:], exposed[:] = counts[g], means[g], 0, 1e-300
        for k in range(len(row)):
            if row[k] == row[k]:
                found[labels[k]] += row[k]
                exposed[labels[k]] += sizes[k]
        found /= exposed
        excess, scale = 0.0, 1e-9
        for k in range(len(row)):
            mean[k] = sizes[k] * found[labels[k]]
        for k in range(len(row)):
            excess += (row[k] - mean[k]) ** 2 - mean[k] if row[k] == row[k] else 0.0
            scale += mean[k] ** 2 if row[k] == row[k] else 0.0
        dispersions[g] = max(excess / scale, 1e-6)
    return means, dispersions
