import os
import signal
import threading
import time
from concurrent.futures import Executor

import numpy as np
import pandas as pd
import pytest

import nlc
from nlc import limits
from nlc.inference import report


@pytest.fixture
def awkward(rng):
    """Some signal, some ties and some gaps."""
    table = nlc.simulate.example_table(12, 24)
    table.iloc[5:8] = table.iloc[5:8].round()
    table.iloc[7:10, 3] = np.nan
    return table


@pytest.mark.parametrize(
    "design",
    [{}, {"time_course": True}, {"replicates": [0] * 12 + [1] * 12}],
    ids=["plain", "course", "replicates"],
)
@pytest.mark.slow
def test_matrix_screen_pairs_and_the_pair_call_agree(method, design, awkward):
    options = {"both_ways": True} if method in ("copula", "xi", "turn") else {}
    matrix = nlc.matrix(awkward, method, replicates=design.get("replicates"))
    screen = nlc.screen(awkward, "MARKER", method, **design)
    pairs = nlc.pairs(awkward, method, **design).query("gene_a == 'MARKER'").set_index("gene_b")
    shape = (2, 12) if "replicates" in design else (24,)
    for gene in screen.index:
        x, y = (awkward.loc[g].to_numpy().reshape(shape) for g in ("MARKER", gene))
        one = nlc.correlate(x, y, method, time_course=design.get("time_course"), **options)
        tolerance = 0.12 if method in ("local", "omnibus") else 1e-9
        assert matrix.loc["MARKER", gene] == pytest.approx(
            one.statistic, abs=tolerance, rel=tolerance
        )
        for row in (screen.loc[gene], pairs.loc[gene]):
            assert row.statistic == pytest.approx(one.statistic, abs=tolerance, rel=tolerance)
            assert row.pvalue == pytest.approx(one.pvalue, abs=0.05 + 2 / np.sqrt(row.resamples))
            assert row.n == one.n


@pytest.mark.slow
def test_top_is_the_head_of_the_full_result(method):
    table = nlc.simulate.example_table(90, 16).round(1)
    full = nlc.pairs(table, method, n_resamples=2000)
    np.testing.assert_allclose(full.qvalue, nlc.qvalues(full.pvalue))
    size = (full.statistic if method == "xi" else full.statistic.abs()).round(12)
    assert (full.pvalue.clip(0.005) if method == "omnibus" else -size).is_monotonic_increasing
    pd.testing.assert_frame_equal(nlc.pairs(table, method, n_resamples=2000, top=25), full[:25])


def test_a_shared_null_gives_p_in_the_order_of_the_statistic(rng):
    assert nlc.pairs(rng.normal(size=(400, 20)), "kendall").pvalue.is_monotonic_increasing


def test_equal_statistics_keep_input_order():
    x = np.array([0.1, 0.7, 0.3, 0.9, 0.2])
    result = nlc.pairs([x, 3 * x, -7 * x, x / 9], "pearson")
    assert list(zip(result.gene_a, result.gene_b, strict=True)) == [
        (0, 1),
        (0, 2),
        (0, 3),
        (1, 2),
        (1, 3),
        (2, 3),
    ]


def planted(rng, genes, samples, ties, follower=lambda x: x):
    values = rng.normal(size=(genes, samples))
    values[1:40:2] = follower(values[:40:2]) + 0.1 * values[1:40:2]
    return np.maximum(0, np.round(2 * values)) if ties else values


def found_and_false(result):
    hits = result[result.qvalue <= 0.05]
    true = (hits.gene_a % 2 == 0) & (hits.gene_b == hits.gene_a + 1) & (hits.gene_b < 40)
    return int(true.sum()), int((~true).sum())


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.slow
def test_planted_pairs_are_found(method, follower, ties, rng, request):
    if ties and method == "turn":
        pytest.skip("setting the lower half to zero leaves nothing of the turn")
    if ties and method == "copula":
        request.applymarker(pytest.mark.xfail(reason="with 60% zeros, CoS finds 17", strict=True))
    found, false = found_and_false(nlc.pairs(planted(rng, 80, 60, ties, follower), method))
    assert found >= 18 and false <= 4


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("name", ["pearson", "spearman"])
@pytest.mark.slow
def test_false_discovery_rate_holds(name, ties, rng):
    counts = np.array(
        [found_and_false(nlc.pairs(planted(rng, 150, 30, ties), name, rng=k)) for k in range(25)]
    )
    shares = counts[:, 1] / counts.sum(axis=1)
    assert counts[:, 0].mean() > 18 and shares.mean() < 0.05 + 2 * shares.std() / 5


