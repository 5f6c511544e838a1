"""Whole analyses with their p-values, in wall time: threads, start-up, commands, growth, chapters."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nlc
from benchmarks.report import Table, best_time, figure
from nlcbook.refresh import refresh

NLC = str(Path(sys.executable).with_name("nlc"))


def wall(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def simulated(genes: int, samples: int, kind: str = "plain") -> pd.DataFrame:
    table = nlc.simulate.example_table(genes, samples, rng=genes + samples).rename_axis(
        index="gene"
    )
    rng = np.random.default_rng(1)
    if kind == "counts":  # About half zeros, at uneven depths.
        depth = rng.lognormal(0, 0.4, samples)
        return table * 0 + rng.poisson(depth * np.exp(table - 8.5))
    return table.mask(rng.random(table.shape) < 0.05) if kind == "5% missing" else table


def start_up() -> None:
    table = Table("start", ["Command", "Seconds", "Against importing pandas"])
    with tempfile.TemporaryDirectory() as folder:
        run(NLC, "example", example := Path(folder, "example.tsv"))
        commands: dict[str, list[object]] = {
            "`import pandas`": [sys.executable, "-c", "import pandas"],
            "`import nlc`": [sys.executable, "-c", "import nlc"],
            "`nlc --help`": [NLC, "--help"],
            "`nlc screen` on the example, compiled code cached": [
                NLC,
                "screen",
                example,
                "--marker",
                "MARKER",
                "--method",
                "local",
            ],
        }
        times = {
            name: best_time(partial(run, *command), time.perf_counter)[0]
            for name, command in commands.items()
        }
    for name, seconds in times.items():
        table.add(name, figure(seconds), f"{figure(seconds / times['`import pandas`'])}×")
    table.save()


def threads() -> None:
    table = Table("threads", ["Work", "One thread, s", "Two threads, s", "Gain"])
    cases = [
        ("matrix", "local", 400, 181),
        ("matrix", "kernel", 6000, 18),
        ("matrix", "distance", 2000, 181),
        ("screen", "local", 4000, 48),
        ("screen", "distance", 20_000, 60),
        ("pairs", "kernel", 300, 30),
        ("pairs", "pearson", 1000, 48),
        ("change", "kernel", 80, 48),
    ]
    for call, method, genes, samples in cases:
        name = f"`{call}`, {method}, {genes:,} × {samples}"
        job = partial(analysis, call, simulated(genes, samples), method)
        one, two = (best_time(partial(job, threads=k), time.perf_counter)[0] for k in (1, 2))
        table.add(
            name,
            figure(one),
            figure(two),
            f"{one / two:.2f}×" + ("" if one / two >= 1.7 else ", **missed**"),
        )
    table.save()


def analysis(call: str, data: pd.DataFrame, method: str, **arguments: Any) -> Any:
    half = data.shape[1] // 2
    given = {
        "screen": (data, "MARKER"),
        "matrix": (data,),
        "pairs": (data,),
        "change": (data.iloc[:, :half], data.iloc[:, half:]),
    }
    return getattr(nlc, call)(*given[call], method, progress=False, **arguments)


def workflows() -> None:
    kinds = ["plain", "counts", "5% missing"]
    table = Table(
        "workflows",
        [
            "Call",
            "Genes × samples",
            "Method",
            *(f"{k.capitalize()}, s" for k in kinds),
            "Plain, by command, s",
        ],
    )
    sizes = {
        "screen": [(300, 24), (8000, 48)],
        "pairs": [(60, 24), (300, 48)],
        "change": [(40, 24), (120, 48)],
    }
    for call, both in sizes.items():
        for size, method in (
            (size, m) for size in both for m in ("pearson", "distance", "kernel", "local")
        ):
            for kind in kinds:  # Load the compiled code, on a table that shares no null.
                analysis(call, simulated(20, 17, kind), method, n_resamples=300, rng=1)
            times = [
                wall(partial(analysis, call, simulated(*size, kind), method)) for kind in kinds
            ]
            with tempfile.TemporaryDirectory() as folder:
                data, file, sheet = (
                    simulated(*size),
                    Path(folder, "table.tsv"),
                    Path(folder, "sheet.csv"),
                )
                data.to_csv(file, sep="\t")
                pd.Series(
                    np.arange(size[1]) >= size[1] // 2, data.columns, name="condition"
                ).to_csv(sheet, index_label="sample")
                extra = {
                    "screen": ["--marker", "MARKER"],
                    "pairs": [],
                    "change": ["--samples", str(sheet)],
                }[call]
                times.append(wall(partial(run, NLC, call, file, "--method", method, *extra)))
            table.add(f"`{call}`", f"{size[0]:,} × {size[1]}", method, *map(figure, times))
    table.save()


def real() -> None:
    table = Table("real", ["Call", "Method", "Seconds", "Found at q ≤ 0.05"])
    cells, breast = nlc.datasets.blood_cells(), nlc.datasets.breast()
    er = breast.samples.er.dropna()
    tumours = breast.expression[er.index]
    kinds = [tumours.loc[:, er == kind][:60] for kind in er.unique()]
    jobs: dict[str, Callable[[str], pd.DataFrame]] = {
        "`screen`, 16,791 genes × 3,774 cells, within types": lambda method: nlc.screen(
            cells, "CD74", method, strata="celltype"
        ),
        "`pairs`, 260 genes × 776 tumours, within ER groups": lambda method: nlc.pairs(
            tumours, method, strata=er
        ),
        "`change`, 60 of those genes, between ER groups": lambda method: (
            nlc.change(kinds[0], kinds[1], method).pairs
        ),
    }
    for (name, job), method in itertools.product(jobs.items(), ("pearson", "spearman")):
        start, found = time.perf_counter(), (job(method).qvalue <= 0.05).sum()
        table.add(name, method, figure(time.perf_counter() - start), f"{found:,}")
    table.save()


def growth() -> None:
    table = Table(
        "growth", ["Call", "Ten times the", "Work grows", "CPU time grows", "Peak memory, MB"]
    )
    cases: list[tuple[str, str, str, str, int, int, dict[str, int]]] = [
        ("screen", "kernel", "genes", "10×", 3000, 18, {}),
        ("pairs", "pearson", "genes", "100×", 200, 18, {"top": 100}),
        ("pairs", "spearman", "genes", "100×", 200, 18, {"top": 100}),
        ("change", "pearson", "genes", "100×", 30, 40, {}),
        ("pairs", "pearson", "samples", "10×", 500, 200, {"top": 100}),
        ("screen", "local", "samples", "100×", 300, 40, {}),
        ("screen", "distance", "resamples", "10×", 50, 60, {"n_resamples": 100_000}),
    ]
    for call, method, what, needed, genes, samples, arguments in cases:
        times, peaks = [], []
        for factor in (1, 10):
            data = simulated(
                genes * (factor if what == "genes" else 1),
                samples * (factor if what == "samples" else 1),
            )
            more = {
                name: value * (factor if name == "n_resamples" else 1)
                for name, value in arguments.items()
            }
            tracemalloc.start()
            analysis(call, data, method, rng=1, **more)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
            start = time.process_time()
            analysis(call, data, method, **more)
            times.append(time.process_time() - start)
        label = f"`{call}`, {method}, {genes:,} × {samples}"
        table.add(
            label, what, needed, f"{figure(times[1] / times[0])}×", " → ".join(map(figure, peaks))
        )
    table.save()


def chapters() -> None:
    table = Table("chapters", ["Chapter", "Seconds"])
    paths = sorted(Path(__file__).parents[1].glob("book/[0-9]*.ipynb"))
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2) as pool:
        times = pool.map(refresh, [Path(shutil.copy(path, folder)) for path in paths])
        for path, seconds in zip(paths, times, strict=True):
            table.add(path.stem, figure(seconds))
    table.save()


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    for name in sys.argv[1:] or ["start_up", "threads", "workflows", "real", "growth"]:
        globals()[name]()
