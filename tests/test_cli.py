import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nlc
from nlc import cli
from nlc.cli import output
from nlc.measures import MEASURES


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = nlc.simulate.example_table(12, 32)
    table.to_csv("t.csv")
    design = {
        "condition": ["ko"] * 16 + ["wt"] * 16,
        "course": np.repeat(range(4), 8),
        "hour": np.tile(range(8), 4) * 5,
    }
    pd.DataFrame(design, table.columns).sample(frac=1, random_state=0).to_csv(
        "s.csv", index_label="sample"
    )
    return table


@pytest.fixture
def run(capsys):
    def run(command):
        assert cli.main(command.split()) == 0
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out), sep="\t") if out else None, err

    return run


def test_every_measure_is_offered():
    assert set(cli.METHODS) == set(MEASURES)


def test_help_imports_nothing_heavy():
    code = "import sys, nlc.cli; nlc.cli.parser(); print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["e.tsv", "e.csv", "e.tsv.gz"])
def test_example_then_screen(name, table, run):
    run(f"example {name}")
    result, err = run(f"screen {name} --marker MARKER --method omnibus --top 4 --plot p.png")
    assert (
        set(result.gene) == {"LINE", "PARABOLA", "WAVE", "CROSS"}
        and "200 genes x 60 samples" in err
    )
    with open("p.png", "rb") as image:
        assert image.read(4) == b"\x89PNG"


def test_pairs_equals_the_library(table, run):
    result, _ = run("pairs t.csv --method kernel --gamma 2 --seed 5 --threads 1")
    expected = nlc.pairs(table, "kernel", gamma=2, rng=5)
    pd.testing.assert_frame_equal(result, expected)
    assert result.pearson[3] == pytest.approx(
        table.loc[result.gene_a[3]].corr(table.loc[result.gene_b[3]])
    )


def test_the_sheet_is_joined_by_name(table, run):
    result, err = run(
        "change t.csv --samples s.csv --method spearman --strata hour --resamples 200 --plot p.svg"
    )
    expected = nlc.change(
        table.iloc[:, 16:], table.iloc[:, :16], "spearman", strata=[*range(8)] * 4, n_resamples=200
    ).pairs
    pd.testing.assert_frame_equal(result[expected.columns], expected)
    assert "control 'wt' (16 samples)" in err


@pytest.mark.parametrize("on", ["samples", "profiles"])
def test_change_writes_pearsons_r_beside_each_row(on, table, run):
    design = f"--samples s.csv --replicates course --time hour --on {on}"
    result, _ = run(f"change t.csv {design} --method kernel --resamples 5 --top 7")
    courses = np.repeat(range(2), 8)
    halves = table.iloc[:, 16:], table.iloc[:, :16]
    linear = nlc.change(*halves, "pearson", on=on, replicates=courses, n_resamples=0).pairs
    expected = result[["gene_a", "gene_b"]].merge(linear)[["control", "treated"]]
    np.testing.assert_allclose(result[["pearson_control", "pearson_treated"]], expected, atol=1e-7)


def test_a_sheets_times_are_not_overlooked(table, run):
    table.sample(frac=1, axis=1, random_state=1).to_csv("mixed.csv")
    command = (
        "screen mixed.csv --marker MARKER --method pearson --samples s.csv --replicates course"
    )
    result, err = run(command)
    pd.testing.assert_frame_equal(result, run(f"{command} --time hour")[0])
    assert "took the times from the column 'hour'" in err
    assert not result.equals(run(f"{command} --no-time-course")[0])


def test_lags_from_the_tables_own_header(table, run):
    hours = np.arange(0, 48, 2)
    waves = np.sin((hours - np.array([[0], [6], [-2]])) / 4)
    pd.DataFrame(waves, list("abc"), [f"ZT{h}" for h in hours]).to_csv(
        "clock.csv", index_label="gene"
    )
    result, _ = run("screen clock.csv --marker a --method distance --max-lag 6 --plot p.png")
    assert dict(zip(result.gene, result.lag, strict=True)) == {"b": 6, "c": -2}
    assert (result.pearson > 0.9999).all() and Path("p.png").stat().st_size > 10_000


