"""Correlation change between expression profiles, with the pooled null of Chen et al. (2010)."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from nlc import limits
from nlc.arrays import CACHED, Array, Stream, generator, slices
from nlc.inference.counting import Test, threshold
from nlc.inference.courses import Courses
from nlc.inference.design import Design
from nlc.inference.driver import Driver, new_rows
from nlc.inference.nulls import Labels
from nlc.measures.base import Measure
from nlc.measures.calibration import Calibrated
from nlc.measures.pearson import Pearson
from nlc.measures.scoring import ranked_if_enough, score_block, varying
from nlc.table import Table

STRAIGHT = "pearson_control", "pearson_treated"
_ROUNDS = 24  # The paper's, for the null and for each condition's D0. Few genes get more:
_POOLED, _MOST_ROUNDS = 120_000, 1000
_DENSITIES = 1000  # From one round, for D0.
_NULL_SAMPLE = 400_000  # Null statistics handed back for plots.


@dataclass(frozen=True, eq=False)
class Profiles(Test):
    """Score two genes' distances to all genes, in each condition. The table has both conditions'
    samples side by side, and the strata of the labels are the time points."""

    null: Labels
    shuffles_genes: bool
    fitted: list[Measure] | None = None
    unusable_are = "missing at half the time points or more"

    def profiles(self, values: Array, dealt: Array | None = None) -> list[Array]:
        """Each condition's mean at each time point: for the data, or for some ``dealt`` samples."""
        treated, both = self.null.treated, []
        dealt = np.arange(len(treated)) if dealt is None else dealt
        for samples in dealt[~treated], dealt[treated]:
            own, times = values[:, 0, samples], self.null.strata[samples]
            member = np.equal.outer(times, np.unique(times)).astype(float)
            seen = ~np.isnan(own) @ member
            both.append(np.nan_to_num(own) @ member / np.where(seen > 0, seen, np.nan))
        return both

    def unusable(self, values: Array) -> Array:
        """Any two genes seen at over half the time points share one, and so have a distance."""
        return np.max([np.isnan(p).mean(axis=1) for p in self.profiles(values)], axis=0) >= 0.5

    def width(self, x: Array) -> int:
        return x.size if self.shuffles_genes else x.shape[2]

    def orderings(self, x: Array) -> float:
        return math.inf

    def costs(self, x: Array) -> tuple[float, float]:
        return (len(x) ** 2 * (100 + min(self.measure.costs(len(x)))),) * 2

    def distances(self, values: Array, noise: Array | None = None) -> list[Array]:
        """Each condition's distances between genes, in the data or under one row of noise."""
        dealt = None if noise is None or self.shuffles_genes else self.null.deal(noise[None])[0]
        both = self.profiles(values, dealt)
        if noise is not None and self.shuffles_genes:
            columns = [*both[0].T, *both[1].T]
            for column, own in zip(columns, noise.reshape(-1, len(values)), strict=False):
                seen = ~np.isnan(column)
                column[seen] = column[seen][np.argsort(own[seen])]
        return [ranked_if_enough(self.measure, _distances(profiles)) for profiles in both]

    def scores(self, values: Array, noise: Array | None = None) -> Array:
        """The statistic of every pair of columns of distances, as [condition, pair]."""
        upper, tables = np.triu_indices(len(values), 1), self.distances(values, noise)
        both = zip(self.fitted or [self.measure] * 2, (d[:, None] for d in tables), strict=True)
        return np.array([score_block(measure, d, d)[upper] for measure, d in both])

    def resampled(self, x: Array, y: Array, i: Array, j: Array, noise: Array) -> Array:
        return np.hstack([self.scores(x, each) for each in noise])

    def described(self, measure: Calibrated, values: Array, seed: int, round_: int) -> Array:
        """The descriptions of some random pairs in a round of shuffled genes, for each condition."""
        rng, out = generator(seed, Stream.CALIBRATION, round_), []
        for d in replace(self, shuffles_genes=True).distances(values, rng.normal(size=values.size)):
            x = measure.prepare(d[varying(d)] if np.ptp(d) else np.eye(len(d)))
            i = rng.integers(len(x), size=_DENSITIES)
            out.append(measure.describe(x, x, i, (i + rng.integers(1, len(x), len(i))) % len(x)))
        return np.array(out)


