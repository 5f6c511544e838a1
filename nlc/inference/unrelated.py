"""Choosing the test that two genes are unrelated."""

import numpy as np

from nlc.arrays import Array
from nlc.inference.counting import Plan, Test
from nlc.inference.design import Design
from nlc.inference.independence import Independence
from nlc.inference.wheels import MANY, Wheels, dealt
from nlc.measures.base import Measure
from nlc.table import Table


def unrelated(table: Table, design: Design, measure: Measure, plan: Plan) -> tuple[Test, Array]:
    """The test that pairs of a table's rows are unrelated, and the table that it works on."""
    measure, gaps = design.lagged(measure), bool(np.isnan(table.stored).any())
    adjustment, null = design.adjustments[measure.linear], design.null(measure, gaps)
    ranked = bool(adjustment and adjustment.gives_ranks and not gaps)
    values = design.prepare(table, measure, plan.seed, rank=not null.fitted)
    if measure.linear and len(table.obs) >= MANY and not (gaps or design.courses):
        labels = adjustment.groups.labels if adjustment else np.zeros(len(table.obs))
        wheels, fitted = dealt(labels, plan.seed), len(adjustment.basis) if adjustment else 0
        return Wheels(measure, null, wheels=wheels, fitted=fitted), values
    return Independence(measure, null, plan.family, ranked), values
