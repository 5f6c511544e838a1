"""Which samples form each time course, and when each was taken."""

import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from nlc.arrays import Array
from nlc.inputs import sample_codes, sample_columns, sample_numbers
from nlc.measures.base import MIN_POINTS
from nlc.measures.lagged import Clock
from nlc.messages import listed, warn

_NUMBER = r"(?:^-)?\d+(?:\.\d+)?"
_UNITS = "zt|ct|t|tp|time|timepoint|h|hr|hour|hpi|min|minute|d|day|dpi|week"
_STAMP = rf"(?i)(^{_NUMBER}$|(?<![a-z])(?:{_UNITS})[_ .]?{_NUMBER}|{_NUMBER}[_ .]?(?:{_UNITS})s?(?![a-z]))"
TIME_COLUMN = re.compile(r"(time|time.?point|hour|minute|zt|ct)s?(\W.*|_.*)?", re.IGNORECASE)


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
        name = replicates if isinstance(replicates, str) else getattr(replicates, "name", "")
        if TIME_COLUMN.fullmatch(str(name)):
            raise ValueError(
                f"replicates must say which course a sample is in: give {name!r} as times="
            )
        if (needed := needed or unequal) or in_order:
            times = _evident_times(obs, groups, needed)
    if times is None and unequal:
        sizes = [len(group) for group in groups]
        raise ValueError(f"the replicates have unequal lengths, {sizes}: give times=")
    when = places if times is None else _as_times(obs, times, widths)
    fewest = min(len(np.unique(when[group])) for group in groups)
    if len(groups) > len(widths) and fewest < MIN_POINTS:
        advice = "; leave replicates out if each sample is a separate animal or culture"
        raise ValueError(
            f"each replicate must be a time course of 3 points or more, not {fewest}{advice}"
        )
    if times is not None and fewest < 2:
        raise ValueError("times must not all be the same")
    return Courses(replicate, when, times is not None)


def _as_times(obs: pd.DataFrame, given: Any, widths: list[int]) -> Array:
    """Numbers, or text such as ZT4 in which only one number varies."""
    columns = sample_columns(obs, given, "times", widths)
    if columns.shape[1] > 1:
        raise ValueError(f"times must be one column, not {columns.shape[1]}")
    times = columns.iloc[:, 0].astype(object)
    if pd.api.types.infer_dtype(times) == "string":
        numbers, rest = times.str.findall(_NUMBER), times.str.replace(_NUMBER, "", regex=True)
        if rest.nunique() > 1 or (numbers.dropna().str.len() != 1).any():
            raise ValueError(
                f"times must be numbers in one unit, not {listed(times.dropna().unique(), 4)}"
            )
        times = numbers.str[0].astype(float)
    return sample_numbers(obs, times.to_numpy(), "times", widths)[0]


def _evident_times(obs: pd.DataFrame, groups: list[Array], needed: bool) -> Any:
    """The times, if a column or the samples' names give them and the order of the columns does not.

    Names that are neither in time order nor in alphabetical order may be times that wrap round
    the clock, or mere labels, so those are refused.
    """
    if columns := [name for name in obs if TIME_COLUMN.fullmatch(str(name))]:
        if len(columns) > 1:
            raise ValueError(f"choose the times among {listed(columns)}, with times=")
        warn(f"took the times from the column {columns[0]!r}")
        return columns[0]
    names = pd.Series([str(n[-1] if isinstance(n, tuple) else n) for n in obs.index])
    found = names.str.extract(_STAMP)[0]
    stamps = found.str.extract(f"({_NUMBER})")[0].to_numpy(float)
    if obs.index.equals(pd.RangeIndex(len(obs))) or np.isnan(stamps[np.hstack(groups)]).any():
        for own in (names[group] for group in groups):  # As in s1, s10, s11, s2.
            padded = own.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
            if own.is_monotonic_increasing and not padded.is_monotonic_increasing:
                raise ValueError(
                    f"the samples are in alphabetical order, {listed(own, 4)}: give times="
                )
        return None
    steps = [np.diff(stamps[group]) for group in groups]
    for own, group in zip(steps, groups, strict=True):
        jumbled = (own > 0).any() and (own < 0).any() and not names[group].is_monotonic_increasing
        if jumbled or not own.any():
            raise ValueError(
                f"the samples {listed(names[group], 4)} are not in time order: give times="
            )
    if not needed and len(steps[0]) and np.allclose(np.hstack(steps), steps[0][0]):
        return None
    if found[np.hstack(groups)].str.replace(_NUMBER, "", regex=True).nunique() > 1:
        raise ValueError(f"the samples' times are in mixed units, {listed(names, 4)}: give times=")
    warn(f"took the times from the samples' names, {listed(names, 4)}; times= overrides that")
    return np.nan_to_num(stamps)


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
