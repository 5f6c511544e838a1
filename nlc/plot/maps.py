"""Heat maps of genes by genes."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.cluster.hierarchy import linkage

from nlc.plot.style import COLORS, MODULES, axes, shortened

_NAMED = 60  # More genes' names would not be legible.


def heatmap(
    matrix: pd.DataFrame,
    *,
    groups: pd.Series | None = None,
    label: str = "Statistic",
    ax: Axes | None = None,
) -> Axes:
    """A matrix of statistics from -1 to 1. ``groups`` labels consecutive runs of its genes."""
    ax = axes(ax)
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.8)
    if groups is not None:
        labels = groups.loc[matrix.index].to_numpy()
        runs = pd.Series(range(len(matrix))).groupby(labels, sort=False)
        for axis, line in ((ax.xaxis, ax.axvline), (ax.yaxis, ax.axhline)):
            axis.set_ticks(runs.mean(), runs.mean().index)
            for edge in runs.max().iloc[:-1]:
                line(edge + 0.5, color="black", lw=0.5)
    return ax


@rc_context({"figure.constrained_layout.use": False})  # seaborn lays its figure out itself.
def clustered(source: nx.Graph | pd.DataFrame, *, count: int = 500) -> Figure:
    """A heat map of a network's statistics, or of a :func:`nlc.matrix`, with like genes side by side.

    It shows the ``count`` best-connected genes. A network's modules stay together, and pairs
    that have no edge are white.
    """
    import seaborn

    modules = pd.Series()
    if isinstance(source, nx.Graph):
        strengths = pd.Series(dict(source.degree(weight="weight")), dtype=float)
        graph = source.subgraph(strengths.nlargest(count).index)
        modules = pd.Series(nx.get_node_attributes(graph, "module"))
        source = nx.to_pandas_adjacency(graph, list(modules.index), weight="statistic")
    elif not source.index.equals(source.columns):
        raise ValueError("give nlc.network(hits), or a matrix of genes by genes")
    else:
        source = source.mask(np.eye(len(source), dtype=bool)).fillna(0)
        kept = source.abs().sum().nlargest(count).index
        source = source.loc[kept, kept]
    if not source.any(axis=None):
        return axes(None).set_title("No related pairs to show").figure  # type: ignore[return-value]
    sizes, signed = np.abs(source.to_numpy()), (source < 0).any(axis=None)
    apart = 1.01 - sizes / sizes.max()  # Never zero, or two genes' tree would have no height.
    look: dict[str, Any] = dict(cmap="RdBu_r" if signed else "Reds", vmin=-sizes.max() * signed)
    if len(modules):
        apart += np.not_equal.outer(modules.to_numpy(), modules.to_numpy())
        colors = dict(enumerate(MODULES, 1))
        look["row_colors"] = look["col_colors"] = [colors.get(k, COLORS["null"]) for k in modules]
    tree = linkage(apart[np.triu_indices(len(apart), 1)], "average")
    names = [shortened(name, 30) for name in source.index] if len(source) <= _NAMED else False
    grid = seaborn.clustermap(
        source.to_numpy(),
        row_linkage=tree,
        col_linkage=tree,
        xticklabels=names,
        yticklabels=names,
        vmax=sizes.max(),
        figsize=(7.5, 7.5),
        dendrogram_ratio=0.14,
        cbar_pos=(0.02, 0.86, 0.025, 0.11),
        rasterized=True,
        **look,
    )
    grid.ax_col_dendrogram.collections[0].remove()  # It is the same tree as at the side.
    grid.ax_cbar.set_ylabel("Statistic")
    grid.ax_heatmap.tick_params(labelsize=min(9, 360 / len(source)))
    if len(modules):
        keys = [Patch(color=colors[k], label=k) for k in sorted(set(modules) & set(colors))]
        grid.ax_col_dendrogram.legend(handles=keys, title="Module", ncols=8, fontsize=8, loc=10)
    return grid.figure
