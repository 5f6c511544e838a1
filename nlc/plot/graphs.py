"""Networks, laid out in rings so that every name can be read."""

from collections import Counter
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from nlc.arrays import Array
from nlc.plot.style import COLORS, MODULES, axes, shortened

_SIGNS: dict[str, Any] = {">": dict(color="#B2182B", ls="-"), "<": dict(color="#2166AC", ls="--")}
_COLUMNS = ["gene", "module", "strength"]
_PARTNERS = 2  # Each gene shown is joined to its strongest partners among those shown.


def network(
    graph: nx.Graph, *, highlight: Any = (), count: int = 10, ax: Axes | None = None
) -> Axes:
    """The result of :func:`nlc.network` or of :func:`nlc.subnetwork`.

    For the first, a ring for each of the six largest modules, with its ``count`` best-connected
    genes, each gene's two strongest edges, and the strongest edge between each two modules.
    ``highlight`` genes are bold. For the second, the seeds, in bold, inside a ring of the rest,
    and ``highlight`` nodes are shaded.
    """
    if not isinstance(graph, nx.Graph):
        raise ValueError("give a graph, such as nlc.network(hits)")
    highlight = {highlight} if np.isscalar(highlight) else set(highlight)
    if len(graph) and not nx.get_node_attributes(graph, "module"):
        ax = _seeded(graph, highlight, axes(ax))
    else:
        ax = _modules(graph, highlight, count, ax)
    ax.set_axis_off()
    return ax


def _seeded(graph: nx.Graph, highlight: Any, ax: Axes) -> Axes:
    place: dict[Any, Array] = {}
    for seeds, reach in ((True, 0.45), (False, 1)):
        place |= _ring(sorted(n for n, seed in graph.nodes(data="seed") if seed == seeds), reach)
    for ends in graph.edges:
        ax.plot(*np.transpose([place[end] for end in ends]), color=COLORS["null"], lw=0.4)
    for node, details in graph.nodes.items():
        outline, fill = "round" if details["kind"] == "gene" else "square", node in highlight
        _label(ax, node, place[node], details["seed"], "#BBDDEE" if fill else "white", outline)
    ax.set(xlim=(-1.15, 1.15), ylim=(-1, 1))
    return ax


def _modules(graph: nx.Graph, highlight: Any, count: int, ax: Axes | None) -> Axes:
    genes = pd.DataFrame([d | {"gene": n} for n, d in graph.nodes.items()], columns=_COLUMNS)
    groups = list(genes.groupby("module"))
    across = int(np.clip(len(groups), 1, 2))
    down = max(1, min(3, -(-len(groups) // across)))
    place: dict[Any, Array] = {}
    ax = axes(ax, (7, 0.5 + down * max(2.4, 0.22 * count)))
    for k, (module, members) in enumerate(groups[:6]):
        centre = np.array([3.2 * (k % across), -2.7 * (k // across)])
        ring = _ring(list(members.nlargest(count, "strength").gene), 1)
        place |= {gene: centre + spot for gene, spot in ring.items()}
        title = f"Module {module}: {len(members):,} genes"
        ax.text(centre[0], centre[1] + 1.15, title, ha="center", size=10, backgroundcolor="white")
        tint = 0.7 + 0.3 * np.array(to_rgb(MODULES[(module - 1) % len(MODULES)]))
        for gene in ring:
            _label(ax, gene, place[gene], gene in highlight, tint, "round")
    of_change = any("treated" in details for *_, details in graph.edges(data=True))
    signed, name = ("statistic", "Change") if of_change else ("pearson", "Pearson's r")
    for a, b, details, within in _strongest_edges(graph.subgraph(place)):
        style = _SIGNS["<" if details.get(signed, 0) < 0 else ">"]
        ax.plot(*np.transpose([place[a], place[b]]), lw=0.9, alpha=0.8 if within else 0.3, **style)
    keys = [Line2D([], [], label=f"{name} {sign} 0", **style) for sign, style in _SIGNS.items()]
    ax.legend(handles=keys, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)
    ax.set(xlim=(-1.6, 3.2 * across - 1.6), ylim=(1.6 - 2.7 * down, 1.45))
    ax.set_title(f"{len(graph):,} genes in {len(groups):,} module" + "s" * (len(groups) != 1))
    return ax


def _strongest_edges(graph: nx.Graph) -> list[tuple[Any, Any, dict[str, Any], bool]]:
    """Each gene's best edges in its module, and the best between each two modules."""
    module, kept, seen = dict(graph.nodes(data="module")), [], Counter[Any]()
    for a, b, details in sorted(graph.edges(data=True), key=lambda edge: -edge[2]["weight"]):
        within = module[a] == module[b]
        owners = [(a,), (b,)] if within else [frozenset([module[a], module[b]])]
        if min(seen[owner] for owner in owners) < (_PARTNERS if within else 1):
            kept.append((a, b, details, within))
        seen.update(owners)
    return kept


def _ring(nodes: list[Any], reach: float) -> dict[Any, Array]:
    """Places evenly spaced in height, down both sides, so that labels do not collide."""
    k = np.arange(len(nodes))
    heights = 1 - 2 * (k // 2 + 0.5) / max(1, (len(nodes) + 1) // 2)
    places = np.column_stack([(-1) ** k * np.sqrt(1 - 0.85 * heights**2), heights])
    return dict(zip(nodes, reach * places, strict=True))


def _label(ax: Axes, node: Any, place: Array, bold: bool, fill: Any, outline: str) -> None:
    box = {"boxstyle": f"{outline},pad=0.2", "fc": fill, "lw": 0.5}
    weight = "bold" if bold else "normal"
    x, y = place
    ax.text(x, y, shortened(node, 15, 2), ha="center", va="center", size=8, weight=weight, bbox=box)
