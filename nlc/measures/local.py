"""Maximum local correlation M (Chen et al. 2010), and its studentized form."""

from dataclasses import dataclass

import numpy as np

from nlc.arrays import Array, only_needed
from nlc.measures.calibration import LEAST_SPREAD, Calibrated, stretched
from nlc.measures.fast.histograms import distance_counts, spread_counts
from nlc.measures.fast.ranks import heavily_tied, midranks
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


def spread_integral(x: Array, y: Array, bins: int) -> Array:
    """The correlation integral of heavily tied ranks. Tied points could lie anywhere among the
    ranks that they share, so each distance is spread evenly over the range that this leaves it."""
    s, t = np.triu_indices(n := len(x), 1)
    own = [(np.sum(v[:, None] == v, axis=1) ** 2 - 1) / 12 for v in (x, y)]
    (dx, dy), (vx, vy) = [(v[s] - v[t]) ** 2 for v in (x, y)], [v[s] + v[t] for v in own]
    variance = (dx * vx + dy * vy + (vx**2 + vy**2) / 2) / (dx + dy + vx + vy)
    middle, reach = np.sqrt(dx + dy + vx + vy - variance), np.sqrt(3 * variance) + 1e-3
    low, high = np.maximum(0, middle - reach), middle + reach
    radii = np.linspace(0, high.max(), bins + 1)[:, None]
    return (n + 2 * np.clip((radii - low) / (high - low), 0, 1).sum(axis=1)) / n**2


MOST_RADII = 200  # By default, there are as many radii as points, up to this.


@dataclass(frozen=True, kw_only=True)
class Local(Calibrated):
    """The largest gap between a pair's neighbour density and the median one under the null."""

    rugged = True  # The smoother jumps from one candidate to another.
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

    def counts(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        """How many couples of points lie in each bin of distance, from distance zero on.

        Heavy ties would pile them on a few radii, so on the default grid they are spread.
        """
        bins, tied = self.grid_size(x.shape[1]), np.zeros(len(i), bool)
        if self.rank and self.bins is None:
            (x, i), (y, j) = only_needed(x, i), only_needed(y, j)
            tied = heavily_tied(stretched(x))[i] | heavily_tied(stretched(y))[j]
        if not tied.any():
            return distance_counts(x, y, i, j, bins)
        out = np.empty((len(i), bins + 1))
        out[~tied] = distance_counts(x, y, i[~tied], j[~tied], bins)
        out[tied] = spread_counts(midranks(x), midranks(y), i[tied], j[tied], bins)
        return out

    def describe(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        """The smoothed neighbour densities."""
        return smooth_rows(raw_density(self.counts(x, y, i, j), x.shape[1]))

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
