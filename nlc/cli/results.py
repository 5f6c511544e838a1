"""The files that a command's result goes to."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import nlc
from nlc.cli import say
from nlc.cli.output import check_target, write_table, write_whole

_TABLES, _IMAGES = ("output", "modules"), ("plot", "network_plot", "heatmap")


def check_targets(args: Namespace) -> None:
    """Refuse, before any work, files that could not be written or are of the wrong kind."""
    if args.resamples == 0 and _wants_network(args):
        raise ValueError("a network needs q-values, which --resamples 0 does not give")
    named = [args.file, args.samples]
    for name in *_TABLES, *_IMAGES, "graphml":
        if (target := getattr(args, name)) is None:
            continue
        check_target(target, *named)
        named.append(target)
        option, suffix = f"--{name.replace('_', '-')}", Path(target).suffix.lower()
        if name in _IMAGES and suffix not in (".png", ".pdf", ".svg"):
            raise ValueError(f"{option} must name a .png, .pdf or .svg file")
        if name in _TABLES and suffix in (".xlsx", ".csv"):
            raise ValueError(f"{option} is tab-separated text: name it .tsv or .txt")
        if name != "output" and target == "-":
            raise ValueError(f"{option} must name a file")


def report(result: pd.DataFrame, data: Any, args: Namespace) -> None:
    """The tables first: if a plot then fails, the long work is not lost."""
    write_table(result.reset_index(drop="gene_a" in result), args.output)
    shown, in_all = (result.qvalue <= 0.05).sum(), result.attrs["significant"]
    say(f"{len(result)} rows, {shown} with q <= 0.05" + f", of {in_all} in all" * bool(args.top))
    if _wants_network(args):
        _write_network(nlc.network(result, rng=args.seed), args)
    if args.plot:
        _save(nlc.plot.top_hits(result, data), args.plot)


def _wants_network(args: Namespace) -> bool:
    return any([args.graphml, args.modules, args.network_plot, args.heatmap])


def _write_network(graph: Any, args: Namespace) -> None:
    import networkx as nx

    genes = [
        (gene, details["module"], details["strength"]) for gene, details in graph.nodes.items()
    ]
    genes = pd.DataFrame(genes, columns=["gene", "module", "strength"])
    say(f"their network has {len(genes)} genes in {genes.module.nunique()} module(s)")
    if args.modules:
        write_table(genes, args.modules)
    if args.graphml:
        write_whole(args.graphml, lambda path: nx.write_graphml(graph, path, named_key_ids=True))
    if args.network_plot:
        _save(nlc.plot.network(graph).figure, args.network_plot)
    if args.heatmap:
        _save(nlc.plot.clustered(graph), args.heatmap)


def _save(figure: Any, target: str) -> None:
    write_whole(target, lambda path: figure.savefig(path, dpi=150))
