"""Chapters as plain notebooks, for JupyterLab and for download.

The site's markup means nothing to most notebook programs. A plain copy has the page's code, with
numbers, citations and captions written out and solutions folded.

``python -m nlcbook.plain FOLDER NOTEBOOK...`` writes copies, and never replaces an edited one.
"""

import hashlib
import re
import sys
from pathlib import Path
from typing import Any

import nbformat
from pybtex.database import parse_file

_GLUED = "application/papermill.record/text/plain"
_BLOCK = re.compile(r"^:::\{([\w-]+)\} ?(.*?)\n(?::\w+:.*?\n)*(.*?)^:::$", re.M | re.S)
_SOLUTION = re.compile(r"^:::\{solution-start\}.*?^:::$(.*)", re.M | re.S)
_FOLDED = r"<details><summary><b>Solution</b> (click to open)</summary>\1\n\n</details>"


def plain(path: Path) -> Any:
    """The plain copy of one of the book's notebooks."""
    notebook = nbformat.read(path, as_version=4)
    entries = parse_file(path.with_name("references.bib")).entries
    numbers = {
        output.metadata.scrapbook.name: output.data[_GLUED].strip("'")
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if _GLUED in output.get("data", {})
    }
    roles = {
        "glue:text": numbers.__getitem__,
        "cite:t": lambda key: _citation(entries[key], "{} ({})"),
        "cite:p": lambda keys: "({})".format(
            "; ".join(_citation(entries[key], "{}, {}") for key in keys.split(","))
        ),
        "term": lambda term: f"*{term.split(' <')[0]}*",
    }
    cells = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            text = re.sub(r"\{([\w:]+)\}`(.*?)`", lambda m: roles[m[1]](m[2]), cell.source)
            # Other chapters lie beside the copy. The site's pages and anchors do not.
            text = re.sub(r"\[([^]]*)\]\((?:#|reference/)[^)]*\)", r"\1", text)
            text = re.sub(r"\.ipynb#[^)]*", ".ipynb", text)
            text = _SOLUTION.sub(_FOLDED, text)
            cell.source = _BLOCK.sub(_block, text).strip()
            cells += [cell] if cell.source else []
            continue
        if "remove-cell" in cell.metadata.get("tags", []):  # The book's own checks.
            continue
        cell.outputs = [_still(o) for o in cell.outputs if _GLUED not in o.get("data", {})]
        cells.append(cell)
        if caption := cell.metadata.pop("mystnb", {}).get("figure", {}).get("caption"):
            cells.append(
                nbformat.v4.new_markdown_cell(f"**Figure.** {caption}", id=f"{cell.id}-caption")
            )
    notebook.cells = cells
    return notebook


def _citation(entry: Any, form: str) -> str:
    names = [" ".join(person.last_names) for person in entry.persons["author"]]
    authors = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
    fields = entry.fields
    address = f"doi.org/{fields['doi']}" if "doi" in fields else f"arxiv.org/abs/{fields['eprint']}"
    return f"[{form.format(authors, fields['year'])}](<https://{address}>)"


def _block(match: re.Match[str]) -> str:
    kind, title, body = (part.strip() for part in match.groups())
    if kind == "exercise":
        return f"### {title}\n\n{body}"
    if kind == "solution-end":
        return ""
    return "\n".join(
        f"> {line}" for line in [f"**{title or kind.title()}**", "", *body.split("\n")]
    )


def _still(output: Any) -> Any:
    """A figure with sliders, as its opening picture until the cell is run."""
    html = output.get("data", {}).get("text/html", "")
    if 'class="explore"' in html:
        opening = next(tag for tag in re.findall(r"<img .*?>", html) if '" hidden src=' not in tag)
        output.data["text/html"] = f"{opening}<p>Run the chapter to get this figure's sliders.</p>"
    return output


def copy(path: Path, folder: Path) -> None:
    """Put a chapter's plain copy in ``folder``, unless the one there holds someone's work."""
    text = nbformat.writes(plain(path))
    target, record = folder / path.name, folder / f".{path.stem}"
    written = record.read_text() if record.exists() else ""
    if not target.exists() or _digest(target.read_text(encoding="utf-8")) == written:
        target.write_text(text, encoding="utf-8")
        record.write_text(_digest(text))
    elif _digest(text) != written:
        print(f"Kept your {target}. The chapter has changed since: rename it to get the new one.")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for name in sys.argv[2:]:
        copy(Path(name), Path(sys.argv[1]))
