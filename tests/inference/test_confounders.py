"""Level and power on simulated counts and cohorts, with depth, groups and covariates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nlc

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:allowed for sequencing depth")]


def counts(rng, means, dispersion):
    return rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape))


def levels(rng, genes, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high), (genes, 1)))


def normalized(table):
    return np.log1p(1e4 * table / table.sum(axis=0))


@pytest.fixture
def cells(load, rng):
    """The depths and types of 500 real cells."""
    real = load("blood_cells")
    chosen = rng.choice(len(real), 500, replace=False)
    totals = np.ravel(real.X.sum(axis=1))[chosen]
    return totals / totals.mean(), pd.factorize(real.obs.celltype.iloc[chosen])[0]


def assert_level(p):
    assert 0.025 <= np.mean(p <= 0.05) <= 0.07 and np.mean(p <= 0.005) <= 0.01


def test_bulk_counts(method, rng):
    table = counts(rng, levels(rng, 150, 1, 1000) * rng.lognormal(0, 0.5, 40), 0.1)
    assert_level(nlc.pairs(table, method).pvalue)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("scale", [np.asarray, normalized])
def test_cells(method, scale, typed, cells, rng):
    depth, types = cells
    by_type = rng.lognormal(size=(150, 10))[:, types] if typed else 1
    table = scale(counts(rng, levels(rng, 150, 0.1, 5) * depth * by_type, 0.3))
    assert_level(nlc.pairs(table, method, strata=types if typed else None).pvalue)


def test_without_adjustment_those_tables_would_fail(cells, rng):
    table = counts(rng, levels(rng, 30, 0.1, 5) * cells[0], 0.3)
    for values in (table, normalized(table)):
        assert np.mean(nlc.pairs(values, "mi", depth=False, n_resamples=99).pvalue <= 0.05) > 0.3


@pytest.mark.parametrize("name", ["pearson", "spearman", "mi"])
def test_cells_whose_counts_cannot_be_recovered(name, cells, rng):
    table = counts(rng, levels(rng, 1000, 0.1, 5) * cells[0], 0.3)
    table = normalized(table / rng.lognormal(0, 0.7, (1000, 1)))  # Divided by length, as in TPM.
    assert_level(nlc.pairs(table[:100], name, depth=table).pvalue)


@pytest.mark.parametrize("n", [40, 300])
def test_a_covariate_with_curved_effects(method, n, rng):
    age = rng.normal(size=n)
    effects = np.array([age**2, 2 * np.sin(2 * age), np.exp(age)])[np.arange(100) % 3]
    assert_level(nlc.pairs(effects + rng.normal(size=(100, n)), method, covariates=age).pvalue)


@pytest.mark.parametrize("size", [2, 10])
def test_small_strata_with_their_own_means_and_spreads(method, size, rng):
    donor = np.arange(40) // size
    table = 2 * rng.normal(size=(80, 20))[:, donor]
    table += rng.normal(size=(80, 40)) * rng.lognormal(0, 0.5, 20)[donor]
    assert_level(nlc.pairs(table, method, strata=donor, n_resamples=999).pvalue)


def power(table, method, **arguments):
    """Of the test of each even row with the next."""
    rows = table.reshape(-1, 2, table.shape[1])
    each = (nlc.correlate(*pair, method, n_resamples=199, **arguments) for pair in rows)
    return np.mean([result.pvalue <= 0.05 for result in each])


def planted_power(table, method, pairs):
    """The same for the first pairs of a table, with the depth estimated from all of it."""
    found = [nlc.screen(table[k : k + 2], 0, method, depth=table) for k in range(0, 2 * pairs, 2)]
    return np.mean([hits.pvalue.item() <= 0.05 for hits in found])


def test_pearson_on_cells_is_as_strong_as_a_test_on_residuals(cells, rng):
    mean = levels(rng, 600, 0.1, 5) * cells[0]
    shared = np.repeat(rng.gamma(1 / 0.16, 0.16, (300, 500)), 2, axis=0)
    table = counts(rng, mean * shared, 0.2)
    residuals = (table - mean) / np.sqrt(mean + 0.392 * mean**2)  # With the true parameters.
    best = np.mean(stats.pearsonr(residuals[::2], residuals[1::2], axis=1).pvalue <= 0.05)
    assert 0.3 < best < 0.8 and planted_power(table, "pearson", 300) > best - 0.1


def test_omnibus_finds_a_parabola_in_bulk_counts_whatever_the_depth(rng):
    x = rng.uniform(-1, 1, (300, 40))
    shapes = np.stack([np.exp(x), np.exp(1.1 * x**2)], axis=1).reshape(600, 40)
    mean = levels(rng, 600, 50, 1000) * shapes
    even, uneven = (counts(rng, mean * d, 0.1) for d in (1, rng.lognormal(0, 0.5, 40)))
    best = power(even, "omnibus", depth=False)
    assert 0.3 < best < 0.9 and planted_power(uneven, "omnibus", 300) > best - 0.1


@pytest.mark.parametrize("design", ["paired", "batches", "covariate"])
def test_every_measure_finds_what_is_left(method, design, rng):
    label = np.arange(120) // (2 if design == "paired" else 20)
    table = np.repeat(rng.normal(size=(20, 120)), 2, axis=0) + 0.3 * rng.normal(size=(40, 120))
    if design == "covariate":
        assert power(table + 3 * np.sin(label), method, covariates=label) >= 0.8
    else:
        assert power(table + 3 * rng.normal(size=(40, 60))[:, label], method, strata=label) >= 0.8
