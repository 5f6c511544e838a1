"""Which samples form each time course, and when each was taken."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from nlc.arrays import Array
from nlc.inference.times import TIME_COLUMN, as_times, evident_times
from nlc.inputs import sample_codes
from nlc.measures.base import MIN_POINTS
from nlc.measures.lagged import Clock
from nlc.messages import listed


@dataclass(frozen=True, eq=False)
class Courses:
    """Each sample's ``replicate``, or -1 if it is in none, and its time. Unless the samples are
    ``timed``, that is its place in its replicate."""

    replicate: Array
    times: Array
    timed: bool

    @cached_property
    def _grid(self) -> pd.DataFrame:
        used = pd.DataFrame(dict(replicate=self.replicate, time=self.times)).query("replicate >= 0")
        used["turn"] = used.groupby(["replicate", "time"]).cumcount()
        return (
            used.reset_index()
            .pivot(index="replicate", columns=["time", "turn"], values="index")
            .sort_index(axis=1)
        )

    @cached_property
    def places(self) -> Array:
        """The samples as [replicate, slot], in time order; -1 where a replicate lacks one."""
        return self._grid.fillna(-1).to_numpy(int)

    @cached_property
    def clock(self) -> Clock:
        """The times of the slots."""
        return Clock(*np.unique(self._grid.columns.get_level_values(0), return_inverse=True))

    def arrange(self, values: Array) -> Array:
        """A table as [gene, replicate, slot]."""
        return np.where(self.places < 0, np.nan, np.take(values, self.places, axis=1))


def read_courses(
    obs: pd.DataFrame, widths: list[int], replicates: Any, times: Any, in_order: bool, needed: bool
) -> Courses:
    """The courses of one table, or of two conditions of these ``widths`` side by side.

    If the analysis needs them ``in_order`` and there are no ``times``, the samples' names are checked.
    If it has ``needed`` the times themselves, they are looked for.
    """
    treated = np.arange(len(obs)) >= widths[0]
    groups = _groups(obs, widths, replicates)
    lengths = [{len(g) for g in groups if treated[g[0]] == side} for side in np.unique(treated)]
    unequal = max(map(len, lengths)) > 1
    replicate, places = np.full(len(obs), -1), np.zeros(len(obs))
    for k, group in enumerate(groups):
        replicate[group], places[group] = k, np.arange(len(group))
    if times is None:
        name = replicates if isinstance(replicates, str) else str(getattr(replicates, "name", ""))
        if TIME_COLUMN.fullmatch(name) and "day" not in name.lower():  # A day may be a batch.
            raise ValueError(
                f"replicates must say which course a sample is in: give {name!r} as times="
            )
        if (needed := needed or unequal) or in_order:
            times = evident_times(obs.drop(columns=name, errors="ignore"), groups, needed)
    if times is None and unequal:
        sizes = [len(group) for group in groups]
        raise ValueError(f"the replicates have unequal lengths, {sizes}: give times=")
    when = places if times is None else as_times(obs, times, widths)
    fewest = min(len(np.unique(when[group])) for group in groups)
    if len(groups) > len(widths) and fewest < MIN_POINTS:
        advice = "; leave replicates out if each sample is a separate animal or culture"
        raise ValueError(
            f"each replicate must be a time course of 3 points or more, not {fewest}{advice}"
        )
    if times is not None and fewest < 2:
        raise ValueError("times must not all be the same")
    return Courses(replicate, when, times is not None)


def _groups(obs: pd.DataFrame, widths: list[int], replicates: Any) -> list[Array]:
    """The samples of each replicate. Each condition has its own."""
    sides = np.split(np.arange(len(obs)), widths[:-1])
    if replicates is None:
        return sides
    if not np.iterable(replicates):
        forms = "one label for each column, or a list of columns for each replicate"
        raise ValueError(f"replicates must give {forms}")
    lists = list(replicates.values() if isinstance(replicates, dict) else replicates)
    if lists and all(np.ndim(each) for each in lists):
        named = [column for each in lists for column in each]
        if len(set(named)) == len(named):
            return _positions([obs.index[side] for side in sides], lists)
        if len(sides) == 1:  # With two, repeats are the conditions' labels.
            raise ValueError("replicates names a column twice")
    own = sample_codes(obs, replicates, "replicates", widths)
    labels = own + len(obs) * (np.arange(len(obs)) >= widths[0])
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _positions(tables: list[pd.Index], lists: list[Any]) -> list[Array]:
    """Each list as positions, in every table that holds it. They are all names, if that is
    possible, and otherwise all positions."""
    named = [column for each in lists for column in each]
    unknown = [column for column in named if not any(column in table for table in tables)]
    if unknown and all(
        isinstance(c, Integral) and c in range(max(map(len, tables))) for c in named
    ):
        tables = [pd.RangeIndex(len(table)) for table in tables]
    elif unknown:
        raise ValueError(f"replicates names columns that the table lacks: {listed(unknown)}")
    return [
        table.get_indexer_for(list(each)) + k * len(tables[0])
        for k, table in enumerate(tables)
        for each in lists
        if all(column in table for column in each)
    ]
