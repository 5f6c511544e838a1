"""The forms in which users hold their tables, markers and designs."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nlc
from nlc import limits


@pytest.fixture
def table():
    return nlc.simulate.example_table(8, 18).rename_axis(index=None)


def test_lists_of_columns_are_all_names_or_all_positions(table):
    minutes = table.set_axis(range(0, 126, 7), axis=1)
    expected = nlc.matrix(table, "kernel", replicates=np.repeat([1, 2], 9))
    for lists in ([range(9), range(9, 18)], [range(0, 63, 7), range(63, 126, 7)]):
        pd.testing.assert_frame_equal(nlc.matrix(minutes, "kernel", replicates=lists), expected)
    with pytest.raises(ValueError, match="lacks"):
        nlc.matrix(minutes, "kernel", replicates=[[0, 1, 2], [63, 70, 77]])
    both = [
        nlc.change(t, -t[::-1], "kernel", replicates=[range(9), range(9, 18)])
        for t in (table, minutes)
    ]
    pd.testing.assert_frame_equal(both[0].pairs, both[1].pairs)


@pytest.mark.parametrize("gaps", [([2], [15]), ([2, 3], [15])])
def test_series_with_their_own_gaps_dropped_are_not_paired_by_position(gaps, rng):
    x = pd.Series(rng.normal(size=20))
    with pytest.raises(ValueError, match="'15' only in x"):
        nlc.correlate(x.drop(gaps[0]), x.drop(gaps[1]), "pearson")


@pytest.mark.parametrize("call", ["matrix", "screen", "pairs", "change"])
def test_layers(call, table):
    data = anndata.AnnData(obs=table.T[[]], var=table[[]], layers={"log": table.T.to_numpy()})

    def run(given, **layer):
        first = {"screen": (given, "MARKER"), "change": (given, given)}.get(call, (given,))
        result = getattr(nlc, call)(*first, "pearson", **layer)
        return getattr(result, "pairs", result)

    pd.testing.assert_frame_equal(run(data, layer="log"), run(table))
    for given, layer, message in [
        (data, None, "no X: give layer= one of 'log'"),
        (data, "raw", "no 'raw'"),
        (table, "log", "not an AnnData"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(given, layer=layer)


def test_raw_backed_and_sparse_anndata(table, tmp_path):
    data = anndata.AnnData(sparse.csr_matrix(table.T), table.T[[]], table[[]])
    data.raw = data
    data.write_h5ad(tmp_path / "t.h5ad")
    backed, expected = anndata.read_h5ad(tmp_path / "t.h5ad", "r"), nlc.pairs(table, "kendall")
    for given in (data, data.raw, backed, backed.raw):
        pd.testing.assert_frame_equal(nlc.pairs(given, "kendall"), expected)
    backed.file.close()
    columns = nlc.correlate(data[:, "MARKER"].X, data[:, "LINE"].X, "pearson", n_resamples=99)
    assert columns == nlc.correlate(*table.iloc[:2].to_numpy(), "pearson", n_resamples=99)
    for hits in (expected, nlc.screen(data, "MARKER", "kendall")):
        ax = nlc.plot.top_hits(hits, data).axes[0]
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("MARKER", "LINE")
        np.testing.assert_allclose(ax.collections[0].get_offsets(), table.iloc[:2].T)


def test_a_trait_is_screened_like_a_gene(table):
    trait = pd.concat([table.loc["MARKER"], pd.Series({"not in the table": 3.0})])[::-1]
    expected = nlc.screen(table, "MARKER", "distance")
    for given in (trait, trait.to_dict(), table.loc["MARKER"].to_numpy()):
        pd.testing.assert_frame_equal(nlc.screen(table[1:], given, "distance"), expected)
    with pytest.raises(ValueError, match="'simulated1' only in the table"):
        nlc.screen(table, trait[:-1], "distance")
    with pytest.raises(ValueError, match="'old'"):
        nlc.screen(table, trait.map(lambda _: "old"), "distance")


def test_labels_for_other_samples_are_ignored(table):
    labels = pd.Series(np.repeat([1, 2], 9), table.columns)
    more = pd.concat([pd.Series({"other": np.nan}), labels])
    first, second = (nlc.matrix(table, "kernel", replicates=each) for each in (labels, more))
    pd.testing.assert_frame_equal(first, second)


def test_every_table_call_takes_fdr(rng):
    table = rng.normal(size=(150, 24))
    table[:80] += table[0]
    for result in (
        nlc.screen(table, 0, "spearman", fdr="storey"),
        nlc.pairs(table, "spearman", fdr="storey"),
    ):
        np.testing.assert_allclose(result.qvalue, nlc.qvalues(result.pvalue, "storey"))
        assert (result.qvalue < 0.9 * nlc.qvalues(result.pvalue)).all()
    pd.testing.assert_frame_equal(nlc.pairs(table, "spearman", fdr="storey", top=9), result[:9])
    with pytest.raises(ValueError, match="fdr must be"):
        nlc.pairs(table, "spearman", fdr="by")


def test_change_takes_top_and_counts_points(monkeypatch, rng):
    control, treated = rng.normal(size=(2, 30, 40))
    treated[:3] += 4 * rng.normal(size=40)
    control[0, :5] = np.nan
    full, top = (nlc.change(control, treated, "pearson", top=k) for k in (None, 2))
    pd.testing.assert_frame_equal(top.pairs, full.pairs[:2])
    pd.testing.assert_frame_equal(top.genes, full.genes)
    assert top.genes.n_changes.sum() >= 6
    assert list(full.pairs.n) == list(np.where(full.pairs.gene_a == 0, 75, 80))
    monkeypatch.setattr(limits, "ROWS", 100)
    past = nlc.change(control, treated, "pearson", top=2).pairs
    pd.testing.assert_frame_equal(past.iloc[:, :5], top.pairs.iloc[:, :5])
    assert (past.qvalue <= 0.05).all()
    with pytest.raises(ValueError, match="with top"):
        nlc.change(control, treated, "pearson")


def test_a_table_of_one_gene_has_no_pairs(table):
    assert nlc.pairs(table[:1], "pearson").empty
    assert nlc.change(table[:1], table[:1], "pearson").pairs.empty