def _distances(profiles: Array) -> Array:
    """Euclidean distances between rows; over the shared time points, scaled up, if some are missing."""
    parts = slices(len(profiles), CACHED / profiles.size)
    squares = [np.nanmean((profiles[part, None] - profiles) ** 2, axis=2) for part in parts]
    return np.sqrt(np.concatenate(squares) * profiles.shape[1])


def on_profiles(
    table: Table, design: Design, measure: Measure, null: str | None
) -> tuple[Profiles, Array]:
    """The test, and its table. Strata, if there are any, stand for the times."""
    advice, courses = "keep the most variable ones", cast(Courses, design.courses)
    limits.require_within(len(table), limits.PROFILE_GENES, "genes on profiles", advice)
    columns = np.flatnonzero(courses.replicate >= 0)
    treated, points = (
        design.treated[columns],
        courses.times if design.strata is None else design.strata,
    )
    labels = Labels(treated, points[columns])
    times = [labels.strata[treated == k] for k in (0, 1)]
    replicated = any(len(set(each)) < len(each) for each in times)
    null = null or ("labels" if replicated else "genes")
    if null == "labels" and not (replicated and set(times[0]) == set(times[1])):
        needs = "replicates, and the same time points in both conditions"
        raise ValueError(f"null='labels' on profiles needs {needs}")
    values = design.divided(table.rows(slice(None)))
    return Profiles(measure, labels, null == "genes"), values[:, None, columns]


def run_pooled(driver: Driver) -> tuple[Array, Array]:
    """Rows for all pairs, tested against one null that pools them, and a sample of that null."""
    test, plan = cast(Profiles, driver.test), driver.plan
    usable, measure = ~test.unusable(driver.values), test.measure
    if len(values := driver.values[usable]) < 3:
        raise ValueError("on='profiles' needs at least 3 genes seen at over half the time points")
    if isinstance(measure, Calibrated):
        tasks = [(measure, values, plan.seed, round_) for round_ in range(_ROUNDS)]
        both = np.hstack(list(driver.runner.map(test.described, tasks, _ROUNDS, "Fitting")))
        test = replace(test, fitted=[replace(measure, _given=measure.fit(d)[None]) for d in both])
    i, j = np.triu_indices(len(usable), 1)
    control, treated, *straight = scores = np.full((4, len(i)), np.nan)
    linear = replace(test, measure=Pearson(), fitted=None)
    scores[:, usable[i] & usable[j]] = np.vstack([test.scores(values), linear.scores(values)])
    size, found = abs(treated - control), dict(control=control, treated=treated, n=2 * len(values))
    found |= zip(STRAIGHT, straight, strict=True)
    rows = new_rows(i=i, j=j, statistic=treated - control, strength=size, tested=size, **found)
    rounds = int(np.clip(_POOLED // math.comb(len(values), 2), _ROUNDS, _MOST_ROUNDS))
    total = 1 + rounds if plan.n_resamples is None else plan.cap
    order, extreme, pooled, sample = np.argsort(size), np.ones(len(i)), 0, scores[:2, :0]
    for drawn in replace(driver, test=test).sample(values, total):
        sample = np.hstack([sample, drawn[:, : _NULL_SAMPLE - sample.shape[1]]])
        sizes = np.sort(np.abs(drawn[1] - drawn[0])[~np.isnan(drawn).any(axis=0)])
        extreme[order] += len(sizes) - np.searchsorted(sizes, threshold(size[order]))
        pooled += len(sizes)
    tested = rows["going"] & (pooled > 0)
    rows["pvalue"][tested], rows["resamples"][tested] = extreme[tested] / (1 + pooled), pooled
    return rows, sample
