"""Nulls: each turns rows of independent normal numbers, called noise, into resampled data.

A small step in the noise is a small change in the data. To a shuffle, 0, 1, 2, ... is no change.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from nlc.arrays import Array
from nlc.inference.groups import Groups


class Shuffle:
    """Any order is as likely as any other. Assumes that the samples are exchangeable."""

    exchangeable: bool = True  # Whether only the values matter to it, and not their places.
    either_gene: ClassVar[bool] = False  # Whether the sign of the first noise says which is drawn.
    fitted: ClassVar[bool] = False  # Whether it is fitted to values, which must not be ranked yet.
    overhead: ClassVar[float] = 1  # How much dearer its draws are in small batches.

    def width(self, x: Array) -> int:
        """The length of a row of noise."""
        return x.shape[2]

    def cost(self, x: Array) -> float:
        """Rough nanoseconds for one draw of a gene."""
        return 40 * x.shape[1] * x.shape[2]

    def orderings(self, n: int) -> float:
        """How many different draws there are, or infinity if too many to list."""
        return math.factorial(n) if n < 20 else math.inf

    def listed(self, n: int, draws: Any) -> Array:
        """Noise that gives some of those draws, each once."""
        places = np.column_stack(np.unravel_index(np.r_[draws], range(n, 0, -1)))
        for k in reversed(range(n)):  # Each takes its place among those that the earlier ones left.
            places[:, k + 1 :] += places[:, k + 1 :] >= places[:, k, None]
        return places

    def resample(self, x: Array, noise: Array) -> Array:
        """Reorder each gene of ``x``: the result is indexed [gene, draw, replicate, sample].

        All replicates get the same draw, and gaps stay in place.
        """
        if not np.isnan(x.sum()):
            return np.take(x, np.argsort(noise), axis=-1).swapaxes(1, 2)
        x = x[:, None]
        moved = np.take_along_axis(x, np.argsort(noise[:, None] + 0 * x), axis=-1)
        return np.take_along_axis(moved, np.argsort(np.isnan(x), stable=True).argsort(), axis=-1)

    def of(self, samples: Array) -> "Shuffle":
        """The same null for some of the samples, or for them in another order."""
        return self


@dataclass(frozen=True, eq=False)
class Within(Shuffle):
    """Shuffle within groups, and remove from each draw what was removed from the data: its part
    along the rows of ``basis`` (Freedman and Lane 1983)."""

    groups: Groups
    basis: Array
    exchangeable: bool

    def orderings(self, n: int) -> float:
        sizes = self.groups.sizes[self.groups.sizes > 1].tolist()
        return float(math.prod(map(math.factorial, sizes))) if sum(sizes) < 64 else math.inf

    def listed(self, n: int, draws: Any) -> Array:
        rest, noise = np.r_[draws], np.zeros((len(np.r_[draws]), n))
        for group in np.flatnonzero(self.groups.sizes > 1):
            rest, own = np.divmod(rest, math.factorial(size := self.groups.sizes[group]))
            noise[:, self.groups.labels == group] = super().listed(size, own)
        return noise

    def resample(self, x: Array, noise: Array) -> Array:
        labels, order = self.groups.labels, np.empty(noise.shape, int)
        apart = 2.0 * (len(labels) + 10) * labels  # More than any noise.
        order[:, np.argsort(labels, kind="stable")] = np.argsort(noise + apart)
        drawn = np.take(x, order, axis=-1).swapaxes(1, 2)
        if len(self.basis):
            flat = np.nan_to_num(drawn).reshape(-1, len(labels))
            drawn -= (flat @ self.basis.T @ self.basis).reshape(drawn.shape)
        return drawn

    def of(self, samples: Array) -> "Within":
        groups = Groups(self.groups.labels[samples])
        return Within(groups, self.basis[:, samples], self.exchangeable)


@dataclass(frozen=True, eq=False)
class Exchange(Shuffle):
    """Give each replicate another's whole course. ``places`` are its samples, with -1 for none."""

    exchangeable = False
    places: Array

    def width(self, x: Array) -> int:
        return len(self.places)

    def resample(self, x: Array, noise: Array) -> Array:
        sources = np.full((len(noise), x.shape[2] + 1), -1)
        sources[:, self.places] = self.places[np.argsort(noise)]
        padded = np.concatenate([x, np.full((len(x), 1, 1), np.nan)], axis=2)
        return np.take(padded, sources[:, :-1], axis=-1).swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class Labels(Shuffle):
    """Shuffle which units (samples, or whole time courses) are treated, within their strata."""

    exchangeable = False
    treated: Array
    strata: Array

    @cached_property
    def _members(self) -> list[Array]:
        return [np.flatnonzero(self.strata == stratum) for stratum in np.unique(self.strata)]

    def orderings(self, n: int) -> float:
        ways = math.prod(math.comb(len(g), int(self.treated[g].sum())) for g in self._members)
        return ways if ways <= 200_000 else math.inf

    def listed(self, n: int, draws: slice) -> Array:
        each = [itertools.combinations(g, self.treated[g].sum()) for g in self._members]
        ways = itertools.islice(itertools.product(*each), draws.start, draws.stop)
        chosen = np.array([list(itertools.chain(*way)) for way in ways])
        return np.arange(n) + n * np.eye(n)[chosen].sum(axis=1)

    def treats(self, noise: Array) -> Array:
        """For each draw, which units `deal` would put in the places of the treated."""
        chosen = np.zeros(noise.shape, bool)
        for members in self._members:
            own, controls = noise.take(members, axis=1), np.sum(~self.treated[members])
            highest = np.partition(own, controls - 1)[:, [controls - 1]] if controls else -np.inf
            chosen[:, members] = own > highest
        return chosen

    def deal(self, noise: Array) -> Array:
        """For each draw, the unit that takes each unit's place. The controls come first in the
        data, and their places go to the units with the least noise in each stratum."""
        units = np.empty(noise.shape, np.int64)
        for members in self._members:
            units[:, members] = members[np.argsort(noise[:, members])]
        return units
