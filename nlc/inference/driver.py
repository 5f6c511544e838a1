"""The one path from a list of pairs to their p-values: score, count in stages, walk the tail."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nlc import limits
from nlc.arrays import Array, Stream, generator, only_needed, slices
from nlc.engine.running import ALONE, TASK, Runner
from nlc.inference.counting import Plan, Test, draws, grid_side, reaching, threshold
from nlc.inference.splitting import Level, look_up, walk

FINEST_Q = 0.01  # By default, pairs are resolved until they could reach this q-value.
DEEPEST = 1e-12  # A shared null, and a single pair's, is followed down to this p-value.
_WALK = 40_000  # About how many statistics that takes.
_LONGEST_SHARED, _LONGEST_SINGLE = 20e9, 3e9  # Nanoseconds. Longer walks go as far as q needs.
_SHARED_PATIENCE = 20  # The error of a shared null hits every pair alike, so it must be small.
_SHARED_DRAWS = 1024
_ALWAYS_LISTED = 720  # So few orderings are all tried, however weak the pair.
_FIELDS = dict(i="i4", j="i4", resamples="i4", estimated="?", shared="?", going="?")
PAIR = np.array([0]), np.array([1])


def new_rows(**columns: Any) -> Array:
    """Untested rows. Those that are ``going`` have a statistic, and a test to be run."""
    columns = {"orderings": np.inf, "pvalue": np.nan} | columns
    kinds = {name: np.asarray(column).dtype for name, column in columns.items()} | _FIELDS
    rows = np.zeros(np.size(columns["i"]), np.dtype(list(kinds.items()), align=True))
    for name, column in columns.items():
        rows[name] = column
    rows["going"] = ~np.isnan(rows["tested"]) & (rows["orderings"] > 0)
    return rows


@dataclass(frozen=True)
class Driver:
    """Takes pairs of a table's genes through a test, and yields them as rows when they are done."""

    test: Test
    values: Array
    plan: Plan
    runner: Runner
    _tails: dict[int, Iterator[Level]] = field(default_factory=dict)

    def run(self, lists: Iterable[tuple[Array, Array]], count: int) -> Iterator[Array]:
        """Score and test ``count`` lists of pairs (i, j)."""
        total, held, left = max(self.plan.early_stages(), default=0), [], 0
        cut = self.alone if self.runner.executor else lambda i, j: (self, i, j)
        tasks = ((*cut(i, j), i, j) for i, j in lists)  # Threads make their own genes.
        for rows in self.runner.map(Driver._start, tasks, count, "Testing"):
            shared = rows["shared"] & rows["going"]
            for n in np.flatnonzero(np.bincount(rows["n"][shared])).tolist():
                self._tails[n], tail = itertools.tee(self._tails.get(n) or self._shared_tail(n))
                yield look_up(rows[shared & (rows["n"] == n)], tail, self.depth(shared=True))
            going = rows["going"] & ~shared
            left += int(going.sum())
            going &= not self.fine_enough(total, left)  # Then none of them need be held.
            held.append(rows[going])
            yield rows[~going & ~shared]
        rows = np.concatenate(held)
        while len(rows) and not self.fine_enough(total, left):
            if total and self.dearer(self.plan.after(total), rows["orderings"].max(), len(rows)):
                inner = self.runner if len(rows) == 1 and not self.runner.executor else ALONE
                each = np.split(rows, len(rows))
                walks = ((replace(self.alone(r["i"], r["j"])[0], runner=inner), r) for r in each)
                yield from self.runner.map(Driver._walk, walks, len(rows), "Estimating")
                return
            self._count(rows, np.arange(len(rows)), total := self.plan.after(total))
            yield rows[~rows["going"]]
            rows, left = rows[rows["going"]], int(rows["going"].sum())
        yield rows

    def alone(self, i: Array, j: Array) -> tuple["Driver", Array, Array]:
        """A driver for one task, with only the genes of its pairs, so that it is small to send."""
        values, both = only_needed(self.values, np.concatenate([i, j]))
        alone = Driver(self.test, values[:], self.plan, ALONE)
        return alone, both[: len(i)], both[len(i) :]

    def _start(self, a: Array, b: Array, i: Array, j: Array) -> Array:
        """Rows for the pairs (a, b), which are (i, j) in the whole table, after the early stages."""
        alone, a, b = self.alone(a, b)
        rows = new_rows(i=a, j=b, **self.test.observe(alone.values, a, b))
        rows["going"] &= self.plan.cap > 1
        for total in (stages := self.plan.early_stages()):
            waiting = (rows["orderings"] <= _ALWAYS_LISTED) & (total < stages[-1])
            if len(now := np.flatnonzero(rows["going"] & ~rows["shared"] & ~waiting)):
                alone._count(rows, now, total)
        rows["i"], rows["j"] = i, j
        return rows

    def _count(self, rows: Array, now: Array, total: int) -> None:
        """Enter a stage in some rows: p is (1 + b) / (1 + B), or the exact share of all orderings."""
        i, j, tested, orderings = (rows[name][now] for name in ("i", "j", "tested", "orderings"))
        parts = self._parts(total, orderings.max(), len(now))
        each = parts[0].stop * self.test.costs(self.values)[1]
        pieces = list(itertools.product(slices(len(now), TASK / each), parts))
        tasks = ((*self.alone(i[some], j[some]), tested[some], total, p) for some, p in pieces)
        found = self.runner.map(Driver._extreme, tasks, len(pieces), f"At {total:,} draws")
        random, tried, extreme = total < orderings, np.minimum(total, orderings), np.zeros(len(now))
        for (some, _), count in zip(pieces, found, strict=True):
            extreme[some] += count
        rows["pvalue"][now] = np.maximum(1, extreme + random) / tried
        rows["resamples"][now] = tried - random
        rows["going"][now] = random & (extreme < self.plan.patience(total))

    def _extreme(self, i: Array, j: Array, tested: Array, total: int, part: slice) -> Array:
        extreme, thresholds = np.zeros(len(i)), threshold(tested)
        for which, null in draws(self.test, self.values, i, j, self.plan.seed, total, part):
            extreme[which] += reaching(null, thresholds[which])
        return extreme

    def sample(self, values: Array, total: int) -> Iterator[Array]:
        """A stage's draws for the first two genes of a table, in pieces [statistic, draw]."""
        parts, alone = self._parts(total, self.test.orderings(values)), (self.test, values, *PAIR)
        tasks = ((*alone, self.plan.seed, total, part) for part in parts)
        return itertools.chain.from_iterable(self.runner.map(_drawn, tasks, len(parts), "Drawing"))

    def _parts(self, total: int, orderings: float, pairs: int = 1) -> list[slice]:
        """A stage's draws in tasks. A power of four suits the grids. Where there are none, a long
        stage is cut finer, so that a task has several pairs to share each draw."""
        size = TASK / self.draw_cost(total, orderings)
        if total > 4 * _SHARED_DRAWS and not self.test.in_grids(self.values):
            size = min(size, max(size / pairs, _SHARED_DRAWS))
        return list(slices(int(min(total, orderings)), 4 ** max(0, math.ceil(math.log(size, 4)))))

    def draw_cost(self, total: int, orderings: float, pairs: float = 1) -> float:
        """Rough nanoseconds for one draw of one of so many pairs."""
        alone, among_many = self.test.costs(self.values)
        if self.test.shares_draws:
            return min(alone, among_many + alone / pairs)
        if total < orderings and self.test.in_grids(self.values):
            return min(alone, among_many + 2 * alone / grid_side(self.values))
        return alone

    def depth(self, shared: bool = False) -> float:
        """The p-value below which no more need be known."""
        patience = _LONGEST_SHARED if shared else _LONGEST_SINGLE * (self.plan.family == 1)
        deep = _WALK * self.test.costs(self.values)[0] <= patience
        return min(DEEPEST if deep else 1, FINEST_Q / self.plan.family)

    def fine_enough(self, total: int, left: float) -> bool:
        """Whether so many survivors of a stage of ``total`` draws need no more."""
        reached = total * left * self.depth() >= 1
        return total >= self.plan.cap or (reached and self.plan.n_resamples is None)

    def dearer(self, total: int, orderings: float, pairs: float = 1) -> bool:
        """Whether counting a stage would cost more than a walk, if one is allowed."""
        counting = min(total, orderings) * self.draw_cost(total, orderings, pairs)
        walking = _WALK * self.test.costs(self.values)[0]
        if self.plan.family <= limits.COURSE_PAIRS:  # Otherwise counting only puts the walk off.
            walking *= self.test.null.overhead
        return self.plan.n_resamples is None and counting > walking

    def _walk(self, row: Array) -> Array:
        pair = self.values if row["i"][0] < row["j"][0] else self.values[::-1]
        rng = generator(self.plan.seed, Stream.WALKING, int(row["i"][0]), int(row["j"][0]))
        return look_up(row, walk(self.test, pair, rng, self.runner), self.depth())

    def needed(self, i: int, j: int, pvalue: float) -> float:
        """About the strength at which a pair would get this p-value; infinity if it never could."""
        pair, rng = self.values[np.array([i, j])], generator(self.plan.seed, Stream.WALKING)
        for level in walk(self.test, pair, rng):
            strength = level.sample[-1 - int(min(pvalue / level.unit, len(level.sample) - 1))]
            if strength < level.reach:  # Ties count against a pair, so it must do better.
                return min(level.sample[level.sample > -threshold(-strength)], default=math.inf)
        return math.inf

    def _shared_tail(self, n: int) -> Iterator[Level]:
        """Untied pairs of n points all have the null of the ranks 1 to n."""
        ranks, reach = np.tile(np.arange(1.0, n + 1), (2, 1, 1)), -np.inf
        orderings, total = self.test.orderings(ranks), min(self.plan.cap, self.plan.after(0))
        while not self.dearer(total, orderings):
            found = [null[null > reach] for null in self.sample(ranks, total)]
            random, tried = total < orderings, int(min(total, orderings))
            sample = np.sort(np.concatenate([[reach], [np.inf] * random, *found]))
            reach = sample[max(0, len(sample) - 1 - _SHARED_PATIENCE)]
            yield Level(sample, 1 / tried, reach, tried - random, False)
            if not random or total >= self.plan.cap:
                return
            total = self.plan.after(total)
        yield from walk(self.test, ranks, generator(self.plan.seed, Stream.WALKING, n), self.runner)


def _drawn(*arguments: Any) -> list[Array]:
    return [null for _, null in draws(*arguments)]
