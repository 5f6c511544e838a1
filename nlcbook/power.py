"""Scoring and testing thousands of simulated pairs at once, by the library's own driver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nlc.arrays import Array, slices
from nlc.engine.running import Runner
from nlc.inference.counting import Plan
from nlc.inference.driver import Driver
from nlc.inference.independence import Independence
from nlc.inference.nulls import FlipWaves, Shuffle
from nlc.measures import Measure
from nlc.measures.local import Local
from nlc.measures.scoring import ranked_if_enough, score_pairs
from nlcbook.hsic import Hsic

_EXTRA = {"studentized": Local(studentize=True), "hsic": Hsic()}
_PLAN = Plan(family=5000, n_resamples=199, seed=0)
_TOGETHER = 25  # Rows that share their draws.


def in_parallel(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
    """``[function(*task) for task in tasks]``, on all cores."""
    return list(Runner().map(function, tasks, len(tasks), "Simulating"))


def _prepared(
    x: Array, y: Array, method: str, options: dict[str, Any]
) -> tuple[Measure, Array, Array]:
    measure = Plan(len(x), None, 0).measure(_EXTRA.get(method, method), options)
    a, b = (
        ranked_if_enough(measure, np.asarray(v, float).reshape(len(v), -1, v.shape[-1]))
        for v in (x, y)
    )
    return measure, a, b


def statistics(x: Array, y: Array, method: str, **options: Any) -> Array:
    """The statistic of each row of ``x`` with the same row of ``y``; rows may hold replicates.

    Besides nlc's methods there are ``"studentized"`` and ``"hsic"``.
    """
    return score_pairs(*_prepared(x, y, method, options), np.arange(len(x)), np.arange(len(x)))[0]


def pvalues(
    x: Array, y: Array, method: str, *, time_course: bool | None = None, **options: Any
) -> Array:
    """Their p-values by nlc's own test, from up to 199 resamples, drawn afresh for every 25 rows."""
    measure, a, b = _prepared(x, y, method, options)
    smooth = a.shape[1] > 1 if time_course is None else time_course
    test = Independence(measure, FlipWaves() if smooth else Shuffle(), family=2)
    # Other data get other draws. A stable sort orders ties alike on every processor.
    label = int(np.argsort(b[0].ravel(), kind="stable") @ np.arange(b[0].size))
    tasks = [
        (test, np.concatenate([a[rows], b[rows]]), replace(_PLAN, seed=label << 32 | rows.start))
        for rows in slices(len(a), _TOGETHER)
    ]
    return np.concatenate(in_parallel(_test, tasks))


def rate(x: Array, y: Array, method: str, **options: Any) -> float:
    """The share of rows with p at most 0.05."""
    return float(np.mean(pvalues(x, y, method, **options) <= 0.05))


def _test(test: Independence, values: Array, plan: Plan) -> Array:
    first, second = np.arange(len(values)).reshape(2, -1)
    rows = np.concatenate(
        list(Driver(test, values, plan, Runner(1, None, False)).run([(first, second)], 1))
    )
    return np.minimum(1, test.null.margin * rows["pvalue"][np.argsort(rows["i"])])
