"""The level and the power of the test for time courses. benchmarks/level.py tries more designs."""

import numpy as np
import pytest

import nlc
from nlc.inference.curves import Curves
from nlc.inference.driver import new_rows
from nlc.inference.independence import Independence
from nlc.inference.splitting import look_up, walk
from nlc.measures import MEASURES
from nlc.measures.lagged import Clock
from nlc.measures.scoring import ranked_if_enough
from nlcbook.courses import false_positives, unrelated
from nlcbook.power import pvalues

HOURS = np.array([0, 2, 4, 6, 8, 18, 24, 32, 48, 72])
slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore:NaN for", "ignore:nothing has q")


def assert_level(p, at_least=0.015):
    p = p[~np.isnan(p)]
    assert at_least <= np.mean(p <= 0.05) <= 0.075 and np.mean(p <= 0.005) <= 0.01


@pytest.mark.parametrize("name", ["pearson", "spearman"])
def test_draws_keep_gaps_and_smoothness_as_the_measure_sees_it(name, rng):
    x = nlc.simulate.autoregressive(40, 60, 0.9).reshape(20, 2, 60)
    x[:, 1, 5] = np.nan
    null = Curves(Clock(np.arange(60.0), np.arange(60)), measure := MEASURES[name])
    draws, x = null.resample(x, rng.normal(size=(50, null.width(x)))), x[:, None]
    assert (np.isnan(draws) == np.isnan(x)).all()
    own_values = np.allclose(np.sort(draws), np.sort(x), equal_nan=True)
    assert own_values == measure.uses_ranks
    drawn, real = (np.nanvar(np.diff(ranked_if_enough(measure, v))) for v in (draws, x))
    assert 0.7 < drawn / real < 1.4  # Shuffling gives about 6.


@slow
@pytest.mark.parametrize(
    "design",
    [
        ("smooth", 6, False, 1, False, False),
        ("white noise", 6, True, 3, True, True),
        ("random walk", 12, True, 1, True, False),
        ("AR(1)", 24, False, 1, False, True),
    ],
    ids=str,
)
def test_level(method, design):
    at_5, at_half = false_positives(method, *design, pairs=4000 if design[1] < 24 else 1500)
    assert at_5 <= 0.075 and at_half <= 0.01


@slow
@pytest.mark.parametrize(
    ("name", "design"),
    [
        ("pearson", ("smooth", 12, True, 1, False, True)),
        ("distance", ("smooth", 24, False, 1, False, True)),
        ("spearman", ("white noise", 48, False, 3, False, True)),
    ],
    ids=str,
)
def test_level_where_the_benchmark_came_closest(name, design):
    at_5, at_half = false_positives(name, *design, pairs=12_000, rng=2)
    assert at_5 <= 0.075 and at_half <= 0.01


@slow
def test_power(method, rng):
    x, other = unrelated("AR(1)", np.arange(24), 2, 200, rng=rng)
    assert np.mean(pvalues(x, x + 0.1 * other, method, time_course=True) <= 0.05) > 0.5


@slow
@pytest.mark.parametrize("name", ["pearson", "spearman", "kernel"])
@pytest.mark.parametrize(
    "trouble",
    [
        "gaps",
        "lacking",
        "staggered",
        "repeated",
        "counts",
        "heavy tails",
        "in log time",
        "scales",
        "four times",
    ],
)
def test_level_in_awkward_designs(name, trouble, rng):
    times, z = HOURS, unrelated("smooth", HOURS, 2, 3000, 4, rng=rng)
    z = z[:, :, :1] + 0.6 * z[:, :, 1:]
    if trouble == "gaps":
        z[rng.random(z.shape) < 0.15] = np.nan
    if trouble == "lacking":
        z[:, :, 0, 3] = z[:, :, 1, -3:] = np.nan
    if trouble == "staggered":  # Each replicate is seen at its own times.
        z = unrelated("AR(1)", times := np.arange(18), 2, 3000, 3, rng=rng)
        z[:, :, times % 3 != np.arange(3)[:, None]] = np.nan
    if trouble == "repeated":
        places = np.repeat(range(10), [1, 6, 2, 1, 8, 3, 1, 2, 5, 1])
        times, z = HOURS[places], z[:, :, 0, places] + 0.5 * rng.normal(size=(2, 3000, 30))
    if trouble == "counts":
        z = rng.poisson(np.exp(z[:, :, 0] + rng.uniform(-1, 3, (2, 3000, 1))))
    if trouble == "heavy tails":
        z = unrelated("AR(1)", times := np.arange(24), 2, 3000, rng=rng) + rng.standard_t(
            3, (2, 3000, 24)
        )
    if trouble == "in log time":
        times, z = np.geomspace(0.25, 48, 16), unrelated("smooth", np.arange(16), 2, 3000, rng=rng)
    if trouble == "scales":
        z = z * [[1], [10], [0.3]] + [[0], [50], [-3]]
    if trouble == "four times":
        times, z = HOURS[::3], z[..., ::3]
    assert_level(pvalues(*z, name, times=times), at_least=0.015 * (trouble != "four times"))


@slow
def test_level_of_long_series():
    for memory in 0.3, 0.9:
        x, y = nlc.simulate.autoregressive(3000, 300, memory).reshape(2, -1, 300)
        assert_level(pvalues(x, y, "pearson", time_course=True))


@slow
def test_walks_agree_with_counting(rng):
    for name, noise in ("pearson", 0.6), ("kernel", 0.65):
        x = nlc.simulate.autoregressive(1, 21, 0.5, rng=3)[0]
        y = x + noise * rng.normal(size=21)
        counted = nlc.correlate(x, y, name, time_course=True, n_resamples=2**19)
        row = new_rows(i=[0], j=[1], tested=[counted.statistic])
        test = Independence(
            MEASURES[name], Curves(Clock(np.arange(21.0), np.arange(21)), MEASURES[name])
        )
        walked = look_up(row, walk(test, np.array([[x], [y]]), rng), 1e-12)["pvalue"][0]
        assert 2e-6 < counted.pvalue < 1e-3 and 0.5 < walked / counted.pvalue < 10


