"""How long a job will take, from a short trial on some of its pairs."""

import math
import time

import numpy as np

from nlc.arrays import Array
from nlc.inference.counting import draws
from nlc.inference.driver import Driver
from nlc.inference.splitting import CHAINS, STEPS

LONG = 30  # Seconds. With an error of up to twofold, every job of a minute is then announced.
_TRIAL = 1.5  # Seconds for scoring some pairs, and as many for resampling them.
_STRONG = 5  # A pair so many standard deviations above the null will need every stage.
SAMPLED = 2048  # The most pairs in a trial.


def announce(driver: Driver, i: Array, j: Array, pairs: int, strongest: int = 0) -> None:
    """Say how long so many pairs like (i, j) will take, if that is long. If only so many of the
    ``strongest`` will be tested, each of those needs every stage."""
    tested = strongest or pairs
    worst = 1e-9 * (pairs * driver.test.costs(driver.values)[1] + tested * _own(driver, tested, 1))
    if driver.runner.progress and len(i) and worst > LONG:
        taken = _seconds(driver, i, j, pairs, strongest) / driver.runner.workers**0.8
        if taken > LONG:
            amount, unit = (taken / 60, "minutes") if taken < 7200 else (taken / 3600, "hours")
            driver.runner.say(f"This will take about {float(f'{amount:.2g}'):,g} {unit}")


def _seconds(driver: Driver, i: Array, j: Array, pairs: int, strongest: int) -> float:
    """On one thread. The measures' rough costs are scaled to this machine by timing some draws."""
    test, (alone, among_many) = driver.test, driver.test.costs(driver.values)
    order, seen, null = np.random.default_rng(0).permutation(len(i))[:SAMPLED], [], []
    drawing: list[float] = []
    scoring, count = [], int(np.clip(2e7 / alone, 2, min(256, driver.plan.cap + 1)))
    for some in np.split(order, [k for k in 2 ** np.arange(11) if k < len(order)]):
        small, a, b = driver.alone(i[some], j[some])
        start = time.perf_counter()
        seen.append(test.observe(small.values, a, b))
        scoring.append([time.perf_counter() - start, len(some)])
        if sum(drawing[1:]) < _TRIAL:
            start, stage = time.perf_counter(), (driver.plan.seed, count + 1, slice(0, count + 1))
            null += [found[0] for _, found in draws(test, small.values, a[:1], b[:1], *stage)]
            drawing.append(time.perf_counter() - start)
        if sum(taken for taken, _ in scoring[1:]) > _TRIAL / 2 or min(drawing) > _TRIAL:
            break
    # The first round may have compiled code, or fitted a null that all the pairs share.
    pace = (np.median(drawing[1:]) if drawing[1:] else drawing[0]) / count / alone
    each = min(scoring[-1][0] / scoring[-1][1], 100 * pace * among_many)
    tested, chance = np.hstack([rows["tested"] for rows in seen]), np.hstack([0, *null])[1:]
    strong = np.mean(tested > np.nanmean(chance) + _STRONG * np.nanstd(chance)) if null else 0
    shared = np.mean(np.hstack([rows.get("shared", 0) for rows in seen]))
    if strongest:  # All the pairs are then scored in blocks.
        strong, each = 1, min(each, pace * among_many)
    own = (1 - shared) * (strongest or pairs)
    work = own * _own(driver, own, strong) + (_shared(driver, pairs, strong) if shared else 0)
    return pairs * each + pace * work


def _own(driver: Driver, pairs: float, strong: float) -> float:
    """Nanoseconds for the mean pair with a null of its own: the driver's stages, on paper."""
    plan, (alone, among_many) = driver.plan, driver.test.costs(driver.values)
    orderings, work, left, total = driver.test.orderings(driver.values), 0.0, 1.0, 0
    for stage in [*plan.early_stages(), *[0] * 16] if plan.cap > 1 else ():
        if not stage and (total >= orderings or driver.fine_enough(total, left * pairs)):
            break
        if not stage and total and driver.dearer(plan.after(total), orderings, left * pairs):
            return work + left * _walk(driver, driver.depth())
        total = stage or plan.after(total)
        # Few pairs, or the scattered survivors of a stage, share less of the work.
        cost = among_many if left == 1 else (among_many * alone) ** 0.5
        cost = cost if left * pairs > 16 else driver.draw_cost(total, orderings)
        work += left * min(total, orderings) * cost
        left = min(left, strong + (1 - strong) * plan.patience(total) / total)
    return work


def _shared(driver: Driver, pairs: int, strong: float) -> float:
    """Nanoseconds for a shared null, which is followed as far as the strongest pair needs."""
    depth, work, total = driver.depth(shared=True) if strong else 1 / pairs, 0.0, 0
    while total < min(driver.plan.cap, 20 / depth) and driver.plan.cap > 1:
        if driver.dearer(total := driver.plan.after(total), math.inf):
            return work + _walk(driver, depth)
        work += total * driver.draw_cost(total, math.inf)
    return work


def _walk(driver: Driver, depth: float) -> float:
    return CHAINS * STEPS * (1 - math.log10(depth)) * driver.test.costs(driver.values)[0]
