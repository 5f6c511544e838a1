"""What must not depend on the platform, the compiler or the user's own threads."""

import ast
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import nlc
from nlc.arrays import Stream, generator
from nlc.engine.running import Runner

SOURCE = Path(nlc.__file__).parent


def python(code, folder=None, **environment):
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | environment
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_seeds_are_the_same_everywhere():
    """NumPy's SeedSequence and PCG64 give these bits on every platform. Python's hash would not."""
    assert generator(2**61, Stream.WALKING, 30).bit_generator.random_raw() == 2126837466097319512
    assert not any(
        "hash(" in file.read_text().replace("_hash(", "") for file in SOURCE.rglob("*.py")
    )


@pytest.mark.slow
def test_results_are_the_same_without_the_compiler():
    code = """if True:
        import numpy as np, nlc
        from nlc.measures import MEASURES
        table = nlc.simulate.example_table(5, 12).round(1)
        table.iloc[1, 2] = np.nan
        found = [nlc.pairs(table[:3], m, n_resamples=40) for m in MEASURES if m not in ("local", "omnibus")]
        found.append(nlc.change(table, table**2, "mi", order=2, n_resamples=9).pairs)
        numbers = [each.select_dtypes(float).to_numpy().ravel() for each in found]
        numbers += [nlc.matrix(np.sin(np.arange(300).reshape(30, 10) ** 2), "kernel").iloc[0]]
        for m in ("local", "omnibus"):
            one = nlc.correlate(table.iloc[0], table.iloc[1], m, n_resamples=20)
            numbers.append([one.statistic, one.pvalue])
        long = nlc.correlate(range(900), np.arange(900) % 400, "distance", depth=False, n_resamples=0)
        numbers.append([long.statistic])
        counts = np.random.default_rng(0).poisson(1, (2, 12))
        numbers.append([nlc.correlate(*counts, "local", depth=False, n_resamples=20).statistic])
        numbers.append(nlc.change(table, table**2, "pearson", n_resamples=9).pairs.pvalue)
        print(np.concatenate(numbers).tolist())
    """
    plain, compiled = (ast.literal_eval(python(code, NUMBA_DISABLE_JIT=flag)) for flag in "10")
    assert plain == pytest.approx(compiled, abs=1e-6)


@pytest.mark.slow
def test_a_change_to_a_callee_in_another_file_is_compiled(tmp_path):
    shutil.copytree(SOURCE, tmp_path / "nlc", ignore=shutil.ignore_patterns("__pycache__"))
    call = "nlc.correlate(range(900), [k % 400 for k in range(900)], 'distance', depth=False, n_resamples=0)"
    code = f"import nlc; print({call}.statistic)"
    before, callee = python(code, tmp_path), tmp_path / "nlc/measures/fast/ranks.py"
    assert list(tmp_path.rglob("sums.sorted_products*.nbi"))
    callee.write_text(
        callee.read_text().replace("total += tree[position]", "total -= tree[position]")
    )
    assert python(code, tmp_path) != before


def test_overlapping_calls_give_blas_its_threads_back():
    def blas():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = (Runner(1).map(abs, [(1,), (2,)], 2, "") for _ in range(2))
        next(first), next(second)
        list(first)  # The first to start is the first to end.
        assert 1 in blas()
        list(second)
        assert blas() == {2}


def test_imports_point_one_way():
    allowed = {
        "engine": {"arrays", "messages", "engine"},
        "measures": {"arrays", "messages", "measures"},
        "inference": set("arrays messages limits inputs table engine measures inference".split()),  # noqa: SIM905
    }
    for layer, below in allowed.items():
        for file in (SOURCE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "nlc":
                    assert [*node.module.split("."), node.names[0].name][1] in below, file


def test_a_large_executor_is_kept_busy():
    """No task can finish until a hundred are under way."""
    together = threading.Barrier(100, timeout=60)
    with ThreadPoolExecutor(100) as pool:
        arrivals = Runner(100, pool, False).map(together.wait, [()] * 100, 100, "")
        assert sorted(arrivals) == list(range(100))
