"""The test that two genes are related in the same way in two conditions."""

from dataclasses import dataclass

import numpy as np

from nlc.arrays import CACHED, Array, Stream, generator, slices
from nlc.inference.counting import Plan, Test
from nlc.inference.design import Design
from nlc.inference.nulls import Labels
from nlc.measures import Measure
from nlc.measures.scoring import ranked_if_enough, score_block, score_pairs, shared_points, unusable

_MANY_PAIRS = 2000  # So many are scored a draw at a time, which lets blocks pay.


@dataclass(frozen=True, eq=False)
class Relabelling(Test):
    """Shuffle the condition labels, and take the difference between the two scores again.

    What is shuffled is each value's quantile within its own condition. Each new group then gets
    its condition's own values back, in the order of the quantiles dealt to it. A gene's mean,
    spread, skew and zeros are thus the same in every draw as in the data, and only the way
    that genes go together is put to the test.

    Ties hide dependence, so a gene that is mostly zero in one condition would seem to have lost
    its partners. Quantiles are therefore put in random order wherever either condition is tied.
    """

    null: Labels
    axis: int  # Along which the units lie: 2 for samples, 1 for time courses.
    untestable = "the condition labels cannot be shuffled in this design, so p-values are NaN; the changes stand"

    def pool(self, values: Array, seed: int) -> Array:
        """The table that the test works on: the values, and as more replicates their quantiles."""
        rng, quantiles = generator(seed, Stream.TIES), []
        tables = [ranked_if_enough(self.measure, t) for t in self._conditions(values)]
        for k, table in enumerate(tables):
            seen = np.maximum(1, (~np.isnan(table)).sum(axis=2, keepdims=True))
            own = (np.lexsort([rng.random(table.shape), table]).argsort() + 0.5) / seen + 0 * table
            _blur(own, np.sort(tables[1 - k]), rng)
            apart = 1e-6 * k  # So that no two samples have the same quantile.
            quantiles.append((own.argsort().argsort() + 0.5 + apart) / seen + 0 * table)
        return np.hstack([np.concatenate(both, axis=self.axis) for both in (tables, quantiles)])

    def _conditions(self, values: Array) -> list[Array]:
        """Each condition's own values, without any quantiles."""
        own = values[:, :1] if self.axis == 2 else values
        return [np.take(own, np.flatnonzero(self.null.treated == k), self.axis) for k in (0, 1)]

    def width(self, x: Array) -> int:
        return len(self.null.treated)

    def unusable(self, values: Array) -> Array:
        return np.any([unusable(table) for table in self._conditions(values)], axis=0)

    def strengths(self, x: Array, y: Array) -> Array:
        both = zip(self._conditions(x), self._conditions(y), strict=True)
        return np.abs(np.subtract(*(score_block(self.measure, a, b) for a, b in both)))

    def observe(self, values: Array, i: Array, j: Array) -> dict[str, Array]:
        tables, orderings = self._conditions(values), self.orderings(values)
        control, treated = (score_pairs(self.measure, t, t, i, j)[0] for t in tables)
        delta, n = treated - control, sum(shared_points(t, t, i, j).sum(axis=1) for t in tables)
        # The test scores the data again, but with their ties blurred.
        tested = self.resampled(values, values, i, j, np.arange(self.width(values))[None])[:, 0]
        columns = dict(control=control, treated=treated, statistic=delta, n=n, strength=abs(delta))
        return columns | dict(tested=tested, orderings=np.full(len(i), orderings * (orderings > 2)))

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        out = np.zeros((len(noise), len(i)))
        owns, quantiles = [np.sort(t) for t in self._conditions(x)], np.hsplit(x, 2)[1]
        for some in slices(len(noise), 1 if len(i) > _MANY_PAIRS else CACHED / (1 + x.size)):
            starts = np.arange(some.stop - some.start)[:, None] * len(x)
            listed = (starts + i).ravel(), (starts + j).ravel()
            for sign, own, units in zip((-1, 1), owns, self.null.deal(noise[some]), strict=True):
                dealt = np.moveaxis(np.take(quantiles, units, axis=self.axis), self.axis, 0)
                group = self._give_back(own, dealt).reshape(-1, *own.shape[1:])
                scores = score_pairs(self.measure, group, group, *listed)[0]
                out[some] += sign * scores.reshape(-1, len(i))
        return np.abs(out.T)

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


def on_samples(values: Array, design: Design, measure: Measure, plan: Plan) -> tuple[Test, Array]:
    """The test for two conditions' columns side by side, and the table that it works on."""
    if np.isnan(values).any():
        # Gaps move with every shuffle, making new kinds of pair to calibrate: budget for many.
        measure = measure.calibrated(plan.seed, 10_000 * plan.family, None)
    test = Relabelling(measure, design.labels(), 1 if design.time_course else 2)
    table = design.arrange(values) if design.time_course else values[:, None]
    return test, test.pool(table, plan.seed)


def _blur(quantiles: Array, other: Array, rng: np.random.Generator) -> None:
    """Move each quantile to a random place in the stretch that is tied in the other's sorted values."""
    for gene, replicate in np.ndindex(quantiles.shape[:2]):
        values, own = other[gene, replicate % other.shape[1]], quantiles[gene, replicate]
        values, seen = values[~np.isnan(values)], ~np.isnan(own)
        if (np.diff(values) == 0).any():
            met = values[(own[seen] * len(values)).astype(int)]
            low, high = values.searchsorted(met), values.searchsorted(met, "right")
            own[seen] = np.where(high - low > 1, rng.uniform(low, high) / len(values), own[seen])
