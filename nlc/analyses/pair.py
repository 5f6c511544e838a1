"""Analyses of one pair of genes."""

from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nlc.arrays import Array, Seed, as_seed
from nlc.engine.running import Runner
from nlc.inference.choosing import unrelated
from nlc.inference.counting import Plan
from nlc.inference.design import read_design
from nlc.inference.driver import PAIR, Driver
from nlc.inference.estimate import announce
from nlc.inference.report import run_listed, tabulate
from nlc.inputs import as_pair
from nlc.measures import Measure
from nlc.measures.kernel import GAMMAS, Kernel, best_gamma
from nlc.measures.scoring import score_pairs
from nlc.table import of_rows


@dataclass(frozen=True)
class Correlation:
    """A ``statistic``, its ``pvalue``, the number ``n`` of points used over all replicates, and
    whether p was ``estimated`` in the far tail of the null and not counted; and the best ``lag``,
    if one was looked for."""

    statistic: float
    pvalue: float
    n: int
    estimated: bool = field(default=False, kw_only=True)
    lag: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class OmnibusCorrelation(Correlation):
    """Adds the ``part`` that describes the pair: trend, bend, spread, waves, function or local."""

    part: str


@dataclass(frozen=True)
class TurnCorrelation(Correlation):
    """Adds the kind of ``turn``, peak or valley; the gene ``along`` which the other turns, x or y;
    and its ``position``, as the share of the samples that lie below it in that gene."""

    turn: str
    along: str
    position: float


@dataclass(frozen=True)
class KernelCorrelation(Correlation):
    """Adds each replicate's own value, as ``replicates``, and the ``gamma`` that was used."""

    replicates: Array
    gamma: float


@dataclass(frozen=True)
class TrainedGamma:
    """The best ``gamma``; and along ``gammas``, the ``objective`` and the mean ``statistic``."""

    gamma: float
    gammas: Array
    objective: Array
    statistic: Array


