"""The command in a shell: pipes, logs, signals, full disks and clusters."""

import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numba.core.caching
import pytest

import nlc
from nlc import cli
from nlc.engine.running import Runner
from nlc.measures.fast import compiled

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell"),
]
NLC = f"{sys.executable} -m nlc pairs --method pearson --resamples 20"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nlc.simulate.example_table(100, 20).to_csv("t.csv")


def shell(command):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], text=True, capture_output=True, timeout=120
    )


def test_files_are_written_though_a_pipe_closes():
    assert shell(f"{NLC} t.csv -o out.tsv 2>&1 | true").returncode == 0
    assert len(Path("out.tsv").read_text().splitlines()) == 4951
    assert shell(f"{NLC} t.csv --plot p.png | head -1").returncode == 0
    assert Path("p.png").stat().st_size > 10_000


def test_the_standard_streams():
    expected = shell(f"cat t.csv | {NLC} - -o - --top 2")
    assert len(expected.stdout.splitlines()) == 3 and not Path("-").exists()
    shell(f"echo earlier > log; {NLC} t.csv --top 2 -o /dev/stdout >> log")
    assert Path("log").read_text() == "earlier\n" + expected.stdout


def test_hits_are_counted_over_the_whole_family(capsys):
    table = nlc.simulate.example_table(8, 60)
    table.iloc[5:] += 5 * table.iloc[0]
    table.to_csv("t.csv")
    hits = (nlc.pairs(table, "pearson").qvalue <= 0.05).sum()
    assert cli.main(["pairs", "t.csv", "--method", "pearson", "--top", "3"]) == 0
    assert hits > 3 and f"3 rows, 3 with q <= 0.05, of {hits} in all" in capsys.readouterr().err


def test_a_read_only_folder_is_refused_before_any_work(monkeypatch, capsys):
    Path("out.tsv").write_text("earlier")
    monkeypatch.setattr(
        os, "access", lambda path, mode: not Path(path).is_dir()
    )  # Root may write anywhere.
    assert cli.main(["pairs", "t.csv", "--method", "pearson", "-o", "out.tsv"]) == 1
    assert (
        len(capsys.readouterr().err.splitlines()) == 1 and Path("out.tsv").read_text() == "earlier"
    )


def test_sigterm_while_writing_leaves_nothing_behind():
    nlc.simulate.example_table(1200, 10).to_csv("t.csv")
    job = subprocess.Popen([*NLC.split(), "t.csv", "--resamples", "0", "-o", "out.tsv.gz"])
    while not list(Path().glob(".nlc-*/*")) and job.poll() is None:
        time.sleep(0.01)
    job.send_signal(signal.SIGTERM)
    assert job.wait() == 130 and os.listdir() == ["t.csv"]


def test_a_log_gets_a_few_lines_of_progress(monkeypatch):
    import tqdm.std

    now, log = [0.0], io.StringIO()
    monkeypatch.setattr(tqdm.std, "time", lambda: now[0])
    monkeypatch.setattr(sys, "stderr", log)
    monkeypatch.setattr(
        "nlc.engine.running.tqdm", lambda *a, **k: tqdm.tqdm(*a, **k, disable=False)
    )
    for _ in Runner(1).map(abs, [(0,)] * 3600, 3600, "Testing"):
        now[0] += 1
    assert 3 <= log.getvalue().count("left\n") <= 8 and "00:05 so far" in log.getvalue()


def test_a_full_disk_does_not_stop_compiling(monkeypatch):
    def full(*_):
        calls.append(1)
        raise OSError(28, "No space left on device")

    def double(x):
        return 2 * x

    calls = []
    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "save", full)
    assert compiled(double)(2) == 4 and calls


@pytest.mark.parametrize(
    ("workers", "message"), [(0, "has no workers"), (1, "lost the Dask scheduler")]
)
def test_a_cluster_that_fails_gets_one_line(workers, message):
    from distributed import LocalCluster

    nlc.simulate.example_table(2000, 60).to_csv("t.csv")
    with LocalCluster(
        n_workers=workers, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        command = [
            *NLC.split()[:4],
            "t.csv",
            "--method",
            "local",
            "--scheduler",
            cluster.scheduler_address,
        ]
        job = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        while workers and not cluster.scheduler.tasks and job.poll() is None:
            time.sleep(0.05)
        if workers:
            cluster.close()
        said = job.communicate(timeout=90)[1]
    assert job.returncode == 1 and message in said.splitlines()[-1] and len(said.splitlines()) <= 3
