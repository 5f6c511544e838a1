"""From a ranked table to a finding: descriptions, signs, networks and their pictures."""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nlc
from nlc import cli, limits


@pytest.mark.parametrize("n", [30, 100])
@pytest.mark.parametrize(
    ("part", "shape", "noise"),
    [
        ("trend", lambda x: x, 0),
        ("trend", lambda x: -x, 0.3),
        ("trend", lambda x: np.tanh(3 * x), 0.1),
        ("bend", lambda x: x**2, 0),
        ("bend", lambda x: -(x**2), 0.1),
        ("spread", lambda x: x * (-1) ** np.arange(len(x)), 0.05),
        ("waves", lambda x: np.cos(2 * np.pi * x), 0.1),
    ],
)
def test_the_omnibus_part_is_the_simplest_description(part, shape, noise, n, rng, request):
    if (part, n) == ("waves", 30):
        request.applymarker(pytest.mark.xfail(reason="30% are called function", strict=True))
    found = []
    for x in rng.uniform(-1, 1, (40, n)):
        both = [x, shape(x) + noise * rng.normal(size=n)]
        found += list(nlc.pairs(rng.permutation(both), "omnibus", n_resamples=0).part)
    assert found.count(part) >= 0.9 * len(found), pd.Series(found).value_counts()


@pytest.mark.parametrize("design", [{}, {"strata": np.arange(40) % 2}, {"times": range(40)}])
def test_every_table_has_pearsons_r(design):
    table = nlc.simulate.example_table(8, 40)
    table.iloc[2, 3] = np.nan
    expected = nlc.matrix(table, "pearson", **design).stack()
    for method in "pearson", "distance":
        rows = nlc.pairs(table, method, top=20, n_resamples=0, **design)
        np.testing.assert_allclose(
            rows.pearson, expected[zip(rows.gene_a, rows.gene_b, strict=True)]
        )
        hits = nlc.screen(table, "LINE", method, n_resamples=0, **design)
        np.testing.assert_allclose(hits.pearson, expected["LINE"][hits.index])


@pytest.mark.parametrize("on", ["samples", "profiles"])
def test_a_change_has_pearsons_r_in_each_condition(on, rng):
    both = rng.normal(size=(2, 9, 12))
    found, linear = (
        nlc.change(*both, method, on=on, n_resamples=0, top=top).pairs.set_index(
            ["gene_a", "gene_b"]
        )
        for method, top in [("mi", 5), ("pearson", None)]
    )
    np.testing.assert_allclose(
        found[["pearson_control", "pearson_treated"]],
        linear.loc[found.index, ["control", "treated"]],
    )


def test_pearsons_r_is_at_the_reported_lag(rng):
    table = nlc.simulate.autoregressive(6, 30, 0.5)
    for row in nlc.pairs(table, "xi", times=range(30), max_lag=3, n_resamples=0).itertuples():
        x, y = pd.Series(table[row.gene_a]), pd.Series(table[row.gene_b])
        assert row.pearson == pytest.approx(x.corr(y.shift(-int(row.lag))))


SIZES = [30, 12, 8, 5]


@pytest.fixture
def table(rng):
    """Four simulated modules, strong and weak and with genes of both signs, and 30 loners."""
    module = np.repeat(range(4), SIZES)
    load = np.array([3, 0.7, 0.7, 1.5])[module, None] * rng.choice([-1, 1], (55, 1))
    values = rng.normal(size=(85, 200))
    values[:55] += load * rng.normal(size=(4, 200))[module]
    return pd.DataFrame(values, [f"m{m}g{k}" for k, m in enumerate([*module, *"x" * 30])])


def modules(graph):
    return dict(graph.nodes(data="module"))


@pytest.mark.parametrize("method", ["pearson", "distance"])
def test_planted_modules_are_found(method, table):
    hits = nlc.pairs(table, method)
    graph = nlc.network(hits)
    assert {gene: k for gene, k in modules(graph).items() if "x" not in gene} == {
        gene: int(gene[1]) + 1 for gene in table.index[:55]
    }
    assert graph.number_of_edges() == hits.attrs["significant"]
    best = hits.iloc[0]
    assert graph.edges[best.gene_a, best.gene_b]["pearson"] == best.pearson
    assert nlc.network(hits, alpha=0.02).number_of_edges() == np.sum(hits.qvalue <= 0.02)


