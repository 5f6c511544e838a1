"""Local correlation of one pair in full: the curves, a p-value for each radius, and the points."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlc.analyses.pair import Correlation
from nlc.arrays import Array, Seed, as_seed
from nlc.engine.running import Runner
from nlc.inference.counting import Plan, reaching, threshold
from nlc.inference.curves import Curves
from nlc.inference.design import read_design
from nlc.inference.driver import Driver
from nlc.inference.nulls import Within
from nlc.inference.radii import CustomNull, Radii
from nlc.inputs import as_pair
from nlc.measures.lagged import Clock
from nlc.measures.local import Local, raw_density
from nlc.measures.scoring import varying
from nlc.messages import require_integer, warn
from nlc.table import of_rows


@dataclass(frozen=True)
class LocalCorrelation(Correlation):
    """M with its p-value, and one value for each radius in the arrays.

    Attributes
    ----------
    radius
        k/m for k = 1..m, as a share of the longest distance.
    integral
        The correlation integral I.
    raw_density
        Its slope, the neighbour density D.
    density
        D, smoothed.
    null_density
        The median smoothed density under the null.
    curve
        Local correlation: ``density - null_density``, over its null standard deviation if
        studentized. The statistic is its largest absolute value.
    curve_pvalues
        Two-sided, for each radius alone. The paper compares them with 0.05/m.
    familywise_pvalues
        The share of resamples whose *largest* absolute value reaches this radius's. They
        already allow for looking at every radius: compare them with 0.05.
    """

    radius: Array = field(repr=False)
    integral: Array = field(repr=False)
    raw_density: Array = field(repr=False)
    density: Array = field(repr=False)
    null_density: Array = field(repr=False)
    curve: Array = field(repr=False)
    curve_pvalues: Array = field(repr=False)
    familywise_pvalues: Array = field(repr=False)
    _test: Radii = field(repr=False)
    _used: Array = field(repr=False)

    def point_shares(self, radius: float | None = None) -> Array:
        """Each observation's share of the excess neighbours within ``radius``.

        A point's excess is its number of neighbours, less the number it would have if it kept its
        place and all the others were shuffled. Shares of the positive excess sum to 1; a point
        with no excess gets 0, and a dropped one NaN. The default radius is the curve's first
        peak with p at most 0.05, since small neighbourhoods say most about single points; failing
        that, its highest.
        """
        shares = np.full(len(self._used), np.nan)
        if radius is not None and not 0 < radius <= 1:
            raise ValueError(f"radius must be above 0 and at most 1, not {radius!r}")
        if not np.isnan(self.statistic):
            falls_next = np.append(np.diff(self.curve) < 0, True)
            (peaks,) = np.nonzero(falls_next & (self.curve > 0) & (self.curve_pvalues <= 0.05))
            peak = self.radius[peaks[0] if len(peaks) else np.argmax(self.curve)]
            excess = np.maximum(0, self._test.excess_neighbours(peak if radius is None else radius))
            shares[self._used] = excess / (excess.sum() or 1)
        return shares


def local_correlation(
    x: ArrayLike,
    y: ArrayLike,
    *,
    rank: bool = True,
    bins: int | None = None,
    studentize: bool = False,
    null: CustomNull | None = None,
    strata: Any = None,
    covariates: Any = None,
    depth: Any = None,
    times: Any = None,
    time_course: bool | None = None,
    n_resamples: int = 4000,
    rng: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
) -> LocalCorrelation:
    """Local correlation at every radius, and its maximum M (Chen et al. 2010).

    Parameters
    ----------
    x, y : array_like of shape (samples,) or (samples, variables)
        With several columns, distances are taken over all of them and rows are shuffled whole.
    rank : bool
        Work on ranks. With raw values, the variable with the widest range swamps the rest.
    bins : int, optional
        The number of radii, up to 1,000; by default the number of samples, up to 200. On that
        default grid, heavily tied ranks of a pair of genes are spread over the ranks that they share.
    studentize : bool
        Divide the curve by its standard deviation under the null, which gains power.
    null : callable, optional
        ``null(x, y, rng)`` returns one ``(x, y)`` drawn from a null of your own, in place of
        shuffling. It gets the complete samples, unranked.
    n_resamples : int
        Every radius gets them all, so p-values are always counted.
    strata, covariates, depth, times, time_course, rng, threads, progress
        As in :func:`correlate`.

    Notes
    -----
    The paper takes the null density and the p-values from the same permutations. Here the
    density has its own, up to 4,000, which makes the test exact for any ``n_resamples``.

    Examples
    --------
    >>> angle = np.linspace(0, 6.2, 60)
    >>> local_correlation(np.cos(angle), np.sin(angle), n_resamples=999).pvalue
    0.001
    """
    require_integer("n_resamples", n_resamples, 0)
    (a, b), plan = as_pair(x, y, columns=True), Plan(1, n_resamples, as_seed(rng))
    table = of_rows(np.vstack([a, b]), x, y)
    design = read_design(
        table,
        strata=strata,
        covariates=covariates,
        depth=depth,
        times=times,
        time_course=time_course,
    )
    if design.time_course and (null is not None or len(table) > 2):
        raise ValueError(
            "a time course takes two single genes and no null of your own: give null= or time_course, not both"
        )
    a, b = np.split(design.left(table, False, plan.seed)(np.arange(len(table))), [len(a)])
    measure = Local(rank=rank, bins=bins, studentize=studentize)
    measure = measure.calibrated(plan.seed, 1, n_resamples)
    kept = ~np.isnan(np.concatenate([a, b])).any(axis=0)
    moved = kept | design.time_course  # A time course keeps its gaps in place.
    shuffle = design.null(measure, not kept.all())
    if design.courses and design.time_course:  # The samples stay in the user's order.
        shuffle = Curves(Clock(*np.unique(design.courses.times, return_inverse=True)), measure)
    if len(table) > 2 and (adjustment := design.adjustments[False]):  # Groups may differ in shape.
        shuffle = Within(adjustment.groups, adjustment.basis[:0], False)
    test = Radii(measure, shuffle.of(moved), a[:, moved], b[:, moved], kept[moved], null)
    n, given = int(kept.sum()), {"x": a[:, kept].copy(), "y": b[:, kept].copy()}
    m = test.measure.grid_size(max(n, 2))
    radius, blank = np.arange(1, m + 1) / m, np.full(m, np.nan)
    if flat := " and ".join(k for k, v in given.items() if not varying(v).all()):
        warn(f"NaN: {flat} must vary over at least 3 complete points, in every column")
        return LocalCorrelation(np.nan, np.nan, n, radius, *[blank] * 7, test, kept)  # type: ignore[arg-type, call-arg]

    fit, density = test.fit(plan.seed), test.densities(test.x[None])[0]
    curve, pointwise, familywise = (density - fit[0]) / fit[1], blank, blank
    if n_resamples:
        values, runner = test.x[None], Runner(threads, None, progress)
        thresholds, orderings = threshold(np.abs(curve)), test.orderings(values)
        extreme = np.full((2, m), int(plan.cap < orderings))  # The data count, among random draws.
        for densities in Driver(test, values, plan, runner).sample(values, plan.cap):
            gaps = measure.gaps(densities.T, fit).T
            extreme += reaching(gaps, thresholds), reaching(gaps.max(axis=0)[None], thresholds)
        pointwise, familywise = extreme / min(plan.cap, orderings)
    counts = test.counts(test.points(test.x), test.points(test.y))
    integral, statistic = (n + 2 * np.cumsum(counts)[1:]) / n**2, float(np.abs(curve).max())
    arrays = radius, integral, raw_density(counts, n), density, fit[0], curve, pointwise, familywise
    return LocalCorrelation(statistic, float(familywise.min()), n, *arrays, test, kept)
