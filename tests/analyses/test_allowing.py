"""Strata, covariates and depth: their forms, when depth is allowed for, and sparse tables."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse, stats

import nlc
from nlc import table as tables
from nlc.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:allowed for sequencing depth")


@pytest.fixture
def cells(rng):
    """Simulated counts of 150 genes in 120 cells. Genes 0 and 1 are related."""
    obs = pd.DataFrame({"kind": np.repeat(list("abc"), 40), "batch": np.arange(120) % 2})
    obs = obs.assign(age=rng.uniform(20, 80, 120), size=rng.lognormal(0, 0.5, 120)).rename(str)
    means = np.outer(obs["size"], np.r_[8, 8, rng.uniform(0.3, 5, 148)])
    means[:, :2] *= rng.lognormal(0, 0.7, (120, 1))
    genes = pd.DataFrame(index=[f"g{k}" for k in range(150)])
    return AnnData(sparse.csr_matrix(rng.poisson(means).astype("f4")), obs, genes)


def frame(cells):
    return cells.to_df().T.astype(float)


def said(table, **arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = nlc.screen(table, 0, "pearson", n_resamples=0, **arguments)
    return result.attrs["adjusted"], [str(each.message) for each in caught]


def test_pearson_within_strata_is_the_partial_correlation(rng):
    x, y = table = rng.normal(size=(2, 30)) + (group := rng.integers(0, 3, 30))
    design = np.eye(3)[group]
    left = [v - design @ np.linalg.lstsq(design, v)[0] for v in table]
    assert nlc.correlate(x, y, "pearson", strata=group).statistic == pytest.approx(
        stats.pearsonr(*left).statistic
    )


def test_pairs_of_samples_are_swapped_exactly(rng):
    x, y = rng.normal(size=(2, 16))
    products = np.diff(x)[::2] * np.diff(y)[::2]
    signs = 1 - 2 * (np.arange(256)[:, None] >> np.arange(8) & 1)
    exact = np.mean(abs(signs @ products) >= abs(products.sum()) - 1e-9)
    assert nlc.correlate(x, y, "pearson", strata=np.arange(16) // 2).pvalue == exact


def test_every_call_gives_one_statistic(method, cells):
    given = dict(strata="kind", covariates="age", depth="size")
    few, options = cells[:, :4], {"both_ways": True} if method in ("xi", "copula", "turn") else {}
    expected = nlc.matrix(few, method, **given).loc["g0", "g1"]
    by_values = {name: cells.obs[column] for name, column in given.items()}
    x, y = frame(cells).loc["g0"], frame(cells).loc["g1"]
    found = [
        nlc.screen(few[:, ::-1], "g1", method, n_resamples=0, **given).statistic["g0"],
        nlc.pairs(few[:, :2], method, n_resamples=0, **given).statistic.item(),
        nlc.matrix(nlc.adjusted(few, method, **given), method, depth=False).iloc[0, 1],
        nlc.correlate(x, y, method, n_resamples=4000, **by_values, **options).statistic,
    ]
    if method == "local":
        found.append(nlc.local_correlation(x, y, **by_values).statistic)
    if method == "kernel":
        found.append(nlc.kernel_correlation(x, y, n_resamples=0, **by_values).replicates[0])
    assert found == pytest.approx([expected] * len(found), abs=1e-9)


def test_the_forms_of_strata_and_covariates(cells):
    obs, table = cells.obs, frame(cells)[:4]

    def result(data, **arguments):
        return nlc.matrix(data, "spearman", depth=False, **arguments)

    for name, columns in dict(strata=["kind", "batch"], covariates=["age", "size"]).items():
        expected = result(cells[:, :4], **{name: columns})
        by_name = [obs[columns][::-1], [obs[c].to_dict() for c in columns]]
        for form in (*by_name, obs[columns].to_numpy(), [list(obs[c]) for c in columns]):
            pd.testing.assert_frame_equal(result(table, **{name: form}), expected)
        assert not np.allclose(expected, result(cells[:, :4], **{name: columns[0]}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(strata="type"), "no column 'type'; the samples have 'kind'"),
        (dict(strata=["kind", "lane"]), "no column 'lane'"),
        (dict(strata=range(120)), "too few samples are left"),
        (dict(strata=[None] + ["a"] * 119), "no label for '0'"),
        (dict(covariates="kind"), "non-number 'a'.*belong in strata"),
        (dict(covariates=np.r_[np.nan, 1:120]), "no value for '0'"),
        (dict(covariates=[1, 2, 3]), "each of the 120 samples"),
        (dict(depth="batch"), "above 0, but is not for '0'"),
        (dict(depth=["size", "age"]), "one column"),
        (dict(strata=[]), "each of the 120 samples"),
        (dict(strata=["a"] * 119), "each of the 120 samples"),
        (dict(strata="kind", time_course=True), "time courses"),
    ],
)
def test_bad_arguments(arguments, message, cells):
    with pytest.raises(ValueError, match=message):
        nlc.screen(cells, "g0", "spearman", **arguments)


def test_gaps_and_genes_with_nothing_left(method, follower, cells, rng):
    obs = cells.obs
    table = np.vstack([rng.normal(size=(2, 120)), obs.batch, 3 * obs.age, np.zeros(120)])
    table[1] += 3 * follower(table[0])
    table[:2][rng.random((2, 120)) < 0.1] = np.nan
    given = dict(strata=obs.batch.to_numpy(), covariates=obs.age.to_numpy(), n_resamples=199)
    with pytest.warns(RuntimeWarning, match="'2', '3', '4'"):
        hits = nlc.screen(table, 0, method, **given)
    # A covariate's curve blurs both genes a little, and that costs a turn most.
    assert hits.pvalue[1] <= (0.05 if method == "turn" else 0.01)
    assert hits.n[1] == np.isfinite(table[:2]).all(axis=0).sum()
    assert hits.statistic[[2, 3, 4]].isna().all()


def test_two_genes_seen_in_one_cell_do_not_share_their_random_numbers(cells):
    table = np.zeros((2, 120))
    table[:, 7] = 1
    assert abs(nlc.matrix(table, "spearman", strata=list(cells.obs.kind)).iloc[0, 1]) < 0.3


def test_depth_is_allowed_for_where_it_shows_and_said_once(cells, rng):
    counts = frame(cells).to_numpy()
    scaled = 1e4 * counts / counts.sum(axis=0)
    estimated = counts + (rng.random(counts.shape) < 0.4) * rng.random(counts.shape) * (counts > 0)
    bulk = rng.poisson(300 * np.tile(cells.obs["size"], (150, 1)))
    for table in (counts, scaled, np.log1p(scaled), estimated, bulk, np.log2(1 + bulk)):
        note, (message,) = said(table)
        assert note == "depth" and "depth=False" in message
        assert said(table, depth=False) == ("", [])


def test_tables_that_do_not_need_it_are_left_alone(cells, rng):
    even = rng.poisson(3, (300, 1000)).astype(float)
    module = even.copy()
    module[:45] = rng.poisson(3 * rng.lognormal(0, 0.5, 1000), (45, 1000))
    bulk = rng.poisson(300 * np.tile(cells.obs["size"], (150, 1)))
    arrays = 8 + rng.normal(size=(150, 40)) + rng.normal(size=40)
    for table in (even, module, np.log1p(even), bulk / bulk.mean(axis=0), arrays, arrays - 8):
        assert said(table) == ("", [])


def test_too_few_genes_give_a_warning(cells):
    note, (message,) = said(frame(cells).to_numpy()[:30])
    assert note == "" and "look like counts" in message
    normalized = np.log1p(1e4 * frame(cells) / frame(cells).sum()).to_numpy()
    assert "look like counts or cells" in said(normalized[normalized.mean(axis=1) < 3])[1][0]
    with pytest.warns(RuntimeWarning, match="look like counts"):
        nlc.correlate(*frame(cells).to_numpy()[:2], "pearson", n_resamples=0)
    with warnings.catch_warnings(action="error"):
        nlc.correlate(range(30), range(30), "pearson", n_resamples=0)


def test_dominant_genes_do_not_become_the_depth(cells, rng):
    counts = frame(cells).to_numpy().copy()
    counts[2:5] = rng.poisson(2000 * rng.lognormal(0, 1.5, 120), (3, 120))
    sizes = said(counts)[0].design.depth.sizes
    assert stats.spearmanr(sizes, cells.obs["size"]).statistic > 0.95
    assert stats.spearmanr(counts.sum(axis=0), cells.obs["size"]).statistic < 0.5


@pytest.mark.parametrize("log", [np.log1p, lambda x: np.log2(1 + x).round(3), np.asarray])
def test_counts_are_recovered_from_normalized_values(log, cells):
    counts = frame(cells)
    table = pd.DataFrame(log(1e4 * counts / counts.sum()), counts.index, counts.columns)
    for depth in (table, counts.iloc[:, ::-1], counts.sum()):
        found = nlc.matrix(table[:3], "mi", depth=depth).attrs["adjusted"].design.depth
        np.testing.assert_array_equal(found.counts(table.to_numpy()), counts)


def test_the_whole_table_is_read_as_the_part_was(cells):
    cells.layers["counts"], counts = cells.X.copy(), frame(cells)
    expected = nlc.matrix(counts[:3], "pearson", depth=counts).to_numpy()
    cells.X = stats.zscore(cells.X.toarray())
    for part, whole, layer in [
        (cells[:, :3], cells, "counts"),
        (counts[:3], counts.to_numpy(), None),
        (counts.to_numpy()[:3], counts, None),
    ]:
        np.testing.assert_allclose(nlc.matrix(part, "pearson", depth=whole, layer=layer), expected)
    named, plain = (
        nlc.change(*halves, "pearson", depth=whole, n_resamples=0).pairs.delta
        for halves, whole in [
            ((counts.iloc[:3, :60], counts.iloc[:3, 60:]), counts),
            (np.hsplit(counts.to_numpy()[:3], 2), counts.to_numpy()),
        ]
    )
    np.testing.assert_allclose(named, plain)


def test_labels_for_samples_without_names(cells):
    table, kind = frame(cells).to_numpy()[:2], cells.obs.kind
    totals = cells.X.sum(axis=1)  # A column matrix.
    expected = nlc.matrix(cells[:, :2], "pearson", strata="kind", depth=np.ravel(totals))
    np.testing.assert_allclose(nlc.matrix(table, "pearson", strata=kind, depth=totals), expected)
    with pytest.raises(ValueError, match="out of order"):
        nlc.matrix(table, "pearson", strata=kind.reset_index(drop=True)[::-1])


def test_a_trait_is_not_divided_by_depth(cells):
    age = cells.obs.age.round()
    found = nlc.screen(cells, age, "pearson").statistic
    pd.testing.assert_series_equal(found, nlc.screen(cells, 0.3 + age, "pearson").statistic)


def test_time_courses_of_counts_are_divided_by_depth(cells):
    table, size = frame(cells).iloc[:3, :12], cells.obs["size"][:12]
    found = nlc.pairs(table, "kernel", time_course=True, depth=size)
    pd.testing.assert_frame_equal(found, nlc.pairs(table / size, "kernel", time_course=True))


@pytest.mark.parametrize("name", ["pearson", "spearman"])
def test_sparse_tables_give_the_dense_result(name, cells, monkeypatch):
    def results(data):
        halves = (
            (data[::2], data[1::2]) if data is cells else (data.iloc[:, ::2], data.iloc[:, 1::2])
        )
        given = dict(strata=cells.obs.kind, n_resamples=99)
        yield nlc.screen(data, "g0", name, **given)
        yield nlc.pairs(data, name, top=20, **given)
        yield nlc.matrix(data, name, strata=cells.obs.kind)
        yield nlc.change(*halves, name, top=20, strata=cells.obs.kind, n_resamples=9).pairs

    expected = list(results(frame(cells)))
    assert expected[0].index[0] == "g1"
    monkeypatch.setattr(tables, "DENSE", 1000)
    monkeypatch.setattr(tables, "CACHED", 1000)
    for found, dense in zip(results(cells), expected, strict=True):
        pd.testing.assert_frame_equal(found, dense)


@pytest.mark.slow
def test_a_sparse_table_is_never_made_dense(rng, tmp_path):
    values = sparse.random_array((6000, 12_000), density=0.01, format="csr", rng=rng).ceil()
    data = AnnData(
        sparse.csr_matrix(values), pd.DataFrame({"kind": np.arange(6000) % 4}).rename(str)
    )
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    command = f"screen {path} --marker 5 --method pearson --strata kind --log --resamples 0"
    tracemalloc.start()
    nlc.screen(data, "5", "pearson", strata="kind", n_resamples=0, threads=1)
    assert main([*command.split(), "--threads", "1", "-o", str(tmp_path / "hits.tsv")]) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000 * 12_000 / 3


def test_plots_show_what_is_left(cells):
    hits = nlc.screen(cells, "g0", "spearman", strata="kind", n_resamples=0)
    kinds = {kind: cells[cells.obs.kind == kind] for kind in "abc"}
    for result, data in [(hits, cells), (pickle.loads(pickle.dumps(hits[:3])), kinds)]:
        figure = nlc.plot.top_hits(result, data, count=1)
        points = np.vstack([dots.get_offsets() for dots in figure.axes[0].collections])
        assert stats.spearmanr(points).statistic == pytest.approx(hits.statistic.iloc[0])
        assert "strata, depth" in figure.get_supxlabel()


def test_the_commands(cells, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("always")
    cells.write_h5ad("cells.h5ad")
    frame(cells).to_csv("table.tsv", sep="\t", index_label="gene")
    cells.obs[::-1].to_csv("sheet.csv", sep=";", decimal=",", index_label="sample")

    def run(command):
        assert main([*command.split(), "--most-variable", "5", "-o", "out.tsv"]) == 0
        return pd.read_csv("out.tsv", sep="\t"), capsys.readouterr().err

    few = cells[:, frame(cells).var(axis=1).rank(ascending=False) <= 5]
    design = dict(strata=["kind", "batch"], covariates="age", depth=cells)
    expected = nlc.pairs(few, "distance", **design)
    linear = nlc.matrix(few, "pearson", **design).stack()
    options = "--method distance --strata kind --strata batch --covariates age --plot p.png"
    for source in ("cells.h5ad", "table.tsv --samples sheet.csv"):
        found, messages = run(f"pairs {source} {options}")
        np.testing.assert_allclose(
            found[["statistic", "pvalue"]], expected[["statistic", "pvalue"]], 1e-6
        )
        np.testing.assert_allclose(
            found.pearson, linear[zip(found.gene_a, found.gene_b, strict=True)], 1e-6
        )
        assert messages.count("allowed for sequencing depth") == 1 and "--no-depth" in messages
    for option, depth in {"--no-depth": False, "--depth size": "size"}.items():
        found, messages = run(f"pairs cells.h5ad --method pearson {option}")
        expected = nlc.pairs(few, "pearson", depth=depth)
        np.testing.assert_allclose(found.statistic, expected.statistic, 1e-6)
        assert "depth" not in messages
    assert "allowed for" in run("screen cells.h5ad --marker g0 --method mi --log")[1]
    found, _ = run(
        "change cells.h5ad --method pearson --condition batch --strata kind --plot p.png"
    )
    expected = nlc.change(few[::2], few[1::2], "pearson", strata="kind", depth=cells).pairs
    np.testing.assert_allclose(
        found[["pearson_control", "pvalue"]], expected[["control", "pvalue"]], 1e-6
    )
