"""Each measure against the fastest package and the best batched NumPy,
on one thread, in CPU time, with the results checked equal."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import nlc
from benchmarks import baselines, peers
from benchmarks.report import Table, best_time, figure
from nlc.arrays import Array

SIZES = [(500, 18), (181, 181), (100, 1000)]
CLOSE = 1 / 1.5  # The aim where the baseline is one matrix product. Elsewhere it is 2.
HEADER = [
    "Measure",
    "Genes × samples",
    "Fastest package",
    "Its µs",
    "NumPy, µs",
    "nlc, µs",
    "Gain",
    "Aim",
]
table = Table("measures", HEADER)
Rivals = dict[str, Callable[..., Array]]


def simulated(genes: int, samples: int) -> Array:
    """Noise plus a shared factor, so that some pairs depend on each other."""
    rng = np.random.default_rng(genes)
    return rng.normal(size=(genes, samples)) + rng.normal(size=(genes, 1)) * rng.normal(
        size=samples
    )


def compare(
    work: str,
    x: Array,
    method: str,
    baseline: Callable[[Array], Array] | None,
    aim: float,
    by_pair: Rivals | None = None,
    whole: Rivals | None = None,
    **options: Any,
) -> None:
    """Time all pairs. Packages that go ``by_pair`` get a sample of them."""
    i, j = np.triu_indices(len(x), 1)
    ours, result = best_time(partial(nlc.matrix, x, method, threads=1, progress=False, **options))
    some, expected = np.random.default_rng(0).choice(len(i), 200, replace=False), result.to_numpy()

    def per_pair(rival: Callable[..., Array], sampled: bool) -> float:
        seconds, found = best_time(partial(rival, x, *([i[some], j[some]] * sampled)))
        found = found if sampled else found[i[some], j[some]]
        answered = ~np.isnan(found)  # The MI package returns nothing for a few ordinary pairs.
        assert answered.mean() > 0.7
        np.testing.assert_allclose(expected[i[some], j[some]][answered], found[answered], atol=1e-5)
        return 1e6 * seconds / len(some if sampled else i)

    times = {name: per_pair(rival, True) for name, rival in (by_pair or {}).items()}
    times |= {name: per_pair(rival, False) for name, rival in (whole or {}).items()}
    name, ours = min(times, key=times.__getitem__, default=""), 1e6 * ours / len(i)
    rivals = times.get(name, np.nan), per_pair(baseline, False) if baseline else np.nan
    gain, shown = np.nanmin(rivals) / ours, [figure(t) if t > 0 else "" for t in (*rivals, ours)]
    verdict = f"{aim:.2g}×" + ", **missed**" * bool(gain < aim)
    table.add(work, f"{len(x):,} × {x.shape[1]:,}", name, *shown, f"{figure(gain)}×", verdict)


def main() -> None:
    for size in (200, 18), (60, 181):
        compare("M", simulated(*size), "local", baselines.local, 2)
    for size in (100, 18), (2000, 18), (200, 48):
        compare("Kc", simulated(*size), "kernel", baselines.kernel, 2)
    routes: Rivals = {"dcor, rowwise": peers.dcor_rowwise, "dcor, mergesort": peers.dcor_mergesort}
    for x in (tables := [simulated(*size) for size in SIZES]):
        compare("dCor", x, "distance", baselines.distance, CLOSE, routes)
    for x in tables:
        compare("Kendall", x, "kendall", baselines.kendall, CLOSE, {"SciPy": peers.kendall})
    for x in tables:
        compare("ξ", x, "xi", baselines.xi, 2, {"SciPy": peers.xi})
    for order, x in itertools.product((1, 3), tables):
        package: Rivals = {"bspline-mutual-information": partial(peers.mi, order=order)}
        baseline = partial(baselines.mi, order=order)
        compare(f"MI, order {order}", x, "mi", baseline, 2, package, order=order)
    for method, size in itertools.product(("pearson", "spearman"), [*SIZES[:2], (2000, 181)]):
        package = {"NumPy": partial(peers.corrcoef, ranked=method == "spearman")}
        compare(
            method.title(),
            simulated(*size),
            method,
            getattr(baselines, method),
            CLOSE,
            whole=package,
        )
    for method, x in itertools.product(("pearson", "spearman"), tables[:2]):
        gapped = np.where(np.random.default_rng(1).random(x.shape) < 0.05, np.nan, x)
        package = {"pandas": partial(peers.pandas_corr, method=method)}
        compare(f"{method.title()}, 5% missing", gapped, method, None, 2, whole=package)
    table.save()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
