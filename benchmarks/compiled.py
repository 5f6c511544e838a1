"""Does each compiled routine earn its lines? It must be twice as fast as batched NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import batched
from benchmarks.report import Table, best_time, figure
from nlc.arrays import Array
from nlc.measures.fast import histograms, kernel, ranks, smoother, sums, totals
from nlc.measures.local import raw_density
from nlc.measures.mi import binned

Trial = tuple[Callable[..., Any], Callable[..., Any], tuple[Any, ...]]


def sorted_products(x: Array, y: Array, i: Array, j: Array) -> Array:
    return sums.sorted_products(x, y, x.argsort(), y.argsort().argsort(), i, j)


def trials(n: int) -> dict[str, Trial]:
    """Each routine, its rival and their arguments: one gene's shuffles against another gene."""
    rng, count = np.random.default_rng(n), max(24, min(2048, 2**23 // n**2))
    z = sums.zscores(rng.normal(size=(count, n)))
    r, i, j = ranks.midranks(z), np.arange(count), np.zeros(count, int)
    gaps, tied = np.where(rng.random(z.shape) < 0.05, np.nan, z), ranks.midranks(np.round(3 * z))
    bins, cells, columns = min(n, 200), binned(z, 10, 1), (z.T.copy(), z[j].T.copy())
    curves = raw_density(histograms.distance_counts(r, r[:1], i, j, bins), n)
    values, ranked, few = (z, z[:1], i, j), (r, r[:1], i, j), z[: 480 if n < 200 else 24]
    labels, places = (
        np.arange(n) % (groups := max(2, n // 20)),
        rng.integers(n, size=(256, 1 + n // 32), dtype=np.uint32),
    )
    slots = (8 * (r - 1) / n).astype(np.uint32)
    rows: list[Trial] = [
        (totals.picked_totals, batched.picked_totals, (z[:256], places)),
        (totals.group_totals, batched.group_totals, (gaps, labels, groups)),
        (totals.mean_squares, batched.mean_squares, (gaps,)),
        (totals.negative_binomials, batched.negative_binomials, (gaps**2, 1.0 + labels, labels)),
        (histograms.cell_counts, batched.cell_counts, (slots, slots[:1], i, j, 8)),
        (sums.zscores, batched.zscores, (z,)),
        (ranks.midranks, batched.midranks, (tied,)),
        (sums.row_products, batched.row_products, values),
        (sums.pearson_with_gaps, batched.pearson_with_gaps, (gaps, gaps[:1], i, j, 3)),
        (sums.distance_sums, batched.distance_sums, (z, z.argsort())),
        (sums.direct_products, batched.distance_products, values),
        (sorted_products, batched.distance_products, values),
        (ranks.concordance, batched.concordance, ranked),
        (ranks.xis, batched.xis, (tied, tied[:1], i, j)),
        (ranks.copula_statistics, batched.copula_counts, ranked),
        (histograms.joint_entropies, batched.joint_entropies, (*cells, *cells, i, j, 10)),
        (histograms.distance_counts, batched.distance_counts, (*ranked, bins)),
        (histograms.spread_counts, batched.spread_counts, (tied, tied[:1], i[:24], j[:24], bins)),
        (sums.left_out_variances, batched.left_out_variances, (z[:24], *np.triu_indices(24, 1))),
        (smoother.smooth_rows, batched.smooth_rows, (curves,)),
        (kernel.kernelize, batched.kernelize, (*columns, *columns, 0.5, 0)),
    ]
    if n <= 200:  # Past that, the library does not use it.
        rows.append((kernel.rbf_block, batched.rbf_block, (few, few, 0.5)))
    return {row[0].__name__: row for row in rows}


def main() -> None:
    sizes, gains = (18, 181, 2000), dict[str, list[str]]()
    for n in sizes:
        for name, (ours, rival, arguments) in trials(n).items():
            (fast, found), (slow, expected) = (
                best_time(partial(f, *arguments)) for f in (ours, rival)
            )
            if rival is not batched.copula_counts:
                a, b = (np.hstack(v) if isinstance(v, tuple) else v for v in (found, expected))
                np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-6, err_msg=name)
            gains.setdefault(name, []).append(f"{figure(slow / fast)}×")
    table = Table("compiled", ["Routine", *(f"{n:,} samples" for n in sizes)])
    for name, row in gains.items():
        table.add(f"`{name}`", *row, *[""] * (len(sizes) - len(row)))
    table.save()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
