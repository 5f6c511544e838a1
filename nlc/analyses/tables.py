"""Analyses of one expression table: the matrix, a marker screen, and all pairs."""

import math
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import Seed, as_seed, by_rows
from nlc.engine.running import Runner
from nlc.engine.tiles import blocks
from nlc.inference.choosing import unrelated
from nlc.inference.counting import Plan, Test
from nlc.inference.design import read_design
from nlc.inference.driver import Driver
from nlc.inference.estimate import announce
from nlc.inference.independence import Independence
from nlc.inference.nulls import Shuffle
from nlc.inference.report import announce_all, run_all, run_listed, tabulate, warn_undefined
from nlc.inference.straight import pearson_columns
from nlc.inputs import as_numbers, find_gene, per_sample
from nlc.measures import Measure, get_measure
from nlc.measures.scoring import score_block, unusable
from nlc.table import as_table


def matrix(
    data: Any,
    method: str | Measure,
    *,
    layer: str | None = None,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    replicates: Any = None,
    times: Any = None,
    max_lag: float | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """The statistic of every pair of genes, with no test.

    Parameters
    ----------
    data : array, sparse matrix, DataFrame or AnnData
        Genes in rows and samples in columns; an AnnData is read its own way round.
    method, layer, strata, covariates, depth, replicates, times, max_lag
        As in :func:`screen`.
    rng, threads, executor, progress, **options
        Likewise.

    Returns
    -------
    DataFrame
        Genes by genes, symmetric.

    Examples
    --------
    >>> matrix([[1, 2, 3, 4], [1, 3, 2, 4], [4, 3, 2, 1]], "spearman").round(2)
         0    1    2
    0  1.0  0.8 -1.0
    1  0.8  1.0 -0.8
    2 -1.0 -0.8  1.0
    """
    table = as_table(data, layer=layer)
    advice = "use pairs(..., top=k)"
    limits.require_within(len(table), limits.MATRIX_GENES, "genes in a matrix", advice)
    design = read_design(
        table,
        strata=strata,
        covariates=covariates,
        depth=depth,
        replicates=replicates,
        times=times,
        time_course=False,
        max_lag=max_lag,
    )
    plan = Plan(math.comb(len(table), 2), None, as_seed(rng))
    measure = design.lagged(plan.measure(method, options).symmetric())
    runner = Runner(threads, executor, progress)
    values = design.prepare(table, measure, plan.seed)
    announce_all(Driver(Independence(measure, Shuffle()), values, Plan(plan.family, 0, 0), runner))
    cost, out = min(measure.costs(values.shape[2])), np.empty((len(table), len(table)))
    for (rows, columns), block in blocks(partial(score_block, measure), values, cost, runner):
        if rows == columns:
            block = np.where(np.tri(len(block), dtype=bool), block.T, block)
        out[rows, columns], out[columns, rows] = block, block.T
    if np.isnan(out.sum()):
        flat = np.array(by_rows(unusable, values, np.arange(len(values))))
        unexplained = np.isnan(out) & ~flat & ~flat[:, None]
        warn_undefined(table.genes, flat, Test.unusable_are, *np.nonzero(np.triu(unexplained, 1)))
    result = pd.DataFrame(out, table.genes, table.genes, copy=False)
    result.attrs["adjusted"] = design.record(measure, plan.seed)
    return result


def screen(
    data: Any,
    marker: Any,
    method: str | Measure,
    *,
    layer: str | None = None,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    replicates: Any = None,
    times: Any = None,
    time_course: bool | None = None,
    max_lag: float | None = None,
    fdr: str = "bh",
    n_resamples: int | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Rank every other gene by its dependence on a marker gene.

    Parameters
    ----------
    data : array, sparse matrix, DataFrame or AnnData
        Genes in rows and samples in columns; an AnnData is read its own way round.
    marker
        The name of a row; for an array, its position. Or a trait of the samples, as a Series.
    method : str
        As in :func:`correlate`. The copula statistic, xi and the turn are taken both ways,
        except that a turn is sought only along a trait.
    layer : str, optional
        The layer of an AnnData, in place of X.
    strata : optional
        Labels such as cell type, batch or donor. Only dependence within the groups counts. One
        column or several, in column order, by sample name, or as names in an AnnData's ``obs``.
    covariates : optional
        Numbers such as age, in the same forms. Only dependence beyond their effects, straight or
        curved, counts.
    depth : optional
        By default, sequencing depth is allowed for if the table shows it, with a warning. Give
        False to take the values as they are; or the depths; or, if you have filtered the genes,
        the whole table to estimate them from.
    replicates : optional
        Which columns form each time course: one label for each column, a mapping from column
        name to label, or a list of columns for each replicate. The statistic is the mean over
        replicates. Leave it out if every sample is a separate animal or culture.
    times : optional
        When each sample was taken, in the forms of ``strata``: numbers, or labels such as ZT4.
        They may be uneven, repeated and in any order. Without them, columns are even steps.
    time_course : bool, optional
        Compare with random curves as smooth as the genes; implied by ``times`` and ``replicates``.
        False shuffles instead. With the times as ``strata``, only what happens within a time counts.
    max_lag : float, optional
        Shift the courses by up to this much either way, in the units of ``times``, and report the
        best ``lag``: positive if the gene follows the marker. The p-value allows for the search.
    fdr : {"bh", "storey"}
        The kind of q-value, as in :func:`qvalues`.
    n_resamples : int, optional
        The most resamples that a pair gets, all counted; 0 skips the test. Weak pairs stop early.
        By default untied rank measures go down to p = 1e-12, and others until q = 0.01.
    rng : int or Generator
        The seed.
    threads : int, optional
        By default, one for each core.
    executor : concurrent.futures.Executor, optional
        Run the work there, in place of threads. The result is the same.
    progress : bool
        Show a bar on standard error when a step takes over two seconds, and say how long a long job will take.
    **options
        The measure's options.

    Returns
    -------
    DataFrame
        Indexed by gene, strongest first: ``statistic``, the signed ``pearson`` under the same design
        and lag, ``pvalue``, ``qvalue``, ``n``, ``resamples``, and whether p was ``estimated`` and
        not counted. The omnibus test ranks by p, and adds the ``part`` that describes the pair.
        The turn test adds the kind of ``turn``, the gene ``along`` which the other turns, and the
        ``position``, a quantile of that gene. ``attrs["adjusted"]`` says what was allowed for, and
        ``attrs["significant"]`` how many of all the pairs have q <= 0.05.

    Examples
    --------
    >>> from nlc.simulate import example_table
    >>> hits = screen(example_table(), "MARKER", "omnibus")
    >>> sorted(hits.index[:4])
    ['CROSS', 'LINE', 'PARABOLA', 'WAVE']
    """
    table = as_table(data, layer=layer)
    is_trait = isinstance(marker, pd.Series | dict | np.ndarray | list)
    row = len(table) if is_trait else find_gene(table.genes, marker)
    if not len(others := np.delete(np.arange(len(table) + is_trait), row)):
        raise ValueError("the table has no gene besides the marker")
    design = read_design(
        table,
        strata=strata,
        covariates=covariates,
        depth=depth,
        replicates=replicates,
        times=times,
        time_course=time_course,
        max_lag=max_lag,
    )
    genes = table.genes
    if is_trait:
        trait = as_numbers(per_sample(table.samples, marker, "the marker"), "the marker")
        table = table.with_trait(trait, marker := getattr(marker, "name", None) or "the marker")
    plan = Plan(len(others), n_resamples, as_seed(rng), fdr)
    measure, runner = plan.measure(method, options), Runner(threads, executor, progress)
    measure = measure.along_trait() if is_trait else measure.symmetric()
    driver = Driver(*unrelated(table, design, measure, plan), plan, runner)
    announce(driver, *(listed := (0 * others + row, others)), len(others))
    rows, hits = tabulate(driver, table.genes, run_listed(driver, *listed))
    hits.insert(1, "pearson", pearson_columns(table, design, measure, plan, rows)["pearson"])
    hits.index = genes[rows["j"]].rename("gene")
    hits.attrs.update(marker=marker, adjusted=(note := design.record(measure, plan.seed)))
    note.trait = pd.Series(trait, table.samples) if is_trait else None
    return hits


def pairs(
    data: Any,
    method: str | Measure,
    *,
    top: int | None = None,
    layer: str | None = None,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    replicates: Any = None,
    times: Any = None,
    time_course: bool | None = None,
    max_lag: float | None = None,
    fdr: str = "bh",
    n_resamples: int | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Rank all pairs of genes, with p-values and with q-values over the whole family.

    Parameters
    ----------
    top : int, optional
        Return only the first so many rows of the full result, and hold no more than those.
    data, method, layer, strata, covariates, depth, replicates, times, time_course, max_lag
        As in :func:`screen`. A positive lag means that ``gene_b`` follows ``gene_a``.
    fdr, n_resamples, rng, threads, executor, progress, **options
        Likewise.

    Returns
    -------
    DataFrame
        ``gene_a``, ``gene_b`` and the columns of :func:`screen`, strongest first.

    Notes
    -----
    Past 20 million pairs ``top`` is required. Every pair is then scored, but only the strongest
    1,000 (or ``top``, if more) are tested. The rest enter the false discovery rate with p = 1,
    so the q-values err on the safe side.

    Examples
    --------
    >>> from nlc.simulate import example_table
    >>> pairs(example_table(20), "pearson", top=1)[["gene_a", "gene_b"]]
       gene_a gene_b
    0  MARKER   LINE
    """
    table = as_table(data, layer=layer)
    design = read_design(
        table,
        strata=strata,
        covariates=covariates,
        depth=depth,
        replicates=replicates,
        times=times,
        time_course=time_course,
        max_lag=max_lag,
    )
    plan = Plan(limits.pairs_of(len(table), top), n_resamples, as_seed(rng), fdr)
    measure, runner = plan.measure(method, options).symmetric(), Runner(threads, executor, progress)
    driver = Driver(*unrelated(table, design, measure, plan), plan, runner)
    rows, columns = tabulate(driver, genes := table.genes, *run_all(driver, top), top)
    columns.insert(1, "pearson", pearson_columns(table, design, measure, plan, rows)["pearson"])
    result = pd.DataFrame(dict(gene_a=genes[rows["i"]], gene_b=genes[rows["j"]])).join(columns)
    result.attrs.update(columns.attrs, adjusted=design.record(measure, plan.seed))
    return result


def adjusted(
    data: Any,
    method: str | Measure,
    *,
    layer: str | None = None,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """What is left of each gene once strata, covariates and depth are allowed for.

    These are the values that ``method`` is given: standardized residuals for ``"pearson"``, and
    for the others, each value's place among comparable samples. The arguments are as in
    :func:`screen`. The result is dense, so take only the genes that you need.

    Examples
    --------
    >>> adjusted([[1.5, 3.5, 11.5, 13.5]], "pearson", strata=list("aabb")).round(2)
         0    1    2    3
    0 -1.0  1.0 -1.0  1.0
    """
    table = as_table(data, layer=layer)
    limits.require_table(*table.values.shape)
    design = read_design(table, strata=strata, covariates=covariates, depth=depth)
    left = design.left(table, get_measure(method, {}).linear, as_seed(rng))
    return pd.DataFrame(table.made(left)[:], table.genes, table.samples, copy=False)
