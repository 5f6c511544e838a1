"""Ranks and ties, and three statistics of ranks, each by one pass up x."""

import math

import numpy as np

from nlc.arrays import Array
from nlc.measures.fast import compiled


def midranks(x: Array) -> Array:
    """Rank along the last axis, from 1. Ties share their mean rank, and NaN stays NaN.

    >>> midranks(np.array([[10.0, 30.0, np.nan, 10.0]]))
    array([[1.5, 3. , nan, 1.5]])
    """
    rows = np.ascontiguousarray(x, dtype=float).reshape(math.prod(x.shape[:-1]), x.shape[-1])
    return _rank_in_order(rows, np.argsort(rows)).reshape(x.shape)


@compiled
def _rank_in_order(x: Array, orders: Array) -> Array:
    ranks, n = np.empty(x.shape), x.shape[1]
    for g in range(len(x)):
        row, order, start = x[g], orders[g], 0
        while start < n:
            value, stop = row[order[start]], start + 1
            while stop < n and row[order[stop]] == value:
                stop += 1
            for k in range(start, stop):
                ranks[g, order[k]] = np.nan if np.isnan(value) else (start + stop + 1) * 0.5
            start = stop
    return ranks


@compiled
def tied_couples(ranks: Array) -> Array:
    """How many of each row's n(n - 1)/2 couples of points are tied."""
    out, seen = np.empty(len(ranks)), np.empty(ranks.shape[1] + 1, np.uint32)
    for g in range(len(ranks)):
        seen[:], total = 0, 0
        for k in range(ranks.shape[1]):
            if ranks[g, k] > 0:  # A gap is not.
                slot = np.uint32(min(ranks[g, k], ranks.shape[1]))
                total += int(seen[slot])
                seen[slot] += 1
        out[g] = total
    return out


def heavily_tied(ranks: Array) -> Array:
    """Which rows have over 2% of their couples tied, and more than three."""
    return tied_couples(ranks) > max(3, 0.02 * math.comb(ranks.shape[1], 2))


@compiled
def tree_add(tree: Array, position: int, value: float) -> None:
    """Add to one position (from 1) of a Fenwick tree, which gives running totals in O(log n)."""
    while position < len(tree):
        tree[position] += value
        position += position & -position


@compiled
def tree_total(tree: Array, position: int) -> float:
    """The total of a Fenwick tree's positions 1 to ``position``."""
    total = tree[0]
    while position > 0:
        total += tree[position]
        position &= position - 1
    return total


@compiled
def by_rank(ranks: Array, order: Array) -> Array:
    """Sort the points in ``order`` by their ranks, keeping tied points as they stand."""
    slots, out = ranks.astype(np.int64), np.empty_like(order)
    starts = np.bincount(slots + 1).cumsum()
    for point in order:
        out[starts[slots[point]]] = point
        starts[slots[point]] += 1
    return out


@compiled
def concordance(x: Array, y: Array, i: Array, j: Array) -> Array:
    """Concordant less discordant couples: count the points passed that are lower or higher in y."""
    n = x.shape[1]
    out, points = np.empty(len(i)), np.arange(n)
    tree, level = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64)
    for p in range(len(i)):
        a, b = x[i[p]], y[j[p]]
        order = by_rank(a, points)
        tree[:] = level[:] = 0
        total = passed = 0
        for k in range(n):
            while a[order[passed]] < a[order[k]]:
                slot = int(b[order[passed]])
                tree_add(tree, slot, 1)
                level[slot] += 1
                passed += 1
            slot = int(b[order[k]])
            total += 2 * tree_total(tree, slot - 1) + level[slot] - passed
        out[p] = total
    return out


@compiled
def _mean_gap(first: Array, second: Array) -> float:
    """The mean of |a - b| over two sorted lists of values."""
    total, rest, k = 0.0, first.sum(), 0
    for value in second:
        while k < len(first) and first[k] < value:
            rest -= 2 * first[k]
            k += 1
        total += (2 * k - len(first)) * value + rest
    return total / (len(first) * len(second))


@compiled
def _jumps(a: Array, b: Array, ordered: Array) -> float:
    """How far the untied ranks b move in all, along the untied ranks a."""
    for k in range(len(a)):
        ordered[np.uint32(a[k] - 1)] = np.floor(b[k])
    total, following = 0.0, ordered[1:]
    for k in range(len(following)):
        total += abs(following[k] - ordered[k])
    return total


