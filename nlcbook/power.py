"""Scoring and testing thousands of simulated pairs at once, by the library's own driver."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nlc.arrays import Array, slices
from nlc.engine.running import ALONE, Runner
from nlc.inference.choosing import unrelated
from nlc.inference.counting import Plan, Test
from nlc.inference.design import read_design
from nlc.inference.driver import Driver
from nlc.measures import Measure
from nlc.measures.local import Local
from nlc.measures.scoring import ranked_if_enough, score_pairs
from nlc.table import as_table
from nlcbook.hsic import Hsic

_EXTRA = {"studentized": Local(studentize=True), "hsic": Hsic()}
_TOGETHER = 25  # Rows that share their draws.


def in_parallel(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
    """``[function(*task) for task in tasks]``, on all cores."""
    return list(Runner().map(function, tasks, len(tasks), "Simulating"))


def _measure(method: str, options: dict[str, Any], pairs: int) -> Measure:
    return Plan(pairs, None, 0).measure(_EXTRA.get(method, method), options)


def statistics(x: Array, y: Array, method: str, **options: Any) -> Array:
    """The statistic of each row of ``x`` with the same row of ``y``; rows may hold replicates.

    Besides nlc's methods there are ``"studentized"`` and ``"hsic"``.
    """
    measure, rows = _measure(method, options, len(x)), np.arange(len(x))
    a, b = (np.asarray(v, float).reshape(len(v), -1, v.shape[-1]) for v in (x, y))
    a, b = ranked_if_enough(measure, a), ranked_if_enough(measure, b)
    return score_pairs(measure, a, b, rows, rows)[0]


def typical(x: Array, y: Array, method: str, **options: Any) -> tuple[Array, Array]:
    """Of many simulated pairs in rows, the one with the median statistic."""
    sizes = abs(statistics(x, y, method, **options)).round(9)
    middle = np.argsort(sizes, kind="stable")[len(x) // 2]
    return x[middle], y[middle]


def pvalues(
    x: Array,
    y: Array,
    method: str,
    *,
    times: Any = None,
    time_course: bool | None = None,
    max_lag: float | None = None,
    n_resamples: int = 199,
    **options: Any,
) -> Array:
    """Their p-values by nlc's own test, with resamples drawn afresh for every 25 rows."""
    count, n = np.atleast_2d(x[0]).shape
    table = as_table(np.concatenate([x, y]).reshape(2 * len(x), -1))
    design = read_design(
        table,
        depth=False,
        replicates=np.repeat(range(count), n) if count > 1 else None,
        times=None if times is None else np.tile(times, count),
        time_course=time_course,
        max_lag=max_lag,
    )
    test, values = unrelated(table, design, _measure(method, options, len(x)), Plan(2, None, 0))
    a, b = np.split(values, 2)
    # Other data get other draws. A stable sort orders ties alike on every processor.
    label = int(np.argsort(b[0].ravel(), kind="stable") @ np.arange(b[0].size))
    tasks = [
        (
            test,
            np.concatenate([a[rows], b[rows]]),
            Plan(5000, n_resamples, label << 32 | rows.start),
        )
        for rows in slices(len(a), _TOGETHER)
    ]
    return np.concatenate(in_parallel(_test, tasks))


def rate(x: Array, y: Array, method: str, **options: Any) -> float:
    """The share of rows with p at most 0.05."""
    return float(np.mean(pvalues(x, y, method, **options) <= 0.05))


def pooled_rate(x: Array, y: Array, method: str | Callable[[Array, Array], float]) -> float:
    """The same for a slow statistic of two columns: each row is shuffled once, for all to share."""
    a, b = np.vstack([x, x]), np.vstack([y, np.random.default_rng(0).permuted(y, axis=1)])
    each = (
        statistics(a, b, method)
        if isinstance(method, str)
        else map(method, a[..., None], b[..., None])
    )
    observed, null = np.reshape(list(each), (2, -1))
    reached = np.sum(null >= observed[:, None], axis=1)
    return float(np.mean((1 + reached) / (1 + len(null)) <= 0.05))


def _test(test: Test, values: Array, plan: Plan) -> Array:
    first, second = np.arange(len(values)).reshape(2, -1)
    rows = np.concatenate(list(Driver(test, values, plan, ALONE).run([(first, second)], 1)))
    return rows["pvalue"][np.argsort(rows["i"])]
