"""Small inputs on which correlation tools have been seen to fail."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import nlc

import outside


def every_call(x, y, method, **options):
    """The statistic, p-value and n of one pair, by each of the three routes."""
    one = nlc.correlate(x, y, method, **options)
    rows = (
        nlc.screen([x, y], 0, method, **options).iloc[0],
        nlc.pairs([x, y], method, **options).iloc[0],
    )
    return [(one.statistic, one.pvalue, one.n), *((r.statistic, r.pvalue, r.n) for r in rows)]


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def test_large_offsets():
    x = np.arange(20.0)
    y = (x - 9.5) ** 2
    for a, b in [(x + 1e9, y + 1e9), ((x + 1e4).astype("f4"), (y + 1e4).astype("f4"))]:
        assert [r[0] for r in every_call(a, b, "distance")] == pytest.approx(
            [0.4933648417] * 3, abs=1e-10
        )


def test_constants_give_nan_and_one_warning(method):
    x, y = [0.42] * 20, [0.1] * 20
    for call in (lambda: nlc.correlate(x, y, method), lambda: nlc.pairs([x, y], method).iloc[0]):
        with pytest.warns(RuntimeWarning, match="constant") as caught:
            result = call()
        assert len(caught) == 1 and caught[0].filename == __file__
        assert np.isnan([result.statistic, result.pvalue]).all()
    assert np.isnan(result.qvalue)


def test_missing_values_go_before_ranking():
    for statistic, _, n in every_call([1, 2, 3, 4, 5], [1, np.nan, np.nan, 2, 3], "spearman"):
        assert (statistic, n) == (pytest.approx(1), 3)


def test_a_gene_with_one_value_affects_only_itself(method, rng):
    table = pd.DataFrame(rng.normal(size=(5, 12)), list("abcde"))
    table.loc["c", 1:] = np.nan
    with pytest.warns(RuntimeWarning, match="'c'") as caught:
        result = nlc.pairs(table, method, n_resamples=200)
    assert len(caught) == 1 and result[6:][["statistic", "pvalue", "qvalue"]].isna().all(axis=None)
    pd.testing.assert_frame_equal(result[:6], nlc.pairs(table.drop("c"), method, n_resamples=200))


def test_a_pair_without_shared_points_is_named(method):
    nan = np.nan
    table = pd.DataFrame(
        [[1, 2, 3, nan, nan, nan], [nan, nan, nan, 1, 3, 2], [1, 4, 2, 5, 3, 6]], list("abc")
    )
    with pytest.warns(RuntimeWarning, match="a with b"):
        assert nlc.matrix(table, method).isna().sum().sum() == 2


def test_shared_zeros():
    for statistic, p, _ in every_call([0] * 8 + [1, 2], [0] * 8 + [2, 1], "spearman"):
        assert (statistic, p) == (
            pytest.approx(0.97531, abs=1e-5),
            pytest.approx(2 / 90, abs=0.008),
        )


@pytest.mark.parametrize(
    "name", ["pearson", "spearman", "kendall", "distance", "mi", "kernel", "local", "omnibus"]
)
def test_one_shared_outlier(name):
    for _, p, _ in every_call([0] * 19 + [1], [0] * 19 + [1], name):
        assert p >= 0.035
        assert name in ("local", "omnibus") or p == pytest.approx(0.05, abs=0.015)


def test_p_is_never_zero(method, follower):
    for _, p, _ in every_call(range(20), follower(np.arange(20)), method, n_resamples=999):
        # A few shuffles reach the copula statistic's ceiling too, and many pass a line's M.
        # Twenty points in a V are only so surprising.
        assert p == 0.001 or (method in ("local", "copula", "turn") and 0.001 < p < 0.2)


def test_short_series_are_enumerated(rng):
    assert [r[1] for r in every_call(range(5), range(5), "spearman")] == pytest.approx(
        [2 / 120] * 3
    )
    x, y = rng.normal(size=(2, 6))
    expected = outside.exact_pvalue(outside.kernel_correlation, x, y)
    assert [r[1] for r in every_call(x, y, "kernel")] == pytest.approx([expected] * 3)


@pytest.mark.slow
def test_many_samples_need_no_square_array(method, rng):
    x, y = rng.normal(size=(2, 6000 if method in ("local", "omnibus", "kernel") else 25_000))
    assert peak_megabytes(lambda: nlc.correlate(x, y, method, n_resamples=2)) < 100


@pytest.mark.slow
def test_memory_does_not_grow_with_resamples_or_pairs(rng):
    table = nlc.simulate.example_table(2400, 18)
    few, many = (
        peak_megabytes(lambda b=b: nlc.pairs(table[:6], "pearson", n_resamples=b, threads=1))
        for b in (10**5, 10**7)
    )
    assert many < few + 20
    few, many = (
        peak_megabytes(lambda g=g: nlc.pairs(table[:g], "spearman", top=10, threads=1))
        for g in (1200, 2400)
    )
    assert many < few + 40  # Holding the extra pairs would take over 100 MB.


@pytest.mark.slow
def test_import_works_where_nothing_is_writable(tmp_path):
    shutil.copytree(
        Path(nlc.__file__).parent, tmp_path / "nlc", ignore=shutil.ignore_patterns("__pycache__")
    )
    for blocked in [
        tmp_path / "home",
        *(f.parent / "__pycache__" for f in tmp_path.rglob("__init__.py")),
    ]:
        blocked.touch()  # A file where a folder is wanted stops even the superuser.
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    code = "import nlc; print(nlc.__file__, nlc.correlate([1, 2, 3], [1, 2, 3], 'pearson').n)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(tmp_path / "nlc" / "__init__.py"), "3"], done.stderr


def test_array_frame_and_anndata_agree(method, rng):
    frame = pd.DataFrame(rng.normal(size=(3, 10)), list("abc"), list("ABCDEFGHIJ"))
    first, *others = (
        nlc.pairs(data, method, n_resamples=99)
        for data in (frame, frame.to_numpy(), anndata.AnnData(frame.T))
    )
    assert len(first) == 3 and list(others[1].gene_a) == list(first.gene_a)
    for other in others:
        numbers = (
            t.drop(columns=["gene_a", "gene_b", "along"], errors="ignore") for t in (other, first)
        )
        pd.testing.assert_frame_equal(*numbers)


def test_repeated_names(rng):
    table = pd.DataFrame(rng.normal(size=(3, 8)), ["1-Mar", "x", "1-Mar"])
    with pytest.warns(RuntimeWarning, match="1-Mar"):
        assert sorted(nlc.screen(table, "x", "pearson").index) == ["1-Mar#1", "1-Mar#2"]
        with pytest.raises(ValueError, match="'1-Mar#1', '1-Mar#2'"):
            nlc.screen(table, "1-Mar", "pearson")


FRAME = pd.DataFrame([[1, 2, 3, 5], [4, 6, 5, 9]], ["a", "b"], list("wxyz"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nlc.correlate([1, 2, 3], [1, 2], "pearson"), "3 and 2"),
        (
            lambda: nlc.correlate([1, np.inf, 3], [1, 2, 3], "pearson"),
            "x has an infinite value at position 1",
        ),
        (lambda: nlc.correlate([1, 2, 3], [1, 2, "b"], "pearson"), "'b' at position 2"),
        (lambda: nlc.correlate([1, 2, 3], [1, 2, 3], "pearsons"), "method must be one of"),
        (lambda: nlc.correlate([1, 2, 3], [1, 2, 3], "local", gamma=1), "'gamma' is not an option"),
        (lambda: nlc.correlate([1, 2, 3], [1, 2, 3], "kernel", gamma=-1), "positive"),
        (lambda: nlc.correlate([1, 2, 3], [1, 2, 3], "mi", n_resamples=-1), "n_resamples"),
        (lambda: nlc.matrix(FRAME.replace(6, np.inf), "pearson"), "row 'b', column 'x'"),
        (lambda: nlc.matrix(FRAME.assign(name="p"), "pearson"), "column 'name'"),
        (lambda: nlc.screen(FRAME, "A", "pearson"), "did you mean 'a'"),
        (
            lambda: nlc.screen(FRAME, "a", "pearson", replicates={"w": 1, "q": 1}),
            "'q' only in replicates",
        ),
        (lambda: nlc.change(FRAME, FRAME.rename({"b": "c"}), "pearson"), "'c' only in treated"),
        (lambda: nlc.pairs(np.zeros((7000, 3)), "pearson"), "with top"),
        (lambda: nlc.matrix(np.zeros((26_000, 3)), "pearson"), "use pairs"),
        (
            lambda: nlc.pairs(np.broadcast_to(0.0, (60_000, 50_000)), "pearson", top=1),
            "fewer genes or samples",
        ),
    ],
)
def test_errors_say_what_and_where(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_named_samples_are_matched_by_name(rng):
    x = pd.Series(rng.normal(size=12), list("abcdefghijkl"))
    assert nlc.correlate(x, x[::-1], "pearson").statistic == pytest.approx(1)
    y = x.sample(frac=1, random_state=0)
    assert (
        nlc.local_correlation(x.to_frame(), y.to_frame()).statistic
        == nlc.local_correlation(x, x).statistic
    )
    with pytest.raises(ValueError, match="'z' only in y"):
        nlc.correlate(x, y.rename({"a": "z"}), "pearson")
