"""Any measure at the best of several lags between two time courses."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nlc.arrays import Array
from nlc.measures.base import Measure
from nlc.measures.pearson import pearson
from nlc.measures.scoring import ranked_if_enough, score_pairs


def lagged_pearson(x: Array, y: Array, times: Array, lag: float) -> float:
    """Pearson's r of the gene that leads with the other, read off ``lag`` later. If positive, x leads."""
    leader, follower = (x, y) if lag >= 0 else (y, x)
    reached = times + abs(lag) <= times[-1]
    return pearson(leader[reached], np.interp(times[reached] + abs(lag), times, follower))


@dataclass(frozen=True, eq=False)
class Clock:
    """The distinct ``times`` in order, and each sample's place among them."""

    times: Array
    places: Array

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.places)

    def means(self, x: Array) -> Array:
        """The mean at each time, gaps aside."""
        if (np.diff(self.places) < 0).any():
            x = x.take(np.argsort(self.places), axis=-1)
        if len(self.times) == len(self.places):
            return x
        starts = np.cumsum(self.counts) - self.counts
        sums, seen = (np.add.reduceat(v, starts, -1) for v in (np.nan_to_num(x), 1.0 - np.isnan(x)))
        return sums / np.where(seen, seen, np.nan)

    def bridged(self, means: Array, ends: bool = False) -> Array:
        """Gaps crossed by straight lines. At the ``ends``, by the nearest value."""
        if not (gaps := np.isnan(means)).any():
            return means
        last = len(self.times) - 1
        low = np.maximum.accumulate(np.where(gaps, 0, np.arange(last + 1)), -1)
        high = (
            last
            - np.maximum.accumulate(np.where(gaps[..., ::-1], 0, np.arange(last + 1)), -1)[
                ..., ::-1
            ]
        )
        a, b = (np.take_along_axis(means, k, -1) for k in (low, high))
        share = (self.times - self.times[low]) / (
            self.times[high] - self.times[low] + (low == high)
        )
        between = a + share * (b - a)
        return np.where(ends & np.isnan(between), np.fmax(a, b), between)

    def filled(self, x: Array) -> Array:
        """Samples [..., replicate, sample] with no gaps. A gap follows the other replicates."""
        shared = self.bridged(means := self.means(x), ends=True).mean(axis=-2, keepdims=True)
        courses = shared + self.bridged(means - shared, ends=True)
        return np.where(np.isnan(x), courses[..., self.places], x)

    def later(self, means: Array, lag: float) -> Array:
        """Courses read off ``lag`` after each time, as far as they reach."""
        wanted = self.times + lag
        wanted = wanted[wanted <= self.times[-1] + 1e-9 * lag]
        at = np.interp(wanted, self.times, np.arange(len(self.times))).round(9)
        low, share = (means := self.bridged(means)).take(at.astype(int), -1), at % 1
        return low + share * (means.take(np.ceil(at).astype(int), -1) - low) if share.any() else low

    def aligned(self, x: Array, y: Array, lag: float) -> tuple[Array, Array]:
        """Two genes' means, with the one that follows moved back by the lag."""
        if lag < 0:
            return self.aligned(y, x, -lag)[::-1]
        later = self.later(y, lag) if lag else y
        return x[..., : later.shape[-1]], later

    def lags(self, most: float) -> Array:
        """0, +1, -1, +2, ... typical steps between times, up to ``most``."""
        step = min(np.median(np.diff(self.times)), most or np.inf)
        steps = np.arange(1, int(most / step + 1e-9) + 1)
        return np.r_[0, np.outer(step * steps, [1, -1]).ravel()].round(12)


@dataclass(frozen=True, kw_only=True)
class Lagged(Measure):
    """A ``measure`` at the one of ``lags`` at which it is strongest, over all replicates.

    A test repeats the search in every draw, and so pays for it.
    """

    measure: Measure
    clock: Clock
    lags: Array

    @property
    def extras(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        return self.measure.extras | {"lag": ()}

    def __post_init__(self) -> None:
        for name in "linear", "rugged", "ranked_by_pvalue":
            object.__setattr__(self, name, getattr(self.measure, name))

    def score_courses(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        x, y, each = self.clock.means(x), self.clock.means(y), []
        for lag in self.lags:
            a, b = (ranked_if_enough(self.measure, v) for v in self.clock.aligned(x, y, lag))
            each.append([*score_pairs(self.measure, a, b, i, j), np.full(len(i), lag)])
        found = np.array(each)
        best = np.nan_to_num(self.strength(found[:, 0]), nan=-np.inf).round(12).argmax(axis=0)
        chosen = found[best, :, np.arange(len(i))].T
        return chosen + 0 * chosen[0]

    def costs(self, n: int) -> tuple[float, float]:
        return len(self.lags) * (self.measure.costs(n)[0] + 10 * n), np.inf

    def strength(self, statistics: Array) -> Array:
        return self.measure.strength(statistics)

    def calibrated(self, seed: int, pairs: int, n_resamples: int | None) -> Self:
        return replace(self, measure=self.measure.calibrated(seed, pairs, n_resamples))

    def at_chance(self) -> Self:
        return replace(self, measure=self.measure.at_chance())
