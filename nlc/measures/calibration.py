"""Measures that compare a pair with what shuffling would make of it."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from nlc.arrays import CACHED, Array, Stream, generator, slices
from nlc.measures.base import Measure, ignorable_ties
from nlc.measures.fast.ranks import tied_couples

LEAST_SPREAD = 1e-3  # With heavy ties some numbers never vary in a fit. This keeps them finite.
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 32, 4000  # For one fit.
_FAMILY_SHUFFLES = 200_000  # What a family's tied pairs have to divide, beyond the fewest.
_STEADY = 2e9  # A fit that has seen so many couples of points needs no more.
_REMEMBERED = 8192  # Fits.
_AT_ONCE = 2048  # Pairs described together.


@dataclass(frozen=True, kw_only=True)
class Calibrated(Measure):
    """A measure in three steps: describe the pair by some numbers, fit those of shuffled pairs,
    and judge the first by the second.

    The fit depends only on the two genes' sorted values, so it is made once for each such kind
    of pair. Its shuffles are not those of the test, which is therefore exact however few the
    fit had.
    """

    _seed: int = 0
    _pairs: int = 1
    _shuffles: int = _MOST_SHUFFLES
    _given: Array | None = None  # A fit that serves every pair.

    def describe(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        """Describe each pair of prepared genes by a row of numbers."""
        raise NotImplementedError

    def fit(self, null: Array) -> Array:
        """Summarize the descriptions of a pair's shuffles."""
        raise NotImplementedError

    def judge(self, descriptions: Array, fits: Array) -> Array:
        """The statistic of each description; leading axes broadcast."""
        raise NotImplementedError

    def couples(self, n: int) -> float:
        """The work of describing ``n`` points, in couples of them."""
        return n**2

    def costs(self, n: int) -> tuple[float, float]:
        return self.couples(n) / 4 + 75 * n, math.inf

    def calibrated(self, seed: int, pairs: int, n_resamples: int | None) -> Self:
        asked = np.clip(n_resamples or _MOST_SHUFFLES, _FEWEST_SHUFFLES, _MOST_SHUFFLES)
        shuffles = int(asked) if pairs == 1 else _MOST_SHUFFLES
        return replace(self, _seed=seed, _pairs=max(1, pairs), _shuffles=shuffles)

    def shuffles(self, n: int, untied: bool = True) -> int:
        """How many a fit gets: fewer if few pairs share it, or if it has many points."""
        own = math.inf if untied else _FEWEST_SHUFFLES + _FAMILY_SHUFFLES // self._pairs
        return int(min(self._shuffles, own, max(_FEWEST_SHUFFLES, _STEADY / self.couples(n))))

    def prepare(self, x: Array) -> Array:
        """Ranks scaled to [0, 1], or the values less their smallest."""
        x = x - x.min(axis=1, keepdims=True)
        spans = x.max(axis=1, keepdims=True)
        if ((spans < 1e-140) | (spans > 1e140)).any():  # Squared distances would overflow.
            raise ValueError("raw values must span between 1e-140 and 1e140: rescale them")
        return x / spans if self.uses_ranks else x

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        a, b, scores = self.prepare(x), self.prepare(y), []
        fits, which = self.fits(a, b, i, j)
        for part in slices(len(i), _AT_ONCE):
            own = fits[which[part]] if len(fits) > 1 else fits
            scores.append(self.judge(self.describe(a, b, i[part], j[part]), own))
        return np.concatenate(scores, axis=-1)

    def fits(self, x: Array, y: Array, i: Array, j: Array) -> tuple[Array, Array]:
        """The fits for pairs of prepared genes, and which of them is each pair's."""
        if self._given is not None:
            return self._given, 0 * i
        (first, a), (second, b) = self._kinds(x), self._kinds(y)
        codes, which = np.unique(a[i] * len(second) + b[j], return_inverse=True)
        both = zip(*np.divmod(codes, len(second)), strict=True)
        return np.array(
            [_fit(self.at_chance(), *sorted([first[s], second[t]])) for s, t in both]
        ), which

    def _kinds(self, x: Array) -> tuple[list[bytes], Array]:
        """The sorted values of each run of rows that have the same, and each row's run."""
        n, own = x.shape[1], np.ones(len(x), bool)
        if self.uses_ranks:
            own = tied_couples(stretched(x)) > ignorable_ties(n, self._pairs)
        ordered = np.vstack([_untied(n), np.sort(x[own])])
        starts = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
        runs = np.cumsum(starts) - 1
        return [row.tobytes() for row in ordered[starts]], runs[own * np.cumsum(own)]


@lru_cache(_REMEMBERED)
def _fit(measure: Calibrated, *kinds: bytes) -> Array:
    x, y = sorted(np.frombuffer(b"".join(kinds)).reshape(2, 1, -1).copy(), key=np.sum)
    n, rng, null = x.size, generator(measure._seed, Stream.CALIBRATION), []
    for part in slices(measure.shuffles(n, set(kinds) == {_untied(n).tobytes()}), CACHED / n):
        k = np.arange(part.stop - part.start)
        null.append(measure.describe(x, rng.permuted(y[0 * k], axis=1), 0 * k, k))
    return measure.fit(np.concatenate(null))


def _untied(n: int) -> Array:
    return np.arange(n) / (n - 1)


def stretched(scaled: Array) -> Array:
    """Scaled ranks as numbers from 1 to n, at least 1 apart where they differ."""
    return scaled * (scaled.shape[1] - 1) + (1 + 1e-6)
