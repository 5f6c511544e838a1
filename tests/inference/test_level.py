"""Do p-values hold their level? Seeded, with room for three standard errors.

Each test also has a lower bound or a check of power, which a test that never rejects would miss.
"""

import numpy as np
import pytest
from scipy import stats

import nlc
from nlc.measures import MEASURES
from nlc.measures.fast.ranks import midranks
from nlc.simulate import autoregressive

pytestmark = pytest.mark.slow


def assert_level(p, at_least=0.01):
    p = np.asarray(p)
    assert not np.isnan(p).any()
    assert at_least <= np.mean(p <= 0.05) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / len(p))


def each(x, y, method, n_resamples=99, **options):
    return [
        nlc.correlate(a, b, method, n_resamples=n_resamples, rng=k, **options).pvalue
        for k, (a, b) in enumerate(zip(x, y, strict=True))
    ]


def test_independent_pairs(method, rng):
    assert_level(each(*rng.lognormal(size=(2, 600, 18)), method))


@pytest.mark.parametrize("time_course", [None, False])
def test_replicates_that_share_a_pattern(method, time_course, rng, request):
    x, y = rng.normal(size=(2, 400, 1, 9)) + 0.3 * rng.normal(size=(2, 400, 2, 9))
    assert_level(each(x, y, method, time_course=time_course), at_least=0)
    if method == "copula":
        reason = "on nine points, CoS gives even an exact copy a p-value of 0.3 or more"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    copies = each(x[:40], x[:40], method, time_course=time_course)
    assert np.median(copies) < np.median(each(x[:40], y[:40], method, time_course=time_course)) / 2


def test_trained_gamma(rng):
    assert_level(each(*rng.normal(size=(2, 500, 2, 9)), "kernel", gamma="train"))


def test_undeclared_time_courses_would_fail():
    x, y = autoregressive(600, 18, 0.8).reshape(2, 300, 18)
    assert np.mean(np.array(each(x, y, "kernel")) <= 0.05) > 0.15


@pytest.mark.parametrize("kind", ["plain", "zeros", "gaps"])
def test_sequential_pvalues_of_a_table(method, kind, rng):
    table = rng.lognormal(size=(70, 20))
    if kind == "zeros":
        table[:, 2:] *= rng.random((70, 18)) < 0.3
        table = rng.permuted(table, axis=1)
    if kind == "gaps":
        table[rng.random(table.shape) < 0.05] = np.nan
    p = nlc.pairs(table, method).pvalue
    assert 0.01 < np.mean(p <= 0.05) < 0.075 and np.mean(p <= 0.005) < 0.012


@pytest.mark.parametrize("name", [name for name, measure in MEASURES.items() if measure.uses_ranks])
@pytest.mark.parametrize("n", [27, 80])
def test_light_ties_may_share_the_null(name, n, rng):
    """The most ties that may share the untied null, at their worst: bunched at one end."""
    untied = np.arange(1.0, n + 1)[None]
    tied = midranks(np.maximum(untied, 2 if n == 27 else 4))
    measure = (
        MEASURES[name].calibrated(seed=0, pairs=10_000, n_resamples=None).symmetric().at_chance()
    )
    orders, k = rng.random((20_000, n)).argsort(), np.arange(20_000)
    null, own = (
        measure.strength(np.atleast_2d(measure.score(x[0][orders], x, k, 0 * k))[0])
        for x in (untied, tied)
    )
    least = 0.25 if name == "copula" else 0.5  # Its shared null is cautious, as the docs say.
    for level in (0.05, 0.005):
        assert least * level < np.mean(own > np.quantile(null, 1 - level) + 1e-9) < 1.25 * level


@pytest.mark.parametrize("shift", ["mean", "spread", "zeros", "counts"])
def test_change_ignores_shifts_in_unequal_groups(method, shift, rng):
    control, treated = rng.normal(size=(40, 15)), rng.normal(size=(40, 35))
    treated = treated * 4 if shift == "spread" else treated + 2
    if shift == "zeros":
        control, treated = np.maximum(control, -1), np.maximum(treated, 2.3)
    if shift == "counts":
        control, treated = rng.poisson(1, control.shape), rng.poisson(8, treated.shape)
    assert_level(nlc.change(control, treated, method, n_resamples=39).pairs.pvalue)


def test_change_ignores_shifts_in_genes_that_are_correlated(method, rng):
    def group(n):
        return rng.normal(size=(300, 1, n)) + rng.normal(size=(300, 2, n))

    both = zip(group(15), 2 + 3 * group(35), strict=True)
    assert_level(
        [
            nlc.change(a, b, method, n_resamples=39, rng=k).pairs.pvalue[0]
            for k, (a, b) in enumerate(both)
        ][:300]
    )


@pytest.mark.parametrize("name", ["pearson", "spearman", "mi"])
@pytest.mark.parametrize("means", [(5, 0.3), (1, 1)])
def test_change_ignores_correlated_genes_that_switch_off(name, means, rng):
    def counts(mean):
        hidden = 0.9 * rng.normal(size=(1, 100)) + 0.19**0.5 * rng.normal(size=(2, 100))
        return stats.poisson.ppf(stats.norm.cdf(hidden), mean)

    assert_level(
        [
            nlc.change(*map(counts, means), name, n_resamples=39, rng=k).pairs.pvalue[0]
            for k in range(300)
        ]
    )
