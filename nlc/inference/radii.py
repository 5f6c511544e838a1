"""The test of one pair's local correlation at every radius, for any number of variables."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from nlc.arrays import Array, Stream, generator, slices
from nlc.inference.counting import Test
from nlc.inputs import as_pair
from nlc.measures.fast.smoother import smooth_rows
from nlc.measures.local import Local, raw_density
from nlc.measures.scoring import ranked_if_enough, varying

_FIRST = np.array([0])
CustomNull = Callable[[Array, Array, np.random.Generator], tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True, eq=False)
class Radii(Test):
    """Two groups of variables as [variable, sample], and which of their samples are complete.

    A draw gives a smoothed density, with a number for each radius.
    """

    measure: Local
    x: Array
    y: Array
    kept: Array
    custom: CustomNull | None = None

    def points(self, x: Array) -> Array:
        """Variables as the measure sees them."""
        return self.measure.prepare(ranked_if_enough(self.measure, x[:, self.kept].copy()))

    def counts(self, x: Array, y: Array) -> Array:
        """How many couples of such points lie in each bin of distance, from distance zero on."""
        if len(x) == len(y) == 1:
            return self.measure.counts(x, y, _FIRST, _FIRST)[0]
        bins, distances = self.measure.grid_size(x.shape[1]), pdist(np.concatenate([x, y]).T)
        found = np.ceil(distances * (bins * (1 - 1e-13) / distances.max()))
        return np.bincount(found.astype(int), minlength=bins + 1)

    def densities(self, x: Array) -> Array:
        """The smoothed density of each draw of ``x`` [draw, variable, sample] with y."""
        a, b = self.points(x.reshape(-1, x.shape[-1])), self.points(self.y)
        counts = [self.counts(draw, b) for draw in a.reshape(len(x), -1, a.shape[1])]
        return smooth_rows(raw_density(np.array(counts), a.shape[1]))

    def orderings(self, x: Array) -> float:
        return math.inf if self.custom else super().orderings(x)

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        if self.custom is None:
            tails = (noise[:, 0] <= 0) & self.null.either_gene
            out = np.empty((len(noise), self.measure.grid_size(int(self.kept.sum()))))
            for which, own in (~tails, self), (tails, replace(self, x=self.y, y=self.x)):
                if which.any():
                    out[which] = own.densities(self.null.resample(own.x[None], noise[which])[0])
            return out.T
        x, y, found = np.squeeze(self.x.T), np.squeeze(self.y.T), []
        for seed in noise[:, :2].copy().view(np.uint64):
            a, b = as_pair(*self.custom(x, y, np.random.default_rng(seed)), columns=True)
            if a.shape[1] != (n := len(self.kept)) or not varying(np.vstack([a, b])).all():
                raise ValueError(f"null must return x and y of {n} samples, varying and complete")
            found.append(replace(self, y=b).densities(a[None]))
        return np.concatenate(found).T

    def fit(self, seed: int) -> Array:
        """The null density and the unit of gaps from it, from draws that the test does not use."""
        if self.custom is None and len(self.x) == len(self.y) == 1:
            fits, _ = self.measure.fits(self.points(self.x), self.points(self.y), _FIRST, _FIRST)
            return fits[0]
        rng, x, n = generator(seed, Stream.CALIBRATION), self.x[None], len(self.kept)
        parts = slices(self.measure.shuffles(int(self.kept.sum())), 64)
        null = [self.resampled(x, x, x, x, rng.normal(size=(p.stop - p.start, n))) for p in parts]
        return self.measure.fit(np.hstack(null).T)

    def excess_neighbours(self, radius: float) -> Array:
        """Observed less expected neighbours, the latter exactly: over all ways to pair x with y."""
        x, y = self.points(self.x).T, self.points(self.y).T
        n = len(x)

        def squared(s: int) -> list[Array]:
            return [np.delete(((v - v[s]) ** 2).sum(axis=1), s) for v in (x, y)]

        reach = radius**2 * max(np.add(*squared(s)).max() for s in range(n)) * (1 + 1e-12)
        excess = np.empty(n)
        for s in range(n):
            a, b = squared(s)
            expected = np.searchsorted(np.sort(b), reach - a, side="right").sum() / (n - 1)
            excess[s] = np.count_nonzero(a + b <= reach) - expected
        return excess
