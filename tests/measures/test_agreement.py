"""Each measure's options and awkward inputs, against outside values."""

import itertools

import dcor
import numpy as np
import pytest
from bspline_mutual_information import mutual_information
from scipy import stats

import nlc
from nlc.measures.fast.kernel import _decay
from nlc.measures.fast.ranks import midranks
from nlc.measures.kernel import Kernel
from nlc.measures.omnibus import PARTS

import outside

OUTSIDE = {
    "pearson": lambda x, y: stats.pearsonr(x, y).statistic,
    "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
    "kendall": lambda x, y: stats.kendalltau(x, y).statistic,
    "distance": lambda x, y: dcor.distance_correlation(x, y, method="naive"),
    "mi": outside.mutual_information,
    "kernel": outside.kernel_correlation,
}


def statistic(x, y, method, **options):
    return nlc.correlate(x, y, method, n_resamples=0, **options).statistic


@pytest.mark.parametrize("name", OUTSIDE)
@pytest.mark.parametrize("n", [4, 17, 18, 250, pytest.param(900, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["plain", "ties", "gaps"])
def test_pair_and_matrix_agree_with_an_outside_value(name, n, kind, rng):
    table = rng.normal(size=(12, n)) + rng.normal(size=n)
    if kind == "ties":
        table = np.maximum(0, table.round()) ** 2
        table[:, :2] = 0, 7
    if kind == "gaps" and n > 4:
        table[:3][rng.random((3, n)) < 0.1] = np.nan
    matrix = nlc.matrix(table, name).to_numpy()
    np.testing.assert_array_equal(matrix, matrix.T)
    for a, b in [(0, 1), (2, 11), (5, 6)]:
        both = ~np.isnan(table[a] + table[b])
        expected = pytest.approx(OUTSIDE[name](table[a, both], table[b, both]), abs=1e-9)
        assert statistic(table[a], table[b], name) == expected
        assert matrix[a, b] == expected


@pytest.mark.parametrize("name", ["pearson", "kernel", "kendall", "distance", "mi"])
def test_a_matrix_of_many_tiles(name, rng):
    table = rng.normal(size=(700, 9))
    matrix = nlc.matrix(table, name).to_numpy()
    for a, b in rng.integers(700, size=(60, 2)):
        assert matrix[a, b] == pytest.approx(OUTSIDE[name](table[a], table[b]), abs=1e-9)


def test_pearson_with_gaps_keeps_its_digits_when_an_outlier_is_dropped(rng):
    table = rng.normal(size=(10, 20))
    table[0, 0], table[1, 0] = 1e9, np.nan
    assert nlc.matrix(table, "pearson").iloc[0, 1] == pytest.approx(
        np.corrcoef(table[:2, 1:])[0, 1], abs=1e-12
    )


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_mutual_information_of_any_order(order, rng):
    x, y = rng.integers(0, 65, (2, 80)) + rng.random((2, 80))
    x[:2] = y[2:4] = -62, 66
    ours = statistic(x, y, "mi", bins=8, order=order)
    assert ours == pytest.approx(outside.mutual_information(x, y, 8, order), abs=1e-9)
    assert ours == pytest.approx(mutual_information(x, y, bins=8, spline_order=order), abs=1e-9)


@pytest.mark.parametrize(
    "kernel",
    [
        {"gamma": 1e-4},
        {"gamma": 7.5},
        {"kernel": "polynomial"},
        {"kernel": "polynomial", "degree": 3},
    ],
)
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("inner", ["pearson", "spearman", "kendall"])
def test_kernel_options(kernel, standardize, inner, rng):
    x, y = rng.normal(1, 0.7, (2, 2, 12))
    options = {**kernel, "standardize": standardize, "inner": inner}
    expected = [outside.kernel_correlation(a, b, **options) for a, b in zip(x, y, strict=True)]
    result = nlc.kernel_correlation(x, y, n_resamples=0, **options)
    np.testing.assert_allclose(result.replicates, expected, atol=1e-9)
    assert result.statistic == pytest.approx(np.mean(expected))


def test_the_kernels_own_exponential():
    t = np.r_[0, np.logspace(-18, 3, 3000), np.inf]
    np.testing.assert_allclose([_decay(v) for v in t], np.exp(-t), atol=1e-15, rtol=0)


def test_kernel_scores_many_listed_pairs_as_it_does_one(rng):
    x, y = rng.normal(size=(2, 30, 11))
    i, j = rng.integers(30, size=(2, 97))
    expected = [outside.kernel_correlation(x[a], y[b], gamma=2) for a, b in zip(i, j, strict=True)]
    np.testing.assert_allclose(Kernel(gamma=2).score(x, y, i, j), expected, atol=1e-12)


@pytest.mark.parametrize("inner", ["spearman", "kendall"])
def test_rounding_does_not_break_ties_among_kernelized_counts(inner, rng):
    counts = rng.poisson(2, (40, 5))
    counts = counts[np.ptp(counts, axis=1) > 0]
    forward, backward = (nlc.matrix(c, "kernel", inner=inner) for c in (counts, counts[:, ::-1]))
    np.testing.assert_allclose(forward, backward, atol=1e-12)


def test_training_gamma(rng):
    x, y = rng.normal(size=(2, 2, 9))
    trained = nlc.train_gamma(x, y, gammas=[0.2, 1, 3])
    each = np.array(
        [[outside.kernel_correlation(x[r], y[r], gamma=g) for r in (0, 1)] for g in (0.2, 1, 3)]
    )
    np.testing.assert_allclose(trained.objective, (each[:, 0] - each[:, 1]) ** 2)
    result = nlc.kernel_correlation(x, y, gamma="train", gammas=[0.2, 1, 3])
    assert result.gamma == trained.gamma
    assert result.statistic == pytest.approx(each[trained.objective.argmin()].mean())
    with pytest.raises(ValueError, match="two replicates"):
        nlc.train_gamma(x[0], y[0])


@pytest.mark.parametrize("seed", range(20))
def test_copula_matches_the_definition(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 5 + 3 * seed)).round(3 * (seed % 2))
    x[:2] = y[:2] = -1, 1
    assert statistic(x, y, "copula") == pytest.approx(outside.copula_statistic(x, y))
    both = (outside.copula_statistic(x, y) + outside.copula_statistic(y, x)) / 2
    assert nlc.matrix([x, y], "copula").iloc[0, 1] == pytest.approx(both)


@pytest.mark.parametrize(
    "curve", [np.exp, np.negative, np.floor, lambda x: -np.floor(x), lambda x: -(x**3)]
)
@pytest.mark.parametrize("n", [5, 18, 200])
def test_copula_is_one_on_a_monotone_curve(curve, n, rng):
    x = rng.normal(0, 3, n)
    assert statistic(x, curve(x), "copula") == pytest.approx(1)


def test_xi_is_chatterjees_and_averages_over_ties(rng):
    x, y = rng.normal(size=(2, 40))
    assert statistic(x, y, "xi") == pytest.approx(stats.chatterjeexi(x, y).statistic)
    tied, y = np.array([0, 0, 0, 1, 1, 2]), y[:6]
    broken = [
        stats.chatterjeexi(tied + np.array(o) / 9, y).statistic
        for o in itertools.permutations(range(6))
    ]
    assert statistic(tied, y, "xi") == pytest.approx(np.mean(broken))


@pytest.mark.parametrize(
    ("shape", "part"),
    [("line", "trend"), ("fan", "bend"), ("cross", "spread"), ("fast sine", "function")],
)
def test_omnibus_names_the_part_that_fired(shape, part):
    result = nlc.correlate(*nlc.simulate.shape(shape, 200), "omnibus", n_resamples=499)
    assert part in PARTS and result.part == part and result.pvalue < 0.01


def test_statistics_ignore_type_shift_and_order(method, rng):
    x = rng.integers(0, 200, 30)
    y = (x - 100) ** 2 // 50 + rng.integers(0, 40, 30)
    order, expected = rng.permutation(30), pytest.approx(statistic(x / 1, y / 1, method), abs=1e-9)
    assert statistic(x.astype(np.uint8), y.astype(np.uint8), method) == expected
    assert statistic((x + 1e4).astype(np.float32), y.astype(np.float32), method) == expected
    assert statistic(x + 1e9, y - 1e9, method) == expected
    assert statistic(x * 1e-170, y * 1e170, method) == expected
    assert statistic(x[order], y[order], method) == expected


@pytest.mark.parametrize("scale", [1, 0.37, 1e6])
def test_midranks(scale, rng):
    x = rng.integers(0, 9, (20, 15)) * scale
    np.testing.assert_array_equal(midranks(x), stats.rankdata(x, axis=1))


def test_xi_is_one_sided_and_symmetric_in_tables():
    x = np.arange(40.0)
    zigzag = x + 100 * (x % 2)  # Far rougher than chance, which is no sign that y follows x.
    rough = nlc.correlate(x, zigzag, "xi")
    assert rough.statistic < -0.4 and rough.pvalue > 0.99
    wave = np.sin(x / 2)
    assert nlc.correlate(x, wave, "xi").pvalue < 1e-5 < 0.05 < nlc.correlate(wave, x, "xi").pvalue
    assert nlc.matrix([wave, x], "xi").iloc[0, 1] == statistic(x, wave, "xi")
