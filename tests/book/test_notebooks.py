"""Checks on the chapters that rerunning them does not make."""

import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest

import nlc
from nlcbook import Claim, Match, power
from nlcbook.explore import WIDGET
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
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            assert WIDGET not in output.get("data", {})
            if "image/png" in output.get("data", {}):
                assert cell.metadata.mystnb.image.alt


@pytest.mark.parametrize(
    "path", [p for p in NOTEBOOKS if p.name[0].isdigit()], ids=lambda path: path.stem
)
def test_every_chapter_teaches(path):
    text = path.read_text(encoding="utf-8")
    assert "{admonition} Aims" in text and "## Takeaways" in text
    assert text.count("{exercise}") == text.count("{solution-start}") >= 3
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


def test_verdicts():
    verdicts = [Match("", [1, 2], ours, 0.1).row()[-1] for ours in ([1, 2.05], [1, 3], [0, 3])]
    assert verdicts == ["reproduced", "partly reproduced", "not reproduced"]
    assert [Claim("", "", "", holds).row()[-1] for holds in (True, False, None)] == [
        "holds",
        "fails",
        "not checked",
    ]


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
