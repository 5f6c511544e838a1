import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import nlc
from nlc.measures.kernel import kernelized_correlation


def test_a_planted_change_comes_first(method, follower, rng):
    control, treated = rng.normal(size=(2, 8, 70))
    treated[5] = follower(treated[2]) + 0.05 * treated[5]
    result = nlc.change(control, pd.DataFrame(treated)[::-1], method, n_resamples=1000)
    first = result.pairs.iloc[0]
    assert (first.gene_a, first.gene_b) == (2, 5) and first.qvalue <= 0.05
    assert first.control == pytest.approx(nlc.matrix(control, method).iloc[2, 5], abs=1e-9)
    assert first.delta == pytest.approx(first.treated - first.control)
    assert result.genes.n_changes[2] >= 1 and result.genes["rank"].is_monotonic_increasing


@pytest.mark.parametrize("strata", [None, [0, 1, 2, 3, 4, 4, 3, 2, 1, 0]])
def test_small_groups_are_enumerated_within_strata(strata, rng):
    control, treated = rng.normal(size=(2, 2, 5))
    ranks = np.hstack([stats.rankdata(control, axis=1), stats.rankdata(treated, axis=1) + 0.1])

    def r(values, units):
        order = ranks[:, units].argsort().argsort()
        return kernelized_correlation(*np.take_along_axis(np.sort(values), order, axis=1))

    null = []
    for chosen in itertools.combinations(range(10), 5):
        mask = np.isin(range(10), chosen)
        if strata is None or len(set(np.array(strata)[mask])) == 5:
            null.append(abs(r(treated, ~mask) - r(control, mask)))
    row = nlc.change(control, treated, "kernel", strata=strata).pairs.iloc[0]
    assert (row.pvalue, row.resamples) == (
        pytest.approx(np.mean(np.array(null) >= null[0] - 1e-9)),
        len(null),
    )


def test_dense_and_sparse_routes_count_alike(rng):
    control, treated = rng.normal(size=(2, 300, 5))
    many, few = (
        nlc.change(control[:g], treated[:g], "pearson").pairs.set_index(["gene_a", "gene_b"])
        for g in (300, 6)
    )
    pd.testing.assert_series_equal(many.pvalue[few.index], few.pvalue)


def test_whole_time_courses_swap_labels(rng):
    control, treated = rng.normal(size=(2, 3, 32))
    control[1], treated[1] = -control[0], treated[0]
    row = nlc.change(control, treated, "kernel", replicates=np.repeat(range(4), 8)).pairs.iloc[0]
    assert (row.gene_b, row.resamples) == (1, 70) and row.pvalue <= 2 / 70
    with pytest.warns(RuntimeWarning, match="cannot be shuffled"):
        assert nlc.change(control, treated, "kernel", time_course=True).pairs.pvalue.isna().all()


def test_a_gene_constant_in_one_condition(method, rng):
    control, treated = rng.normal(size=(2, 4, 12))
    treated[3] = 0
    with pytest.warns(RuntimeWarning, match="'3'") as caught:
        result = nlc.change(control, treated, method, n_resamples=50).pairs
    assert len(caught) == 1 and list(result.qvalue.isna()) == [False] * 3 + [True] * 3


def test_profiles_score_columns_of_distances(method, rng):
    control, treated = rng.normal(size=(2, 25, 5))
    result = nlc.change(control, treated, method, on="profiles", n_resamples=4)
    row = result.pairs.iloc[0]
    assert len(result.null) == row.resamples == 4 * 300
    reaching = ((result.null.treated - result.null.control).abs() >= abs(row.delta) - 1e-9).sum()
    assert row.pvalue == pytest.approx((1 + reaching) / 1201)
    if method not in ("local", "omnibus"):
        expected = nlc.matrix(cdist(treated, treated), method).iloc[
            int(row.gene_a), int(row.gene_b)
        ]
        assert row.treated == pytest.approx(expected)


def test_profiles_with_replicates_shuffle_labels(rng):
    def condition(profiles):
        return np.tile(profiles, 4) + 0.3 * rng.normal(size=(40, 20))

    profiles, labels = rng.normal(size=(40, 5)) + rng.normal(0, 3, (40, 1)), np.repeat(range(4), 5)
    control, same, moved = condition(profiles), condition(profiles), condition(profiles)
    moved[7] -= 2 * profiles[7].mean() + 5
    same[3, 2] = np.nan
    assert (
        nlc.change(control, same, "pearson", on="profiles", replicates=labels).genes.n_changes.sum()
        == 0
    )
    result = nlc.change(control, moved, "pearson", on="profiles", replicates=labels)
    assert 7 in result.pairs.iloc[0][["gene_a", "gene_b"]].to_numpy()
    by_time = nlc.change(control, moved, "pearson", on="profiles", strata=np.tile(range(5), 4))
    pd.testing.assert_frame_equal(result.pairs, by_time.pairs)
    with pytest.raises(ValueError, match="needs replicates"):
        nlc.change(control, same, "pearson", on="profiles", null="labels")


def test_subnetwork_is_the_union_of_shortest_paths():
    graph = nlc.regulatory_network(
        {"F": "ab", "G": "bc", "H": "ad", "I": "dc", "J": "ce", "K": "z"}, "abcdez"
    )
    found = nlc.subnetwork(graph, "acz")
    assert set(found) == set("aFbGcHdIz") and found.number_of_edges() == 8
    assert {n for n, seed in nx.get_node_attributes(found, "seed").items() if seed} == set("acz")
    with pytest.raises(ValueError, match="'q'"):
        nlc.subnetwork(graph, "aq")


def test_a_change_in_sparse_counts_is_found(rng):
    hidden = rng.normal(size=(2, 6, 80))
    hidden[1, 4] = 0.95 * hidden[1, 2] + 0.3 * hidden[1, 4]
    first = nlc.change(*stats.poisson.ppf(stats.norm.cdf(hidden), 0.8), "spearman").pairs.iloc[0]
    assert (first.gene_a, first.gene_b) == (2, 4) and first.qvalue <= 0.05


def test_strata_are_compared_with_themselves(rng):
    control, treated = rng.normal(size=(2, 2, 45)) + rng.normal(size=(2, 1, 45))
    labels = [["a"] * 30 + ["b"] * 15, ["a"] * 10 + ["b"] * 30 + ["c"] * 5]
    with pytest.warns(RuntimeWarning, match="left out.*'40'"):
        row = nlc.change(control, treated, "pearson", strata=labels).pairs.iloc[0]
    each = [np.corrcoef(part)[0, 1] for part in (control[:, :30], control[:, 30:])]
    assert row.control == pytest.approx(np.average(each, weights=[30 * 10 / 40, 15 * 30 / 45]))
    assert row.n == 85


def test_small_strata_keep_the_partial_correlation(rng):
    strata = np.arange(24) // 4
    control, treated = rng.normal(size=(2, 2, 24)) + rng.normal(size=(2, 2, 6))[..., strata]
    row = nlc.change(control, treated * [[1e-20], [1]], "pearson", strata=strata).pairs.iloc[0]
    assert row.treated == pytest.approx(nlc.correlate(*treated, "pearson", strata=strata).statistic)


def test_a_few_lone_samples_do_not_make_a_paired_design(rng):
    control, treated = rng.normal(size=(2, 20, 60))
    control[:, :28] += 3
    strata = np.r_[[0] * 28, [1] * 29, 2, 3, 4]
    with pytest.warns(RuntimeWarning, match="left out"):
        p = nlc.change(control, treated, "pearson", strata=strata, n_resamples=99).pairs.pvalue
    assert 0 < np.mean(p <= 0.05) < 0.1
