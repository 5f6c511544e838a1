"""The design: what is known about the samples. It is read once, and it chooses the null."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from nlc.arrays import Array
from nlc.inference.adjustment import Adjustment, Luck
from nlc.inference.depth import Depth, estimated_depth, given_depth
from nlc.inference.nulls import FlipWaves, Shuffle
from nlc.inputs import as_numbers, sample_columns
from nlc.measures.base import MIN_POINTS, Measure
from nlc.measures.scoring import ranked_if_enough
from nlc.messages import listed, require_choice
from nlc.table import Table, as_table


@dataclass(frozen=True, eq=False)
class Design:
    """The columns of each replicate, each sample's condition, and what to allow for.

    Where samples form courses or profiles, the design only ``divides`` counts by their depth.
    """

    samples: pd.Index
    replicates: list[Array]
    time_course: bool
    treated: Array
    divides: bool
    strata: Array | None = None
    covariates: Array | None = None
    depth: Depth | None = None

    def allowing(self, table: Table, strata: Any, covariates: Any, depth: Any) -> Self:
        """The design with these three arguments read and checked."""
        widths, found = np.bincount(self.treated).tolist(), dict[str, Any]()
        if self.divides and (covariates is not None or (strata is not None and len(widths) < 2)):
            name = "strata" if covariates is None else "covariates"
            raise ValueError(f"{name} cannot be combined with time courses, replicates or profiles")
        if strata is not None:
            found["strata"] = _codes(table.obs, strata, "strata", widths)
        if covariates is not None:
            found["covariates"] = _numbers(table.obs, covariates, "covariates", widths)
        if depth is None or isinstance(depth, bool | np.bool_):
            asked = depth is None or depth
            found["depth"] = estimated_depth(table, table, self.divides) if asked else None
        elif isinstance(depth, Table) or sum(side > 1 for side in getattr(depth, "shape", ())) > 1:
            layer = table.layer if table.layer in getattr(depth, "layers", ()) else None
            whole = as_table(depth, "depth", layer).like(table)
            found["depth"] = estimated_depth(table, whole, self.divides)
        else:
            found["depth"] = given_depth(table, _numbers(table.obs, depth, "depth", widths))
            if self.divides and not found["depth"].raw:
                raise ValueError("in time courses, replicates and profiles, depth needs raw counts")
        return replace(self, **found)

    @property
    def matched(self) -> bool:
        """Whether most samples are alone in their stratum and condition, as in a paired design."""
        if self.strata is None or not self.treated.any():
            return False
        sizes = np.minimum(*(np.bincount(self.strata, self.treated == k) for k in (0, 1)))[
            self.strata
        ]
        return not sizes.any() or bool(np.median(sizes[sizes > 0]) < 2)

    def take(self, samples: Array) -> "Design":
        """The design of one condition's samples."""
        strata = None if self.strata is None or self.matched else self.strata[samples]
        covariates = None if self.covariates is None else self.covariates[:, samples]
        plain = read_design(self.samples[samples])
        depth = self.depth and self.depth.take(samples)
        return replace(plain, strata=strata, covariates=covariates, depth=depth)

    def adjustment(self, linear: bool) -> Adjustment | None:
        """What is to be taken out of each gene, if anything."""
        strata = None if self.matched else self.strata
        if self.divides or (strata is None and self.covariates is None and not self.depth):
            return None
        labels = pd.factorize(self.treated + (0 if strata is None else 2 * strata))[0]
        numbers = np.empty((0, len(labels))) if self.covariates is None else self.covariates
        return Adjustment(labels, numbers, self.depth, linear)

    def divided(self, values: Array) -> Array:
        """Counts over their depth, if the design ``divides``."""
        return values / self.depth.sizes if self.divides and self.depth else values

    def left(self, table: Table, linear: bool, seed: int) -> Callable[[Array], Array]:
        """A function from genes' positions to what is left of them, as [gene, sample]."""
        adjustment, luck = self.adjustment(linear), Luck(table, seed)

        def rows(genes: Array) -> Array:
            x, is_gene = table.rows(genes), genes < len(table) - table.traits
            if adjustment is None:
                return np.where(is_gene[:, None], self.divided(x), x) if self.depth else x
            return adjustment.apply(x, is_gene, x[None] if linear else luck.of(genes))

        return rows

    def prepare(self, table: Table, measure: Measure, seed: int) -> Array:
        """The table as the measure sees it: [gene, replicate, sample]."""
        left = self.left(table, measure.linear, seed)
        if (adjustment := self.adjustment(measure.linear)) and adjustment.gives_ranks:
            return table.made(lambda genes: left(genes)[:, None])
        return table.made(lambda genes: ranked_if_enough(measure, self.arrange(left(genes))))

    def arrange(self, values: Array) -> Array:
        """A table as [gene, replicate, sample]."""
        if len(set(map(len, self.replicates))) > 1:
            raise ValueError("the two conditions' time courses have unequal lengths")
        return np.take(values, self.replicates, axis=1)

    def null(self, table: Table, measure: Measure) -> Shuffle:
        """The null under which two of the table's genes are unrelated."""
        if adjustment := self.adjustment(measure.linear):
            return adjustment.null(gaps=bool(np.isnan(table.stored).any()))
        return FlipWaves() if self.time_course else Shuffle()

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

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def read_design(
    *tables: pd.Index, replicates: Any = None, time_course: bool | None = None
) -> Design:
    """The design of one table's columns, or of two conditions' side by side.

    Replicates are time courses unless said otherwise.
    """
    require_choice("time_course", time_course, None, True, False)
    samples, widths = tables[0].append(list(tables[1:])), [len(table) for table in tables]
    treated = np.arange(len(samples)) >= widths[0]
    if lists := _column_lists(replicates, may_repeat=len(tables) == 2):
        groups = _positions(tables, lists)
    else:
        own = 0 * treated
        if replicates is not None:
            own = _codes(pd.DataFrame(index=samples), replicates, "replicates", widths)
        labels = pd.factorize(2 * own + treated)[0]
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    for side in np.unique(treated):
        lengths = [len(group) for group in groups if treated[group].any() == side]
        if len(set(lengths)) != 1:
            advice = "add a column of missing values for each time point that was not measured"
            raise ValueError(f"the replicates have unequal lengths, {lengths}: {advice}")
        if len(lengths) > 1 and (n := lengths[0]) < MIN_POINTS:
            raise ValueError(f"each replicate must be a time course of 3 points or more, not {n}")
    time_course = replicates is not None if time_course is None else time_course
    return Design(samples, groups, time_course, treated, time_course or replicates is not None)