def correlate(
    x: ArrayLike,
    y: ArrayLike,
    method: str | Measure,
    *,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    replicates: Any = None,
    times: Any = None,
    time_course: bool | None = None,
    max_lag: float | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Correlation:
    """Measure the dependence between two genes, and test it by resampling.

    Parameters
    ----------
    x, y : array_like of shape (samples,) or (replicates, times)
        Points at which either is NaN are dropped. Replicates' statistics are averaged.
    method : str
        ``"local"``, ``"kernel"``, ``"pearson"``, ``"spearman"``, ``"kendall"``, ``"distance"``,
        ``"mi"``, ``"copula"``, ``"xi"``, ``"omnibus"`` or ``"turn"``. The last tests more than
        dependence: that y both rises and falls along x.
    strata, covariates, depth
        As in :func:`screen`. Two genes cannot show the depth, so for counts give it.
    replicates, times, time_course, max_lag
        As in :func:`screen`. Replicates in rows may share one row of times, and imply a time course.
        A positive lag means that y follows x.
    n_resamples : int, optional
        Count exactly so many, or all orderings if there are no more; 0 skips the test. By
        default 4,095 are counted, and a p-value too small for that is followed down to 1e-12.
    rng : int or Generator
        The seed.
    threads, progress
        As in :func:`screen`.
    **options
        The measure's options, such as ``gamma`` or ``bins``.

    Returns
    -------
    Correlation
        The p-value is two-sided: the share of resamples, the data included, whose statistic is
        at least as large in absolute value. For xi it is one-sided.

    Examples
    --------
    >>> correlate(range(20), range(20), "spearman", n_resamples=999).pvalue
    0.001
    """
    design = dict(
        strata=strata,
        covariates=covariates,
        depth=depth,
        replicates=replicates,
        times=times,
        time_course=time_course,
        max_lag=max_lag,
    )
    return _tested(x, y, method, options, n_resamples, rng, threads, progress, **design)[0]


def _tested(
    x: Any,
    y: Any,
    method: str | Measure,
    options: dict[str, Any],
    n_resamples: int | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
    **known: Any,
) -> tuple[Correlation, Array]:
    """The result, and the two genes as the measure saw them."""
    values, plan = np.stack(as_pair(x, y)), Plan(1, n_resamples, as_seed(rng))
    table, (_, count, n) = of_rows(values.reshape(2, -1), x, y), values.shape
    if count > 1:
        if known.get("replicates") is not None:
            raise ValueError("give replicates as the rows of x and y or as labels, not both")
        for name in {"times", "strata", "depth"} & set(known):
            if np.shape(known[name]) in [(n,), (count, n)]:
                known[name] = np.broadcast_to(known[name], (count, n)).ravel()
        known["replicates"] = np.repeat(range(count), n)
    design, runner = read_design(table, **known), Runner(threads, None, progress)
    driver = Driver(*unrelated(table, design, plan.measure(method, options), plan), plan, runner)
    announce(driver, *PAIR, 1)
    _, columns = tabulate(driver, pd.Index(["x", "y"]), run_listed(driver, *PAIR))
    kinds = {"part": OmnibusCorrelation, "turn": TurnCorrelation}
    kind = next((kind for name, kind in kinds.items() if name in columns), Correlation)
    result = kind(**{f.name: columns[f.name].item() for f in fields(kind) if f.name in columns})
    if design.courses and result.lag is not None:
        a, b = design.courses.clock.means(driver.values)
        return result, np.stack(design.courses.clock.aligned(a, b, np.nan_to_num(result.lag)))
    return result, driver.values


def kernel_correlation(
    x: ArrayLike,
    y: ArrayLike,
    *,
    kernel: str = "rbf",
    gamma: float | str = 0.5,
    degree: int = 2,
    standardize: bool = True,
    inner: str = "pearson",
    gammas: ArrayLike = GAMMAS,
    **arguments: Any,
) -> KernelCorrelation:
    """Kernelized correlation Kc (Tripathi et al. 2022).

    Parameters
    ----------
    x, y : array_like of shape (times,) or (replicates, times)
    kernel : {"rbf", "polynomial"}
        ``exp(-gamma * distance**2)``, or ``(1 + inner product)**degree``.
    gamma : float or "train"
        ``"train"`` picks from ``gammas`` as :func:`train_gamma` does, and picks again inside
        every resample so that the p-value stays valid.
    standardize : bool
        Z-score each series first.
    inner : {"pearson", "spearman", "kendall"}
        The coefficient taken between the kernelized series.
    **arguments
        The other arguments of :func:`correlate`, such as ``strata`` and ``n_resamples``.

    Examples
    --------
    >>> t = np.arange(18) * np.pi / 6
    >>> round(kernel_correlation(np.sin(t), -np.sin(t - 0.5)).statistic, 2)
    -0.99
    """
    options: dict[str, Any] = dict(kernel=kernel, degree=degree, gammas=gammas)
    options |= dict(standardize=standardize, inner=inner)
    result, (a, b) = _tested(x, y, "kernel", options | {"gamma": gamma}, **arguments)
    used = train_gamma(a, b, **options).gamma if gamma == "train" else float(gamma)
    each = np.full(len(a), np.nan)
    if not np.isnan(used):
        each = np.ravel(_each_replicate(np.stack([a, b]), Kernel(gamma=used, **options)))
    return KernelCorrelation(**vars(result), replicates=each, gamma=used)


def train_gamma(
    x: ArrayLike, y: ArrayLike, *, gammas: Any = GAMMAS, **options: Any
) -> TrainedGamma:
    """Find the RBF kernel's gamma at which the replicates' Kc agree best.

    The objective is the mean squared difference between two replicates' Kc, which is twice
    their variance. To test a trained Kc, pass ``gamma="train"``, not the number found here.

    Parameters
    ----------
    x, y : array_like of shape (replicates, times)
    gammas : array_like
        The grid; by default 0.5, 1, ..., 10.
    **options
        ``standardize`` and ``inner``, as in :func:`kernel_correlation`.
    """
    measure = Kernel(gamma="train", gammas=gammas, **options)
    scores = partial(_each_replicate, np.stack(as_pair(x, y)))
    means, objective = map(np.ravel, measure.training_curve(scores))
    best = np.nan if np.isnan(objective).any() else float(measure.gammas[best_gamma(objective)])
    return TrainedGamma(best, np.array(measure.gammas), objective, means)


def _each_replicate(values: Array, measure: Measure) -> list[Array]:
    return [score_pairs(measure, v, v, *PAIR) for v in np.hsplit(values, values.shape[1])]
