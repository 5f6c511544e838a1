"""Plots of the results. Each draws on ``ax``, or on a new figure, and returns what it drew on."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from nlc.inference.times import as_times
from nlc.inputs import as_pair, find_gene
from nlc.table import Table, as_table, of_rows

if TYPE_CHECKING:
    from nlc.analyses.local import LocalCorrelation

COLORS = {
    "local": "#0072B2", "kernel": "#D55E00", "pearson": "#000000", "spearman": "#777777",
    "kendall": "#999933", "distance": "#009E73", "mi": "#E69F00", "copula": "#56B4E9",
    "xi": "#882255", "omnibus": "#AA4499", "null": "#999999", "control": "#332288",
    "treated": "#CC6677",
}  # fmt: skip
"""One colour for each method and condition, from palettes made for colour-blind readers."""

SERIES = [COLORS[name] for name in ("control", "treated", "distance", "mi", "copula", "spearman")]
_DASHES = "-", "--", ":"


def _axes(ax: Axes | None) -> Axes:
    return ax or plt.subplots(figsize=(4.5, 3.2), layout="constrained")[1]


def _literal(name: object) -> str:
    return str(name).replace("$", r"\$")


def pair(
    x: ArrayLike,
    y: ArrayLike,
    *,
    shares: ArrayLike | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """A scatter plot. ``shares``, from ``point_shares``, colours each point by its part in the signal."""
    ax, style = _axes(ax), {"s": 14, "linewidths": 0} | style
    if shares is None:
        ax.scatter(x, y, color=style.pop("color", COLORS["control"]), **style)
    else:
        dots = ax.scatter(x, y, c=100 * np.asarray(shares), cmap="viridis_r", vmin=0, **style)
        ax.figure.colorbar(dots, ax=ax, label="Share of the excess (%)")
    ax.set(xlabel=_literal(getattr(x, "name", "x")), ylabel=_literal(getattr(y, "name", "y")))
    return ax


def densities(result: "LocalCorrelation", *, ax: Axes | None = None) -> Axes:
    """The neighbour density of a pair, against that under the null."""
    ax, radius, null = _axes(ax), result.radius, result.null_density
    ax.fill_between(radius, result.density, null, color=COLORS["local"], alpha=0.15, lw=0)
    ax.plot(radius, null, "--", color=COLORS["null"], label="Null")
    ax.plot(radius, result.density, color=COLORS["local"], label="Observed")
    ax.set(xlabel="Radius r", ylabel="Neighbour density D(r)")
    ax.legend()
    return ax


def local_curve(
    result: "LocalCorrelation", *, bonferroni: bool = False, ax: Axes | None = None
) -> Axes:
    """Local correlation, with dots where it is significant at 5% over all radii.

    By default that is by the family-wise p-values; with ``bonferroni``, by the paper's rule.
    """
    ax, multiplied = _axes(ax), result.curve_pvalues * len(result.radius)
    marked = (multiplied if bonferroni else result.familywise_pvalues) <= 0.05
    ax.axhline(0, color=COLORS["null"], lw=0.8)
    ax.plot(result.radius, result.curve, color=COLORS["local"], lw=1.2)
    ax.plot(result.radius[marked], result.curve[marked], "o", color=COLORS["local"], ms=3)
    ax.set(xlabel="Radius r", ylabel="Local correlation ℓ(r)")
    return ax


def time_courses(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """One line for each row, over the columns. If these are (replicate, time), one for each replicate."""
    ax = _axes(ax)
    for k, (gene, values) in enumerate(table.iterrows()):
        courses = [values]
        if values.index.nlevels > 1:
            courses = [course.droplevel(0) for _, course in values.groupby(level=0)]
        for r, course in enumerate(courses):
            style: Any = dict(color=SERIES[k % 6], marker="os^vDP"[k % 6], ls=_DASHES[r % 3])
            ax.plot(course.index, course, ms=3.5, label=None if r else _literal(gene), **style)
    ax.set(xlabel=str(table.columns.names[-1] or "time").capitalize(), ylabel="Expression")
    ax.legend()
    return ax


def aligned(
    x: ArrayLike, y: ArrayLike, times: ArrayLike, lag: float, *, ax: Axes | None = None
) -> Axes:
    """Two genes' mean courses in standard units, with y moved back by its ``lag``.

    The first three arguments are as in :func:`nlc.correlate`. A faint line shows where y was.
    """
    ax = _axes(ax)
    both = np.stack(as_pair(x, y))
    when = as_times(of_rows(both[:, 0], x, y).obs, times, [both.shape[2]])
    a, b = (pd.DataFrame(v.T).mean(axis=1).groupby(when).mean().dropna() for v in both)
    a, b = ((v - v.mean()) / v.std() for v in (a, b))
    first, second = _literal(getattr(x, "name", "x")), _literal(getattr(y, "name", "y"))
    ax.plot(a.index, a, "o-", ms=3, color=SERIES[0], label=first)
    ax.plot(b.index, b, ":", lw=1, color=SERIES[1], alpha=0.6)
    ax.plot(b.index - lag, b, "s-", ms=3, color=SERIES[1], label=f"{second}, lag {lag:g}")
    ax.set(xlabel="Time", ylabel="Expression (standard units)")
    ax.margins(y=0.25)
    ax.legend(loc="upper center", ncols=2, fontsize=8, handlelength=1, columnspacing=1)
    return ax


def heatmap(
    matrix: pd.DataFrame,
    *,
    groups: pd.Series | None = None,
    label: str = "Statistic",
    ax: Axes | None = None,
) -> Axes:
    """A matrix of statistics from -1 to 1. ``groups`` labels consecutive runs of its genes."""
    ax = _axes(ax)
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


def network(graph: Any, *, highlight: Any = (), ax: Axes | None = None) -> Axes:
    """A subnetwork: its seeds, in bold, inside a ring of the rest. ``highlight`` nodes are shaded."""
    ax, place = _axes(ax), {}
    for seeds, reach in ((True, 0.45), (False, 1)):
        nodes = sorted(node for node, seed in graph.nodes(data="seed") if seed == seeds)
        # Evenly spaced in height, down one side and up the other, so that labels do not collide.
        for k, node in enumerate(nodes):
            height = 1 - 2 * (k // 2 + 0.5) / ((len(nodes) + 1) // 2)
            place[node] = reach * np.array([(-1) ** k * np.sqrt(1 - 0.85 * height**2), height])
    for ends in graph.edges:
        ax.plot(*np.transpose([place[end] for end in ends]), color=COLORS["null"], lw=0.4)
    for node, (x, y) in place.items():
        details = graph.nodes[node]
        outline = "round,pad=0.2" if details["kind"] == "gene" else "square,pad=0.2"
        box = {"boxstyle": outline, "fc": "#BBDDEE" if node in highlight else "white", "lw": 0.5}
        weight = "bold" if details["seed"] else "normal"
        ax.text(x, y, _literal(node), ha="center", va="center", size=8, weight=weight, bbox=box)
    ax.set(xlim=(-1.15, 1.15), ylim=(-1, 1))
    ax.set_axis_off()
    return ax


def top_hits(
    result: pd.DataFrame, data: Any, *, count: int = 6, layer: str | None = None
) -> Figure:
    """Scatter plots of the first rows of ``screen``, ``pairs`` or ``change``.

    ``data`` is a table or an AnnData, or a mapping from each condition's name to one. Whatever
    the result allowed for is taken out of the points too. A result with a ``lag`` is drawn as
    :func:`aligned` courses.
    """
    rows, groups = result.head(count), data if isinstance(data, Mapping) else {"": data}
    if "gene_a" not in rows:
        rows = rows.assign(gene_a=result.attrs["marker"], gene_b=rows.index)
    genes, note = pd.unique(np.ravel(rows[["gene_a", "gene_b"]])), result.attrs.get("adjusted", "")
    lagged = "lag" in rows and hasattr(note, "design")
    parts = [as_table(table, layer=layer) for table in groups.values()]
    parts = [part.take([find_gene(part.genes, gene) for gene in genes]) for part in parts]
    tables = dict(zip(groups, _left(parts, note, lagged), strict=True))
    down = max(1, -(-len(rows) // 3))
    figure, grid = plt.subplots(down, 3, figsize=(8, 2.6 * down), layout="constrained")
    for ax, (_, row) in zip(grid.flat, rows.iterrows(), strict=False):
        for k, (name, table) in enumerate(tables.items()):
            x, y = (table.iloc[find_gene(table.index, gene)] for gene in (row.gene_a, row.gene_b))
            style: Any = dict(color=SERIES[k % 6], marker="o^sv"[k % 4], label=_literal(name))
            if lagged:
                aligned(x, y, note.design.courses.times[table.columns], row.lag, ax=ax)
            else:
                pair(x, y, ax=ax, s=np.clip(3000 / len(x), 3, 20), **style)
        value = "delta" if "delta" in row else "statistic"
        ax.set_title(f"{value} {row[value]:.2f}, q = {row.qvalue:.2g}", size=10)
    for ax in grid.flat[len(rows) :]:
        ax.set_axis_off()
    if note:
        figure.supxlabel(f"Both axes: what is left after allowing for {note}", size=10)
    if len(groups) > 1 and len(rows):
        handles, names = grid.flat[0].get_legend_handles_labels()
        figure.legend(handles, names, loc="outside upper center", ncols=4)
    return figure


def _left(parts: list[Table], note: Any, placed: bool) -> list[pd.DataFrame]:
    """The tables as the analysis with this note saw them; if ``placed``, with its columns' numbers."""
    if not (note or placed) or not hasattr(note, "design") or not len(parts[0]):
        return [part.frame() for part in parts]
    frame, samples = pd.concat([part.frame() for part in parts], axis=1), note.design.samples
    same = frame.columns.equals(samples)
    if not same and not (samples.is_unique and frame.columns.isin(samples).all()):
        raise ValueError("data must hold the samples that were analysed, or some of them")
    places = np.arange(len(samples)) if same else samples.get_indexer(frame.columns)
    values = np.full((len(frame), len(samples)), np.nan)
    values[:, places] = frame
    left = note.design.left(as_table(values), note.linear, note.seed)(np.arange(len(frame)))
    ends = np.cumsum([len(part.obs) for part in parts])[:-1]
    return [pd.DataFrame(left[:, own], frame.index, own) for own in np.split(places, ends)]
