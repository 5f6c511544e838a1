"""Which pairs of genes are related differently in two conditions."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import Seed, as_seed
from nlc.engine.running import Runner
from nlc.inference.choosing import unchanged
from nlc.inference.counting import Plan
from nlc.inference.design import read_design
from nlc.inference.driver import Driver
from nlc.inference.profiles import STRAIGHT, on_profiles, run_pooled
from nlc.inference.relabelling import LAGS
from nlc.inference.report import run_all, tabulate
from nlc.inference.straight import pearson_columns
from nlc.inputs import require_same_names
from nlc.measures import Measure
from nlc.messages import require_choice
from nlc.table import as_table


@dataclass(frozen=True)
class Change:
    """The result of :func:`nlc.change`.

    Attributes
    ----------
    pairs : DataFrame
        ``gene_a``, ``gene_b``, the statistic in ``control`` and ``treated``, their difference
        ``delta``, ``pearson_control``, ``pearson_treated``, ``pvalue``, ``qvalue``, ``resamples``,
        ``n`` over both conditions, and ``estimated``; the largest change first.
    genes : DataFrame
        Indexed by gene, ranked: ``n_changes``, its pairs with q at most ``alpha``, and ``rank``.
        Ties get their mean rank.
    null : DataFrame
        On profiles, the first 400,000 statistics of the pooled null, for each condition.
    """

    pairs: pd.DataFrame
    genes: pd.DataFrame
    null: pd.DataFrame


def change(
    control: Any,
    treated: Any,
    method: str | Measure,
    *,
    top: int | None = None,
    layer: str | None = None,
    on: str = "samples",
    null: str | None = None,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    replicates: Any = None,
    times: Any = None,
    time_course: bool | None = None,
    max_lag: float | None = None,
    fdr: str = "bh",
    alpha: float = 0.05,
    n_resamples: int | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> Change:
    """Test every pair of genes for a change in its dependence between two conditions.

    Parameters
    ----------
    control, treated : array, sparse matrix, DataFrame or AnnData
        The same genes, matched by name.
    top : int, optional
        Return only the first so many pairs, as in :func:`pairs`. ``genes`` counts all that are tested.
    on : {"samples", "profiles"}
        ``"samples"`` scores two genes across each condition's samples. Its null keeps each
        gene's values in their condition, so a change in mean or spread is no change. ``"profiles"`` is
        the analysis of Chen et al. (2010): it scores two genes' distances to all genes, and any
        difference in expression counts.
    null : {"labels", "genes"}, optional
        Shuffle the condition labels, or shuffle the genes at each time point. The second is the
        paper's and tests "no structure", not "no change". It is for profiles only, and is the
        default only if these have no replicates.
    strata : optional
        On samples, dependence is compared within the strata. If each has one sample of each
        condition, as donors may, those swap labels. On profiles, the strata are the time points.
        Give them as in :func:`screen`, with the control's samples first, or as a pair of lists.
    covariates, depth : optional
        As in :func:`screen`, with numbers in the forms of ``strata``. A whole table for the depth
        holds both conditions.
    replicates : optional
        Which columns form each time course, in the forms of ``strata`` or of :func:`screen`. On
        samples, whole courses swap labels. On profiles they are averaged.
    times : optional
        As in :func:`screen`, in the forms of ``strata``. On samples, if times repeat and there are
        no ``replicates``, samples of one time swap labels. On profiles, they are the time points.
    max_lag : float, optional
        On samples, each condition is scored at its own best lag: ``lag_control``, ``lag_treated``.
    time_course : bool, optional
        On samples, says that each condition is one time course. With no replicates nothing can
        be swapped, so p is NaN.
    alpha : float
        The q-value up to which a pair counts in ``genes``.
    n_resamples : int, optional
        On samples, as in :func:`screen`. On profiles, the rounds pooled over all pairs: by
        default 24, or more for under 100 genes.
    method, layer, fdr, rng, threads, executor, progress, **options
        As in :func:`screen`.

    Examples
    --------
    >>> before, after = np.random.default_rng(1).normal(size=(2, 6, 40))
    >>> after[4] += 3 * after[2]
    >>> change(before, after, "pearson").genes.n_changes.head(3).to_dict()
    {2: 1, 4: 1, 0: 0}
    """
    require_choice("on", on, "samples", "profiles")
    require_choice("null", null, None, "labels", *(["genes"] if on == "profiles" else []))
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha must be above 0 and at most 1, not {alpha!r}")
    first, second = as_table(control, "control", layer), as_table(treated, "treated", layer)
    require_same_names(first.genes, second.genes, "control", "treated")
    repeats = isinstance(control, pd.DataFrame) and not control.index.is_unique
    if repeats and not first.genes.equals(second.genes):
        raise ValueError("gene names repeat, so control and treated must list them in one order")
    if strata is not None and replicates is not None:
        raise ValueError("give strata or replicates, not both")
    if on == "samples" and time_course is False and (replicates is not None or max_lag is not None):
        raise ValueError("on samples, replicates are time courses: for batches, give strata")
    table, genes = first.beside(second), first.genes
    design = read_design(
        table,
        [len(first.obs), len(second.obs)],
        strata=strata,
        covariates=covariates,
        depth=depth,
        replicates=replicates,
        times=times,
        time_course=time_course,
        max_lag=max_lag,
        profiles=on == "profiles",
    )
    family = max(2, limits.pairs_of(len(genes), top))  # Even one pair is tested as in a table.
    plan, runner = Plan(family, n_resamples, as_seed(rng), fdr), Runner(threads, executor, progress)
    measure = plan.measure(method, options).symmetric()
    sample = np.empty((2, 0))
    if on == "profiles":
        driver = Driver(*on_profiles(table, design, measure, null), plan, runner)
        pooled, sample = run_pooled(driver)
        rows, columns = tabulate(driver, genes, [pooled])
        straight = {name: rows[name] for name in STRAIGHT}
    else:
        driver = Driver(*unchanged(table, design, measure, plan), plan, runner)
        rows, columns = tabulate(driver, genes, *run_all(driver, top))
        straight = pearson_columns(table, design, measure, plan, rows[:top])
    pairs = pd.DataFrame(dict(gene_a=genes[rows["i"]], gene_b=genes[rows["j"]]))
    pairs = pairs.assign(control=rows["control"], treated=rows["treated"], delta=rows["statistic"])
    pairs = pairs.join(pd.DataFrame(straight))
    pairs = pairs.join(columns[["pvalue", "qvalue", "resamples", "n", "estimated"]])
    pairs = pairs.assign(**{name: rows[name] for name in LAGS if max_lag is not None})
    pairs.attrs.update(columns.attrs, adjusted=design.record(measure, plan.seed))
    changed = rows[columns["qvalue"] <= alpha]
    changes = np.bincount(np.r_[changed["i"], changed["j"]], minlength=len(genes))
    counts = pd.DataFrame({"n_changes": changes}, genes.rename("gene"))
    counts["rank"] = counts.n_changes.rank(ascending=False)
    null_sample = pd.DataFrame(sample.T, columns=["control", "treated"])
    return Change(pairs[:top].copy(), counts.sort_values("rank", kind="stable"), null_sample)
