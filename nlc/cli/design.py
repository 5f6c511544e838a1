"""Joining a sample sheet to a table, and reading the experiment's design from it."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from nlc.arrays import Array
from nlc.inputs import by_name
from nlc.messages import listed
from nlc.reading.numbers import decimal_mark, to_numbers
from nlc.table import Table

_CONTROLS = ("control", "ctrl", "untreated", "wt", "wildtype", "wild type", "wild_type", "normal")


def join_sheet(table: Table, sheet: pd.DataFrame | None, args: Namespace) -> pd.DataFrame:
    """The sheet's row for each of the table's columns, as text. Its other rows are ignored."""
    options = "strata", "covariates", "depth", "replicates", "time"
    named = [f"--{name}" for name in options if getattr(args, name)]
    named += ["--condition"] * (args.command == "change")
    by_names = args.samples or args.time or args.command == "change"
    if by_names and len(repeated := table.samples[table.samples.duplicated()]):
        raise ValueError(f"the table repeats the sample names {listed(repeated)}")
    if sheet is None:
        if named and table.obs.empty:
            raise ValueError(f"{named[0]} names a column of a sample sheet: add --samples")
        return table.obs.astype(str).where(table.obs.notna(), "")
    if not (named or args.time_course or args.max_lag):
        raise ValueError(f"say what to take from --samples, with --{', --'.join(options)}")
    return by_name(table.samples, sheet, "the sample sheet")


def column(sheet: pd.DataFrame, name: str | None, blanks: bool = False) -> Any:
    """The sheet's column of that name, if one is given, with a label for every sample."""
    if name is None:
        return None
    name = (
        name if name in sheet else {str(own).lower(): own for own in sheet}.get(name.lower(), name)
    )
    if name not in sheet:
        raise ValueError(f"the sample sheet has no column {name!r}; it has {listed(sheet.columns)}")
    if (blank := sheet[name].isin(["", "NA"])).any() and not blanks:
        raise ValueError(f"the sample sheet has no {name} for {listed(sheet.index[blank])}")
    return sheet[name].mask(blank)


def numbers(sheet: pd.DataFrame, name: str, decimal: str | None) -> Array:
    """The sheet's column of that name, as numbers."""
    cells = [{"true": "1", "false": "0"}.get(c.lower(), c) for c in column(sheet, name)]
    try:
        return to_numbers(cells, decimal or decimal_mark(cells, ""))
    except ValueError as error:
        if not isinstance(place := error.args[0], int):
            raise
        raise ValueError(f"{name} must be numbers, not {cells[place]!r}") from None


def confounders(sheet: pd.DataFrame, args: Namespace, whole: Table) -> dict[str, Any]:
    """The ``strata``, ``covariates`` and ``depth`` arguments, for the sheet's samples in order."""
    strata = [column(sheet, name).to_numpy() for name in args.strata or []]
    covariates = [numbers(sheet, name, args.decimal) for name in args.covariates or []]
    depth = numbers(sheet, args.depth, args.decimal) if args.depth else args.depth
    found = {k: np.transpose(v) for k, v in dict(strata=strata, covariates=covariates).items() if v}
    return found | {"depth": whole if depth is None else depth}


def course_arguments(sheet: pd.DataFrame, args: Namespace) -> dict[str, Any]:
    """The arguments that describe time courses."""
    times = column(sheet, args.time)
    if args.time:
        with suppress(ValueError):  # Labels such as ZT4 are for the library to read.
            times = numbers(sheet, args.time, args.decimal)
    found = dict(replicates=column(sheet, args.replicates), times=times)
    return found | dict(time_course=args.time_course, max_lag=args.max_lag)


def two_conditions(sheet: pd.DataFrame, args: Namespace) -> tuple[pd.Series, str, str]:
    """Each sample's condition, the name of the control and that of the treated."""
    default = [name for name in sheet if name.lower() == "condition" or sheet.shape[1] == 1]
    if not (args.condition or default):
        raise ValueError(f"name the column of conditions with --condition: {listed(sheet.columns)}")
    labels = column(sheet, args.condition or default[0], blanks=True)
    levels = sorted(labels.dropna().unique(), key=lambda level: level.lower() not in _CONTROLS)
    chosen = [level for level in (args.control, args.treated) if level is not None]
    rest = [level for level in levels if level not in chosen]
    if len(levels) - len(rest) != len(chosen) or (len(chosen) < 2 and len(levels) != 2):
        raise ValueError(f"choose two conditions with --control and --treated: {listed(levels)}")
    return labels, args.control or rest[0], args.treated or rest[-1]
