"""Cutting the pairs of a table into tiles, and keeping the best of what they yield."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from nlc.arrays import Array, slices
from nlc.engine.running import TASK, Runner

Tile = tuple[slice, slice]
_NARROWEST, _WIDEST = 48, 480  # Genes along a tile that is only scored.
_AMPLE = 128  # So many make each gene's preparation cheap, which is worth a longer task.


def tiles(genes: int, height: float, width: float) -> list[Tile]:
    """The rows and columns of rectangles that cover the upper half of a matrix."""
    return [(a, b) for a in slices(genes, height) for b in slices(slice(a.start, genes), width)]


def pairs_in(tile: Tile, chosen: Array | bool = True) -> tuple[Array, Array]:
    """A tile's chosen pairs (i, j) with i < j."""
    rows, columns = np.r_[tile[0]], np.r_[tile[1]]
    i, j = np.divmod(np.flatnonzero(np.less.outer(rows, columns) & chosen), len(columns))
    return rows[i], columns[j]


def blocks(
    work: Callable[[Array, Array], Array], values: Array, cost: float, runner: Runner
) -> Iterator[tuple[Tile, Array]]:
    """Each tile, with ``work(x, y)`` on its genes. A pair takes ``cost`` nanoseconds."""
    side = (TASK / cost) ** 0.5
    side = np.clip(max(side, min(4 * side, _AMPLE)), _NARROWEST, _WIDEST)
    each = tiles(len(values), side, side)
    tasks = ((values[a],) * 2 if a == b else (values[a], values[b]) for a, b in each)
    return zip(each, runner.map(work, tasks, len(each), "Scoring"), strict=True)


def largest(found: Iterable[tuple[Tile, Array]], most: int) -> tuple[Array, Array, int]:
    """The ``most`` pairs (i, j) with the largest numbers, and how many others have one at all."""
    kept, least, count = np.empty((3, 0)), -np.inf, 0
    for tile, sizes in found:
        if tile[0] == tile[1]:
            sizes = np.where(np.tri(len(sizes), dtype=bool), np.nan, sizes)
        count += sizes.size - int(np.count_nonzero(np.isnan(sizes)))
        if (chosen := sizes >= least).any():
            kept = np.hstack([kept, [*pairs_in(tile, chosen), sizes[chosen]]])
        if kept.shape[1] > 2 * most:
            kept = kept[:, np.lexsort([kept[1], kept[0], -kept[2].round(12)])[:most]]
            least = kept[2, -1] - 1e-11  # With any that tie.
    return kept[0].astype(int), kept[1].astype(int), count - kept.shape[1]


def best_rows(parts: Iterable[Array], top: int | None, keys: Callable[[Array], list]) -> Array:
    """The first ``top`` rows by ascending ``keys``, then by their genes, holding few others."""

    def ranked(kept: list[Array]) -> Array:
        rows = np.concatenate(kept)
        place = rows["i"].astype(np.int64) << 32 | rows["j"]
        return rows.take(np.lexsort([place, *keys(rows)[::-1]])[:top])

    kept, worst = [], np.nan
    for rows in parts:
        kept.append(rows if np.isnan(worst) else rows[keys(rows)[0] <= worst])
        if top is not None and sum(map(len, kept)) > 2 * top:
            kept = [ranked(kept)]
            worst = keys(kept[0])[0][-1]
    return ranked(kept)
