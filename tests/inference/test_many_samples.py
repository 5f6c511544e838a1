"""What changes with thousands of samples: the omnibus test's grid, the wheels, the estimate."""

import re
import time

import numpy as np
import pytest
from scipy import sparse, stats

import nlc
from nlc.arrays import Stream, generator
from nlc.engine import running
from nlc.inference import choosing, estimate
from nlc.inference.nulls import Shuffle
from nlc.inference.wheels import Wheels, dealt
from nlc.measures import MEASURES, omnibus
from nlc.measures.fast.ranks import midranks
from nlc.measures.pearson import pearson
from nlcbook.power import statistics

pytestmark = pytest.mark.filterwarnings("ignore:allowed for sequencing depth")


@pytest.mark.parametrize("levels", [1e9, 3])
def test_the_grid_agrees_with_the_definition(levels, rng):
    x = np.sort(rng.normal(size=omnibus.EXACT + 10))
    y = np.round(levels * np.tanh(x**2 + rng.normal(size=len(x))))
    measure, first = MEASURES["omnibus"].calibrated(5, 1, 32), np.array([0])
    ranks = midranks(np.array([x, y]))
    low, high = sorted(np.sort(scaled := measure.prepare(ranks)), key=np.sum)
    own = scaled if np.array_equal(low, scaled[0]) else scaled[::-1]
    own = own[:, np.argsort(own[0], stable=True)]  # The library shuffles the sorted values.
    shuffles = generator(5, Stream.CALIBRATION).permuted(np.tile(high, (32, 1)), axis=1)
    found = measure.score(ranks[:1], ranks[1:], first, first)[0, 0]
    assert found == pytest.approx(omnibus.omnibus_parts(*own, shuffles).max(), abs=1e-5)


@pytest.mark.slow
def test_the_grid_loses_no_power(rng, monkeypatch):
    """A share of the points follows each shape, and the rest are shuffled."""
    n, data, power = 300, [], []
    for name in nlc.simulate.SHAPES:
        x, y = nlc.simulate.shape(name, n, size=150, rng=rng)
        data.append([x, np.where(rng.random(x.shape) < 0.5, y, rng.permuted(y, axis=1))])
    null = rng.random((2, 2000, n))
    for exact in n, omnibus.EXACT:
        monkeypatch.setattr(omnibus, "EXACT", exact)
        nlc.measures.calibration._fit.cache_clear()
        bar = np.quantile(statistics(*null, "omnibus"), 0.95)
        power.append([np.mean(statistics(x, y, "omnibus") > bar) for x, y in data])
    gain = np.diff(power, axis=0)
    assert 0.4 < np.mean(power[0]) < 0.9 and gain.mean() > -0.01 and gain.min() > -0.08


def test_a_draw_is_pearsons_r_with_each_wheel_turned(rng):
    labels, (x, y) = rng.integers(3, size=500), rng.lognormal(size=(2, 500))
    wheels = dealt(labels, 0)
    each = [wheel for same in wheels for wheel in same]
    assert sorted(np.hstack(each)) == list(range(500))
    assert all(len(set(labels[wheel])) == 1 for wheel in each)
    steps, turned = [rng.integers(len(wheel)) for wheel in each], x.copy()
    for wheel, step in zip(each, steps, strict=True):
        turned[wheel] = np.roll(x[wheel], step)
    noise = np.array([[(k + 0.5) / len(w) / 1e4 for w, k in zip(each, steps, strict=True)]])
    test, first = Wheels(MEASURES["pearson"], Shuffle(), wheels=wheels), np.array([0])
    found = test.resampled(x[None, None], y[None, None], first, first, noise)
    assert found.item() == pytest.approx(abs(pearson(turned, y)))


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "sparse cells", "donors", "covariate"])
def test_wheels_keep_the_level_and_the_power(design, rng, monkeypatch):
    n, given = 2500, {}
    table = rng.normal(size=(120, n))
    table += 0.055**0.5 * np.repeat(rng.normal(size=(60, n)), 2, axis=0)
    if design == "sparse cells":
        given = dict(depth=rng.lognormal(0, 0.5, n), strata=np.arange(n) % 3)
        means = rng.lognormal(-1.5, 1.5, (120, 3))[:, given["strata"]] * given["depth"]
        shared = np.repeat(rng.gamma(4, 0.25, (60, n)), 2, axis=0)
        table = sparse.csr_array(rng.poisson(means * shared))
    elif design == "donors":
        given = dict(strata=np.arange(n) // 5)
        table += 3 * rng.normal(size=(120, 500))[:, given["strata"]]
    elif design == "covariate":
        given = dict(covariates=rng.normal(size=n))
        table += given["covariates"] ** 2
    power = []
    for many in choosing.MANY, n + 1:
        monkeypatch.setattr(choosing, "MANY", many)
        rows = nlc.pairs(table, "pearson", n_resamples=399, **given)
        planted = rows.gene_a // 2 == rows.gene_b // 2
        assert 0.03 < np.mean(rows.pvalue[~planted] <= 0.05) < 0.065
        assert np.mean(rows.pvalue[~planted] <= 0.005) < 0.01
        power.append(np.mean(rows.pvalue[planted] <= 0.05))
    assert 0.3 < power[1] < 0.95 and power[0] >= power[1] - 0.1


@pytest.mark.parametrize("z", [4.5, 6.5])
def test_the_wheels_tail_against_students_law(z, rng):
    x, y = rng.normal(size=(2, 20_000))
    y += (z / 20_000**0.5 - pearson(x, y)) * x
    found = nlc.correlate(x, y, "pearson")
    assert found.estimated and 0.3 < found.pvalue / stats.pearsonr(x, y).pvalue < 10


@pytest.mark.parametrize("call", ["matrix", "pairs", "screen", "correlate"])
def test_a_long_job_says_so_before_it_starts(call, rng, monkeypatch):
    """The clock is made to run fast, so that nothing is timed."""
    ticks = iter(range(10**6))
    monkeypatch.setattr(time, "perf_counter", lambda: 0.7 * next(ticks))
    monkeypatch.setattr(estimate, "LONG", 1e-9)

    def stop(_, line):
        raise InterruptedError(line)

    monkeypatch.setattr(running.Runner, "say", stop)
    table = rng.normal(size=(6, 40))
    given = {"screen": [table, 0], "correlate": table[:2]}.get(call, [table])
    with pytest.raises(InterruptedError) as said:
        getattr(nlc, call)(*given, "kernel")
    assert re.fullmatch(r"This will take about [\d.,]+ (minutes|hours)", str(said.value))
    getattr(nlc, call)(*given, "kernel", progress=False)