def test_time_courses_are_put_in_order(table, run):
    table.sample(frac=1, axis=1, random_state=1).to_csv("mixed.csv")
    result, _ = run(
        "screen mixed.csv --marker MARKER --method kernel --samples s.csv --replicates course --time hour"
    )
    expected = nlc.screen(table, "MARKER", "kernel", replicates=np.repeat(range(4), 8))
    np.testing.assert_allclose(
        result[["statistic", "pvalue"]], expected[["statistic", "pvalue"]], rtol=1e-6
    )


def test_transpose_log_and_filter(table, run):
    table.loc["FLAT"] = 3
    (2**table - 1).T.to_csv("wide.csv")
    result, err = run(
        "screen wide.csv --transpose --log --most-variable 4 --marker NOISE1 --method pearson"
    )
    assert len(result) == 3 and "'FLAT'" in err and "dropped 8 less variable" in err
    assert result.statistic[0] == pytest.approx(table.loc["NOISE1"].corr(table.loc[result.gene[0]]))


def test_names_stay_text(table, run):
    table.rename({"LINE": "=SUM(A1)", "WAVE": "@x", "CROSS": "$\\frac$"}).to_csv("t.csv")
    run("screen t.csv --marker MARKER --method mi --output o.tsv --plot p.png")
    assert {"'=SUM(A1)", "'@x"} <= set(pd.read_csv("o.tsv", sep="\t").gene)


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt, 130), (OSError(28, "No space"), 1)]
)
def test_an_earlier_output_survives(failure, status, table, tmp_path, monkeypatch):
    def fail(column):
        raise failure

    (tmp_path / "o.tsv").write_text("earlier")
    monkeypatch.setattr(output, "_cells", fail)
    assert cli.main(["pairs", "t.csv", "--method", "pearson", "-o", "o.tsv"]) == status
    assert (tmp_path / "o.tsv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["o.tsv", "s.csv", "t.csv"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("example t.csv", "already exists"),
        ("pairs no.csv --method mi", "No such file"),
        ("pairs t.csv --method mi -o t.csv", "named twice"),
        ("pairs t.csv --method mi -o no/o.tsv", "cannot write"),
        ("pairs t.csv --method mi --gamma 1", "not an option"),
        ("pairs t.csv --method mi --top 0", "--top"),
        ("pairs t.csv --method mi --replicates course", "add --samples"),
        ("pairs t.csv --method mi --samples s.csv --replicates hour", "as --time"),
        ("screen t.csv --method mi --marker line", "did you mean 'LINE'"),
        ("change t.csv --method mi --samples t.csv", "names do not match"),
        ("change t.csv --method mi --samples s.csv --condition course", "choose two conditions"),
        ("change t.csv --method mi --samples s.csv --strata batch", "no column 'batch'"),
    ],
)
def test_bad_input_gets_one_line(command, message, table, capsys):
    assert cli.main(command.split()) == 1
    out, err = capsys.readouterr()
    assert not out and message in err.splitlines()[-1] and err.count("error") == 1


def test_a_sheet_may_hold_other_samples_and_blanks(table, run):
    command = "change t.csv --samples s.csv --method pearson --replicates course --time hour"
    sheet = pd.read_csv("s.csv", index_col=0)
    table.iloc[:, :24].to_csv("t.csv")
    sheet.loc[table.columns[:24]].to_csv("s.csv")
    expected, _ = run(command)
    table.iloc[:, :27].to_csv("t.csv")
    sheet.astype(object).mask(sheet.course == 3, "", axis=0).to_csv("s.csv")
    result, err = run(command)
    pd.testing.assert_frame_equal(result, expected)
    assert "dropped 3 samples" in err


def test_fdr_and_the_kind_of_pvalue(table, run):
    result, _ = run("screen t.csv --marker MARKER --method spearman --fdr storey")
    assert list(result.estimated) == [True] + [False] * 10
