"""The colours and defaults that all the plots share."""

import textwrap

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

COLORS = {
    "local": "#0072B2", "kernel": "#D55E00", "pearson": "#000000", "spearman": "#777777",
    "kendall": "#999933", "distance": "#009E73", "mi": "#E69F00", "copula": "#56B4E9",
    "xi": "#882255", "omnibus": "#AA4499", "turn": "#117733", "null": "#999999",
    "control": "#332288", "treated": "#CC6677",
}  # fmt: skip
"""One colour for each method and condition, from palettes made for colour-blind readers."""

SERIES = [COLORS[name] for name in ("control", "treated", "distance", "mi", "copula", "spearman")]
MODULES = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442", "#332288"


def axes(ax: Axes | None, size: tuple[float, float] = (4.5, 3.2)) -> Axes:
    """The given axes, or those of a new figure."""
    return ax or plt.subplots(figsize=size, layout="constrained")[1]


def literal(name: object) -> str:
    """A name that is not to be set as mathematics."""
    return str(name).replace("$", r"\$")


def shortened(name: object, width: int, lines: int = 1) -> str:
    """The same, cut to fit."""
    parts = textwrap.wrap(str(name), width)
    return literal("\n".join(parts[:lines]) + "…" * (len(parts) > lines))
