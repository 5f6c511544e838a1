"""Choosing the test: that two genes are unrelated, or related alike in two conditions."""

import numpy as np

from nlc.arrays import Array, by_rows
from nlc.inference.counting import Plan, Test
from nlc.inference.design import Design
from nlc.inference.independence import Independence
from nlc.inference.moments import MOST_AWKWARD, PLENTY, Moments
from nlc.inference.pooling import Pool
from nlc.inference.relabelling import Relabelling
from nlc.inference.wheels import MANY, Wheels, dealt
from nlc.measures.base import Measure
from nlc.messages import listed, warn
from nlc.table import Table


def unrelated(table: Table, design: Design, measure: Measure, plan: Plan) -> tuple[Test, Array]:
    """The test that pairs of a table's rows are unrelated, and the table that it works on."""
    measure, gaps = design.lagged(measure), bool(np.isnan(table.stored).any())
    adjustment, null = design.adjustments[measure.linear], design.null(measure, gaps)
    ranked = bool(adjustment and adjustment.gives_ranks and not gaps)
    values = design.prepare(table, measure, plan.seed, rank=not null.fitted)
    if measure.linear and len(table.obs) >= MANY and not (gaps or design.courses):
        labels = adjustment.groups.labels if adjustment else np.zeros(len(table.obs))
        wheels, removed = dealt(labels, plan.seed), len(adjustment.basis) if adjustment else 0
        return Wheels(measure, null, wheels=wheels, removed=removed), values
    return Independence(measure, null, plan.family, ranked), values


def unchanged(table: Table, design: Design, measure: Measure, plan: Plan) -> tuple[Test, Array]:
    """The test for two conditions' columns side by side, and the table that it works on."""
    measure, gaps = design.lagged(measure), np.isnan(table.stored).any()
    if (
        gaps
    ):  # They move with every shuffle, making new kinds of pair to calibrate: budget for many.
        measure = measure.calibrated(plan.seed, 10_000 * plan.family, None)
    pool = Pool(table, design, measure, plan.seed)
    if len(left_out := table.samples[pool.left_out]):
        warn(f"left out, as their strata are too small to compare: {listed(left_out)}")
    given = measure, pool.labels, pool.blocks, pool.reported, pool.axis, pool.caution
    values, fewest = table.made(pool.rows), min(len(side) for b in pool.blocks for side in b)
    if measure.linear and pool.axis == 2 and fewest >= PLENTY and not gaps:
        awkward = by_rows((test := Moments(*given)).awkward, values, np.arange(len(table)))
        if np.mean(awkward) <= MOST_AWKWARD:
            return test, values
    return Relabelling(*given), values
