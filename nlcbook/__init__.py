"""What the chapters need beyond ``nlc``. Importing it sets the book's look for plots and tables."""

import matplotlib.pyplot as plt
import pandas as pd
from cycler import cycler

from nlc import plot
from nlcbook.explore import explore
from nlcbook.results import brief, keep
from nlcbook.source import show
from nlcbook.verdicts import Claim, Match, score

__all__ = ["COLORS", "NAMES", "Claim", "Match", "brief", "explore", "keep", "score", "show"]

COLORS = plot.COLORS | {
    "studentized": "#88CCEE",
    "hsic": "#332288",
    "hhg": "#DDAA33",
    "mgc": "#555555",
}
NAMES = {
    "pearson": "Pearson", "spearman": "Spearman", "kendall": "Kendall", "kernel": "Kc",
    "distance": "dCor", "mi": "MI", "copula": "CoS", "local": "M", "studentized": "Studentized M",
    "xi": "Chatterjee's ξ", "hsic": "HSIC", "omnibus": "Omnibus",
}  # fmt: skip

plt.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=plot.SERIES),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 11,
        "figure.constrained_layout.use": True,
        "figure.dpi": 130,
        "figure.figsize": (5.5, 3.3),
        "legend.fontsize": 9,
        "legend.frameon": False,
    }
)
pd.set_option("display.max_columns", 30, "display.max_rows", 120, "display.max_colwidth", 200)
