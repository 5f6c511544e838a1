"""The plain copies that readers download, or open with ``make lab``."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest

from nlcbook.plain import copy, plain

BOOK = Path(__file__).parents[2] / "book"
FIRST = BOOK / "01-beyond-pearson.ipynb"


def sources(notebook, kind):
    return [
        cell.source
        for cell in notebook.cells
        if cell.cell_type == kind and "remove-cell" not in cell.metadata.get("tags", [])
    ]


@pytest.mark.parametrize("path", sorted(BOOK.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_copy_has_the_same_code_and_none_of_the_sites_markup(path):
    original, copied = nbformat.read(path, 4), plain(path)
    nbformat.validate(copied)
    assert sources(copied, "code") == sources(original, "code")
    assert "remove-cell" not in nbformat.writes(copied)
    prose = "\n".join(sources(copied, "markdown"))
    assert not re.search(r":::|^:\w+:|\{[\w:]+\}`", prose, re.M)
    assert all((BOOK / name).is_file() for name in re.findall(r"\]\((?!<https)(.*?)\)", prose))
    assert prose.count("<details>") == path.read_text(encoding="utf-8").count("{solution-start}")
    assert 'type=\\"range\\"' not in nbformat.writes(copied)


def test_numbers_citations_and_captions_are_written_out():
    prose = "\n".join(sources(plain(FIRST), "markdown"))
    (r,) = re.findall(r'"r = (\S+)\\n"', FIRST.read_text(encoding="utf-8"))
    assert f"leave $r$ = {r}." in prose
    assert "[Chen et al. (2010)](<https://doi.org/10.1198/jcgs.2010.08160>)" in prose
    assert "([Phipson and Smyth, 2010](" in prose
    assert "**Figure.** Each point is one probe." in prose


def test_a_copy_follows_the_book_until_it_is_edited(tmp_path, capsys):
    shutil.copy(BOOK / "references.bib", tmp_path)
    (lab := tmp_path / "lab").mkdir()
    chapter, mine = tmp_path / "c.ipynb", lab / "c.ipynb"

    def publish(text):
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text)]), chapter)
        copy(chapter, lab)

    publish("first")
    publish("second")
    assert "second" in mine.read_text()
    mine.write_text(edited := mine.read_text().replace("second", "my own"))
    copy(chapter, lab)
    assert mine.read_text() == edited and not capsys.readouterr().out
    publish("third")
    assert mine.read_text() == edited and "Kept your" in capsys.readouterr().out
