"""A quick, exact test of Pearson's r on thousands of samples.

The samples of each group are dealt at random onto wheels, and a draw turns each wheel of one gene
by a random step. Such turns are shuffles, and any two make another, so the test is exact. A wheel's
share of r at every step comes from one Fourier transform. A draw then costs one number for each
wheel, and not a sort of all the samples.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft, special

from nlc.arrays import CACHED, Array, Stream, generator, only_needed, slices
from nlc.inference.independence import Independence
from nlc.measures.fast.sums import zscores
from nlc.measures.fast.totals import picked_totals

MANY = 2000  # Samples. The wheels' means stay in place, which wastes under 2% of them.
_SIZES = [size for size in range(1, 129) if fft.next_fast_len(size, real=True) == size]


def dealt(labels: Array, seed: int) -> list[Array]:
    """The samples as [wheel, place], for each size of wheel."""
    rng, wheels = generator(seed, Stream.WHEELS), dict[int, list[Array]]()
    for label in np.unique(labels):
        left = rng.permutation(np.flatnonzero(labels == label))
        while len(left):
            size = max(size for size in _SIZES if size <= len(left))
            wheels.setdefault(size, []).append(left[:size])
            left = left[size:]
    return [np.array(each) for each in wheels.values()]


@dataclass(frozen=True, eq=False, kw_only=True)
class Wheels(Independence):
    """Each number of the noise is one wheel's step."""

    wheels: list[Array]
    removed: int = 0  # Curves that were taken out of the data, and would be out of each draw.
    in_order: Array | None = None  # For a walk: one pair's shares of r, sorted within each wheel.

    def in_grids(self, x: Array) -> bool:
        return False

    def width(self, x: Array) -> int:
        return sum(map(len, self.wheels))

    def orderings(self, x: Array) -> float:
        return np.inf

    def costs(self, x: Array) -> tuple[float, float]:
        return 40 * self.width(x), 2 * self.width(x)

    def batch(self, x: Array) -> float:
        return 8 * CACHED / self.width(x)

    def for_walk(self, x: Array, y: Array, j: Array) -> tuple[Self, Array, Array]:
        each = self._shares(x, y, 0 * j, j)
        return replace(self, in_order=_joined(map(np.sort, each))), x, y

    def _shares(self, x: Array, y: Array, i: Array, j: Array) -> Iterator[Array]:
        """For each size of wheel, the pairs' shares of r as [pair, wheel, step]."""
        (first, a), (second, b) = only_needed(x, i), only_needed(y, j)
        first, second = zscores(first[:, 0], 1), zscores(second[:, 0], 1)
        for wheel in self.wheels:
            u, v = (fft.rfft(z.take(wheel, axis=1)) for z in (first, second))
            yield fft.irfft(u.conj()[a] * v[b], wheel.shape[1])

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        if self.in_order is not None:
            totals = picked_totals(self.in_order, self._places(special.ndtr(noise)))
        else:
            # A normal number's later decimals are as uniform as its quantile, and far quicker to get.
            places = self._places(1e4 * noise - np.floor(1e4 * noise))
            each = (self._shares(x, y, i[s], j[s]) for s in slices(len(i), 4 * CACHED / x.shape[2]))
            totals = np.vstack([picked_totals(_joined(shares), places) for shares in each])
        return abs(totals) / np.sqrt(1 - self.removed / x.shape[2])

    def _places(self, luck: Array) -> Array:
        """Where, among a pair's joined shares, uniform numbers stop each wheel."""
        sizes = np.hstack([[w.shape[1]] * len(w) for w in self.wheels])
        luck *= sizes * (1 - 1e-15)
        return luck.astype(np.uint32) + np.uint32(np.cumsum(sizes) - sizes)


def _joined(shares: Iterable[Array]) -> Array:
    return np.hstack([each.reshape(len(each), -1) for each in shares])
