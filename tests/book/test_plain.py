"""The plain copies that readers download, or open with ``make lab``."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from nlc.datasets import registry
from nlcbook.lab import fill
from nlcbook.plain import plain

BOOK = Path(__file__).parents[2] / "book"
CHAPTERS = sorted(BOOK.glob("[0-9]*.ipynb"))


def sources(notebook, kind):
    return [
        cell.source
        for cell in notebook.cells
        if cell.cell_type == kind and "remove-cell" not in cell.metadata.get("tags", [])
    ]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    folder = {"metadata": {"path": tmp_path}}
    return lambda copy, **how: NotebookClient(copy, resources=folder, **how).execute()


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_solutions_are_in_a_copy_of_their_own(path):
    original, solved, unsolved = nbformat.read(path, 4), plain(BOOK, path, True), plain(BOOK, path)
    assert sources(solved, "code") == sources(original, "code")
    start = [cell.source.endswith("## Exercises") for cell in unsolved.cells].index(True) + 1
    questions, answers = unsolved.cells[start::2], unsolved.cells[start + 1 :: 2]
    assert len(questions) == len(answers) == path.read_text(encoding="utf-8").count("{exercise}")
    assert all(cell.source.startswith("### ") for cell in questions)
    assert all(cell.source == "# Your answer" and not cell.outputs for cell in answers)


def test_the_lab_has_none_of_the_sites_markup_and_every_link_leads_somewhere(tmp_path):
    fill(BOOK, tmp_path, [])
    copies = {path: nbformat.read(path, 4) for path in tmp_path.rglob("*.ipynb")}
    texts = {path: "\n".join(sources(copy, "markdown")) for path, copy in copies.items()}
    links = 0
    for path, prose in texts.items():
        nbformat.validate(copies[path])
        assert not re.search(r":::|```\{|\{[\w:]+\}`", prose), path
        assert not re.search(r'remove-cell|type=\\"range', nbformat.writes(copies[path]))
        for name, anchor in re.findall(r'(?:\]\(|href=")(?!<?http)([^#)"]*)#?([^)"]*)', prose):
            headings = re.findall(
                r"^#+ (.*)", texts[(path.parent / name).resolve() if name else path], re.M
            )
            assert not anchor or anchor in [h.replace("`", "").replace(" ", "-") for h in headings]
            links += 1
    assert links > 500


def test_numbers_citations_and_captions_are_written_out():
    prose = "\n".join(sources(plain(BOOK, CHAPTERS[0]), "markdown"))
    (r,) = re.findall(r'"r = (\S+)\\n"', CHAPTERS[0].read_text(encoding="utf-8"))
    assert f"they leave $r$ = {r}." in prose
    assert "[Chen et al. (2010)](<https://doi.org/10.1198/jcgs.2010.08160>)" in prose
    assert "([Phipson and Smyth, 2010](" in prose
    assert "**Figure.** Each point is one probe." in prose
    assert "[`nlc.correlate`](reference/api.ipynb#nlc.correlate)" in prose
    assert "[permutation test](reference/glossary.ipynb#Permutation-test)" in prose


def test_a_copy_follows_the_book_until_it_is_edited(tmp_path, capsys):
    (book := tmp_path / "book").mkdir()
    shutil.copy(BOOK / "references.bib", book)
    lab = tmp_path / "lab"
    mine = lab / "01-c.ipynb"

    def publish(text, name=mine.name):
        cell = nbformat.v4.new_code_cell(text, id="cell")
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), book / name)
        fill(book, lab, [])

    publish("first")
    publish("second")
    assert "second" in mine.read_text()
    mine.write_text(edited := mine.read_text().replace("second", "my own"))
    fill(book, lab, [])
    assert mine.read_text() == edited and not capsys.readouterr().out
    publish("third")
    assert mine.read_text() == edited and "Kept your" in capsys.readouterr().out

    for k in (1, 2):
        mine.write_text(edited + "\n" * k)
        fill(book, lab, ["1"])
        assert "third" in mine.read_text()
    assert (lab / "01-c-yours-1.ipynb").read_text() == edited + "\n"
    assert (lab / "01-c-yours-2.ipynb").read_text() == edited + "\n\n"
    with pytest.raises(SystemExit, match="no chapter 7"):
        fill(book, lab, ["7"])

    mine.write_text(edited)
    (book / mine.name).unlink()
    publish("renumbered", "02-c.ipynb")
    assert mine.read_text() == edited
    assert [path.name for path in lab.glob("solutions/*.ipynb")] == ["02-c.ipynb"]


@pytest.mark.parametrize("n, shape", [(20, "line"), (300, "ring")])
def test_a_reader_may_change_the_data(n, shape, run):
    copy = plain(BOOK, BOOK / "04-correlation-integral.ipynb")
    first = next(cell for cell in copy.cells if "n = 100" in cell.source)
    first.source = first.source.replace("n = 100", f"n = {n}").replace('"parabola"', f'"{shape}"')
    copy.cells = [cell for cell in copy.cells if "nlcbook.power" not in cell.source]  # Other data.
    assert f"couples = {n * (n - 1) // 2:,}" in nbformat.writes(run(copy))


def test_without_the_data_one_message_names_every_file(run, tmp_path, monkeypatch):
    monkeypatch.setenv("NLC_DATA_DIR", "nothing")
    copy = plain(BOOK, CHAPTERS[0])
    copy.cells = copy.cells[:2]
    (error,) = run(copy, allow_errors=True).cells[1].outputs
    (message,) = error.traceback
    assert all(name in message for name in [*registry().index, str(tmp_path / "nothing")])


def test_make_finds_a_relative_data_folder():
    rule = "where: ; @echo $$NLC_DATA_DIR"
    command, given = ["make", "-s", "--eval", rule, "where"], {"NLC_DATA_DIR": "class data"}
    found = subprocess.check_output(command, cwd=BOOK.parent, env=os.environ | given, text=True)
    assert found.strip() == str(BOOK.parent / "class data")
