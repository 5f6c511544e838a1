"""The definitions against outside packages, and every fast path against the definitions."""

import dcor
import numpy as np
import pytest
from bspline_mutual_information import mutual_information as outside_mi
from scipy import stats

import nlc
from nlc.arrays import Stream, generator
from nlc.measures import MEASURES
from nlc.measures.copula import copula_statistic
from nlc.measures.distance import distance_correlation
from nlc.measures.fast.sums import left_out_variances
from nlc.measures.kendall import kendall
from nlc.measures.kernel import kernelized_correlation
from nlc.measures.local import correlation_integral, maximum_local_correlation, spread_integral
from nlc.measures.mi import mutual_information
from nlc.measures.omnibus import PARTS, omnibus_parts
from nlc.measures.pearson import pearson, spearman
from nlc.measures.scoring import ranked_if_enough
from nlc.measures.turn import turn
from nlc.measures.xi import xi

import outside

DEFINITIONS = {
    "pearson": (pearson, lambda x, y: stats.pearsonr(x, y).statistic),
    "spearman": (spearman, lambda x, y: stats.spearmanr(x, y).statistic),
    "kendall": (kendall, lambda x, y: stats.kendalltau(x, y).statistic),
    "distance": (distance_correlation, dcor.distance_correlation),
    "mi": (mutual_information, outside.mutual_information),
    "kernel": (kernelized_correlation, outside.kernel_correlation),
    "copula": (copula_statistic, outside.copula_statistic),
    "xi": (xi, lambda x, y: stats.chatterjeexi(x, y, y_continuous=False).statistic),
    "turn": (turn, outside.turn),
}


def genes(seed):
    """A few related genes of any length: untied, lightly tied or mostly zero."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 70))
    table = rng.normal(size=(5, n)) + np.sin(3 * rng.normal(size=n))
    table = [table, table.round(1), np.maximum(0, table.round())][seed % 3]
    table[:, :2] = 0, 3.5
    return table


def test_every_measure_is_held_to_a_definition():
    assert {*DEFINITIONS, "local", "omnibus"} == set(MEASURES)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_definitions_agree_with_outside_values(name):
    ours, theirs = DEFINITIONS[name]
    for seed in range(12):
        x, y = genes(seed)[:2]
        x = x + 1e-6 * np.arange(len(x)) if name == "xi" else x  # SciPy leaves ties in x unsettled.
        assert ours(x, y) == pytest.approx(theirs(x, y), abs=1e-9)


def test_definitions_with_options(rng):
    x, y = rng.normal(size=(2, 60))
    assert mutual_information(x, y, 8, 3) == pytest.approx(outside_mi(x, y, bins=8, spline_order=3))
    assert kernelized_correlation(x, y, degree=3) == pytest.approx(
        outside.kernel_correlation(x, y, "polynomial", degree=3)
    )
    x, y = rng.integers(0, 5, (2, 40)).astype(float)  # Distances that land on radii.
    np.testing.assert_allclose(correlation_integral(x, y, 20), outside.integral(x, y, 20, False))


@pytest.mark.parametrize("name", DEFINITIONS)
def test_listed_pairs_and_blocks_agree_with_the_definition(name):
    measure, (i, j) = MEASURES[name], np.indices((5, 5)).reshape(2, -1)
    for seed in range(6 if name == "turn" else 30):
        table = genes(seed)
        expected = [DEFINITIONS[name][0](table[a], table[b]) for a, b in zip(i, j, strict=True)]
        x = ranked_if_enough(measure, table)
        np.testing.assert_allclose(np.atleast_2d(measure.score(x, x, i, j))[0], expected, atol=1e-7)
        if np.isfinite(measure.costs(x.shape[1])[1]):
            for y in (x, x.copy()):
                np.testing.assert_allclose(measure.block(x, y).ravel(), expected, atol=1e-7)


def test_blocks_of_xi_taken_both_ways():
    measure, (i, j) = MEASURES["xi"].symmetric(), np.indices((5, 3)).reshape(2, -1)
    for seed in range(6):
        x = ranked_if_enough(measure, genes(seed))
        np.testing.assert_allclose(measure.block(x, x[2:]).ravel(), measure.score(x, x[2:], i, j))
        np.testing.assert_allclose(measure.block(x, x), measure.block(x, x.copy()))


def test_long_rows_agree_with_the_definition(rng):
    x, y = rng.normal(size=(2, 1000)).round(1)
    for name in ("distance", "kendall", "xi", "copula"):
        found = nlc.correlate(x, y + x**2, name, n_resamples=0).statistic
        assert found == pytest.approx(DEFINITIONS[name][0](x, y + x**2), abs=1e-9)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e170])
def test_pearson_with_gaps_agrees_with_the_definition(scale, rng):
    table = rng.normal(size=(8, 15)) + 1e6
    table[rng.random(table.shape) < 0.2] = np.nan
    found = nlc.matrix(table * scale, "pearson").to_numpy()
    for a, b in np.ndindex(8, 8):
        both = ~np.isnan(table[a] + table[b])
        assert found[a, b] == pytest.approx(pearson(table[a, both], table[b, both]), abs=1e-8)


@pytest.mark.parametrize("n", [9, 22])
def test_calibrated_measures_agree_with_their_definitions(n, rng):
    """The library shuffles the ranks in order, and so must the definition, to get the same draws."""
    x = np.arange(n) / (n - 1)
    y = stats.rankdata((x - 0.4) ** 2 + 0.05 * rng.normal(size=n))
    y, first = (y - 1) / (n - 1), np.array([0])
    shuffles = generator(5, Stream.CALIBRATION).permuted(np.tile(x, (40, 1)), axis=1)
    local, omnibus = (
        MEASURES[name].calibrated(5, 1, 40).score(x[None], y[None], first, first)
        for name in ("local", "omnibus")
    )
    assert local[0] == pytest.approx(maximum_local_correlation(x, y, n, shuffles), abs=1e-6)
    parts = omnibus_parts(x, y, shuffles)
    assert len(parts) == len(PARTS)
    assert omnibus[0, 0] == pytest.approx(parts.max(), abs=1e-5)


@pytest.mark.parametrize("seed", [2, 5, 8, 11])
def test_heavy_ties_are_spread_as_defined(seed):
    x, y = genes(seed)[0], genes(seed)[1] + (seed > 6) * 1e-3 * np.arange(len(genes(seed)[0]))
    found = nlc.local_correlation(x, y, n_resamples=0)
    np.testing.assert_allclose(
        found.integral, spread_integral(*stats.rankdata([x, y], axis=1), len(x))[1:], atol=1e-9
    )
    mirrored = nlc.local_correlation(-y[::-1], x[::-1], n_resamples=0)
    np.testing.assert_allclose(mirrored.integral, found.integral, atol=1e-9)


def test_spreading_is_close_to_breaking_the_ties_at_random(rng):
    x, y = stats.rankdata(rng.poisson(1 + rng.poisson(1, 200), (2, 200)), axis=1)
    broken = stats.rankdata([x, y] + rng.uniform(0, 0.1, (20, 2, 200)), axis=2)
    mean = np.mean([correlation_integral(a, b, 50) for a, b in broken], axis=0)
    assert abs(spread_integral(x, y, 50) - mean).max() < 0.05


def test_the_jackknife_leaves_each_point_out(rng):
    x = rng.lognormal(size=(2, 25))
    each = [pearson(*np.delete(x, k, axis=1)) for k in range(25)]
    assert left_out_variances(x, np.array([0]), np.array([1])) == pytest.approx(
        24 * np.var(each) / (1 - pearson(*x) ** 2) ** 2
    )
