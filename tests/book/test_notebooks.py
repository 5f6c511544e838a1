"""Checks on the chapters that rerunning them does not make."""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

import nlc
from nlcbook import Claim, Match, power
from nlcbook.explore import uncrop
from nlcbook.refresh import refresh

import outside

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "book").glob("*.ipynb"))


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_cell_ran_in_order_and_cleanly(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        assert not any(
            tag.startswith(("nbval", "skip", "raises")) for tag in cell.metadata.get("tags", [])
        )
        assert "NBVAL" not in cell.source
        assert "assert " not in cell.source or "remove-cell" in cell.metadata.tags
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            assert not any(
                "widget" in kind for kind in output.get("data", {})
            )  # They die with the kernel.
            shown = output.get("text") or output.data.get("text/plain", "")
            assert not re.search(r"\b0\.000+\b", shown) or "modularity" in cell.source, shown
            if "image/png" in output.get("data", {}):
                assert cell.metadata.mystnb.image.alt


@pytest.mark.parametrize(
    "path", [p for p in NOTEBOOKS if p.name[0].isdigit()], ids=lambda path: path.stem
)
def test_every_chapter_teaches(path):
    text = path.read_text(encoding="utf-8")
    assert all(part in text for part in ("{admonition} Aims", "## Takeaways", "## Further reading"))
    assert text.count("{exercise}") - 1 == text.count("{solution-start}") >= 3
    assert "{solution-start}" not in text.split("{exercise} Assignment")[1]
    assert f"book/{path.stem}\n" in (ROOT / "_toc.yml").read_text()


@pytest.mark.parametrize("changed", [None, "printed", "glued", "table"])
def test_nbval_fails_when_a_stored_number_is_changed(changed, tmp_path):
    sources = [
        "from nlcbook import keep\nkeep(answer=6 * 7)",
        "import pandas\npandas.DataFrame([[6 * 7]])",
    ]
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources]),
        path := tmp_path / "n.ipynb",
    )
    refresh(path)
    notebook = nbformat.read(path, 4)
    (glued, printed), (table,) = (cell.outputs for cell in notebook.cells)
    places = {
        "printed": (printed, "text"),
        "glued": (glued.data, next(iter(glued.data))),
        "table": (table.data, "text/html"),
    }
    if changed:
        holder, key = places[changed]
        holder[key] = holder[key].replace("42", "43")
    nbformat.write(notebook, path)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-c",
        ROOT / "pyproject.toml",
        "-p",
        "no:cacheprovider",
        path,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ("1 failed, 1 passed" if changed else "2 passed") in done.stdout, done.stdout


def test_one_rule_says_when_numbers_agree():
    def verdict(ours, **given):
        return Match("", "", pd.Series([1, 2]), ours, **given).cells()[-1]

    assert verdict([1.004, 2]) == verdict([1.04, 2], digits=1) == "reproduced"
    assert verdict([1.006, 2]) == verdict([1.05, 2], error=0.01) == "partly reproduced"
    assert verdict([1.04, 2], error=0.01) == "reproduced"
    assert verdict([0, 3]) == "not reproduced"
    assert verdict([1, 2], fitted=True) == verdict([0, 3], fitted=True) == "fitted"


def test_stand_ins_count_neither_way():
    cases = [True, True], [True, False], [False, False]
    plain, stood_in = (
        [Claim("", "", "", "", "", met, stand_in=s).cells()[-1] for met in cases]
        for s in (False, True)
    )
    assert plain == ["holds", "mixed", "fails"]
    assert stood_in == ["stand-in agrees", "stand-in partly agrees", "stand-in disagrees"]


def test_a_verdict_shows_every_value_that_it_counts():
    published = pd.Series(np.arange(9) + 0.25, list("abcdefghi"))
    _, shown, rule, _ = Match("", "", published, published.replace(4.25, 7)).cells()
    assert "8 agree" in shown and shown.count("<li>") == 9 and rule == "within 0.005"
    assert "e: 4.25 against our 7.000 ± 0.005, <b>no</b>" in shown


def test_a_slider_never_cuts_its_data_off():
    figure, (lines, bars, empty) = plt.subplots(1, 3)
    lines.plot([0, 1], [0, 3.4])
    lines.set(xlim=(-1, 2), ylim=(-1, 2))
    bars.barh([0, 1], [5, -5])
    bars.set(xlim=(0, 9), ylim=(2, -1))
    uncrop(figure)
    plt.close(figure)
    assert lines.get_xlim() == (-1, 2) and lines.get_ylim() == pytest.approx((-1, 3.49))
    assert bars.get_xlim()[0] < -5 and bars.get_ylim() == (2, -1) and empty.get_xlim() == (0, 1)


def test_a_typical_pair_is_the_middle_one(rng):
    x, y = rng.normal(size=(2, 21, 30))
    sizes = abs(power.statistics(x, y, "pearson"))
    assert abs(np.corrcoef(*power.typical(x, y, "pearson"))[0, 1]) == pytest.approx(
        np.median(sizes)
    )


def test_the_batch_helpers_agree_with_the_library(rng):
    x, y = rng.normal(size=(2, 30, 25)).round(1)
    y += 0.4 * x
    np.testing.assert_allclose(
        power.statistics(x, y, "hsic"), [outside.hsic(*pair) for pair in zip(x, y, strict=True)]
    )
    expected = np.array([nlc.correlate(a, b, "distance").pvalue for a, b in zip(x, y, strict=True)])
    np.testing.assert_allclose(power.pvalues(x, y, "distance"), expected, rtol=0.5, atol=0.05)


def test_the_readmes_example_runs(capsys):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    exec(text.split("```python\n")[1].split("```")[0], {})
    assert capsys.readouterr().out.strip() == text.split("```text\n")[1].split("```")[0].strip()


def test_the_reference_covers_every_option_name_and_limit():
    from nlc import cli, limits

    pages = {
        path.stem: path.read_text(encoding="utf-8")
        for path in (ROOT / "book/reference").glob("*.md")
    }
    for command in cli.parser()._subparsers._group_actions[0].choices.values():
        for action in command._actions[1:]:
            assert not action.option_strings or action.option_strings[0] in pages["commands"]
    assert all(f":: nlc.{name}\n" in pages["api"] for name in nlc.__all__)
    assert all(
        f"| {value:,} |" in pages["limits"]
        for name, value in vars(limits).items()
        if name.isupper()
    )
