"""What each command does."""

import logging
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nlc
from nlc.arrays import DENSE, Array, only_needed, slices
from nlc.cli import MEASURE_OPTIONS, say
from nlc.cli.design import confounders, course_arguments, join_sheet, two_conditions
from nlc.cli.output import check_target, write_table, write_whole
from nlc.inference.counting import Plan
from nlc.inference.relabelling import on_samples
from nlc.inputs import find_gene
from nlc.measures import MEASURES, get_measure
from nlc.measures.scoring import score_pairs, unusable
from nlc.messages import listed, require_integer
from nlc.reading import read_samples, read_table
from nlc.table import Table


def example(args: Namespace) -> None:
    if Path(args.file).exists():
        raise ValueError(f"{args.file} already exists: choose another name")
    if Path(args.file).suffix.lower() in (".xlsx", ".h5ad"):
        raise ValueError("the example is written as text: name it .tsv or .csv")
    check_target(args.file)
    table = nlc.simulate.example_table(rng=args.seed)
    write_table(table.reset_index(), args.file, "," if ".csv" in Path(args.file).suffixes else "\t")
    say(f"wrote {len(table)} simulated genes x {table.shape[1]} samples; try --marker MARKER")


def screen(args: Namespace) -> None:
    table, design = _one_condition(args)
    with _run_arguments(args) as run:
        hits = nlc.screen(table, args.marker, args.method, **design, **run)[: args.top]
    hits.insert(1, "pearson", _pearson([args.marker] * len(hits), hits.index, table, hits)[0])
    _report(hits.reset_index(), args, hits, table)


def pairs(args: Namespace) -> None:
    table, design = _one_condition(args)
    with _run_arguments(args) as run:
        result = nlc.pairs(table, args.method, top=args.top, **design, **run)
    result.insert(3, "pearson", _pearson(result.gene_a, result.gene_b, table, result)[0])
    _report(result, args, result, table)


def change(args: Namespace) -> None:
    whole, sheet = _load(args)
    labels, *names = two_conditions(sheet, args)
    if not (used := labels.isin(names)).all():
        say(f"dropped {(~used).sum()} samples of other conditions, or of none")
    sides = [sheet.index[labels == name] for name in names]
    whole = whole.take(samples=whole.samples.get_indexer(order := sides[0].append(sides[1])))
    table = _filtered(whole, args)
    control, treated = (table.take(samples=labels[order].to_numpy() == name) for name in names)
    groups = {names[0]: control, names[1]: treated}
    sizes = [f"{name!r} ({len(group.obs)} samples)" for name, group in groups.items()]
    say(f"control {sizes[0]} against treated {sizes[1]}")
    design = course_arguments(sheet.loc[order], args) | confounders(sheet.loc[order], args, whole)
    design |= dict(on=args.on, null=args.null)
    with _run_arguments(args) as run:
        result = nlc.change(control, treated, args.method, top=args.top, **design, **run).pairs
    if args.on == "samples":
        linear = _pearson(result.gene_a, result.gene_b, table, result)
    else:
        with warnings.catch_warnings(action="ignore"):  # Whatever it has to say has been said.
            every = nlc.change(control, treated, "pearson", n_resamples=0, **design).pairs
        linear = result[["gene_a", "gene_b"]].merge(every)[["control", "treated"]].T.to_numpy()
    result.insert(5, "pearson_control", linear[0])
    result.insert(6, "pearson_treated", linear[1])
    _report(result, args, result, groups)


def _one_condition(args: Namespace) -> tuple[Table, dict[str, Any]]:
    whole, sheet = _load(args)
    return _filtered(whole, args), course_arguments(sheet, args) | confounders(sheet, args, whole)


def _load(args: Namespace) -> tuple[Table, pd.DataFrame]:
    """Check what can be checked at once, then read the table and its sheet."""
    args.options = {name: v for name in MEASURE_OPTIONS if (v := getattr(args, name)) is not None}
    get_measure(args.method, args.options)
    for name, least in dict(top=1, most_variable=2, seed=0, threads=1, resamples=0).items():
        if getattr(args, name) is not None:
            require_integer(f"--{name.replace('_', '-')}", getattr(args, name), least)
    check_target(args.output, args.file, args.samples, args.plot)
    check_target(args.plot, args.file, args.samples)
    if args.plot and Path(args.plot).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError("--plot must name a .png, .pdf or .svg file")
    if args.output and Path(args.output).suffix.lower() in (".xlsx", ".csv"):
        raise ValueError("--output is tab-separated text: name it .tsv or .txt")
    sheet = None if args.samples is None else read_samples(args.samples)
    table, dropped = read_table(
        Path("/dev/stdin" if args.file == "-" else args.file),
        args.transpose,
        args.sheet,
        args.layer,
        args.decimal,
        args.names,
        getattr(args, "marker", None),
        () if sheet is None else sheet.index,
    )
    say(f"{len(table)} genes x {len(table.obs)} samples")
    for note in dropped:
        say(f"dropped {note}")
    if len(table.obs) < 3:
        raise ValueError("correlation needs at least 3 samples")
    sheet = join_sheet(table, sheet, args)
    if args.log:
        if len(below := table.genes[np.hstack([(c < 0).any(axis=1) for c in table.chunks()])]):
            raise ValueError(f"--log needs values of 0 or more, but {listed(below, 3)} go below")
        table = replace(table, values=table.values.astype(float))
        np.log2(table.stored + 1, out=table.stored)
    return replace(table, obs=sheet), sheet


