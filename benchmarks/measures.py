"""Each measure against its peer, on one thread, in CPU time, with the results checked equal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dcor
import numpy as np
from threadpoolctl import threadpool_limits

import nlc
from benchmarks import peers
from benchmarks.report import Table, best_time, figure
from nlc.arrays import Array

SIZES = [(500, 18), (181, 181), (200, 1000)]
table = Table(
    "measures",
    ["Work", "Genes × samples", "Peer", "Peer, µs a pair", "nlc, µs a pair", "Speed-up", "Target"],
)


def simulated(genes: int, samples: int) -> Array:
    """Noise plus a shared factor, so that some pairs depend on each other."""
    rng = np.random.default_rng(genes)
    return rng.normal(size=(genes, samples)) + rng.normal(size=(genes, 1)) * rng.normal(
        size=samples
    )


def report(work: str, size: str, peer: str, theirs: float, ours: float, target: float) -> None:
    verdict = f"{target:.2g}×" if target < 10 else f"{target:.0f}×"
    times = [figure(theirs * 1e6), figure(ours * 1e6), f"{figure(theirs / ours)}×"]
    table.add(
        work, size, peer, *times, verdict + ("" if theirs / ours >= target else ", **missed**")
    )


def compare(
    work: str,
    x: Array,
    method: str,
    rivals: dict[str, Callable[..., Array]],
    target: float,
    sample: int | None,
    **options: Any,
) -> None:
    """Time all pairs in nlc, and the fastest rival on ``sample`` of them (None: the whole matrix)."""
    i, j = np.triu_indices(len(x), 1)
    ours, result = best_time(
        lambda: nlc.matrix(x, method, threads=1, progress=False, **options).to_numpy()
    )
    some = np.random.default_rng(0).choice(len(i), sample, replace=False) if sample else slice(None)
    times = {}
    for name, rival in rivals.items():
        seconds, theirs = best_time(
            partial(rival, x, i[some], j[some]) if sample else partial(rival, x)
        )
        theirs = theirs if sample else theirs[i, j]
        answered = ~np.isnan(theirs)  # The MI package returns nothing for a few ordinary pairs.
        assert answered.mean() > 0.7
        np.testing.assert_allclose(result[i[some], j[some]][answered], theirs[answered], atol=1e-6)
        times[name] = seconds / (sample or len(i))
    fastest = min(times, key=times.__getitem__)
    report(work, f"{len(x):,} × {x.shape[1]:,}", fastest, times[fastest], ours / len(i), target)


def permutation_test() -> None:
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    theirs, expected = best_time(
        lambda: dcor.independence.distance_covariance_test(x, y, num_resamples=2000, random_state=0)
    )
    ours, result = best_time(lambda: nlc.correlate(x, y, "distance", n_resamples=2000, threads=1))
    np.testing.assert_allclose(result.pvalue, expected.pvalue, atol=0.06)  # Four standard errors.
    report("dCor test, 2,000 resamples", "2 × 100", "dcor", theirs, ours, 8)


def main() -> None:
    compare("M", simulated(181, 181), "local", {"plain NumPy": peers.PlainLocal(181)}, 15, 2000)
    compare("Kc", simulated(2000, 18), "kernel", {"plain NumPy": peers.kernel}, 50, 50_000)
    routes: dict[str, Callable[..., Array]] = {
        "dcor, rowwise": peers.dcor_rowwise,
        "dcor, mergesort": peers.dcor_mergesort,
    }
    for size, target in zip(SIZES, (100, 40, 12), strict=True):
        compare("dCor", simulated(*size), "distance", routes, target, 1000)
    for size, target in zip(SIZES, (100, 30, 5), strict=True):
        compare("Kendall", simulated(*size), "kendall", {"SciPy": peers.kendall}, target, 1000)
    for order in (1, 3):
        for size in SIZES:
            rival = partial(peers.mi, order=order)
            compare(
                f"MI, order {order}",
                simulated(*size),
                "mi",
                {"bspline-mutual-information": rival},
                50,
                500,
                order=order,
            )
    for size in [(2000, 18), (2000, 181), (1000, 1000)]:
        compare(
            "Pearson", simulated(*size), "pearson", {"np.corrcoef": peers.corrcoef}, 1 / 1.5, None
        )
        compare(
            "Spearman",
            simulated(*size),
            "spearman",
            {"np.corrcoef on ranks": peers.corrcoef_on_ranks},
            1 / 1.5,
            None,
        )
    for size in SIZES:
        x = simulated(*size)
        x[np.random.default_rng(1).random(size) < 0.05] = np.nan
        for method in ("pearson", "spearman"):
            rival = partial(peers.pandas_corr, method=method)
            compare(f"{method.title()}, 5% missing", x, method, {"pandas": rival}, 2, None)
    permutation_test()
    table.save()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
