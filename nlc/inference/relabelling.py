"""The test that two genes are related in the same way in two conditions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nlc.arrays import CACHED, Array, slices
from nlc.inference.counting import Test
from nlc.inference.nulls import Labels
from nlc.inference.pooling import Block
from nlc.measures import Measure
from nlc.measures.scoring import ranked_if_enough, score_block, score_pairs, shared_points, unusable

LAGS = "lag_control", "lag_treated"
_MANY_PAIRS = 2000  # So many are scored a draw at a time, which lets blocks pay.


@dataclass(frozen=True, eq=False)
class Relabelling(Test):
    """Shuffle the condition labels, and take the difference between the two scores again.

    The table is a `Pool`'s. Each of the ``blocks`` is scored apart, and their differences are
    averaged, so a stratum is only ever compared with itself.
    """

    null: Labels
    blocks: list[Block]
    reported: list[Block]  # The same, with the samples that the test spends on centring.
    axis: int  # Along which the units lie: 2 for samples, 1 for time courses.
    caution: float = 1  # The observed strength is divided by this.
    untestable = "the condition labels cannot be shuffled in this design, so p-values are NaN; the changes stand"

    def _cells(self, values: Array, layer: int = 0) -> list[list[Array]]:
        """Each block's values in each condition: as reported or, in layer 1, as tested."""
        own, blocks = np.hsplit(values, 3)[layer], self.blocks if layer else self.reported
        return [[np.take(own, units, self.axis) for units in block] for block in blocks]

    def _mean(self, each: Iterable[Iterable[Array]]) -> Array:
        """Weigh the blocks' control scores, treated scores and, if given, differences and their
        variances. A block in which a pair has no score does not count for that pair."""
        total, weights = np.zeros(1), np.zeros(1)
        for numbers, (a, b) in zip(map(np.array, each), self.blocks, strict=True):
            weight = np.where(np.isnan(numbers[0] + numbers[1]), 0, 1 / (1 / len(a) + 1 / len(b)))
            numbers[3:] *= weight
            total, weights = total + np.where(weight, weight * numbers, 0), weights + weight
        weights[weights == 0] = np.nan
        total[3:] /= weights
        return total / weights

    def _compare(self, cells: list[Array], i: Array, j: Array) -> list[Array]:
        scores = [score_pairs(self.measure, t, t, i, j)[0] for t in cells]
        steady = type(self.measure).steadied if self.axis == 2 else Measure.steadied
        (a, u), (b, v) = (
            steady(self.measure, t[:, 0], i, j, s) for t, s in zip(cells, scores, strict=True)
        )
        return [*scores, b - a, u + v]

    def scores(self, values: Array, i: Array, j: Array) -> Array:
        """The pairs' statistics in the control and in the treated."""
        each = ([score_pairs(self.measure, t, t, i, j)[0] for t in b] for b in self._cells(values))
        return self._mean(each)

    def width(self, x: Array) -> int:
        return len(self.null.treated)

    def unusable(self, values: Array) -> Array:
        return np.all([unusable(a) | unusable(b) for a, b in self._cells(values)], axis=0)

    def strengths(self, x: Array, y: Array) -> Array:
        both = zip(self._cells(x), self._cells(y), strict=True)
        each = ([score_block(self.measure, *c) for c in zip(*b, strict=True)] for b in both)
        return np.abs(np.subtract(*self._mean(each)))

    def observe(self, values: Array, i: Array, j: Array) -> dict[str, Array]:
        (control, treated), orderings = self.scores(values, i, j), self.orderings(values)
        own = np.hsplit(values, 3)[0]
        delta, n = treated - control, shared_points(own, own, i, j).sum(axis=1)
        # The test scores the data again, but with their ties blurred.
        tested = self.resampled(values, values, i, j, np.arange(self.width(values))[None])[:, 0]
        columns = dict(control=control, treated=treated, statistic=delta, n=n, strength=abs(delta))
        if "lag" in self.measure.extras:
            for name, cell in zip(LAGS, self._cells(values)[0], strict=True):
                columns[name] = score_pairs(self.measure, cell, cell, i, j)[-1]
        return columns | dict(
            tested=tested / self.caution, orderings=np.full(len(i), orderings * (orderings > 2))
        )

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        out, keys = np.empty((len(noise), len(i))), np.hsplit(x, 3)[2]
        ranked = np.flatnonzero(given_back(x))
        owns = [[np.sort(cell) for cell in cells] for cells in self._cells(x[ranked], 1)]

        def drawn(own: Array, units: Array) -> Array:
            dealt = np.moveaxis(np.take(keys, units, axis=self.axis), self.axis, 0)
            dealt[:, ranked] = self._give_back(own, dealt[:, ranked])
            return dealt.reshape(-1, *dealt.shape[2:])

        for some in slices(len(noise), 1 if len(i) > _MANY_PAIRS else CACHED / (1 + keys.size)):
            starts = np.arange(some.stop - some.start)[:, None] * len(x)
            both, units = (
                ((starts + i).ravel(), (starts + j).ravel()),
                self.null.deal(noise[some]),
            )
            each = (
                self._compare([drawn(own[k], units[:, block[k]]) for k in (0, 1)], *both)
                for own, block in zip(owns, self.blocks, strict=True)
            )
            *_, difference, variance = self._mean(each)
            out[some] = (abs(difference) / np.sqrt(variance)).reshape(len(starts), -1)
        return out.T

    def _give_back(self, own: Array, dealt: Array) -> Array:
        """Lay each gene's sorted values out in the order of its quantiles in each draw."""
        own, gaps, out = own[None], np.isnan(dealt), np.empty(dealt.shape)
        if gaps.any() or np.isnan(own).any():  # Stretch the values, as gaps change their number.
            have, need = ((~np.isnan(v)).sum(axis=-1, keepdims=True) for v in (own, dealt))
            at = np.minimum(np.arange(own.shape[-1]) / np.maximum(1, need - 1), 1) * (have - 1)
            low, high = (np.take_along_axis(own, k.astype(int), -1) for k in (at, np.ceil(at)))
            own = np.where(np.sort(gaps), np.nan, low + at % 1 * (high - low))
            own = ranked_if_enough(self.measure, own)
        np.put_along_axis(out, np.argsort(dealt), own, axis=-1)
        return out


def given_back(values: Array) -> Array:
    """Which genes get their own values back in each draw, as they are not their own keys."""
    _, own, keys = np.hsplit(values, 3)
    return (abs(own - keys) > 0).any(axis=(1, 2))
