"""Whether a relation both rises and falls (compare Dümbgen and Spokoiny 2001)."""

from collections.abc import Callable, Iterator

import numpy as np

from nlc.arrays import Array
from nlc.measures.base import GENES, Directed, Measure
from nlc.measures.fast.ranks import midranks
from nlc.measures.fast.windows import CROSSWISE, NARROWEST, SLICES, fannings, window_extremes
from nlc.measures.pearson import pearson, spearman

_STEEP, _GAIN = 0.53, 3  # Dropouts and skewed noise can feign a turn up to about the first.


def sliced(x: Array) -> Array:
    """Which of 15 equal slices along x each point lies in."""
    return SLICES // 2 + np.rint(SLICES * (midranks(x) - (len(x) + 1) / 2) / len(x))


def trends(x: Array, y: Array, places: Array, least: int, rho: Callable) -> Iterator[float]:
    """A correlation in each window of ``least`` slices or more. It is scaled so that chance moves
    every window alike, and so that a perfect trend over half the points scores about 1."""
    yield 0
    for start, stop in zip(*np.triu_indices(SLICES + 1, least), strict=True):
        inside = (start <= places) & (places < stop)
        if len(set(x[inside])) > 1 and len(set(y[inside])) > 1:
            yield rho(x[inside], y[inside]) * np.sqrt(2 * (inside.sum() - 1) / (len(x) - 1))


def turn(x: Array, y: Array) -> float:
    """The weaker of the best rise and the best fall of y along x."""
    found = list(trends(x, y, sliced(x), NARROWEST, spearman))
    return min(max(found), -min(found))


def fanning(x: Array, y: Array) -> float:
    """The same along y, for the low values of x and for the high ones. If y turns along x, these
    go opposite ways. If x merely rises with y, however noisily, none of them falls."""
    a, b = sliced(x), sliced(y)
    found: list[float] = []
    for cut in range(SLICES):
        for part in np.minimum(a, cut), np.maximum(a, cut):
            found += trends(part, b, b, CROSSWISE, pearson)
    return min(max(found), -min(found))


def confirmed(turns: Array, fannings: Array) -> Array:
    """A monotone relation seen from its side may seem to turn. So where either gene may be the
    axis, a turn counts only as far as it fans out, or is steeper than such an illusion."""
    return np.minimum(turns, np.maximum(fannings, _GAIN * (turns - _STEEP)))


class Turn(Directed):
    """The weaker of a rise and a fall; with ``both_ways``, along whichever gene gives more."""

    extras = {"turn": ("peak", "valley"), "along": GENES, "position": ()}

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        forward = _described(window_extremes(x, y, i, j), 0)
        if not self.both_ways:
            return forward
        backward = _described(window_extremes(y, x, j, i), 1)
        forward[0] = confirmed(forward[0], fannings(x, y, i, j))
        backward[0] = confirmed(backward[0], fannings(y, x, j, i))
        return _strongest([forward, backward])

    def over_replicates(self, scores: Callable[[Measure], list[Array]]) -> Array:
        """The mean statistic, and the turn of the replicate that shows it best."""
        each = scores(self)
        return np.vstack([np.mean(each, axis=0)[0], _strongest(each)[1:]])

    def costs(self, n: int) -> tuple[float, float]:
        return (1 + self.both_ways) * (1000 + 20 * n), np.inf

    def along_trait(self) -> Measure:
        return self

    def at_chance(self) -> Measure:
        return Slope(both_ways=self.both_ways)


class Slope(Directed):
    """The best trend of one sign alone: what a turn is compared with.

    A monotone relation gives its own direction for free. The other it can only make weaker than
    in shuffled data, so one direction of a shuffle bounds the turn of every such relation.
    """

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        ways = [(x, y, i, j), (y, x, j, i)][: 1 + self.both_ways]
        rise, fall = np.max([window_extremes(*way)[:, 0].max(axis=2) for way in ways], axis=0).T
        # Where both genes are tied at one end, as at zero, chance favours a rise. Take the worse.
        return np.where(_skew(x)[i] * _skew(y)[j] < 0, fall, rise)


def _skew(ranks: Array) -> Array:
    gaps = 2 * ranks - (ranks.shape[1] + 1)
    return np.vecdot(gaps * gaps, gaps)


def _described(extremes: Array, along: int) -> Array:
    """The statistic and its extras. The turn is the slice that the best opposite trends share."""
    before, after = extremes[:, 0, :, 1:], extremes[:, 1, ::-1, :-1]
    meeting = np.where(np.minimum(before, after) > 1e-9, before + after, 0).round(9)
    kind, place = np.divmod(meeting.reshape(len(meeting), -1).argmax(axis=1), SLICES)
    found = np.where(place > 0, [kind, 0 * kind + along, (place + 0.5) / SLICES], np.nan)
    return np.vstack([before.max(axis=2).min(axis=1), found])


def _strongest(each: list[Array]) -> Array:
    found = np.array(each)
    return found[found[:, 0].round(12).argmax(axis=0), :, np.arange(found.shape[2])].T
