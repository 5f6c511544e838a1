"""The test that two genes are independent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nlc.arrays import CACHED, Array, only_needed, slices
from nlc.inference.counting import Test
from nlc.inference.nulls import Shuffle
from nlc.measures.base import ignorable_ties
from nlc.measures.fast.ranks import tied_couples
from nlc.measures.scoring import Case, complete_cases, ranked_if_enough, score_pairs, shared_points

_AT_ONCE = 2**15  # Statistics from one call of the measure, in so few first genes that blocks pay.


@dataclass(frozen=True, eq=False)
class Independence(Test):
    """Resample one gene of each pair by the null, and score the pair again."""

    family: int = 1
    ranked: bool = False  # Whether every gene holds the ranks 1 to n, whatever the measure.

    def in_grids(self, x: Array) -> bool:
        """Only the values matter to such a test, and not their places."""
        return self.null.exchangeable and x.shape[1] == 1 and "lag" not in self.measure.extras

    def _seen(self, x: Array) -> Array:
        return ranked_if_enough(self.measure, x) if self.null.fitted else x

    def strengths(self, x: Array, y: Array) -> Array:
        return super().strengths(a := self._seen(x), a if y is x else self._seen(y))

    def observe(self, values: Array, i: Array, j: Array) -> dict[str, Array]:
        statistic, *extras = score_pairs(self.measure, seen := self._seen(values), seen, i, j)
        strength, plain = self.measure.strength(statistic), self.in_grids(values)
        n = shared_points(values, values, i, j).sum(axis=1)
        by_size = np.array([self.null.orderings(size) for size in range(21)], float)
        columns = dict(statistic=statistic, n=n, strength=strength, tested=strength)
        columns["orderings"] = by_size[np.minimum(n, 20)] if plain else self.orderings(values)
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

    def for_walk(self, x: Array, y: Array, j: Array) -> tuple[Test, Array, Array]:
        """With y in order, a small step moves each value of x to a similar y."""
        if not self.in_grids(x):
            return self, x, y
        order = np.argsort(y[j[0], 0], kind="stable")
        return replace(self, null=self.null.of(order)), x[..., order], y[..., order]

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        if not self.null.either_gene:
            return self._redrawn(x, y, i, j, noise, 1)
        out, heads, order = np.empty((len(i), len(noise))), noise[:, 0] > 0, np.argsort(j)
        out[:, heads] = self._redrawn(x, y, i, j, noise[heads], 1)
        out[np.ix_(order, ~heads)] = self._redrawn(y, x, j[order], i[order], noise[~heads], -1)
        return out

    def _redrawn(self, x: Array, y: Array, i: Array, j: Array, noise: Array, way: int) -> Array:
        """The strengths with x resampled. If the ``way`` is -1, x is the measure's second gene."""
        out, count, measure = np.empty((len(i), len(noise))), len(noise), self.measure.at_chance()
        # Pairs with first genes of their own take far more memory than those that share one.
        sharing = len(i) / (1 + np.count_nonzero(np.diff(i)))
        most = min(_AT_ONCE, 2 * CACHED * sharing / x[0].size)
        for some in slices(len(i), most / count) if count else ():
            (first, a), (second, b) = only_needed(x, i[some]), only_needed(y, j[some])
            drawn = self.null.resample(first, noise).reshape(-1, *x.shape[1:])
            tables = self._seen(drawn), self._seen(second)
            listed = (a[:, None] * count + np.arange(count)).ravel(), np.repeat(b, count)
            out[some] = score_pairs(measure, *tables[::way], *listed[::way])[0].reshape(-1, count)
        return self.measure.strength(out)
