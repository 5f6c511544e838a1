"""What each command does."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nlc
from nlc.arrays import Array
from nlc.cli import MEASURE_OPTIONS, say
from nlc.cli.design import confounders, course_arguments, join_sheet, two_conditions
from nlc.cli.output import check_target, write_table
from nlc.cli.results import check_targets, report
from nlc.inputs import find_gene
from nlc.measures import get_measure
from nlc.measures.scoring import unusable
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
    report(hits, table, args)


def pairs(args: Namespace) -> None:
    table, design = _one_condition(args)
    with _run_arguments(args) as run:
        result = nlc.pairs(table, args.method, top=args.top, **design, **run)
    report(result, table, args)


def change(args: Namespace) -> None:
    sheet = (whole := _load(args)).obs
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
    report(result, groups, args)


def _one_condition(args: Namespace) -> tuple[Table, dict[str, Any]]:
    sheet = (whole := _load(args)).obs
    return _filtered(whole, args), course_arguments(sheet, args) | confounders(sheet, args, whole)


def _load(args: Namespace) -> Table:
    """Check what can be checked at once, then read the table and its sheet."""
    args.options = {name: v for name in MEASURE_OPTIONS if (v := getattr(args, name)) is not None}
    get_measure(args.method, args.options)
    for name, least in dict(top=1, most_variable=2, seed=0, threads=1, resamples=0).items():
        if getattr(args, name) is not None:
            require_integer(f"--{name.replace('_', '-')}", getattr(args, name), least)
    check_targets(args)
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
    return replace(table, obs=sheet)


def _filtered(table: Table, args: Namespace) -> Table:
    each = ((unusable(c[:, None]), _variances(c, args.most_variable)) for c in table.chunks())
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
    return table if keep.all() else table.take(keep.to_numpy())


def _variances(rows: Array, needed: bool) -> Array:
    return pd.DataFrame(rows).var(axis=1).to_numpy() if needed else np.zeros(len(rows))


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
