"""The test that two genes are independent."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nlc.arrays import CACHED, Array, only_needed, slices
from nlc.inference.counting import Plan, Test
from nlc.inference.design import Design
from nlc.inference.nulls import Shuffle
from nlc.measures.base import Measure, ignorable_ties
from nlc.measures.fast.ranks import tied_couples
from nlc.measures.scoring import Case, complete_cases, score_pairs, shared_points
from nlc.table import Table

_AT_ONCE = 2**15  # Statistics from one call of the measure, in so few first genes that blocks pay.


@dataclass(frozen=True, eq=False)
class Independence(Test):
    """Resample the first gene of each pair by the null, and score the pair again."""

    family: int = 1
    ranked: bool = False  # Whether every gene holds the ranks 1 to n, whatever the measure.
    untestable = "a time course of under 7 points has no valid test, so p-values are NaN; the statistics stand"

    def in_grids(self, x: Array) -> bool:
        """Only the values matter to such a null, and not their places."""
        return self.null.exchangeable and x.shape[1] == 1

    def observe(self, values: Array, i: Array, j: Array) -> dict[str, Array]:
        statistic, *extras = score_pairs(self.measure, values, values, i, j)
        strength, each = self.measure.strength(statistic), shared_points(values, values, i, j)
        n, plain = each.sum(axis=1), self.in_grids(values)
        by_size = np.array([self.null.orderings(size) for size in range(21)], float)
        orderings = by_size[np.minimum(n, 20)] if plain else self.orderings(values)
        columns = dict(statistic=statistic, n=n, strength=strength, tested=strength)
        columns["orderings"] = np.where(each.min(axis=1) >= self.null.min_points, orderings, 0.0)
        on_ranks = self.ranked or self.measure.uses_ranks
        if plain and on_ranks and type(self.null) is Shuffle and self.family > 1:
            ties = tied_couples(values[:, 0])
            columns["shared"] = np.maximum(ties[i], ties[j]) <= ignorable_ties(n, self.family)
        return columns | dict(zip(self.measure.extras, extras, strict=True))

    def cases(self, values: Array, i: Array, j: Array) -> Iterator[Case]:
        """Exchangeable samples are shuffled without the points that either gene lacks."""
        if not self.in_grids(values):
            return super().cases(values, i, j)
        found = complete_cases(self.measure, flat := values[:, 0], flat, i, j)
        return ((which, x[:, None], y[:, None], a, b) for which, x, y, a, b in found)

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        out, count = np.empty((len(i), len(noise))), len(noise)
        # Pairs with first genes of their own take far more memory than those that share one.
        sharing = len(i) / (1 + np.count_nonzero(np.diff(i)))
        for some in slices(len(i), min(_AT_ONCE, 2 * CACHED * sharing / x[0].size) / count):
            (first, a), (second, b) = only_needed(x, i[some]), only_needed(y, j[some])
            drawn = self.null.resample(first, noise).reshape(-1, *x.shape[1:])
            listed = (a[:, None] * count + np.arange(count)).ravel(), np.repeat(b, count)
            out[some] = score_pairs(self.measure, drawn, second, *listed)[0].reshape(-1, count)
        return self.measure.strength(out)


def unrelated(table: Table, design: Design, measure: Measure, plan: Plan) -> tuple[Test, Array]:
    """The test that pairs of a table's rows are unrelated, and the table that it works on."""
    adjustment = design.adjustment(measure.linear)
    ranked = bool(adjustment and adjustment.gives_ranks and not np.isnan(table.stored).any())
    test = Independence(measure, design.null(table, measure), plan.family, ranked)
    return test, design.prepare(table, measure, plan.seed)
