"""Pearson's r beside another measure's results, under the same design and at the same lags."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from nlc.arrays import DENSE, Array, only_needed
from nlc.inference.choosing import unchanged, unrelated
from nlc.inference.counting import Plan, Test
from nlc.inference.design import Design
from nlc.measures import Measure
from nlc.measures.pearson import Pearson
from nlc.table import Table


def pearson_columns(
    table: Table, design: Design, measure: Measure, plan: Plan, rows: Array
) -> dict[str, Array]:
    """``pearson`` for the rows that a measure gave or, with two conditions, one column for each."""
    two = design.treated.any()
    names = {"_control": "control", "_treated": "treated"} if two else {"": "statistic"}
    if isinstance(measure, Pearson) and measure.linear:
        return {f"pearson{end}": rows[name] for end, name in names.items()}
    with warnings.catch_warnings(action="ignore"):  # Whatever it has to say has been said.
        test, values = (unchanged if two else unrelated)(table, design, Pearson(), plan)
    columns = {}
    for end, name in names.items():
        lags = np.zeros(len(rows)) if design.max_lag is None else rows[f"lag{end}"]
        columns[f"pearson{end}"] = _observed(test, values, rows, name, lags)
    return columns


def _observed(test: Test, values: Array, rows: Array, name: str, lags: Array) -> Array:
    """One of a test's columns. Pairs go by tiles, so that few genes are dense at a time."""
    out, side = np.full(len(rows), np.nan), int(np.clip(DENSE / values.shape[-1], 1, 1000))
    tiles = pd.Series(out).groupby([rows["i"] // side, rows["j"] // side, lags], sort=False)
    for (*_, lag), some in tiles.indices.items():
        if "lag" in test.measure.extras:
            test = replace(test, measure=replace(test.measure, lags=[lag]))  # type: ignore[call-arg]
        genes, (i, j) = only_needed(values, np.array([rows["i"][some], rows["j"][some]]))
        out[some] = test.observe(genes[:], i, j)[name]
    return out
