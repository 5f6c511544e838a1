"""Plots of the results. Each draws on ``ax``, or on a new figure, and returns what it drew on."""

from nlc.plot.genes import aligned, densities, local_curve, pair, time_courses
from nlc.plot.graphs import network
from nlc.plot.hits import top_hits
from nlc.plot.maps import clustered, heatmap
from nlc.plot.style import COLORS, SERIES

__all__ = [
    "COLORS", "SERIES", "aligned", "clustered", "densities", "heatmap", "local_curve", "network",
    "pair", "time_courses", "top_hits",
]  # fmt: skip
