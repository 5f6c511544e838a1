"""The ``nlc`` command: its arguments, and how it fails."""

import argparse
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, TextIO

# The keys of nlc.measures.MEASURES, written out so that --help need not import numba.
METHODS = "local kernel pearson spearman kendall distance mi copula xi omnibus turn".split()  # noqa: SIM905
MEASURE_OPTIONS = ("bins", "rank", "studentize", "order", "kernel", "gamma", "degree", "inner")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"nlc: error: {message} (see '{self.prog} --help')\n")


def gamma(text: str) -> float | str:
    return text if text == "train" else float(text)


def parser() -> argparse.ArgumentParser:
    """All commands and their options."""
    top = _Parser(prog="nlc", description="Nonlinear correlation in gene expression.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str,
        summary: str,
        file: str = "an expression table, genes in rows; - for standard input",
    ) -> Any:
        sentence = f"{summary[0].upper()}{summary[1:]}."
        each = commands.add_parser(name, help=summary, description=sentence)
        each.add_argument("file", metavar="FILE", help=file)
        return each

    screen = command("screen", "rank every gene against a marker gene")
    _adder(screen)("--marker GENE", "the name of a row", required=True)
    pairs = command("pairs", "rank all pairs of genes")
    change = command("change", "find pairs that are related differently in two conditions")
    add = _adder(change)
    add("--condition COLUMN", "the sheet's column of conditions (default: condition)")
    add("--control NAME", "the control condition (default: one so named, else the first)")
    add("--treated NAME", "the treated condition, if there are more than two")
    on = ("samples", "profiles")
    add("--on", "what is compared (default: samples)", choices=on, default="samples")
    add("--null", "on profiles: what is shuffled", choices=("labels", "genes"))
    for each in (screen, pairs, change):
        _adder(each)("--method M", ", ".join(METHODS), required=True, choices=METHODS)
        _add_shared(each)
    summary = "write a small simulated table to try the commands on"
    add = _adder(command("example", summary, "the file to write"))
    add("--seed N", "the random seed (default: 0)", type=int, default=0)
    return top


def _adder(group: Any) -> Callable[..., None]:
    """Adds options written as in the help: their flags, then a name for the value."""

    def add(usage: str, meaning: str, **details: Any) -> None:
        words = usage.split()
        value = {} if words[-1].startswith("-") else {"metavar": words.pop()}
        group.add_argument(*words, help=meaning, **value, **details)

    return add


def _add_shared(command: argparse.ArgumentParser) -> None:
    add = _adder(command.add_argument_group("output"))
    add("--output -o TSV", "write here (.gz compresses), not to standard output")
    add("--top K", "write only the first K rows", type=int)
    add("--plot IMAGE", "draw the top hits to a .png, .pdf or .svg file")
    add = _adder(command.add_argument_group("the network of the rows with q <= 0.05"))
    add("--graphml FILE", "write it for Cytoscape or Gephi")
    add("--modules TSV", "write each gene's module")
    add("--network-plot IMAGE", "draw the largest modules")
    add("--heatmap IMAGE", "draw a clustered heat map")
    add = _adder(command.add_argument_group("the table"))
    add("--transpose", "the file has samples in rows", action="store_true")
    add("--log", "take log2(1 + value) first", action="store_true")
    add("--most-variable N", "keep the N genes of largest variance", type=int)
    add("--names COLUMN", "the column of gene names (default: the first, or the marker's)")
    add("--sheet NAME", "the worksheet of an xlsx file")
    add("--layer NAME", "the layer of an h5ad file")
    add("--decimal MARK", "'.' or ',', if the file does not show which", choices=(".", ","))
    add = _adder(design := command.add_argument_group("the design"))
    add("--samples SHEET", "a table with one row for each sample (default: an h5ad's obs)")
    add("--strata COLUMN", "count only dependence within its groups; may repeat", action="append")
    add("--covariates COLUMN", "count only dependence beyond it; may repeat", action="append")
    add("--time COLUMN", "the sheet's column of times, which makes a time course")
    add(
        "--time-course", "compare with random curves, or not", action=argparse.BooleanOptionalAction
    )
    add("--replicates COLUMN", "the sheet's column that says which time course a sample is in")
    add("--max-lag TIME", "look for the best lag up to this, either way", type=float)
    add = _adder(design.add_mutually_exclusive_group())
    add("--depth COLUMN", "sequencing depths (default: estimated, if the table needs them)")
    add("--no-depth", "take counts as they are", dest="depth", action="store_false", default=None)
    add = _adder(command.add_argument_group("the measure"))
    add("--bins N", "local: radii; mi: bins", type=int)
    add("--no-rank", "local: use raw values", dest="rank", action="store_false", default=None)
    add("--studentize", "local: weigh the radii equally", action="store_true", default=None)
    add("--order N", "mi: spline order", type=int)
    add("--kernel", "kernel: which one", choices=("rbf", "polynomial"))
    add("--gamma G", "kernel: the RBF's gamma, or 'train'", type=gamma)
    add("--degree N", "kernel: the polynomial's degree", type=int)
    add("--inner", "kernel: the inner coefficient", choices=("pearson", "spearman", "kendall"))
    add = _adder(command.add_argument_group("the run"))
    add("--fdr", "the kind of q-value (default: bh)", choices=("bh", "storey"), default="bh")
    add("--resamples N", "the most for a pair (default: as many as needed)", type=int)
    add("--seed N", "the random seed (default: 0)", type=int, default=0)
    add("--threads N", "default: one for each core", type=int)
    add("--scheduler ADDRESS", "run on the Dask cluster at this address")


@contextmanager
def unless_closed(stream: TextIO) -> Iterator[None]:
    """Write to a standard stream. If its reader, such as head, has left, the work goes on."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(message: object) -> None:
    """One line on standard error."""
    with unless_closed(sys.stderr):
        print("nlc:", *str(message).split(), file=sys.stderr)


def _in_options(message: object) -> str:
    """The library's words, with its arguments written as the command's options."""
    text = re.sub(r"\b(depth|time_course)=False", r"--no-\1", str(message))
    text = re.sub(r"\b(depth|strata|replicates|time)s?=", r"--\1", text)
    return text.replace("-time_course", "-time-course").replace("max_lag", "--max-lag")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = parser().parse_args(argv)
    if argv is None:  # We are the process: when told to stop, clear up as after Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from nlc.cli import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {_in_options(message)}")
            getattr(commands, arguments.command)(arguments)
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except MemoryError:
        say("error: out of memory: keep fewer genes with --most-variable, or fewer rows with --top")
        return 1
    except (ValueError, TypeError, OSError) as error:
        file = getattr(error, "filename", None)
        say(
            f"error: {file}: {getattr(error, 'strerror', '')}"
            if file
            else f"error: {_in_options(error)}"
        )
        return 1
    return 0
