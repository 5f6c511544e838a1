"""Taking strata, covariates and depth out of each gene, so that a measure sees only what is left.

Subtracting a fitted mean is enough for Pearson's r, but not for a measure that sees everything:
a gene's spread and its zeros would still tell of the group, and two unrelated genes would tell
the same story. Those measures get each value's rank among comparable samples, ties broken at random.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from nlc.arrays import Array, Stream, generator
from nlc.inference.depth import Depth
from nlc.inference.groups import Groups, alike, curves
from nlc.inference.nulls import Shuffle, Within
from nlc.measures.fast.ranks import heavily_tied, midranks
from nlc.measures.fast.totals import mean_squares, negative_binomials
from nlc.table import Table

_LARGE = 40  # Groups for ranks have at least so many samples, if their strata allow.
_FREED = 25  # From this mean size on, making the samples exchangeable costs little power.
_RANKED = 8  # In smaller groups, ranks would say too little, and values are only centred.
_REFITS = 30  # Rounds in which gaps are filled with their fitted values.
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Adjustment:
    """What to take out: labels, [covariate, sample] and depth. ``linear`` is for Pearson's r."""

    strata: Array
    covariates: Array
    depth: Depth | None
    linear: bool

    @property
    def _on_counts(self) -> bool:
        """Pearson's r keeps the scale that the user chose. To the others, scale matters little."""
        depth = self.depth
        return depth is not None and (depth.raw if self.linear else depth.units is not None)

    @cached_property
    def _strata(self) -> Groups:
        return Groups(self.strata)

    @cached_property
    def _numbers(self) -> Array:
        return np.vstack([*([np.log(self.depth.sizes)] if self.depth else []), self.covariates])

    @cached_property
    def groups(self) -> Groups:
        """Pearson's r can afford small groups, and needs them where a covariate alters the spread."""
        least = max(10, len(self.strata) ** 0.5 / 2) if self.linear else _LARGE
        return alike(self.strata, self._numbers, least)

    @cached_property
    def basis(self) -> Array:
        basis = curves(self.covariates if self._on_counts else self._numbers, self.groups)
        if len(self.strata) - len(self.groups.sizes) - len(basis) < 2:
            advice = "use coarser strata or fewer covariates"
            raise ValueError(f"too few samples are left to compare with each other: {advice}")
        return basis

    @property
    def gives_ranks(self) -> bool:
        """Whether the groups are large enough to pay for making the samples exchangeable."""
        sizes = self.groups.sizes
        return not self.linear and (len(sizes) == 1 or sizes.mean() >= _FREED)

    def null(self, gaps: bool) -> Shuffle:
        """Such ranks can be shuffled freely. Other values stay in their groups."""
        basis = self.basis[: len(self.basis) * self.linear]
        if self.gives_ranks or (len(self.groups.sizes) == 1 and not len(basis)):
            return Shuffle()
        return Within(self.groups, basis, exchangeable=not gaps)

    def _fitted(self, x: Array) -> Array:
        fit, gaps = self.groups.means(x), np.isnan(x)
        for _ in range((_REFITS if gaps.any() else 1) if len(self.basis) else 0):
            filled = np.where(gaps, fit, x)
            fit = self.groups.means(filled) + filled @ self.basis.T @ self.basis
        return fit

    def residuals(self, x: Array, is_gene: Array, noise: Array) -> Array:
        """What the depth, the groups' means and the covariates' curves leave of each row.

        ``noise`` is uniform, and indexed [use, row, sample].
        """
        z = x - np.fmin.reduce(x, axis=1, keepdims=True)
        flat = _size(z - self._strata.means(z) if self.strata.any() else z) <= _TINY * _size(z)
        if self.depth and self._on_counts:
            counts, luck = self.depth.counts(x[is_gene]), None if self.linear else noise[0, is_gene]
            z[is_gene] = count_residuals(counts, self.depth.sizes, self.strata, luck)
        z *= 1 / (_size(z) + 1e-300)
        left = z - self._fitted(z)
        flat |= _size(left) <= _TINY
        scale_matters = len(self.basis) or self.groups.sizes.mean() < _RANKED
        if scale_matters and not self.linear:
            # On normal scores, an effect that multiplies a gene becomes one that adds to it.
            # The scale that leaves the lighter tails is taken to be the right one.
            ranks, seen = midranks(z), np.sum(~np.isnan(z), axis=1, keepdims=True)
            scores = special.ndtri((midranks(ranks + noise[0] / 4) - 0.5) / np.maximum(1, seen))
            other = scores - self._fitted(scores)
            better = _size(other**2) * _size(left) ** 2 < _size(left**2) * _size(other) ** 2
            left = np.where(better | heavily_tied(ranks)[:, None], other, left)
        return left * (~flat / (_size(left) + 1e-300)) + 0.0

    def apply(self, x: Array, is_gene: Array, noise: Array) -> Array:
        """The rows as the measure is to see them."""
        left, groups = self.residuals(x, is_gene, noise), self.groups
        if self.linear:
            return left
        # Fitting took some chance variation too. Fresh noise in its place keeps the test's level.
        fresh = (noise[1] - 0.5) * 12**0.5 @ self.basis.T @ self.basis
        z = left + fresh + _TINY * noise[1]
        if self.gives_ranks:  # Sorted uniform numbers, dealt out in random order, are independent.
            z = midranks(groups.hand_out(noise[2], z))
        elif groups.sizes.mean() >= _RANKED:
            z = (groups.ranks(z) + noise[2]) / groups.counts(z)
        return np.where(_size(left) > 0, z, left)


def count_residuals(counts: Array, sizes: Array, strata: Array, luck: Array | None) -> Array:
    """Compare each count with a negative binomial whose mean is its stratum's level times the depth.

    Without ``luck`` this is the Pearson residual. With it, it is the count's quantile as a normal
    score, and luck picks a place in the range of quantiles that a whole number covers.
    """
    mean, dispersion = negative_binomials(counts, sizes, strata)
    if luck is None:
        return (counts - mean) / np.sqrt(mean * (1 + dispersion * mean) + _TINY)
    shape, chance, some = 1 / dispersion, 1 / (1 + dispersion * mean), counts > 0
    below = special.betainc(shape, counts, chance, out=0 * counts, where=some)
    up_to = special.betainc(shape, counts + 1, chance, out=chance**shape, where=some)
    return special.ndtri(np.clip(below + luck * (up_to - below), 1e-12, 1 - 1e-12))


def _size(x: Array) -> Array:
    """Each row's root mean square, gaps aside."""
    return np.sqrt(mean_squares(np.ascontiguousarray(x)))


@dataclass(frozen=True, eq=False)
class Luck:
    """Each gene's own random numbers. They follow from its ups and downs, and so are the same in
    any table or call. Genes that are alike in those are counted off, so that no two share any."""

    table: Table
    seed: int

    @cached_property
    def _keys(self) -> Array:
        steps = (np.diff(chunk) for chunk in self.table.chunks())
        marks = pd.Series(
            [zlib.crc32(row) for s in steps for row in 2 * (s > 0).view("i1") + (s < 0)]
        )
        return np.column_stack([marks, marks.groupby(marks).cumcount()])

    def of(self, genes: Array) -> Array:
        """Uniform numbers as [use, gene, sample]."""
        each = (generator(self.seed, Stream.TIES, *key) for key in self._keys[genes].tolist())
        return np.stack([rng.uniform(_TINY, 1, (3, len(self.table.obs))) for rng in each], axis=1)
