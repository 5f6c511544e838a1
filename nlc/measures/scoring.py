"""Applying a measure to real tables, with their gaps, constant genes and replicates.

Tables here are indexed [gene, replicate, sample], with NaN for a missing value, and have been
through `ranked_if_enough`.
"""

from collections.abc import Iterator

import numpy as np

from nlc.arrays import CACHED, Array, only_needed, slices
from nlc.measures.base import MIN_POINTS, Measure
from nlc.measures.fast.ranks import midranks
from nlc.measures.fast.sums import spreads

Case = tuple[Array | slice, Array, Array, Array, Array]
"""Some of a list of pairs: their places in it, and x, y, i and j for them alone."""


def ranked_if_enough(measure: Measure, values: Array) -> Array:
    """Rank once, if that is all the measure sees. Shuffled ranks are still ranks."""
    return midranks(values) if measure.uses_ranks else values


def score_pairs(measure: Measure, x: Array, y: Array, i: Array, j: Array) -> Array:
    """Score ``x[i[p]]`` against ``y[j[p]]``, as [statistic and extras, p]; NaN if undefined."""
    if (found := measure.score_courses(x, y, i, j)) is not None:
        return found
    return measure.over_replicates(lambda m: [_pairs(m, *each, i, j) for each in _replicates(x, y)])


def score_block(measure: Measure, x: Array, y: Array) -> Array:
    """The statistic of each gene of ``x`` with each of ``y``; if y is x, of the upper half."""
    direct, by_block = measure.costs(x.shape[2])
    if by_block < direct and all(varying(v).all() for both in _replicates(x, y) for v in both):
        return measure.over_replicates(lambda m: [m.block(*both) for both in _replicates(x, y)])
    out = np.full((len(x), len(y)), np.nan)
    i, j = np.triu_indices(len(x)) if y is x else np.indices(out.shape).reshape(2, -1)
    out[i, j] = score_pairs(measure, x, y, i, j)[0]
    return out


def _replicates(x: Array, y: Array) -> Iterator[tuple[Array, Array]]:
    for r in range(x.shape[1]):
        a = np.ascontiguousarray(x[:, r])
        yield a, a if y is x else np.ascontiguousarray(y[:, r])


def varying(x: Array) -> Array:
    """Which rows are long enough, not constant and free of gaps."""
    return (spreads(np.ascontiguousarray(x)) > 0) & (x.shape[1] >= MIN_POINTS)


def _pairs(measure: Measure, x: Array, y: Array, i: Array, j: Array) -> Array:
    (x, i), (y, j) = only_needed(x, i), only_needed(y, j)
    if np.isnan(x.sum() + y.sum()) and (found := measure.score_with_gaps(x, y, i, j)) is not None:
        return found[None]
    out = np.full((1 + len(measure.extras), len(i)), np.nan)
    for which, a, b, s, t in complete_cases(measure, x, y, i, j):
        direct, by_block = measure.costs(a.shape[1])
        pays = len(a) * len(b) * by_block < (len(s) - len(a) - len(b)) * direct
        out[:, which] = measure.block(a, b)[s, t] if pays else measure.score(a, b, s, t)
    return out


def complete_cases(measure: Measure, x: Array, y: Array, i: Array, j: Array) -> Iterator[Case]:
    """Drop each pair's incomplete points, and yield batches of pairs left with equally many.

    Here x and y are indexed [gene, sample]. Pairs left too short or constant are in no batch.
    """
    x_whole, y_whole = varying(x), varying(y)
    if len(i) and x_whole.all() and y_whole.all():
        yield slice(None), x, y, i, j
        return
    whole = x_whole[i] & y_whole[j]
    if whole.any():
        (a, s), (b, t) = only_needed(x, i[whole]), only_needed(y, j[whole])
        yield np.flatnonzero(whole), a, b, s, t
    (rest,) = np.nonzero(~whole)
    sizes = shared_points(x, y, i[rest], j[rest])
    for size in np.unique(sizes[sizes >= MIN_POINTS]).tolist():
        for part in slices(len(group := rest[sizes == size]), CACHED // 4 // x.shape[1]):
            a, b = x[i[group[part]]], y[j[group[part]]]
            seen = ~np.isnan(a + b)
            a, b = a[seen].reshape(-1, size), b[seen].reshape(-1, size)
            if (varies := varying(a) & varying(b)).any():
                a, b = (ranked_if_enough(measure, v[varies]) for v in (a, b))
                yield group[part][varies], a, b, np.arange(len(a)), np.arange(len(a))


def shared_points(x: Array, y: Array, i: Array, j: Array) -> Array:
    """The number of points at which both genes are observed, for each pair and replicate."""
    a, b = (np.packbits(~np.isnan(v), axis=-1) for v in (x, y))
    return np.einsum("...k->...", np.bitwise_count(a.take(i, 0) & b.take(j, 0)), dtype=np.int64)


def unusable(values: Array) -> Array:
    """Which genes are constant or have under three points, in any replicate."""
    high, low = (f.reduce(values, axis=2, initial=np.nan) for f in (np.fmax, np.fmin))
    return ~((high > low) & ((~np.isnan(values)).sum(axis=2) >= MIN_POINTS)).all(axis=1)
