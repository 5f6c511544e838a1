"""Making two conditions' samples exchangeable, so that only the way that genes go together differs.

Each value gets a key, its quantile within its own condition, and keys are what is shuffled. Each
new group then gets its condition's own values back, in the order of the keys dealt to it. A gene's
mean, spread, skew and zeros are thus the same in every draw as in the data.

Giving back values adds noise, which would hide a change between two strong correlations. For
Pearson's r, a gene without heavy ties is therefore just standardized, and is its own key.
"""

import itertools
from typing import Any

import numpy as np

from nlc.arrays import Array
from nlc.inference.adjustment import Luck
from nlc.inference.design import Design
from nlc.inference.groups import Groups, smaller_sides
from nlc.inference.nulls import Labels
from nlc.measures.base import MIN_POINTS, Measure
from nlc.measures.fast.ranks import heavily_tied, midranks
from nlc.measures.scoring import ranked_if_enough
from nlc.table import Table

Block = tuple[Array, Array]
"""Control units and treated units that are scored against each other."""

_ALONE = 10  # A stratum with so many samples in each condition is a block. The rest share one.


class Pool:
    """A table as [gene, layer, sample], with its ``labels`` and ``blocks``. The layers are the
    values that are reported on, those that are tested, and their keys."""

    def __init__(self, table: Table, design: Design, measure: Measure, seed: int) -> None:
        self.table, self.design, self.measure, self.luck = table, design, measure, Luck(table, seed)
        treated, courses = design.treated, design.courses
        strata = among = 0 * treated if design.strata is None else design.strata
        self.axis = 1 if design.time_course else 2
        if courses and design.time_course:
            if (
                len(courses.places) == 2
                and design.max_lag is None
                and courses.clock.counts.max() > 1
            ):
                self.axis, among = 2, np.unique(courses.times, return_inverse=True)[1]
            else:  # Whole courses swap labels, and otherwise samples of one time do.
                treated = treated[courses.places.max(axis=1)]
                strata = among = 0 * treated
            if len(treated) > 2 and not courses.timed and (courses.places < 0).any():
                raise ValueError(
                    "the two conditions' time courses have unequal lengths: give times="
                )
        self.cells = Groups(2 * strata + treated)
        self.blocks, self.spent = _blocks(0 * strata if design.matched else strata, treated)
        scored = np.isin(np.arange(len(treated)), np.hstack([np.r_[b] for b in self.blocks]))
        self.labels = Labels(treated, np.where(scored, among, -1 - treated))
        self.reported = [*self.blocks[:-1], _sides(np.r_[*self.blocks[-1], self.spent], treated)]
        self.left_out = np.setdiff1d(np.flatnonzero(~scored), self.spent)
        self.adjustments: list[tuple[Array, Any]] = []
        if not design.divides and (design.covariates is not None or design.depth):
            sides = (np.flatnonzero(design.treated == k) for k in (0, 1))
            self.adjustments = [(s, design.take(s).adjustments[measure.linear]) for s in sides]

    @property
    def caution(self) -> float:
        """Residuals vary more between conditions than shuffling them shows, by about this."""
        used = [
            (len(each.basis) + len(each.groups.sizes) - len(set(each.strata))) / len(side)
            for side, each in self.adjustments
        ]
        return (1 - max(used, default=0)) ** -0.5

    def rows(self, genes: Array) -> Array:
        design, raw, noise = self.design, self.table.rows(genes), self.luck.of(genes)
        values = design.divided(raw).copy()
        for side, adjustment in self.adjustments:
            values[:, side] = adjustment.residuals(raw[:, side], genes >= 0, noise[..., side])
        if design.depth and design.depth.units is not None:
            raw = design.depth.counts(raw)
        values[:, self.left_out] = np.nan
        tables = [raw, *(self._centred(values) if len(self.spent) else [values] * 2), *noise[1:]]
        raw, shown, own, *luck = (
            design.arrange(t) if self.axis == 1 else t[:, None].copy() for t in tables
        )
        for units in itertools.chain(*self.reported):
            at = (slice(None),) * self.axis + (units,)
            shown[at] = ranked_if_enough(self.measure, shown[at])
        keys = own.copy()
        for block in self.blocks:
            places = [(slice(None),) * self.axis + (units,) for units in block]
            ties = [np.sort(raw[at]) for at in places]
            plain = ~np.any([heavily_tied(midranks(t[:, 0])) for t in ties], axis=0)
            plain &= self.measure.linear and self.axis == 2
            for k, at in enumerate(places):
                own[at] = ranked_if_enough(self.measure, own[at])
                quantiles = _quantiles(own[at], [ties[k], ties[1 - k]], [u[at] for u in luck], k)
                standard = _standardized(own[at])
                own[at], keys[at] = np.where(plain[:, None, None], standard, [own[at], quantiles])
        return np.hstack([shown, own, keys])

    def _centred(self, values: Array) -> Array:
        """Centre each small stratum in each condition. Centred values depend on each other, so for
        the test, one is spent on a rotation that makes the rest independent again."""
        cells, spent = self.cells, np.isin(np.arange(values.shape[1]), self.spent)
        centred = values - cells.means(values)
        centred[abs(centred) <= 1e-12 * abs(values)] = 0
        rotated = centred - cells.sums(centred * spent) / (1 + np.sqrt(cells.counts(values)))
        return np.where(np.isin(cells.labels, cells.labels[spent]), [centred, rotated], values)


