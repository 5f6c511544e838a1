"""Many points, summed up as counts in a grid: the cost of all else then no longer grows with them."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from nlc.arrays import CACHED, Array, slices
from nlc.measures.fast.histograms import cell_counts

CELLS = 64  # Along each gene.
_RADII = np.r_[0, np.geomspace(1, CELLS / 2, 19)]  # In cells.


def cells(ranks: Array) -> Array:
    """The grid's row or column for ranks scaled to [0, 1]."""
    return (ranks * (CELLS - 1e-9)).astype(np.uint8)


def rings(across: Array, up: Array) -> Array:
    """How much a couple so many cells apart counts at each radius. The grid wraps round."""
    distance = np.hypot(*(np.minimum(gap % CELLS, -gap % CELLS) for gap in (across, up)))
    return np.exp(-0.5 * ((distance[..., None] - _RADII) / (0.5 + _RADII / 8)) ** 2)


def binned_density(x: Array, y: Array) -> Array:
    """A neighbour density from the points' cells: the weight of the couples at each radius."""
    a, b = cells(x).astype(int), cells(y).astype(int)
    return rings(a[:, None] - a, b[:, None] - b).sum(axis=(0, 1)) / len(x)


_SPECTRA = fft.rfft2(rings(*np.indices((CELLS, CELLS))), axes=(0, 1)).real / CELLS**2
_SPECTRA[:, 1:-1] *= 2  # These stand for the half of the spectrum that is left out, too.


def _densities(counts: Array) -> Array:
    """The same from grids of counts. The couples at each offset are the transform of the power spectrum."""
    waves = fft.rfft2(counts).reshape(len(counts), -1)
    return (waves.real**2 + waves.imag**2) @ _SPECTRA.reshape(-1, len(_RADII)) / waves[:, :1].real


def by_cell(curves: Array, ranks: Array, basis: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Each gene's cells, and a ``basis`` of the curves over them, centred and of length one."""
    own = cells(ranks)
    roots = np.sqrt([np.bincount(row, minlength=CELLS) for row in own])[:, None]
    rows = (curves - curves @ roots.mT**2 / ranks.shape[1]).round(12) * roots
    rows /= np.linalg.norm(rows, axis=2, keepdims=True) + 1e-300
    return own, basis(rows) / np.maximum(roots, 1)


def summed_up(x: tuple[Array, Array], y: tuple[Array, Array], i: Array, j: Array) -> list[Array]:
    """For pairs of genes `by_cell`: the correlations between their bases, and their densities."""
    found = []
    for some in slices(len(i), CACHED / CELLS**2 / 2):
        counts = cell_counts(x[0], y[0], i[some], j[some], CELLS)
        found.append([x[1][i[some]] @ counts @ y[1][j[some]].mT, _densities(counts)])
    return [np.concatenate(each) for each in zip(*found, strict=True)]