def test_modules_do_not_depend_on_the_order_of_rows_or_genes(rng):
    hits = nlc.pairs(rng.normal(size=(40, 30)), "pearson", n_resamples=99)
    swapped = hits.rename(columns={"gene_a": "gene_b", "gene_b": "gene_a"}).sample(
        frac=1, random_state=0
    )
    assert modules(nlc.network(hits, alpha=1)) == modules(nlc.network(swapped, alpha=1))
    assert len(set(modules(nlc.network(hits, alpha=1, resolution=3)).values())) > len(
        set(modules(nlc.network(hits, alpha=1)).values())
    )


def test_screens_changes_and_lags_make_networks(table, rng):
    star = nlc.network(nlc.screen(table, "m3g50", "spearman"), alpha=0.001)
    assert sorted(star["m3g50"]) == ["m3g51", "m3g52", "m3g53", "m3g54"]
    shuffled = table[50:56].apply(rng.permutation, axis=1, result_type="broadcast")
    changed = nlc.network(nlc.change(shuffled, table[50:56], "pearson"))
    assert set(table.index[50:55]) <= set(changed)
    legend = nlc.plot.network(changed).get_legend()
    assert [text.get_text() for text in legend.texts] == ["Change > 0", "Change < 0"]
    wander = nlc.simulate.autoregressive(1, 42, 0.3)[0]
    lagged = nlc.pairs([wander[:-2], wander[2:]], "pearson", times=range(40), max_lag=3)
    assert [nlc.network(lagged).edges[0, 1][name] for name in ("first", "lag")] == [1, 2]


def test_what_is_no_network_is_refused(table, monkeypatch):
    for hits, cause in [
        (table, "result of"),
        (None, "result of"),
        (nlc.pairs(table, "pearson", n_resamples=0), "not tested"),
    ]:
        with pytest.raises(ValueError, match=cause):
            nlc.network(hits)
    for plot in nlc.plot.network, nlc.plot.clustered:
        with pytest.raises(ValueError, match="nlc.network"):
            plot(table)
    monkeypatch.setattr(limits, "EDGES", 10)
    with pytest.raises(ValueError, match="edges are past the limit"):
        nlc.network(nlc.pairs(table, "pearson"))


@pytest.mark.parametrize("suffix", ["", " 1450453_a_at", "|Hist1h2be" * 9])
def test_no_names_overlap_in_the_plot(suffix, table):
    table = table.add_suffix(suffix, axis=0)
    ax = nlc.plot.network(nlc.network(nlc.pairs(table, "pearson")))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) >= 4 + 10 + 10 + 8 + 5
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    plt.close("all")


def test_the_heat_map_puts_modules_side_by_side(table):
    planted = table[:55].sample(frac=1, random_state=0)
    for source in nlc.network(nlc.pairs(planted, "pearson")), nlc.matrix(planted, "spearman"):
        axes = nlc.plot.clustered(source).axes
        names = max(([label.get_text() for label in ax.get_yticklabels()] for ax in axes), key=len)
        assert len(names) == 55 and np.count_nonzero(np.diff([int(name[1]) for name in names])) == 3
    plt.close("all")


FILES = "--graphml g.graphml --modules m.tsv --network-plot n.png --heatmap h.pdf -o o.tsv"


@pytest.mark.parametrize("rows", [slice(None), slice(55, 58)], ids=["modules", "nothing"])
def test_the_command_writes_the_network(rows, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = table[rows].rename({"m0g0": "=1+1", "m0g1": "<a&b>", "m0g2": "$x_$"}).add_prefix("s")
    table.to_csv("t.csv", index_label="gene")
    assert cli.main(f"pairs t.csv --method spearman {FILES}".split()) == 0
    expected = nlc.network(nlc.pairs(table, "spearman"))
    graph, listed = nx.read_graphml("g.graphml"), pd.read_csv("m.tsv", sep="\t")
    assert modules(graph) == modules(expected) and graph.edges == expected.edges
    assert dict(zip(listed.gene, listed.module, strict=True)) == {
        gene.replace("=", "'="): k for gene, k in modules(expected).items()
    }
    assert bool(len(graph)) == (len(table) > 3)
    assert (tmp_path / "n.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "h.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "options", ["--modules t.csv", "--graphml o.tsv -o o.tsv", "--heatmap h.txt", "--graphml no/g"]
)
def test_a_bad_target_is_refused_before_the_work(options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(f"pairs t.csv --method pearson {options}".split()) == 1
    assert "No such file" not in capsys.readouterr().err and not list(tmp_path.iterdir())
