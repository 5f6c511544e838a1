"""Whole jobs at real sizes, by the library and by the command, each in a process of its own.

``python -m benchmarks.jobs [NAME...]`` runs only some of them, and prints their rows.
"""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

import nlc
from benchmarks.report import Table, figure

_CALL = """
import pickle, sys, time, warnings
import nlc
call, data, given = pickle.load(open(sys.argv[1], "rb"))
function, start = getattr(nlc, call), time.perf_counter()
with warnings.catch_warnings(action="ignore"):
    function(*data, **given)
print(time.perf_counter() - start)
"""
# A process starts with its parent's peak memory on record, so the command gets a small parent.
_COMMAND = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "nlc", *sys.argv[1:]], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def planted(genes: int, samples: int, pairs: int, noise: float) -> AnnData:
    """Simulated noise, in which each of the first even genes has the next as a partner."""
    values = np.random.default_rng(0).normal(size=(genes, samples))
    values[1 : 2 * pairs : 2] = values[: 2 * pairs : 2] + noise * values[1 : 2 * pairs : 2]
    names = [f"planted{k // 2}_{k % 2}" if k < 2 * pairs else f"g{k}" for k in range(genes)]
    return AnnData(pd.DataFrame(values, names).add_prefix("s").T)


def two_conditions() -> AnnData:
    both = planted(1000, 800, 20, 1)
    both.X[:400] = np.random.default_rng(1).normal(size=(400, 1000))
    both.obs["condition"] = np.repeat(["control", "treated"], 400)
    return both


def blood(genes: int) -> AnnData:
    cells = nlc.datasets.blood_cells()
    return cells[:, np.sort(np.argsort(-cells.X.getnnz(axis=0), kind="stable")[:genes])].copy()


def many_cells() -> AnnData:
    """Simulated counts, 95% zeros, at uneven depths. The first 21 genes share a programme."""
    rng, parts = np.random.default_rng(0), []
    depth, levels = rng.lognormal(0, 0.4, 50_000), rng.lognormal(-4, 1.5, (100, 200, 1))
    programme = np.ones((200, 50_000))
    programme[:21], levels[0, :21] = rng.gamma(2, 0.5, 50_000), 0.3
    for k, some in enumerate(levels):
        parts.append(
            sparse.csr_matrix(rng.poisson(some * depth * (1 if k else programme)), dtype="f4")
        )
    names = [f"planted0_{k}" if k < 21 else f"g{k}" for k in range(20_000)]
    return AnnData(sparse.vstack(parts).T.tocsr(), var=pd.DataFrame(index=names))


def course(table: pd.DataFrame) -> AnnData:
    obs = pd.DataFrame({"time": table.columns.to_numpy(float)}, table.columns.astype(str))
    return AnnData(table.to_numpy().T, obs, pd.DataFrame(index=table.index))


@dataclass
class Job:
    title: str
    target: float
    data: Callable[[], AnnData]
    call: str
    method: str
    given: dict[str, Any] = field(default_factory=dict)


JOBS = {
    "genome": Job(
        "All pairs of 20,000 × 18 by Kc, top 1,000; 100 planted",
        120,
        lambda: planted(20_000, 18, 100, 0.03),
        "pairs",
        "kernel",
        {"top": 1000},
    ),
    "local": Job(
        "All pairs of 300 × 48 by M; 1 planted",
        3,
        lambda: planted(300, 48, 1, 0.03),
        "pairs",
        "local",
    ),
    "screen": Job(
        "Omnibus screen of 2,000 genes × 3,774 real cells, within types",
        30,
        lambda: blood(2000),
        "screen",
        "omnibus",
        {"marker": "CD74", "strata": "celltype"},
    ),
    "pairs": Job(
        "Omnibus, all pairs of 1,000 of those genes",
        180,
        lambda: blood(1000),
        "pairs",
        "omnibus",
        {"strata": "celltype"},
    ),
    "sparse": Job(
        "Pearson screen of 20,000 × 50,000 sparse counts; 20 planted",
        60,
        many_cells,
        "screen",
        "pearson",
        {"marker": "planted0_0"},
    ),
    "liver": Job(
        "Pearson screen of the real liver, 12,868 × 24, with lags to 6 h",
        15,
        lambda: course(nlc.datasets.liver()),
        "screen",
        "pearson",
        {"marker": "Dbp", "times": "time", "max_lag": 6},
    ),
    "yeast": Job(
        "All pairs of the 6,178 genes of the real yeast course, by Kc, top 1,000",
        600,
        lambda: course(nlc.datasets.yeast().expression),
        "pairs",
        "kernel",
        {"times": "time", "top": 1000},
    ),
    "change": Job(
        "`change` by Pearson, 1,000 genes, 400 samples against 400; 20 planted",
        60,
        two_conditions,
        "change",
        "pearson",
    ),
}
ON_REQUEST = {"genome-m": replace(JOBS["genome"], title="The genome by M", method="local")}


def _run(*command: object) -> str:
    return subprocess.check_output([sys.executable, "-c", *map(str, command)], text=True)


def _found(output: Path) -> str:
    hits = pd.read_csv(output, sep="\t").query("qvalue <= 0.05")
    names = hits.filter(like="gene").map(lambda name: name.split("_")[0])
    true = np.sum(names.iloc[:, 0].str.startswith("planted") & (names.nunique(axis=1) == 1))
    return f"{true:,} planted, {len(hits) - true:,} others" if true else f"{len(hits):,}"


def timed(job: Job, folder: Path) -> list[str]:
    data, file, call = job.data(), folder / "data.h5ad", folder / "call.pickle"
    data.write_h5ad(file)
    parts = [data[:400].copy(), data[400:].copy()] if job.call == "change" else [data]
    call.write_bytes(pickle.dumps((job.call, parts, job.given | {"method": job.method})))
    del data, parts
    library = float(_run(_CALL, call))
    options = [
        f"--{k.replace('_', '-').replace('times', 'time')}={v}" for k, v in job.given.items()
    ]
    options += [f"--method={job.method}", f"--output={folder}/out.tsv"]
    command, memory = map(float, _run(_COMMAND, job.call, file, *options).split())
    target = f"{figure(job.target)}" + ", **missed**" * (max(library, command) > job.target)
    numbers = map(figure, (library, command, memory))
    return [job.title, *numbers, target, _found(folder / "out.tsv")]


if __name__ == "__main__":
    header = ["Job", "Library, s", "Command, s", "Its peak, MB", "Target, s", "Found at q ≤ 0.05"]
    table = Table("jobs", header)
    for name in sys.argv[1:] or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            table.add(*timed((JOBS | ON_REQUEST)[name], Path(folder)))
    if not sys.argv[1:]:
        table.save()
