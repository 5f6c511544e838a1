"""One rank statistic that responds to many kinds of dependence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nlc.arrays import CACHED, Array, only_needed, slices
from nlc.measures.base import Measure
from nlc.measures.calibration import LEAST_SPREAD, Calibrated, stretched
from nlc.measures.fast.sums import zscores
from nlc.measures.grid import CELLS, binned_density, by_cell, cells, summed_up
from nlc.measures.local import Local, neighbour_density
from nlc.measures.xi import Xi, xi

PARTS = ("trend", "bend", "spread", "waves", "function", "local")
WAVES = 8
EXACT = 200  # More points than this are counted in a grid, for all parts but xi.
_PRESENT = 2.5  # A part this far above its null may describe a pair, even if another is larger.
_ENOUGH = 0.68  # It does, if it explains this share of the most that any does. A step's line: 0.75.
_STRAIGHT = 0.85  # A line must also explain this share of what a parabola does.


def omnibus_parts(x: Array, y: Array, shuffles: Array) -> Array:
    """Six statistics of ranks scaled to [0, 1], each in standard deviations above its mean over
    some shuffled copies of y. The omnibus statistic is the largest."""
    n, versions = len(x), [y, *shuffles]
    function = [max(xi(x, v), xi(v, x)) for v in versions]
    if n <= EXACT:
        r = np.array([features(x) @ features(v).T for v in versions])
        d = np.array([neighbour_density(x, v, n) for v in versions])
    else:
        r = np.array([np.corrcoef(_GRID[:, cells(x)], _GRID[:, cells(v)]) for v in versions])
        r, d = r[:, : len(_GRID), len(_GRID) :], np.array([binned_density(x, v) for v in versions])
    local = np.max(abs(d - np.median(d[1:], axis=0)) / d[1:].std(axis=0).clip(LEAST_SPREAD), axis=1)
    parts = np.column_stack([*moment_parts(r), function, np.log(local + LEAST_SPREAD)])
    return (parts[0] - parts[1:].mean(axis=0)) / parts[1:].std(axis=0).clip(LEAST_SPREAD)


def features(ranks: Array) -> Array:
    """A line, a parabola and eight cosines of the ranks, each centred and of length one."""
    n = ranks.shape[-1]
    stacked = _curves((ranks * (n - 1) + 0.5) / n)
    return zscores(stacked.reshape(-1, n), 1).reshape(stacked.shape)


def _curves(u: Array) -> Array:
    rows = [u, (u - 0.5) ** 2, np.cos(np.pi * u)]
    for k in range(2, WAVES + 1):  # cos(k pi u), from the two before it.
        rows.append(2 * rows[2] * rows[-1] - (rows[-2] if k > 2 else 1))
    return np.stack(rows, axis=-2).round(12)  # Ties can flatten a feature, but for rounding.


def moment_parts(r: Array) -> list[Array]:
    """Trend, bend, spread and waves, from the correlations [pair, x's feature, y's feature].
    Roots and logarithms make their nulls near normal, and slow waves weigh most."""
    squares, weights = r**2, 0.7 ** np.arange(WAVES)
    bend = np.maximum(squares[:, 0, 1], squares[:, 1, 0])
    waves = squares[:, 2:, 2:] @ weights @ weights
    return [*np.cbrt([squares[:, 0, 0], bend, squares[:, 1, 1]]), np.log(waves + 1e-9)]


def explained(r: Array, function: Array, n: int) -> list[Array]:
    """The share of one gene's variance that each of the first five parts explains. Here ``r`` is
    between features that have been made orthogonal, so that their shares add up."""
    shares = (np.stack([r[:, :, 0], r[:, 0]]) ** 2).cumsum(axis=2).max(axis=0)
    terms = np.arange(1, WAVES + 3)  # Each must pay for what it would fit by chance.
    trend, bend, *_, waves = (1 - (1 - shares) * (n + terms) / np.maximum(1, n - terms)).T
    return [trend, bend, r[:, 1, 1] ** 2, waves, 1 - (1 - function + 1.5 / n**0.5) ** 2]


def simplest(parts: Array, shares: Array) -> Array:
    """Which part describes each pair: the first that is present and explains enough, or else the
    largest. A strong line excites every part, so the largest alone would say little."""
    fits = shares >= _ENOUGH * shares.max(axis=1, keepdims=True)
    fits &= parts[:, :_PLAIN] >= np.minimum(_PRESENT, parts.max(axis=1, keepdims=True) - 0.5)
    fits[:, 0] &= shares[:, 0] >= _STRAIGHT * shares[:, 1]
    return np.where(fits.any(axis=1), fits.argmax(axis=1), parts.round(9).argmax(axis=1))


_PLAIN = len(PARTS) - 1  # A description has these parts, their shares, and the neighbour density.
_GRID = _curves((np.arange(CELLS) + 0.5) / CELLS)
_LOCAL, _XI = Local(studentize=True), Xi(both_ways=True)


@dataclass(frozen=True, kw_only=True)
class Omnibus(Calibrated):
    """The largest of six statistics, each in standard deviations above its mean under the null.

    Each part is first put on a scale on which its null is near normal, so the largest is
    about the one with the smallest p-value. The maximum is then tested like any statistic,
    which pays exactly for having looked six times.
    """

    uses_ranks = ranked_by_pvalue = True
    _named: bool = True

    @property
    def extras(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        return {"part": PARTS} if self._named else {}

    def at_chance(self) -> Self:
        return replace(self, _named=False)

    def couples(self, n: int) -> float:
        return min(n, EXACT) ** 2

    def describe(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        (x, i), (y, j), n = only_needed(x, i), only_needed(y, j), x.shape[1]
        basis: Callable = _with_orthogonal if self._named else np.asarray
        if n <= EXACT:
            a, b = basis(features(x)), basis(features(y))
            r = np.vstack([a[i[s]] @ b[j[s]].mT for s in slices(len(i), CACHED / 4 / a[0].size)])
            density = Local(bins=n).describe(x, y, i, j)
        else:
            r, density = summed_up(by_cell(_GRID, x, basis), by_cell(_GRID, y, basis), i, j)
        function, k = _XI.score(stretched(x), stretched(y), i, j), len(_GRID)
        shares = explained(r[:, k:, k:], function, n) if self._named else [0 * function] * _PLAIN
        return np.column_stack([*moment_parts(r[:, :k, :k]), function, *shares, density])

    def fit(self, null: Array) -> Array:
        local = _LOCAL.fit(null[..., 2 * _PLAIN :])
        parts = _raw_parts(null, local)
        return np.hstack([[parts.mean(axis=0), parts.std(axis=0).clip(LEAST_SPREAD)], local])

    def parts(self, descriptions: Array, fits: Array) -> Array:
        """The standardized parts, in the order of ``PARTS``."""
        scale, local = np.split(fits, [len(PARTS)], axis=-1)
        return (_raw_parts(descriptions, local) - scale[..., 0, :]) / scale[..., 1, :]

    def judge(self, descriptions: Array, fits: Array) -> Array:
        parts = self.parts(descriptions, fits)
        names = [simplest(parts, descriptions[:, _PLAIN : 2 * _PLAIN])] if self._named else []
        return np.array([parts.max(axis=-1).clip(0), *names])

    def over_replicates(self, scores: Callable[[Measure], list[Array]]) -> Array:
        """The mean statistic, and the commonest part."""
        each = np.stack(scores(self), axis=1)
        votes = np.equal.outer(each[1:], range(len(PARTS))).sum(axis=1)
        return np.vstack([each[0].mean(axis=0), votes.argmax(axis=-1)])


def _with_orthogonal(given: Array) -> Array:
    """The features, and then each without what the earlier ones hold. Ties may leave nothing."""
    rows = given.copy()
    for k in range(1, rows.shape[1]):
        left = rows[:, k, None] - rows[:, k, None] @ rows[:, :k].mT @ rows[:, :k]
        length = np.linalg.norm(left, axis=2, keepdims=True)
        rows[:, k, None] = left / np.where(length > 1e-3, length, np.inf)
    return np.hstack([given, rows])


def _raw_parts(descriptions: Array, local_fits: Array) -> Array:
    local = np.log(_LOCAL.judge(descriptions[..., 2 * _PLAIN :], local_fits) + LEAST_SPREAD)
    return np.concatenate([descriptions[..., :_PLAIN], local[..., None]], axis=-1)
