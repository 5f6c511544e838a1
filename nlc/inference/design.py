"""The design: what is known about the samples. It is read once, and it chooses the null."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import Array
from nlc.inference.adjustment import Adjustment, Luck
from nlc.inference.courses import Courses, read_courses
from nlc.inference.curves import Curves
from nlc.inference.depth import Depth, read_depth
from nlc.inference.groups import smaller_sides
from nlc.inference.nulls import Exchange, Shuffle
from nlc.inputs import sample_codes, sample_numbers
from nlc.measures.base import Measure
from nlc.measures.lagged import Lagged
from nlc.measures.scoring import ranked_if_enough
from nlc.messages import require_choice
from nlc.table import Table


@dataclass(frozen=True, eq=False)
class Design:
    """Each sample's condition, the time courses that the samples form, and what to allow for.

    Where whole courses or profiles are compared, the design only ``divides`` counts by their depth.
    """

    samples: pd.Index
    treated: Array
    strata: Array | None = None
    covariates: Array | None = None
    depth: Depth | None = None
    courses: Courses | None = None
    time_course: bool = False
    divides: bool = False
    max_lag: float | None = None

    @property
    def matched(self) -> bool:
        """Whether most samples are alone in their stratum and condition, as in a paired design."""
        if self.strata is None or not self.treated.any():
            return False
        sizes = smaller_sides(self.strata, self.treated)
        return not sizes.any() or bool(np.median(sizes[sizes > 0]) < 2)

    def take(self, samples: Array) -> "Design":
        """The design of one condition's samples."""
        strata = None if self.strata is None or self.matched else self.strata[samples]
        covariates = None if self.covariates is None else self.covariates[:, samples]
        depth = self.depth and self.depth.take(samples)
        return Design(
            self.samples[samples], np.zeros(len(samples), bool), strata, covariates, depth
        )

    @cached_property
    def adjustments(self) -> dict[bool, Adjustment | None]:
        """What is to be taken out of each gene, if anything, by whether the measure is linear."""
        strata = None if self.matched else self.strata
        if self.divides or (strata is None and self.covariates is None and not self.depth):
            return {False: None, True: None}
        labels = pd.factorize(self.treated + (0 if strata is None else 2 * strata))[0]
        numbers = np.empty((0, len(labels))) if self.covariates is None else self.covariates
        return {k: Adjustment(labels, numbers, self.depth, k) for k in (False, True)}

    def lagged(self, measure: Measure) -> Measure:
        """The measure with the search for a lag, if there is one."""
        if self.max_lag is None or not self.courses:
            return measure
        clock = self.courses.clock
        return Lagged(measure=measure, clock=clock, lags=clock.lags(self.max_lag))

    def divided(self, values: Array) -> Array:
        """Counts over their depth, if the design ``divides``."""
        return values / self.depth.sizes if self.divides and self.depth else values

    def left(self, table: Table, linear: bool, seed: int) -> Callable[[Array], Array]:
        """A function from genes' positions to what is left of them, as [gene, sample]."""
        adjustment, luck = self.adjustments[linear], Luck(table, seed)

        def rows(genes: Array) -> Array:
            x, is_gene = table.rows(genes), genes < len(table) - table.traits
            if adjustment is None:
                return np.where(is_gene[:, None], self.divided(x), x) if self.depth else x
            return adjustment.apply(x, is_gene, x[None] if linear else luck.of(genes))

        return rows

    def prepare(self, table: Table, measure: Measure, seed: int, rank: bool = True) -> Array:
        """The table as the measure sees it: [gene, replicate, sample]."""
        left, adjustment = self.left(table, measure.linear, seed), self.adjustments[measure.linear]
        if not rank or (adjustment and adjustment.gives_ranks):
            return table.made(lambda genes: self.arrange(left(genes)))
        return table.made(lambda genes: ranked_if_enough(measure, self.arrange(left(genes))))

    def arrange(self, values: Array) -> Array:
        """A table as [gene, replicate, sample]."""
        return self.courses.arrange(values) if self.courses and self.divides else values[:, None]

    def null(self, measure: Measure, gaps: bool) -> Shuffle:
        """The null under which two genes are unrelated."""
        if self.courses and not self.divides:
            return Exchange(self.courses.places)
        if adjustment := self.adjustments[measure.linear]:
            return adjustment.null(gaps)
        if self.courses and self.time_course:
            return Curves(self.courses.clock, getattr(measure, "measure", measure))
        return Shuffle()

    def record(self, measure: Measure, seed: int) -> "Adjusted":
        names = "strata", "covariates", "depth"
        note = Adjusted(", ".join(name for name in names if getattr(self, name) is not None))
        note.design, note.linear, note.seed = self, measure.linear, seed
        return note


class Adjusted(str):
    """A result's note of what was allowed for. It is text, so that pandas can compare and store
    it, and it carries what a plot needs to do the same."""

    design: Design
    linear: bool
    seed: int
    trait: pd.Series | None = None  # A screen's marker, if it is not a gene.

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def read_design(
    table: Table,
    widths: Sequence[int] = (),
    *,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    replicates: Any = None,
    times: Any = None,
    time_course: bool | None = None,
    max_lag: float | None = None,
    profiles: bool = False,
) -> Design:
    """The design of a table's columns, or of two conditions of these ``widths`` side by side.

    Times and replicates make a time course unless said otherwise. With strata, only what happens
    within a time counts, and the course does not.
    """
    require_choice("time_course", time_course, None, True, False)
    obs, widths = table.obs, list(widths) or [len(table.obs)]
    if strata is not None:
        strata = sample_codes(obs, strata, "strata", widths)
    if covariates is not None:
        covariates = sample_numbers(obs, covariates, "covariates", widths)
    if (lags := max_lag is not None) and (strata is not None or profiles):
        raise ValueError("max_lag cannot be combined with strata or profiles")
    courses, given = None, replicates is not None or times is not None or lags
    if time_course and strata is not None and not given and len(widths) == 1:
        raise ValueError("strata can be combined with time courses only if they are the times=")
    time_course = (given if time_course is None else time_course) and strata is None
    if given or time_course or profiles:
        when = strata if times is None and len(widths) == 1 else times
        courses = read_courses(
            obs, widths, replicates, when, time_course and len(widths) == 1, lags
        )
    if courses and strata is not None and not profiles:
        if pd.Series(courses.times).groupby(strata).nunique().max() > 1:
            advice = "give any other groups as replicates="
            raise ValueError(f"in time courses, the strata must be the times: {advice}")
        courses = None if replicates is None else courses
    if courses and covariates is not None:
        raise ValueError("covariates cannot be combined with time courses, replicates or profiles")
    divides = profiles or (courses is not None and strata is None)
    if courses and divides:
        limits.require_table(len(table), courses.places.size)
    if courses and max_lag is not None:
        if not courses.timed:
            raise ValueError("max_lag needs times=, to give it a unit")
        half = np.ptp(courses.clock.times) / 2
        if isinstance(max_lag, bool) or not (isinstance(max_lag, Real) and 0 <= max_lag <= half):
            raise ValueError(f"max_lag must be from 0 to half the span, {half:g}, not {max_lag!r}")
    treated, depth = np.arange(len(obs)) >= widths[0], read_depth(table, depth, widths, divides)
    return Design(
        obs.index, treated, strata, covariates, depth, courses, time_course, divides, max_lag
    )
