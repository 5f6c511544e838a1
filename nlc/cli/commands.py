"""What each command does."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nlc
from nlc.arrays import Array
from nlc.cli import MEASURE_OPTIONS, say
from nlc.cli.design import column, course_arguments, join_sheet, two_conditions
from nlc.cli.output import check_target, write_table, write_whole
from nlc.inference.design import read_design
from nlc.inputs import find_gene
from nlc.measures import MEASURES, get_measure
from nlc.measures.scoring import score_pairs, unusable
from nlc.messages import listed, require_integer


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
    hits.insert(1, "pearson", _pearson([args.marker] * len(hits), hits.index, table, design))
    _report(hits.reset_index(), args, hits, table)


def pairs(args: Namespace) -> None:
    table, design = _one_condition(args)
    with _run_arguments(args) as run:
        result = nlc.pairs(table, args.method, top=args.top, **design, **run)
    result.insert(3, "pearson", _pearson(result.gene_a, result.gene_b, table, design))
    _report(result, args, result, table)


def change(args: Namespace) -> None:
    table, sheet = _load(args)
    labels, *names = two_conditions(sheet, args)
    if not (used := labels.isin(names)).all():
        say(f"dropped {(~used).sum()} samples of other conditions, or of none")
    order, design = course_arguments(sheet[used], args, labels[used])
    table = _filtered(table[order], args)
    control, treated = (table.loc[:, labels[order] == name] for name in names)
    groups = {names[0]: control, names[1]: treated}
    sizes = [f"{name!r} ({group.shape[1]} samples)" for name, group in groups.items()]
    say(f"control {sizes[0]} against treated {sizes[1]}")
    design |= dict(on=args.on, null=args.null, strata=column(sheet[used], args.strata))
    with _run_arguments(args) as run:
        result = nlc.change(control, treated, args.method, top=args.top, **design, **run).pairs
    if args.on == "samples":
        linear = [_pearson(result.gene_a, result.gene_b, g, design) for g in groups.values()]
    else:
        with warnings.catch_warnings(action="ignore"):  # Whatever it has to say has been said.
            every = nlc.change(control, treated, "pearson", n_resamples=0, **design).pairs
        linear = result[["gene_a", "gene_b"]].merge(every)[["control", "treated"]].T.to_numpy()
    result.insert(5, "pearson_control", linear[0])
    result.insert(6, "pearson_treated", linear[1])
    _report(result, args, result, groups)


def _one_condition(args: Namespace) -> tuple[pd.DataFrame, dict[str, Any]]:
    table, sheet = _load(args)
    order, design = course_arguments(sheet, args)
    return _filtered(table[order] if args.time else table, args), design


def _load(args: Namespace) -> tuple[pd.DataFrame, pd.DataFrame]:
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
    layout = {name: getattr(args, name) for name in ("transpose", "sheet", "layer", "decimal")}
    table = nlc.read_expression(args.file, **layout)
    say(f"{len(table)} genes x {table.shape[1]} samples")
    for note in table.attrs.pop("dropped"):
        say(f"dropped {note}")
    if table.shape[1] < 3:
        raise ValueError("correlation needs at least 3 samples")
    sheet = join_sheet(table, args)
    if args.log:
        if len(below := table.index[(table < 0).any(axis=1)]):
            raise ValueError(f"--log needs values of 0 or more, but {listed(below, 3)} go below")
        table = np.log2(table + 1)
    return table, sheet


def _filtered(table: pd.DataFrame, args: Namespace) -> pd.DataFrame:
    # On profiles, a flat gene still has its distances to the others.
    flat = unusable(table.to_numpy()[:, None]) & (getattr(args, "on", "") != "profiles")
    spread = table.var(axis=1).where(~flat)
    if args.command == "screen":
        if flat[marker := find_gene(table.index, args.marker)]:
            raise ValueError(f"the marker {args.marker!r} is constant or has under 3 values")
        spread.iloc[marker] = np.inf
    if flat.any():
        names = listed(table.index[flat], 3)
        say(f"dropped {flat.sum()} genes that are constant or have under 3 values: {names}")
    keep = spread.rank(ascending=False, method="first") <= (args.most_variable or len(table))
    if keep.sum() < (~flat).sum():
        say(f"dropped {(~flat).sum() - keep.sum()} less variable genes, leaving {keep.sum()}")
    if keep.sum() < 2:
        raise ValueError("fewer than two genes vary, so there is nothing to correlate")
    return table[keep]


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
    with Client(args.scheduler, timeout=10) as client:
        say(f"running on {len(client.nthreads())} Dask workers")
        yield arguments | {"executor": client.get_executor(pure=False)}


def _pearson(first: Any, second: Any, table: pd.DataFrame, design: dict[str, Any]) -> Array:
    """Pearson's r for pairs of named genes, to write beside their statistic."""
    values = read_design(table.columns, replicates=design["replicates"]).arrange(table.to_numpy())
    i, j = table.index.get_indexer(first), table.index.get_indexer(second)
    return score_pairs(MEASURES["pearson"], values, values, i, j)[0]


def _report(result: pd.DataFrame, args: Namespace, *plotted: Any) -> None:
    """The table first: if the plot then fails, the long work is not lost."""
    write_table(result, args.output)
    say(f"{len(result)} rows, {(result.qvalue <= 0.05).sum()} with q <= 0.05")
    if args.plot:
        write_whole(args.plot, lambda path: nlc.plot.top_hits(*plotted).savefig(path, dpi=150))