@compiled
def jump_totals(orders: Array, ranks: Array) -> Array:
    """The same for each row of ``orders`` with each column of ``ranks`` [sample, gene], side by side."""
    out = np.zeros((len(orders), ranks.shape[1]), ranks.dtype)
    for g in range(len(orders)):
        total = out[g]
        for k in range(1, orders.shape[1]):
            before, after = ranks[orders[g, k - 1]], ranks[orders[g, k]]
            for h in range(len(total)):
                total[h] += abs(after[h] - before[h])
    return out


@compiled
def xis(x: Array, y: Array, i: Array, j: Array) -> Array:
    """Chatterjee's xi. Points tied in x are taken as a group, in order of y."""
    n, x_ties, y_ties = x.shape[1], tied_couples(x), tied_couples(y)
    out, points, values = np.empty(len(i)), np.arange(n), np.empty(n)
    for p in range(len(i)):
        if x_ties[i[p]] + y_ties[j[p]] == 0:
            out[p] = 1 - 3 * _jumps(x[i[p]], y[j[p]], values) / (n * n - 1)
            continue
        a, b = x[i[p]], y[j[p]].astype(np.int64)
        b = np.bincount(b).cumsum()[b]  # Ties take their highest rank.
        by_y = by_rank(b, points)
        order = by_rank(a, by_y)
        by_chance = 0.0
        for k in range(n):
            values[k] = b[order[k]]
            by_chance += (2 * k - n + 1) * b[by_y[k]] * 2 / n
        jumps, before, start = 0.0, 0, 0
        for stop in range(1, n + 1):
            if stop < n and a[order[stop]] == a[order[start]]:
                continue
            if stop - start > 1:
                jumps += (stop - start) * _mean_gap(values[start:stop], values[start:stop])
            if stop - before == 2 and start:  # Two single points, as is usual.
                jumps += abs(values[start] - values[before])
            elif start:
                jumps += _mean_gap(values[before:start], values[start:stop])
            before, start = start, stop
        out[p] = 1 - jumps / by_chance
    return out


@compiled
def copula_statistics(x: Array, y: Array, i: Array, j: Array) -> Array:
    """The copula statistic. It counts points, as whole numbers keep comparisons exact."""
    n = x.shape[1]
    out, points, tree = np.empty(len(i)), np.arange(n), np.empty(n + 1, np.int64)
    below, closeness = np.empty(n, np.int64), np.empty(n)
    for p in range(len(i)):
        a, b = x[i[p]].astype(np.int64), y[j[p]].astype(np.int64)
        a, b = np.bincount(a).cumsum()[a], np.bincount(b).cumsum()[b]
        order = by_rank(a, by_rank(b, points))
        tree[:] = passed = 0
        for k in range(n):
            u, v = a[order[k]], b[order[k]]
            while passed < u:
                tree_add(tree, b[order[passed]], 1)
                passed += 1
            below[k] = tree_total(tree, v)
            excess = n * below[k] - u * v
            room = n * (min(u, v) if excess >= 0 else max(u + v - n, 0)) - u * v
            closeness[k] = excess / room if room else 1.0
        out[p] = _mean_over_runs(below, closeness)
    return out


@compiled
def _mean_over_runs(below: Array, closeness: Array) -> float:
    n = len(below)
    ends, runs, direction = np.zeros(n, np.int64), 1, 0
    for k in range(n - 1):
        step = np.sign(below[k + 1] - below[k])
        if step * direction < 0:
            ends[runs] = k
            runs += 1
        direction = step if step else direction
    ends[runs] = n - 1
    total, starts_at_optimum = 0.0, False
    for run in range(runs):
        start, end = ends[run], ends[run + 1]
        long = run + 1 < runs and ends[run + 2] - start + 2 > 4  # The turn counts in both runs.
        steps = below[end] - below[end - 1], below[min(end + 1, n - 1)] - below[end]
        ends_at_optimum = long and abs(steps[0]) <= 1 and abs(steps[1]) <= 1
        mean = (closeness[start] + closeness[end]) / 2
        total += (end - start + 1) * (1.0 if starts_at_optimum or ends_at_optimum else mean)
        starts_at_optimum = ends_at_optimum
    return total / (n + runs - 1)
