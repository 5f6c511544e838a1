"""Pages as plain notebooks, for JupyterLab and for download.

A plain copy has the page's code and none of the book's own checks. Its numbers, citations and
captions are written out, and each exercise has an empty cell in place of its solution.
"""

import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from nlcbook.markup import Page

SOLUTIONS = "solutions"  # The folder for copies that have them.
_KERNEL = {"name": "python3", "display_name": "Python 3"}
_GLUED = "application/papermill.record/text/plain"


def plain(book: Path, path: Path, solved: bool = False) -> Any:
    """The plain copy of one of the book's pages."""
    if path.suffix == ".md":
        notebook = new_notebook(cells=[new_markdown_cell(path.read_text("utf-8"), id="text")])
        notebook.metadata.kernelspec = _KERNEL  # Or opening it would ask for one.
    else:
        notebook = nbformat.read(path, as_version=4)
    numbers = {
        output.metadata.scrapbook.name: output.data[_GLUED].strip("'")
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if _GLUED in output.get("data", {})
    }
    page = Page(book, path, book / SOLUTIONS if solved else path.parent, numbers)
    cells, in_solution = [], False
    for cell in notebook.cells:
        in_solution |= "{solution-start}" in cell.source
        left_out = "remove-cell" in cell.metadata.get("tags", []) or (in_solution and not solved)
        in_solution &= "{solution-end}" not in cell.source
        answer = [new_code_cell("# Your answer", id=f"{cell.id}-answer")]
        answer = answer if "{exercise}" in cell.source and not solved else []
        cells += [] if left_out else _copied(cell, page) + answer
    notebook.cells = [cell for cell in cells if cell.source]
    return notebook


def _copied(cell: Any, page: Page) -> list[Any]:
    if cell.cell_type == "markdown":
        return [new_markdown_cell(page.written_out(cell.source), id=cell.id)]
    if "remove-input" in cell.metadata.get("tags", []):  # It needs the book's source to run.
        tables = "".join(output.data["text/html"] for output in cell.outputs)
        return [new_markdown_cell(page.written_out(tables), id=cell.id)]
    cell.outputs = [_still(o) for o in cell.outputs if _GLUED not in o.get("data", {})]
    if caption := cell.metadata.pop("mystnb", {}).get("figure", {}).get("caption"):
        return [cell, new_markdown_cell(f"**Figure.** {caption}", id=f"{cell.id}-caption")]
    return [cell]


def _still(output: Any) -> Any:
    """A figure with sliders, as its opening picture. Until it has run, a notebook is not trusted
    to move them."""
    html = output.get("data", {}).get("text/html", "")
    if 'class="explore"' in html:
        opening = next(tag for tag in re.findall(r"<img .*?>", html) if '" hidden src=' not in tag)
        output.data["text/html"] = f"{opening}<p>Run the chapter to get this figure's sliders.</p>"
    return output
