"""The top rows of a result, drawn as the analysis saw them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nlc.inputs import find_gene
from nlc.plot.genes import aligned, pair
from nlc.plot.style import COLORS, SERIES, literal
from nlc.table import Table, as_table


def top_hits(
    result: pd.DataFrame, data: Any, *, count: int = 6, layer: str | None = None
) -> Figure:
    """Scatter plots of the first rows of ``screen``, ``pairs`` or ``change``.

    ``data`` is a table or an AnnData, or a mapping from each condition's name to one. Whatever
    the result allowed for is taken out of the points too. A result with a ``lag`` is drawn as
    :func:`aligned` courses, and a turn is marked by a dotted line.
    """
    rows, groups = result.head(count).copy(), data if isinstance(data, Mapping) else {"": data}
    if "gene_a" not in rows:
        rows = rows.assign(gene_a=result.attrs["marker"], gene_b=rows.index)
    if "along" in rows and "lag" not in rows:
        swapped = rows.along == rows.gene_b
        rows.loc[swapped, ["gene_a", "gene_b"]] = rows.loc[swapped, ["gene_b", "gene_a"]].to_numpy()
    note = result.attrs.get("adjusted", "")
    lagged = "lag" in rows and hasattr(note, "design")
    parts = [as_table(table, layer=layer) for table in groups.values()]
    trait = getattr(note, "trait", None)
    named = pd.unique(np.ravel(rows[["gene_a", "gene_b"]]))
    genes = [gene for gene in named if trait is None or gene != result.attrs["marker"]]
    parts = [part.take([find_gene(part.genes, gene) for gene in genes]) for part in parts]
    if trait is not None:
        own = (trait if part.samples.equals(trait.index) else trait[part.samples] for part in parts)
        parts = [
            p.with_trait(t.to_numpy(), result.attrs["marker"])
            for p, t in zip(parts, own, strict=True)
        ]
    tables = dict(zip(groups, _left(parts, note, lagged), strict=True))
    down = max(1, -(-len(rows) // 3))
    figure, grid = plt.subplots(down, 3, figsize=(8, 2.6 * down), layout="constrained")
    for ax, (_, row) in zip(grid.flat, rows.iterrows(), strict=False):
        for k, (name, table) in enumerate(tables.items()):
            x, y = (table.iloc[find_gene(table.index, gene)] for gene in (row.gene_a, row.gene_b))
            style: Any = dict(color=SERIES[k % 6], marker="o^sv"[k % 4], label=literal(name))
            if lagged:
                aligned(x, y, note.design.courses.times[table.columns], row.lag, ax=ax)
            else:
                pair(x, y, ax=ax, s=np.clip(3000 / len(x), 3, 20), **style)
        if not lagged and row.get("position", 0) > 0:
            axis = pd.concat([table.loc[row.gene_a] for table in tables.values()])
            ax.axvline(axis.quantile(row.position), color=COLORS["null"], ls=":")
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
    table = replace(as_table(values), traits=parts[0].traits)
    left = note.design.left(table, note.linear, note.seed)(np.arange(len(frame)))
    ends = np.cumsum([len(part.obs) for part in parts])[:-1]
    return [pd.DataFrame(left[:, own], frame.index, own) for own in np.split(places, ends)]
