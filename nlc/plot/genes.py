"""Plots of one pair of genes, or of a few."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nlc.inference.times import as_times
from nlc.inputs import as_pair
from nlc.plot.style import COLORS, SERIES, axes, literal
from nlc.table import of_rows

if TYPE_CHECKING:
    from nlc.analyses.local import LocalCorrelation

_DASHES = "-", "--", ":"


def pair(
    x: ArrayLike,
    y: ArrayLike,
    *,
    shares: ArrayLike | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """A scatter plot. ``shares``, from ``point_shares``, colours each point by its part in the signal."""
    ax, style = axes(ax), {"s": 14, "linewidths": 0} | style
    if shares is None:
        ax.scatter(x, y, color=style.pop("color", COLORS["control"]), **style)
    else:
        dots = ax.scatter(x, y, c=100 * np.asarray(shares), cmap="viridis_r", vmin=0, **style)
        ax.figure.colorbar(dots, ax=ax, label="Share of the excess (%)")
    ax.set(xlabel=literal(getattr(x, "name", "x")), ylabel=literal(getattr(y, "name", "y")))
    return ax


def densities(result: "LocalCorrelation", *, ax: Axes | None = None) -> Axes:
    """The neighbour density of a pair, against that under the null."""
    ax, radius, null = axes(ax), result.radius, result.null_density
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
    ax, multiplied = axes(ax), result.curve_pvalues * len(result.radius)
    marked = (multiplied if bonferroni else result.familywise_pvalues) <= 0.05
    ax.axhline(0, color=COLORS["null"], lw=0.8)
    ax.plot(result.radius, result.curve, color=COLORS["local"], lw=1.2)
    ax.plot(result.radius[marked], result.curve[marked], "o", color=COLORS["local"], ms=3)
    ax.set(xlabel="Radius r", ylabel="Local correlation ℓ(r)")
    return ax


def time_courses(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """One line for each row, over the columns. If these are (replicate, time), one for each replicate."""
    ax = axes(ax)
    for k, (gene, values) in enumerate(table.iterrows()):
        courses = [values]
        if values.index.nlevels > 1:
            courses = [course.droplevel(0) for _, course in values.groupby(level=0)]
        for r, course in enumerate(courses):
            style: Any = dict(color=SERIES[k % 6], marker="os^vDP"[k % 6], ls=_DASHES[r % 3])
            ax.plot(course.index, course, ms=3.5, label=None if r else literal(gene), **style)
    ax.set(xlabel=str(table.columns.names[-1] or "time").capitalize(), ylabel="Expression")
    ax.legend()
    return ax


def aligned(
    x: ArrayLike, y: ArrayLike, times: ArrayLike, lag: float, *, ax: Axes | None = None
) -> Axes:
    """Two genes' mean courses in standard units, with y moved back by its ``lag``.

    The first three arguments are as in :func:`nlc.correlate`. A faint line shows where y was.
    """
    ax = axes(ax)
    both = np.stack(as_pair(x, y))
    when = as_times(of_rows(both[:, 0], x, y).obs, times, [both.shape[2]])
    a, b = (pd.DataFrame(v.T).mean(axis=1).groupby(when).mean().dropna() for v in both)
    a, b = ((v - v.mean()) / v.std() for v in (a, b))
    first, second = literal(getattr(x, "name", "x")), literal(getattr(y, "name", "y"))
    ax.plot(a.index, a, "o-", ms=3, color=SERIES[0], label=first)
    ax.plot(b.index, b, ":", lw=1, color=SERIES[1], alpha=0.6)
    ax.plot(b.index - lag, b, "s-", ms=3, color=SERIES[1], label=f"{second}, lag {lag:g}")
    ax.set(xlabel="Time", ylabel="Expression (standard units)")
    ax.margins(y=0.25)
    ax.legend(loc="upper center", ncols=2, fontsize=8, handlelength=1, columnspacing=1)
    return ax
