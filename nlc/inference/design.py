"""The design: what is known about the samples. It is read once, and it chooses the null."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from nlc.arrays import Array
from nlc.inference.nulls import FlipWaves, Labels, Shuffle
from nlc.inputs import per_sample
from nlc.measures.base import MIN_POINTS
from nlc.messages import listed, require_choice


@dataclass(frozen=True)
class Design:
    """The columns of each replicate; and for two conditions, each column's condition and stratum."""

    replicates: list[Array]
    time_course: bool
    treated: Array
    strata: Array | None

    def arrange(self, values: Array) -> Array:
        """A table as [gene, replicate, sample]."""
        if len(set(map(len, self.replicates))) > 1:
            raise ValueError("the two conditions' time courses have unequal lengths")
        if values.ndim == 3 or np.array_equal(self.replicates, [range(values.shape[1])]):
            return values.reshape(len(values), len(self.replicates), -1)  # Without a copy.
        return np.take(values, self.replicates, axis=1)

    def null(self) -> Shuffle:
        """The null under which two genes are unrelated."""
        return FlipWaves() if self.time_course else Shuffle()

    def labels(self) -> Labels:
        """The null under which two conditions are alike. Time courses swap labels whole."""
        units = [each[0] for each in self.replicates] if self.time_course else slice(None)
        strata = 0 * self.treated if self.strata is None or self.time_course else self.strata
        return Labels(self.treated[units], strata[units])


def design_of_rows(shape: tuple[int, ...], time_course: bool | None) -> Design:
    """The design of genes that come as [replicate, sample]."""
    require_choice("time_course", time_course, None, True, False)
    columns = np.arange(np.prod(shape)).reshape(shape)
    implied = len(columns) > 1 if time_course is None else time_course
    return Design(list(columns), implied, np.zeros(columns.size, bool), None)


def read_design(
    *tables: pd.Index, replicates: Any = None, time_course: bool | None = None, strata: Any = None
) -> Design:
    """The design of one table's columns, or of two conditions' side by side.

    Replicates are time courses unless said otherwise.
    """
    require_choice("time_course", time_course, None, True, False)
    samples, widths = tables[0].append(list(tables[1:])), [len(table) for table in tables]
    treated = np.arange(len(samples)) >= widths[0]

    def codes(labels: Any, name: str) -> Array:
        if len(tables) == 2 and np.iterable(labels) and not isinstance(labels, pd.Series | dict):
            labels = list(labels)  # They may be given for each table, or once for both.
            if len(labels) == 2 and all(np.ndim(each) == 1 for each in labels):
                labels = [*labels[0], *labels[1]]
            elif len(labels) == widths[0] == widths[1]:
                labels = labels * 2
        found = pd.factorize(per_sample(samples, labels, name))[0]
        if (found < 0).any():
            raise ValueError(f"{name} has no label for {listed(samples[found < 0])}")
        return found

    if lists := _column_lists(replicates, may_repeat=len(tables) == 2):
        groups = _positions(tables, lists)
    else:
        own = 0 * treated if replicates is None else codes(replicates, "replicates")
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
    return Design(groups, time_course, treated, None if strata is None else codes(strata, "strata"))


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
