"""The interface through which every analysis uses a measure."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from nlc.arrays import Array
from nlc.messages import require_choice

MIN_POINTS = 3
"""A pair with fewer shared points has no statistic."""

GENES = "x", "y"
"""The codes of an extra that names one of the pair's genes."""


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A way to score the dependence between two genes.

    A subclass's fields are its options. It must define ``score``; the rest is optional.
    The arrays it receives are float64 with genes in rows, and no row is constant or has a
    missing value. If it ``uses_ranks``, they hold ranks.
    """

    extras: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The columns that follow the statistic, each with the names of its codes, if it has codes."""

    uses_ranks: ClassVar[bool] = False
    """Whether only the ranks matter, so that all untied pairs have the same null."""

    linear: ClassVar[bool] = False
    """Whether it sees only straight lines, so that subtracting a confounder's effect removes it."""

    rugged: ClassVar[bool] = False
    """Whether its null has isolated peaks, which a walk into the tail is apt to miss."""

    ranked_by_pvalue: ClassVar[bool] = False

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        """Score ``x[i[p]]`` against ``y[j[p]]`` for each p, in memory linear in the samples.

        With ``extras``, the statistics are the first row, and each extra is another.
        """
        raise NotImplementedError

    def block(self, x: Array, y: Array) -> Array:
        """Score every row of ``x`` against every row of ``y``."""
        raise NotImplementedError

    def score_with_gaps(self, x: Array, y: Array, i: Array, j: Array) -> Array | None:
        """A shortcut for rows that may have missing values, if there is one."""
        return None

    def score_courses(self, x: Array, y: Array, i: Array, j: Array) -> Array | None:
        """The scores of genes as [gene, replicate, sample], if not those of each replicate combined."""
        return None

    def costs(self, n: int) -> tuple[float, float]:
        """Rough nanoseconds for a pair of ``n`` points, by `score` and by `block`.

        They choose the way to score, the size of a task, and when counting draws gets too dear.
        """
        return 30 * n, math.inf

    def strength(self, statistics: Array) -> Array:
        """What is ranked and tested: the larger, the stronger the dependence."""
        return np.abs(statistics)

    def steadied(self, x: Array, i: Array, j: Array, scores: Array) -> tuple[Array, Array]:
        """Pairs' scores on the scale on which two are best compared, and their rough variances."""
        return scores, np.full(len(scores), 1 / x.shape[1])

    def over_replicates(self, scores: Callable[["Measure"], list[Array]]) -> Array:
        """Combine the replicates, given a function that scores each one with a measure."""
        each = scores(self)
        return each[0] if len(each) == 1 else np.mean(each, axis=0)

    def calibrated(self, seed: int, pairs: int, n_resamples: int | None) -> Self:
        """The measure as set up for one analysis of so many pairs."""
        return self

    def at_chance(self) -> "Measure":
        """What is computed for each draw from the null. It needs no extras."""
        return self

    def symmetric(self) -> Self:
        """The form that tables use, in which x and y may be exchanged."""
        return self

    def along_trait(self) -> "Measure":
        """The form for a screen in which x is not a gene, but a trait such as a dose."""
        return self.symmetric()


@dataclass(frozen=True, kw_only=True)
class Directed(Measure):
    """A measure on ranks that changes when x and y are exchanged, unless taken ``both_ways``."""

    uses_ranks = True
    both_ways: bool = False

    def __post_init__(self) -> None:
        require_choice("both_ways", self.both_ways, True, False)

    def symmetric(self) -> Self:
        return replace(self, both_ways=True)


def ignorable_ties(n: int | Array, pairs: int) -> float | Array:
    """How many tied couples a gene of ``n`` points may have and still use the untied null.

    Over many pairs, 0.3% of the couples: too few to move the null, as a test shows.
    """
    return 0.003 * n * (n - 1) / 2 if pairs > 50 else 0
