"""Counting draws from a null, and only as many as might matter.

Pairs go through stages of 16, 64, 256, ... fresh draws, and leave at the first stage in which
more than a few draws are as extreme as they are (Besag and Clifford 1991). Each stage's p-value
is valid on its own, and only pairs with a small one go on, so the p-value at stopping is valid.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nlc.arrays import CACHED, Array, Stream, generator, slices
from nlc.inference.nulls import Shuffle
from nlc.measures import Measure, get_measure
from nlc.measures.scoring import Case, score_block, unusable
from nlc.messages import require_choice, require_integer

MOST_DRAWS = 2**28
_PATIENCE = 5  # A pair goes on while at most so many draws, the data included, are extreme.
_SHORT_STAGES = 16, 64, 256, 1024, 4096
_LARGE_FAMILY = 10_000  # Past this, the last short stage is run only if it is needed.
_NARROWEST, _WIDEST, _SMALLEST = 16, 512, 2048  # A grid's side, and the draws for one first gene.
_HELD = 2**20  # Numbers in one array of draws.


@dataclass(frozen=True)
class Plan:
    """The stages for a family of so many pairs, with the user's cap on resamples if any."""

    family: int
    n_resamples: int | None
    seed: int
    fdr: str = "bh"

    def __post_init__(self) -> None:
        require_choice("fdr", self.fdr, "bh", "storey")
        if self.n_resamples is not None:
            require_integer("n_resamples", self.n_resamples, 0, MOST_DRAWS)

    @property
    def cap(self) -> int:
        return MOST_DRAWS if self.n_resamples is None else self.n_resamples + 1

    def measure(self, method: str | Measure, options: dict[str, Any]) -> Measure:
        """The measure as set up for this family, its options checked."""
        return get_measure(method, options).calibrated(self.seed, self.family, self.n_resamples)

    def early_stages(self) -> list[int]:
        """The stages that need no knowledge of how the rest of the family fares."""
        last = min(self.cap, _SHORT_STAGES[-1 if self.family <= _LARGE_FAMILY else -2])
        stages = [*(t for t in _SHORT_STAGES if 2 * self.patience(0) < t < last), last]
        return stages if self.family > 1 else []

    def after(self, total: int) -> int:
        """The stage that follows one of ``total`` draws. A single pair starts with all it has."""
        if total == 0:
            return self.cap if self.n_resamples and self.family == 1 else _SHORT_STAGES[-1]
        return self.cap if self.cap <= 8 * total else 4 * total

    def patience(self, total: int) -> int:
        """The most extreme draws with which a pair goes on. A small family can afford more."""
        generous = self.n_resamples is not None or total < _SHORT_STAGES[-1]
        return _PATIENCE * max(1, _LARGE_FAMILY // self.family if generous else 1)


@dataclass(frozen=True, eq=False)
class Test:
    """A null hypothesis about pairs of genes, in a table indexed [gene, replicate, sample]."""

    measure: Measure
    null: Shuffle
    untestable: ClassVar[str] = ""  # Why a pair with a statistic may have no p-value.
    unusable_are: ClassVar[str] = "constant or have under 3 values"
    shares_draws: ClassVar[bool] = False  # Whether pairs with no gene in common gain by one draw.

    def observe(self, values: Array, i: Array, j: Array) -> dict[str, Array]:
        """Columns for the pairs: ``statistic``, ``n``, the ``strength`` that ranks them, the
        strength that is ``tested``, their ``orderings`` (0 if they have no test), and any more."""
        raise NotImplementedError

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        """The strength of ``x[i[p]]`` with ``y[j[p]]`` under each row of noise, as [p, draw]."""
        raise NotImplementedError

    def strengths(self, x: Array, y: Array) -> Array:
        """The observed strength of each gene of x with each of y."""
        return self.measure.strength(score_block(self.measure, x, y))

    def unusable(self, values: Array) -> Array:
        """Which genes can have no statistic."""
        return unusable(values)

    def cases(self, values: Array, i: Array, j: Array) -> Iterator[Case]:
        """The pairs in batches that can take the same noise."""
        yield slice(None), values, values, i, j

    def width(self, x: Array) -> int:
        """The length of a row of noise."""
        return self.null.width(x)

    def orderings(self, x: Array) -> float:
        """How many different draws there are."""
        return self.null.orderings(self.width(x))

    def costs(self, x: Array) -> tuple[float, float]:
        """Rough nanoseconds for one statistic: with noise of its own, and among many."""
        direct, block = np.multiply(self.measure.costs(x.shape[2]), x.shape[1])
        return direct + self.null.cost(x), min(direct, block)

    def batch(self, x: Array) -> float:
        """How many draws to make at a time."""
        return self.null.overhead * CACHED / max(self.width(x), x[0].size)

    def in_grids(self, x: Array) -> bool:
        """Whether both genes may be resampled: see `draws`."""
        return False

    def for_walk(self, x: Array, y: Array, j: Array) -> tuple["Test", Array, Array]:
        """The same test of one pair, in a form in which a small step changes the statistic little."""
        return self, x, y


def grid_side(x: Array) -> int:
    """The most draws of one gene in a grid."""
    return min(_WIDEST, 2 ** int(math.log2(max(1, _HELD / x.shape[1] / x.shape[2]))))


def threshold(strength: Array) -> Array:
    """What a draw must reach to count as extreme. Near-equal values are ties."""
    return strength - 1e-9 * np.maximum(np.abs(strength), 1)


def reaching(null: Array, thresholds: Array) -> Array:
    """How many of each row's draws are extreme. One with no statistic counts, to be safe."""
    return null.shape[1] - np.count_nonzero(null < thresholds[:, None], axis=1)


def draws(
    test: Test, values: Array, i: Array, j: Array, seed: int, total: int, part: slice
) -> Iterator[tuple[Array | slice, Array]]:
    """A part of a stage of ``total`` draws, as some of the pairs' places and their [pair, draw].

    If there are no more orderings than that, they are listed. Otherwise draws are random, and
    the first is left out for the data to take its place.

    Long stages resample both genes, and score every draw of one against every draw of the other:
    a grid of A x A draws costs 2A preparations and a matrix product. The test stays exact. Rows
    and columns are exchangeable, so the data's cell is no likelier than another to be the largest.
    """
    for which, x, y, a, b in test.cases(values, i, j):
        rng, n = generator(seed, Stream.COUNTING, total, part.start), test.width(x)
        start, stop = part.start, int(min(part.stop, test.orderings(x)))
        listed, square = test.orderings(x) <= total, math.gcd(stop - start, _WIDEST**2)
        side = min(2 ** int(math.log2(square**0.5)), grid_side(x))
        (cuts,) = np.nonzero(np.diff(a))  # Between runs of pairs that have the same first gene.
        pays = side >= _NARROWEST and side**2 * len(a) / (len(cuts) + 1) >= _SMALLEST
        if pays and test.in_grids(x) and not listed:
            chance = replace(test, measure=test.measure.at_chance())
            for first in range(start, stop, side**2):
                noise = rng.standard_normal((2, side, n))
                noise[:, : int(first == 0)] = np.arange(n)
                for run in np.split(np.arange(len(a)), cuts + 1):
                    rows = test.null.resample(x[a[run[:1]]], noise[0])[0]
                    columns = test.null.resample(y[b[run]], noise[1]).reshape(-1, 1, n)
                    null = chance.strengths(rows, columns).T.reshape(len(run), -1)
                    yield np.arange(len(i))[which][run], null[:, int(first == 0) :]
            continue
        most = min(_HELD / len(a), math.ceil(test.batch(x)))
        for some in slices(slice(max(start, int(not listed)), stop), most):
            shape = some.stop - some.start, n
            noise = test.null.listed(n, some) if listed else rng.standard_normal(shape)
            yield which, test.resampled(x, y, a, b, noise)
