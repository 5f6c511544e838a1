import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import nlc
from nlc.measures.fast.smoother import smooth_rows
from nlc.measures.local import neighbour_density
from nlc.measures.smoother import smooth

import outside

# Densities that the toolbox of Chen et al. computes on ten made-up inputs.
REFERENCE = json.loads((Path(__file__).parent / "local_density.json").read_text())


def density(x, y, bins, rank=True):
    scaled = [(r - r.min()) / np.ptp(r) for r in map(stats.rankdata, (x, y))]
    return neighbour_density(*(scaled if rank else (x, y)), bins)


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['name']}-{case['bins']}")
def test_density_matches_the_authors_toolbox(case):
    result = nlc.local_correlation(
        case["x"], case["y"], rank=case["rank"], bins=case["bins"], n_resamples=1
    )
    np.testing.assert_allclose(result.density, case["density"], atol=1e-6, rtol=0)
    defined = density(np.array(case["x"]), np.array(case["y"]), case["bins"], case["rank"])
    np.testing.assert_allclose(defined, case["density"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("seed", range(40))
def test_density_matches_the_definition(seed):
    rng = np.random.default_rng(seed)
    n, rank = int(rng.integers(3, 70)), bool(seed % 2)
    x, y = rng.normal(size=(2, n))
    if seed % 3 == 0:  # Ties, and raw distances that land exactly on edges.
        x, y = rng.integers(0, 5, (2, n)).astype(float)
        x[:2] = y[1:3] = 0, 4
    bins = n if seed % 4 else int(rng.integers(2, 90))
    result = nlc.local_correlation(x, y, rank=rank, bins=bins, n_resamples=1)
    np.testing.assert_allclose(result.integral, outside.integral(x, y, bins, rank)[1:], atol=1e-12)
    np.testing.assert_allclose(result.density, density(x, y, bins, rank), atol=1e-6)


@pytest.mark.parametrize("rank", [True, False])
@pytest.mark.parametrize(
    "y", [np.arange(61.0), np.r_[np.arange(60) * 1e-9, 1.0]], ids=["line", "outlier"]
)
def test_distances_on_edges_and_near_zero(rank, y):
    result = nlc.local_correlation(y, y, rank=rank, bins=60, n_resamples=1)
    np.testing.assert_allclose(result.density, density(y, y, 60, rank), atol=1e-6)


@pytest.mark.parametrize("m", [2, 3, 6, 18, 28, 29, 40, 41, 100])
def test_smoother_finds_the_best_of_all_candidates(m, rng):
    radius = np.linspace(0, 1, m)
    curves = [
        np.sin(k * radius) + noise * rng.normal(size=m) for k in (3, 20) for noise in (0.01, 0.1, 1)
    ]
    np.testing.assert_allclose(
        smooth_rows(np.array(curves)), [smooth(c) for c in curves], atol=1e-6
    )


@pytest.mark.parametrize("m", [12, 33])
def test_a_curve_is_smoothed_alike_in_any_company(m, rng):
    waves = np.sin(np.outer(rng.uniform(1, 20, 2500), np.linspace(0, 1, m)))
    curves = waves + 10 ** rng.uniform(-4, 0, (2500, 1)) * rng.normal(size=waves.shape)
    together = smooth_rows(curves)
    for k in [0, 2047, 2048, 2499, *rng.integers(2500, size=20)]:
        np.testing.assert_allclose(together[k], smooth(curves[k]), atol=1e-6)
        np.testing.assert_allclose(together[k], smooth_rows(curves[k, None])[0], atol=1e-12)


def test_statistic_and_pvalues_match_full_enumeration():
    import itertools

    x, y = np.array([1.0, 5, 2, 8, 4]), np.array([3.0, 1, 4, 9, 7])
    result = nlc.local_correlation(x, y)
    null = np.array([density(np.array(order), y, 5) for order in itertools.permutations(x)])
    gaps = np.abs(null - result.null_density)
    np.testing.assert_allclose(result.null_density, np.median(null, axis=0), atol=0.05)
    assert result.statistic == pytest.approx(gaps[0].max())
    np.testing.assert_allclose(result.curve_pvalues, (gaps >= gaps[0] - 1e-8).mean(axis=0))
    np.testing.assert_allclose(
        result.familywise_pvalues, (gaps.max(axis=1)[:, None] >= gaps[0] - 1e-8).mean(axis=0)
    )


@pytest.mark.parametrize(
    "options", [{}, {"rank": False}, {"studentize": True}, {"time_course": True}, {"bins": 9}]
)
def test_the_full_call_agrees_with_correlate(options, rng):
    x, y = rng.normal(size=(2, 30)).round(1)
    x[4] = np.nan
    if (
        "time_course" in options
    ):  # Or each draw of y would hide another of its ties, and be refitted.
        y[4] = np.nan
    full, short = (
        f(x, y, n_resamples=300, **options)
        for f in (nlc.local_correlation, lambda *a, **k: nlc.correlate(*a, "local", **k))
    )
    assert (full.statistic, full.pvalue, full.n) == pytest.approx(
        (short.statistic, short.pvalue, 29)
    )


def test_raw_values_in_any_unit_and_from_any_origin(rng):
    for x, y in rng.normal(size=(6, 2, 24)) * [[1], [2]]:
        moved = [(x, y), (y, x), (x + 0.1, y - 7.3), (x * 1e-18, y * 1e-18), (x * 1e99, y * 1e99)]
        m = [nlc.correlate(*pair, "local", rank=False, n_resamples=99).statistic for pair in moved]
        np.testing.assert_allclose(m, m[0], atol=1e-9)
    for scale in (1e160, 1e-170):
        with pytest.raises(ValueError, match="rescale"):
            nlc.correlate(x * scale, y * scale, "local", rank=False)


def test_a_null_of_the_users_own(rng):
    x = rng.normal(size=80)
    y = x + 0.2 * rng.normal(size=80)

    def linear(x, y, rng):
        return x, x + rng.permutation(y - x)

    assert nlc.local_correlation(x, y, n_resamples=199).pvalue == 1 / 200
    assert nlc.local_correlation(x, y, n_resamples=199, null=linear).pvalue > 0.05
    with pytest.raises(ValueError, match="null must return"):
        nlc.local_correlation(x, y, null=lambda x, y, rng: (x[:9], y[:9]))


@pytest.mark.slow
def test_groups_of_variables(rng):
    x, y = rng.normal(size=(25, 2)), rng.normal(size=(25, 3))
    result = nlc.local_correlation(x, y, n_resamples=20)
    np.testing.assert_allclose(
        result.density, smooth(25 * np.diff(outside.integral(x, y, 25))), atol=1e-6
    )
    # Columns that depend on each other within a group are not dependence between groups.
    bound = [rng.normal(size=(2, 30, 1)) + 0.1 * rng.normal(size=(2, 30, 2)) for _ in range(200)]
    p = [nlc.local_correlation(*pair, n_resamples=39, rng=k).pvalue for k, pair in enumerate(bound)]
    assert 0.01 < np.mean(np.array(p) <= 0.05) < 0.1
    assert nlc.local_correlation(x, x + 0.1 * y[:, :2], n_resamples=99).pvalue == 0.01


def test_point_shares_pick_out_the_structured_points(rng):
    x, y = rng.uniform(size=(2, 150))
    y[:60], x[-1] = x[:60], np.nan
    shares = nlc.local_correlation(x, y, studentize=True, n_resamples=200).point_shares()
    assert np.isnan(shares[-1]) and shares[:-1].sum() == pytest.approx(1)
    assert shares[:60].mean() > 3 * shares[60:-1].mean()


def test_table_1():
    published = nlc.datasets.published("chen_table1")
    for case in range(2, 8):
        x, y = nlc.simulate.local_case(case)
        assert nlc.correlate(x, y, "local", rank=False).statistic == pytest.approx(
            published.local[case], abs=0.03
        )
        for method in ("mi", "pearson", "spearman"):
            assert nlc.correlate(x, y, method, n_resamples=0).statistic == pytest.approx(
                published[method][case], abs=0.01
            )