def _sides(units: Array, treated: Array) -> Block:
    return units[~treated[units]], units[treated[units]]


def _blocks(strata: Array, treated: Array) -> tuple[list[Block], Array]:
    """The blocks, and the first sample of each small stratum in each condition, which is in none."""
    sizes = smaller_sides(strata, treated)
    small = np.flatnonzero((sizes > 1) & (sizes < _ALONE))
    spent = small[np.unique((2 * strata + treated)[small], return_index=True)[1]]
    groups = [np.flatnonzero(strata == s) for s in np.unique(strata[sizes >= _ALONE])]
    blocks = [_sides(g, treated) for g in (*groups, np.setdiff1d(small, spent))]
    if not strata.any() or not (blocks := [b for b in blocks if min(map(len, b)) >= MIN_POINTS]):
        return [_sides(np.arange(len(treated)), treated)], spent[:0]
    return blocks, spent if len(blocks) > len(groups) else spent[:0]


def _standardized(x: Array) -> Array:
    seen = np.maximum(1, (~np.isnan(x)).sum(axis=-1, keepdims=True))
    x = x - np.fmin.reduce(x, axis=-1, keepdims=True)
    x /= np.fmax.reduce(x, axis=-1, keepdims=True, initial=1e-300)
    x -= np.nansum(x, axis=-1, keepdims=True) / seen
    return x / np.sqrt(np.nansum(x * x, axis=-1, keepdims=True) / seen + 1e-300)


def _quantiles(x: Array, ties: list[Array], luck: list[Array], condition: int) -> Array:
    """Each value's quantile, moved to a random place in any stretch that either condition has tied.

    Ties hide dependence, so a gene that is mostly zero in one condition would otherwise seem to
    have lost its partners.
    """
    seen = np.maximum(1, (~np.isnan(x)).sum(axis=2, keepdims=True))
    quantiles = (np.lexsort([luck[0], x]).argsort() + 0.5) / seen + 0 * x
    for tied, chance in zip(ties, luck, strict=True):
        for gene in np.flatnonzero((np.diff(tied) == 0).any(axis=(1, 2))):
            for r, own in enumerate(quantiles[gene]):
                values, known = tied[gene, r % tied.shape[1]], ~np.isnan(own)
                if len(values := values[~np.isnan(values)]):
                    met = values[(own[known] * len(values)).astype(int)]
                    low, high = values.searchsorted(met), values.searchsorted(met, "right")
                    moved = (low + chance[gene, r, known] * (high - low)) / len(values)
                    own[known] = np.where(high - low > 1, moved, own[known])
    apart = 1e-6 * condition  # So that no two samples have the same quantile.
    return (quantiles.argsort().argsort() + 0.5 + apart) / seen + 0 * x
