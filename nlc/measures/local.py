"""Maximum local correlation M (Chen et al. 2010), and its studentized form."""

from dataclasses import dataclass

import numpy as np

from nlc.arrays import Array
from nlc.measures.calibration import LEAST_SPREAD, Calibrated
from nlc.measures.fast.histograms import distance_counts
from nlc.measures.fast.smoother import smooth_rows
from nlc.measures.smoother import smooth
from nlc.messages import require_choice, require_integer


def correlation_integral(x: Array, y: Array, bins: int) -> Array:
    """The share of couples of points within 0, 1/bins, ..., 1 times the longest distance."""
    distances = np.hypot(x[:, None] - x, y[:, None] - y)
    # The tiny margin keeps rounding from moving a distance that lies exactly on a radius.
    radii = np.arange(bins + 1) / bins * distances.max() * (1 + 1e-13)
    return np.array([np.mean(distances <= radius) for radius in radii])


def neighbour_density(x: Array, y: Array, bins: int) -> Array:
    """The slope of the correlation integral, smoothed."""
    return smooth(bins * np.diff(correlation_integral(x, y, bins)))


def maximum_local_correlation(x: Array, y: Array, bins: int, shuffles: Array) -> float:
    """The largest gap between the density and its median over some shuffled copies of y."""
    null = np.median([neighbour_density(x, shuffled, bins) for shuffled in shuffles], axis=0)
    return np.abs(neighbour_density(x, y, bins) - null).max()


MOST_RADII = 200  # By default, there are as many radii as points, up to this.


@dataclass(frozen=True, kw_only=True)
class Local(Calibrated):
    """The largest gap between a pair's neighbour density and the median one under the null."""

    rank: bool = True
    bins: int | None = None
    studentize: bool = False

    def __post_init__(self) -> None:
        require_choice("rank", self.rank, True, False)
        require_choice("studentize", self.studentize, True, False)
        if self.bins is not None:
            require_integer("bins", self.bins, 2, 1000)

    @property
    def uses_ranks(self) -> bool:  # type: ignore[override]
        return self.rank

    def grid_size(self, n: int) -> int:
        """The number of radii for ``n`` points."""
        return self.bins or min(n, MOST_RADII)

    def describe(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        """The smoothed neighbour densities."""
        n = x.shape[1]
        return smooth_rows(raw_density(distance_counts(x, y, i, j, self.grid_size(n)), n))

    def fit(self, null: Array) -> Array:
        """The null density, and the unit in which gaps from it are measured, at each radius."""
        unit = null.std(axis=0).clip(LEAST_SPREAD) if self.studentize else np.ones(null.shape[1])
        return np.array([np.median(null, axis=0), unit])

    def gaps(self, densities: Array, fits: Array) -> Array:
        """The size of local correlation at each radius, in the fit's units."""
        return np.abs(densities - fits[..., 0, :]) / fits[..., 1, :]

    def judge(self, descriptions: Array, fits: Array) -> Array:
        return self.gaps(descriptions, fits).max(axis=-1)


def raw_density(counts: Array, n: int) -> Array:
    """The slope of the correlation integral, from counts of couples by distance."""
    return counts[..., 1:] * (2 * (counts.shape[-1] - 1) / n**2)
