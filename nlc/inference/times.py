"""Reading times: those that are given, and those that the samples' names make plain."""

import re
from typing import Any

import numpy as np
import pandas as pd

from nlc.arrays import Array
from nlc.inputs import sample_columns, sample_numbers
from nlc.messages import listed, warn

_NUMBER = r"(?:(?<!\S)-)?\d+(?:\.\d+)?"
_UNITS = "h|hr|hour|hpi|min|minute|d|day|dpi|week"
_BEFORE = rf"(?<![a-z])(?:zt|ct|t|tp|time|timepoint|{_UNITS})[_ .]?{_NUMBER}"
_STAMP = rf"(?i)(^{_NUMBER}$|{_BEFORE}|{_NUMBER}[_ .]?(?:m|{_UNITS})s?(?![a-z\d]))"
TIME_COLUMN = re.compile(rf"(?i)(time|time.?point|hour|minute|day|zt)s?([\W_]+({_UNITS})s?\W?)?")


def as_times(obs: pd.DataFrame, given: Any, widths: list[int]) -> Array:
    """Numbers, or text such as ZT4 in which only one number varies."""
    columns = sample_columns(obs, given, "times", widths)
    if columns.shape[1] > 1:
        raise ValueError(f"times must be one column, not {columns.shape[1]}")
    times = columns.iloc[:, 0].astype(object)
    if (kind := pd.api.types.infer_dtype(times)).startswith(("date", "time")):
        raise ValueError("times must be numbers: take the first from each, and divide by a unit")
    if kind == "string":
        numbers, rest = times.str.findall(_NUMBER), times.str.replace(_NUMBER, "", regex=True)
        if rest.nunique() > 1 or (numbers.dropna().str.len() != 1).any():
            raise ValueError(f"times must be numbers in one unit, not {listed(times.unique(), 4)}")
        times = numbers.str[0].astype(float)
    return sample_numbers(obs, times.to_numpy(), "times", widths)[0]


def evident_times(obs: pd.DataFrame, groups: list[Array], needed: bool) -> Any:
    """The times, if a column or the names give them, and they are ``needed`` or not even steps."""
    if columns := [name for name in obs if TIME_COLUMN.fullmatch(str(name))]:
        if len(columns) > 1:
            raise ValueError(f"choose the times among {listed(columns)}, with times=")
        warn(f"took the times from the column {columns[0]!r}")
        return columns[0]
    if obs.index.equals(pd.RangeIndex(len(obs))):
        return None
    names = pd.Series(obs.index.to_flat_index().map(str))
    if obs.index.nlevels > 1:
        names[:] = [", ".join(map("{} {}".format, obs.index.names, each)) for each in obs.index]
    stamps = _stamps(names, groups)
    for group in groups:
        own = names[group]
        if stamps is None:  # As in s1, s10, s11, s2.
            padded = own.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
            doubtful = own.is_monotonic_increasing and not padded.is_monotonic_increasing
        else:  # Unless sorted as text, they may wrap round the clock, or be mere labels.
            signs = set(np.sign(np.diff(stamps[group])))
            doubtful = signs == {0} or (signs >= {-1, 1} and not own.is_monotonic_increasing)
        if doubtful:
            raise ValueError(
                f"the samples {listed(own, 4)} seem not to be in time order: give times="
            )
    if stamps is None:
        return None
    steps = np.hstack([np.diff(stamps[group]) for group in groups])
    if not needed and np.allclose(steps, steps[0]):
        return None
    taken = listed(map("{:g}".format, np.unique(stamps[groups[0]])))
    warn(f"took the times from the samples' names, as {taken}; times= overrides that")
    return np.nan_to_num(stamps)


def _stamps(names: pd.Series, groups: list[Array]) -> Array | None:
    """The time in each name, if most hold one. Raises if that could be read in two ways."""
    used = names[np.hstack(groups)]
    found = used.str.extractall(_STAMP)[0].unstack().reindex(used.index)
    varying = [k for k in found if any(found[k][group].nunique() > 1 for group in groups)]
    # A part that is fixed within each replicate may name a cell line or a donor, as T47D and D1 do.
    varying = varying or [
        k for k in found if found[k].str.match(r"(?i)[^dt]").all() and found[k].nunique() > 1
    ]
    if not varying or found[varying[0]].isna().mean() > 0.5:
        return None
    stamps = found[varying[0]]
    units = stamps.str.replace(_NUMBER, "", regex=True).nunique(dropna=False)
    copies = stamps.str.contains(r"\.1(?!\d)").mean() > 0.1  # As R and pandas number repeats.
    if len(varying) > 1 or units > 1 or copies or used.str.count(_NUMBER).nunique() > 1:
        raise ValueError(f"the times in the names {listed(used, 4)} are not plain: give times=")
    return stamps.str.extract(f"({_NUMBER})")[0].reindex(names.index).to_numpy(float)