def design_of_rows(samples: pd.Index, replicates: int, time_course: bool | None) -> Design:
    """The design of samples that are so many replicates, one after another."""
    require_choice("time_course", time_course, None, True, False)
    columns = list(np.arange(len(samples)).reshape(replicates, -1))
    implied = replicates > 1 if time_course is None else time_course
    return Design(
        samples, columns, implied, np.zeros(len(samples), bool), implied or replicates > 1
    )


def _codes(obs: pd.DataFrame, given: Any, name: str, widths: list[int]) -> Array:
    """A number from 0 for each combination of labels."""
    labels = sample_columns(obs, given, name, widths)
    if (blank := labels.isna().any(axis=1)).any():
        raise ValueError(f"{name} has no label for {listed(obs.index[blank])}")
    codes = np.column_stack([pd.factorize(column)[0] for _, column in labels.items()])
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _numbers(obs: pd.DataFrame, given: Any, name: str, widths: list[int]) -> Array:
    """Numbers as [column, sample]."""
    try:
        values = as_numbers(sample_columns(obs, given, name, widths), name).T
    except ValueError as error:
        advice = "; labels belong in strata" if "non-number" in str(error) else ""
        raise ValueError(f"{error}{advice}") from None
    if (blank := np.isnan(values).any(axis=0)).any():
        raise ValueError(f"{name} has no value for {listed(obs.index[blank])}")
    return values


def _column_lists(replicates: Any, may_repeat: bool) -> list[Any]:
    """The lists of columns, if that is the form in which replicates are given."""
    if replicates is None:
        return []
    if not np.iterable(replicates) or isinstance(replicates, str):
        forms = "one label for each column, or a list of columns for each replicate"
        raise ValueError(f"replicates must give {forms}")
    lists = list(replicates.values() if isinstance(replicates, dict) else replicates)
    if not all(np.ndim(each) for each in lists):
        return []
    named = [column for each in lists for column in each]
    if (repeats := len(set(named)) < len(named)) and not may_repeat:
        raise ValueError("replicates names a column twice")
    return [] if repeats else lists  # With repeats, they are two conditions' labels.


def _positions(tables: tuple[pd.Index, ...], lists: list[Any]) -> list[Array]:
    """Each list as positions, in every table that holds it. They are all names, if that is
    possible, and otherwise all positions."""
    named = [column for each in lists for column in each]
    unknown = [column for column in named if not any(column in table for table in tables)]
    if unknown and all(
        isinstance(c, Integral) and c in range(max(map(len, tables))) for c in named
    ):
        tables = tuple(pd.RangeIndex(len(table)) for table in tables)
    elif unknown:
        raise ValueError(f"replicates names columns that the table lacks: {listed(unknown)}")
    return [
        table.get_indexer_for(list(each)) + k * len(tables[0])
        for k, table in enumerate(tables)
        for each in lists
        if all(column in table for column in each)
    ]