def near_copies(kind, seed):
    """How many of 20 are found among 2,000 genes, with eight times and three replicates; and how
    many other genes."""
    times, rng = np.arange(8), np.random.default_rng(seed)
    curves = unrelated(kind, times, 2000, rng=rng)
    curves[1:21] = curves[0]
    table = np.tile(curves, 3) + 0.1 * curves.std(axis=1, keepdims=True) * rng.normal(
        size=(2000, 24)
    )
    hits = nlc.screen(
        table, 0, "pearson", times=np.tile(times, 3), replicates=np.repeat(range(3), 8)
    )
    found = hits.index[hits.qvalue <= 0.05]
    return np.sum(found <= 20), np.sum(found > 20)


@slow
@pytest.mark.parametrize("kind", ["smooth", "AR(1)"])
def test_near_copies_of_a_typical_marker_are_found(kind):
    true, false = np.transpose([near_copies(kind, seed) for seed in range(11)])
    assert np.median(true) == 20 and false.sum() <= 0.1 * true.sum()


@slow
@pytest.mark.xfail(reason="many random curves only rise, too", strict=True)
def test_near_copies_of_a_marker_that_only_rises_are_found():
    assert near_copies("smooth", 2010)[0] == 20


@slow
def test_more_replicates_give_smaller_pvalues(rng):
    def typical(count):
        x, y = unrelated("smooth", HOURS, 40, 1, rng=1) + 0.5 * rng.normal(size=(2, 40, count, 10))
        return np.median(pvalues(x, y, "pearson", times=HOURS, n_resamples=4095))

    assert typical(34) < typical(2) / 10


@slow
@pytest.mark.parametrize("name", ["pearson", "kernel"])
def test_quarter_periods_are_found_as_often_as_no_shift(name, rng):
    times, found = np.arange(0, 48, 2), []
    for shift, max_lag in (0, 6), (6, 6), (6, None):
        angles = 2 * np.pi * (times - np.array([0, shift])[:, None, None]) / 24 + rng.uniform(
            0, 7, (600, 1)
        )
        x, y = np.sin(angles) + 0.4 * rng.normal(size=angles.shape)
        found.append(np.mean(pvalues(x, y, name, times=times, max_lag=max_lag) <= 0.05))
    assert min(found[:2]) > 0.5 and abs(found[0] - found[1]) <= 0.15 and found[2] < 0.02


@slow
def test_whole_replicates_are_exchanged_within_times(rng):
    """Each culture wanders on its own, so shuffling single samples within a time would fail."""
    table = unrelated("smooth", HOURS, 100, 1, rng=rng) + unrelated(
        "smooth", HOURS, 100, 8, rng=rng
    )
    table[1] += table[0]
    table, times = table.reshape(100, -1), np.tile(HOURS, 8)
    for name in "pearson", "spearman":
        found = nlc.pairs(table, name, strata=times, replicates=np.repeat(range(8), 10))
        assert_level(found.pvalue.to_numpy())
        assert found.query("gene_a == 0 and gene_b == 1").pvalue.item() < 0.05
    assert np.mean(nlc.pairs(table, "pearson", strata=times).pvalue <= 0.05) > 0.2


@slow
@pytest.mark.parametrize("name", ["pearson", "kernel"])
def test_yeast_markers_find_their_fellows(name, load):
    table = load("yeast").expression

    def found(marker):
        return set(
            nlc.screen(table, marker, name, times=table.columns).query("qvalue <= 0.05").index
        )

    assert len(found("HTB1") & {"HTB2", "HTA1", "HTA2", "HHF1", "HHF2", "HHT1", "HHT2"}) >= 5
    assert found("CLN2") >= {"RNR1", "POL30", "MCD1"}


@slow
def test_the_liver_clock(load):
    table = load("liver")
    hits = nlc.screen(table, "Dbp", "pearson", times=table.columns)
    assert (hits.qvalue[["Nr1d2", "Tef", "Nfil3", "Clock"]] <= 0.05).all()
    genes = table.loc[["Dbp", "Nr1d1", "Per1", "Per3", "Tef", "Hlf"]]
    waves = genes @ np.exp(2j * np.pi * table.columns / 24)
    phases = np.angle(waves[1:] / waves.iloc[0]) * 24 / (2 * np.pi)
    lags = nlc.screen(genes, "Dbp", "pearson", times=table.columns, max_lag=6).lag[genes.index[1:]]
    assert (abs(lags - phases) <= 2).all() and lags["Nr1d1"] < 0 < lags["Hlf"]


@slow
def test_the_order_of_rows_and_columns_does_not_matter(load):
    study = load("t_cells")[1]
    table, design = (
        study.expression.iloc[:12],
        dict(times=study.samples.hour, replicates=study.samples.replicate),
    )

    def run(table):
        found = nlc.pairs(table, "pearson", n_resamples=2000, **design)
        return found.set_index(
            found[["gene_a", "gene_b"]].apply(sorted, axis=1).map(tuple)
        ).sort_index()

    a, b = run(table), run(table.iloc[::-1].sample(frac=1, axis=1, random_state=0))
    np.testing.assert_allclose(a.statistic, b.statistic)
    error = np.sqrt(a.pvalue / a.resamples + b.pvalue / b.resamples)
    assert (abs(a.pvalue - b.pvalue) < 4 * error).all() and a.pvalue.min() < 0.01