@pytest.mark.slow
def test_true_pairs_survive_among_millions(rng):
    found, false = found_and_false(nlc.pairs(planted(rng, 2100, 18, False), "pearson", top=100))
    assert found == 20 and false <= 4


@pytest.mark.slow
def test_past_the_output_limit_the_strongest_are_tested(monkeypatch, rng):
    values = planted(rng, 600, 18, False)
    full = nlc.pairs(values, "kernel", top=50)
    monkeypatch.setattr(limits, "ROWS", 1000)
    monkeypatch.setattr(report, "CANDIDATES", 500)
    short = nlc.pairs(values, "kernel", top=50)
    pd.testing.assert_frame_equal(short.iloc[:, :3], full.iloc[:, :3])
    assert found_and_false(short)[0] >= 18 and short.qvalue.iloc[-1] > 0.2


def test_forms_of_replicates(awkward):
    names = list(awkward.columns)
    labels = pd.Series(["a", "b"] * 12, names)
    forms = [
        list(labels),
        labels[::-1],
        labels.to_dict(),
        [names[::2], names[1::2]],
        {1: names[::2], 2: names[1::2]},
    ]
    first, *others = (nlc.matrix(awkward, "kernel", replicates=form) for form in forms)
    for other in others:
        pd.testing.assert_frame_equal(other, first)


@pytest.mark.slow
def test_threads_and_kind_of_seed_do_not_matter(method):
    table = nlc.simulate.example_table(40, 20).round(1)
    one = nlc.pairs(table, method, threads=1, rng=3)
    pd.testing.assert_frame_equal(
        one, nlc.pairs(table, method, threads=2, rng=np.random.default_rng(3))
    )
    assert not one.pvalue.equals(nlc.pairs(table, method, rng=4).pvalue)


class Saboteur(Executor):
    """Passes tasks on, and kills a worker while the early ones are under way."""

    def __init__(self, executor, pid):
        self.executor, self.pid, self.sent, self.killed = executor, pid, 0, threading.Event()

    def submit(self, function, /, *args):
        self.sent += 1
        future = self.executor.submit(function, *args)
        if self.sent == 6:
            time.sleep(0.2)
            assert not future.done()
            os.kill(self.pid, signal.SIGKILL)
            self.killed.set()
        return future


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_result_even_if_a_worker_dies(tmp_path, capsys):
    from distributed import Client, LocalCluster

    from nlc.cli import main

    table = nlc.simulate.example_table(150, 24).round(1)
    settings = dict(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        executor = Saboteur(
            client.get_executor(pure=False), next(iter(client.run(os.getpid).values()))
        )
        result = nlc.pairs(table, "local", executor=executor)
        assert executor.killed.is_set()
        pd.testing.assert_frame_equal(result, nlc.pairs(table, "local", threads=1))
        for on in ("samples", "profiles"):
            halves = table.iloc[:30, :12], table.iloc[:30, 12:]
            there, here = (
                nlc.change(*halves, "mi", on=on, n_resamples=50, executor=e)
                for e in (executor, None)
            )
            pd.testing.assert_frame_equal(there.pairs, here.pairs)
        table.to_csv(file := tmp_path / "table.csv")
        command = ["screen", str(file), "--marker", "MARKER", "--method", "kernel"]
        outputs = []
        for extra in (["--scheduler", cluster.scheduler_address], []):
            assert main(command + extra) == 0
            outputs.append(capsys.readouterr().out)
        assert outputs[0] == outputs[1]
