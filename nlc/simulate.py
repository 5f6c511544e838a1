"""Simulated data: the two papers' cases, noisy shapes, and tables with planted pairs."""

import numpy as np
import pandas as pd

from nlc.arrays import Array, Seed
from nlc.messages import require_choice, require_integer

SHAPES = (
    "line", "parabola", "slow sine", "fast sine", "ring", "cross", "stretch", "hidden V", "fan",
)  # fmt: skip


def local_case(case: int, *, clusters: Array | None = None, rng: Seed = 0) -> tuple[Array, Array]:
    """One realisation of a simulated case of Chen et al. (2010): 100 points.

    Parameters
    ----------
    case : int
        From 1 to 12. Cases 2 to 7 hold nothing random.
    clusters : array of shape (300, 2), optional
        The points that cases 10 to 12 sample, as from :func:`nlc.datasets.three_clusters`.
        By default they are simulated with the same centres and spreads.

    Examples
    --------
    >>> x, y = local_case(2)
    >>> y[:3]
    array([3., 6., 9.])
    """
    require_integer("case", case, 1, 12)
    rng = np.random.default_rng(rng)
    if case >= 10:
        return _cluster_case(case, clusters, rng)
    x, t, u = np.arange(1.0, 101), np.linspace(0, 1, 100), rng.uniform(size=100)

    def on(first: int, last: int) -> Array:
        return (first <= x) & (x <= last)

    def pieces(*spans: tuple[int, int, Array | float], elsewhere: Array) -> Array:
        return np.select([on(a, b) for a, b, _ in spans], [y for *_, y in spans], elsewhere)

    rising = [(1, 9, 0.3 * x), (10, 29, 8), (50, 59, 10), (60, 69, 20), (70, 89, 0.5 * x)]
    broken = pieces(
        (1, 9, 3 * x), (10, 19, 2), (21, 29, -0.5 * x), (30, 39, 4), (50, 59, -x), (60, 69, 0.6 * x),
        elsewhere=-0.3 * x,
    )  # fmt: skip
    waves = 4 * np.sin(4 * np.pi * t) - np.sign(t - 0.3) - np.sign(0.72 - t)
    return x, [
        u,
        3 * x,
        pieces(*rising, elsewhere=x),  # type: ignore[arg-type]
        broken,
        x**2,
        x**2 + 2000 * on(20, 49) + 8000 * on(50, 100),
        waves,
        pieces((21, 50, 100 * u), (71, 100, -0.1 * broken), elsewhere=broken),
        pieces((1, 20, waves), (51, 70, waves), elsewhere=10 * u),
    ][case - 1]


def _cluster_case(
    case: int, clusters: Array | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """In cases 11 and 12 the first 60 points come from the three clusters."""
    if clusters is None:
        centres = np.repeat([(731, 269), (738, 321), (612, 326)], [50, 50, 200], axis=0)
        clusters = rng.normal(centres, np.repeat([(9, 10), (5, 5)], [100, 200], axis=0))
    points = rng.choice(np.asarray(clusters, float), 100, replace=False)
    if case == 11:
        noise = np.column_stack(local_case(1, rng=rng))
        noise = (noise - noise.min(axis=0)) / np.ptp(noise, axis=0)
        low, spans = points.min(axis=0), np.ptp(points, axis=0)
        points[60:] = low + rng.choice(noise, 40, replace=False) * spans
    if case == 12:
        for start, centre, spread in ((60, (620, 290), (15, 10)), (80, (660, 260), (10, 6))):
            covariance = [spread, (spread[1], 18)]
            points[start:][:20] = rng.multivariate_normal(centre, covariance, 20, method="cholesky")
    return points[:, 0], points[:, 1]


def kernel_case(
    case: int, *, noise: float = 1.0, amplitude: float = 1.0, size: int | None = None, rng: Seed = 0
) -> tuple[Array, Array, Array]:
    """A simulated time-course case of Tripathi et al. (2022): the 18 times, and two genes.

    Case 1 is a lag, case 2 a change of amplitude and case 3 a shift. ``amplitude`` and ``noise``
    are the paper's a and c; with ``amplitude=0`` the genes are independent. ``size`` stacks that
    many realisations in rows.
    """
    require_integer("case", case, 1, 3)
    time = np.arange(18) * 7.0
    angle = np.pi * time / 42
    first, second, shift = [
        (2 * np.sin(angle), 2 * np.sin(angle - np.pi / 6), 0),
        (2 * np.cos(angle), np.cos(angle), 0),
        (2 * np.sin(angle), 2 * np.sin(angle), 3),
    ][case - 1]
    errors = np.random.default_rng(rng).normal(0, noise, (2, 18) if size is None else (2, size, 18))
    return time, amplitude * first + errors[0], amplitude * second + shift + errors[1]


def shape(
    name: str, n: int = 100, *, noise: float = 1.0, size: int | None = None, rng: Seed = 0
) -> tuple[Array, Array]:
    """``n`` simulated points along one of ``SHAPES``.

    ``noise=0`` is the bare shape. ``noise=1`` is set for each shape so that it is neither plain
    nor lost at about 100 points. ``size`` stacks that many realisations in rows.
    """
    require_choice("name", name, *SHAPES)
    rng = np.random.default_rng(rng)
    dimensions = (n,) if size is None else (size, n)
    x, coin = rng.uniform(-1, 1, (2, *dimensions))
    error, other = rng.normal(size=(2, *dimensions))
    if name == "ring":
        return np.cos(np.pi * x) + 0.28 * noise * other, np.sin(np.pi * x) + 0.28 * noise * error
    y, scale = {
        "line": (x, 1.7),
        "parabola": (x**2, 0.7),
        "slow sine": (np.sin(2 * np.pi * x), 1.2),
        "fast sine": (np.sin(8 * np.pi * x), 0.8),
        "cross": (np.sign(coin) * x, 0.5),
        "stretch": (np.where(abs(x) < 0.35, x / 0.35, coin), 0.25),
        "hidden V": (np.where(other > 0, 2 * abs(x) - 1, coin), 0.2),
        "fan": ((x + 1) * other, 0.7),
    }[name]
    return x, y + scale * noise * error


def autoregressive(genes: int, times: int, memory: float, *, rng: Seed = 0) -> Array:
    """Independent simulated AR(1) series in rows; neighbouring times correlate at ``memory``."""
    series = np.random.default_rng(rng).normal(size=(genes, times))
    for t in range(1, times):
        series[:, t] = memory * series[:, t - 1] + np.sqrt(1 - memory**2) * series[:, t]
    return series


def example_table(genes: int = 200, samples: int = 60, *, rng: Seed = 0) -> pd.DataFrame:
    """A simulated table of log expression. Four genes depend on ``MARKER``; the rest are noise.

    >>> list(example_table().index[:6])
    ['MARKER', 'LINE', 'PARABOLA', 'WAVE', 'CROSS', 'NOISE1']
    """
    require_integer("genes", genes, 5)
    rng = np.random.default_rng(rng)
    values, x = rng.normal(size=(genes, samples)), rng.uniform(-2, 2, samples)
    planted = dict(LINE=x, PARABOLA=x**2, WAVE=2 * np.cos(np.pi * x), CROSS=np.sign(values[0]) * x)
    values[:5] = [x, *(np.array(list(planted.values())) + 0.15 * values[1:5])]
    names = ["MARKER", *planted, *(f"NOISE{k}" for k in range(1, genes - 4))]
    columns = [f"simulated{k}" for k in range(1, samples + 1)]
    return pd.DataFrame((values + 8).round(4), pd.Index(names, name="gene"), columns)
