"""Tiny p-values by multilevel splitting (Au and Beck 2001; Korotkevich et al. 2021).

Draw from the null, and keep the strongest tenth. From those, take small random steps, refusing
any that falls below the weakest one kept: that samples the top tenth of the null. Keep the
strongest tenth again, and so on. Each level costs the same, and goes ten times as deep.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nlc.arrays import Array, slices
from nlc.engine.running import ALONE, TASK, Runner
from nlc.inference.counting import Test, threshold

CHAINS, STEPS = 400, 10  # A level's draws. As many as there are chains go on to the next.
_ACCEPTED = 0.35  # The share of steps that should succeed.
_MARGIN = 3  # A p-value is raised by so many of its standard errors, on the log scale.
_RUGGED = 1e-3  # Past this share, a rugged null's p-values are doubled for each level.
_STALLED = 0.2  # A rugged null's walk ends when a level gains under this share of the first gain.
_UNDEFINED = 1e300  # A draw with no statistic counts as extreme.


@dataclass(frozen=True)
class Level:
    """A stretch of a null's tail: sorted strengths, each worth ``unit`` of probability.

    Thresholds above ``reach`` are better judged by the next level.
    """

    sample: Array
    unit: float
    reach: Any
    resamples: int
    estimated: bool


def look_up(rows: Array, levels: Iterable[Level], floor: float) -> Array:
    """The rows with their p-values from a tail, of which only the levels needed are computed."""
    left, thresholds, ceiling = np.arange(len(rows)), threshold(rows["tested"]), 1.0
    for level in levels:
        reached = len(level.sample) - level.sample.searchsorted(thresholds[left])
        rows["pvalue"][left] = np.clip(level.unit * reached, floor, ceiling)
        rows["resamples"][left], rows["estimated"][left] = level.resamples, level.estimated
        left = left[thresholds[left] > level.reach]
        ceiling = min(ceiling, level.unit * np.count_nonzero(level.sample > level.reach))
        if not len(left) or ceiling <= floor:
            break
    return rows


def walk(
    test: Test, pair: Array, rng: np.random.Generator, runner: Runner = ALONE
) -> Iterator[Level]:
    """Ever deeper levels of the null of two genes, until no stronger draw can be found."""
    _, x, y, i, j = next(test.cases(pair, np.array([0]), np.array([1])))
    test, x, y = test.for_walk(x, y, j)

    # A step is cut in pieces for the threads, if they are long enough to be worth handing out.
    size = CHAINS // np.clip(int(CHAINS * test.costs(x)[0] / TASK * 12) // 2 * 2, 1, 16)
    quiet = replace(runner, executor=None, progress=False)

    def score(noise: Array) -> Array:
        tasks = [(x, y, i, j, noise[some]) for some in slices(CHAINS, size)]
        found = quiet.map(test.resampled, tasks, len(tasks), "")
        return np.nan_to_num(np.hstack(list(found))[0], nan=_UNDEFINED)

    noise = rng.standard_normal((STEPS, CHAINS, test.width(x)))
    sample = np.array([score(each) for each in noise])
    share, variance, stride, spent = 1.0, 0.0, 0.7, 0
    cuts = []
    while True:
        # Cut just above the weakest of the best, unless it is tied with so many that few are left.
        weakest = np.sort(sample, axis=None)[-CHAINS]
        reach = -threshold(-weakest)
        if np.sum(sample > reach) < CHAINS / 4 and sample.min() <= threshold(weakest):
            reach = threshold(weakest)
        kept, spent = sample > reach, spent + sample.size
        if kept.any():  # Chains are nearly independent, and the steps of one chain are not.
            variance += kept.mean(axis=0).var() / CHAINS / kept.mean() ** 2
        unit = share / sample.size * np.exp(_MARGIN * np.sqrt(variance))
        unit *= 2 ** max(0, np.log10(_RUGGED / share)) if test.measure.rugged else 1
        # One more chain stands for the data, so that no p-value is zero.
        ordered = np.append(np.sort(sample, axis=None), [np.inf] * STEPS)
        yield Level(ordered, unit, reach, spent, True)
        cuts.append(reach)
        stalled = len(cuts) > 2 and cuts[-1] - cuts[-2] < _STALLED * (cuts[1] - cuts[0])
        if not kept.any() or (stalled and test.measure.rugged):  # On a peak, not the highest.
            return
        share *= kept.mean()
        starts = np.resize(rng.permutation(np.flatnonzero(kept)), CHAINS)
        now, strength = noise.reshape(sample.size, -1)[starts], sample.ravel()[starts]
        for step in range(STEPS):
            # A mix of old and new normal noise is normal noise, so only the level can refuse it.
            fresh = rng.standard_normal(now.shape)
            tried = (1 - stride**2) ** 0.5 * now + stride * fresh
            found = score(tried)
            moves = found > reach
            now[moves], strength[moves] = tried[moves], found[moves]
            noise[step], sample[step] = now, strength
            stride = min(1.0, stride * float(np.exp(moves.mean() - _ACCEPTED)))