def _filtered(table: Table, args: Namespace) -> Table:
    each = ((unusable(c[:, None]), pd.DataFrame(c).var(axis=1)) for c in table.chunks())
    flat, variances = map(np.concatenate, zip(*each, strict=True))
    flat &= getattr(args, "on", "") != "profiles"  # There, a flat gene still has its distances.
    spread = pd.Series(variances).where(~flat)
    if args.command == "screen":
        if flat[marker := find_gene(table.genes, args.marker)]:
            raise ValueError(f"the marker {args.marker!r} is constant or has under 3 values")
        spread.iloc[marker] = np.inf
    if flat.any():
        names = listed(table.genes[flat], 3)
        say(f"dropped {flat.sum()} genes that are constant or have under 3 values: {names}")
    keep = spread.rank(ascending=False, method="first") <= (args.most_variable or len(table))
    if keep.sum() < (~flat).sum():
        say(f"dropped {(~flat).sum() - keep.sum()} less variable genes, leaving {keep.sum()}")
    if keep.sum() < 2:
        raise ValueError("fewer than two genes vary, so there is nothing to correlate")
    return table.take(keep.to_numpy())


@contextmanager
def _run_arguments(args: Namespace) -> Iterator[dict[str, Any]]:
    arguments = dict(n_resamples=args.resamples, rng=args.seed, threads=args.threads, fdr=args.fdr)
    arguments |= args.options
    if args.scheduler is None:
        yield arguments
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: install nlc with its dask extra") from None
    logging.disable()  # Dask would log pages of tracebacks for what we say in a line.
    with Client(args.scheduler, timeout=10) as client:
        try:
            client.wait_for_workers(1, timeout=10)
        except TimeoutError:
            raise ValueError("the Dask scheduler has no workers") from None
        say(f"running on {len(workers := client.nthreads())} Dask workers")
        threads = args.threads or min(sum(workers.values()), 4096)
        try:
            yield arguments | {"executor": client.get_executor(pure=False), "threads": threads}
        except Exception:
            if client.status == "running":
                raise
            raise ValueError("lost the Dask scheduler") from None


def _pearson(first: Any, second: Any, table: Table, result: pd.DataFrame) -> Array:
    """Pearson's r for pairs of named genes under the result's design and lags, as [condition, pair]."""
    note, measure = result.attrs["adjusted"], MEASURES["pearson"]
    if two := note.design.treated.any():
        with warnings.catch_warnings(action="ignore"):  # Whatever it has to say has been said.
            test, values = on_samples(table, note.design, measure, Plan(1, 0, note.seed))
    else:
        values = note.design.prepare(table, measure, note.seed)
    both, out = (
        np.array([table.genes.get_indexer(g) for g in (first, second)]),
        np.empty((2, len(first))),
    )
    for some in slices(len(first), DENSE / len(table.obs)):
        rows, (i, j) = only_needed(values, both[:, some])
        x = rows[:]
        out[:, some] = test.scores(x, i, j) if two else score_pairs(measure, x, x, i, j)
        if "lag" in result:
            lagged, lags = note.design.lagged(measure), result.lag.to_numpy()[some]
            for lag in np.unique(lags[~np.isnan(lags)]):
                at = lags == lag
                out[0, some][at] = score_pairs(replace(lagged, lags=[lag]), x, x, i[at], j[at])[0]
    return out


def _report(result: pd.DataFrame, args: Namespace, *plotted: Any) -> None:
    """The table first: if the plot then fails, the long work is not lost."""
    write_table(result, args.output)
    shown, in_all = (result.qvalue <= 0.05).sum(), result.attrs["significant"]
    say(
        f"{len(result)} rows, {shown} with q <= 0.05"
        + f", of {in_all} in all" * (args.top is not None)
    )
    if args.plot:
        write_whole(args.plot, lambda path: nlc.plot.top_hits(*plotted).savefig(path, dpi=150))
