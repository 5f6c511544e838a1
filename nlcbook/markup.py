"""The site's markup, written out as Markdown that any notebook program shows."""

import inspect
import os
import pkgutil
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from docutils.nodes import make_id
from pybtex.database import parse_file

_BLOCK = re.compile(r"^(:::|```)\{([\w-]+)\} ?(.*?)\n((?::\w[\w-]*:.*?\n)*)(.*?)^\1$", re.M | re.S)
_OBJECT = re.compile(r"^\.\. auto(\w+):: ([\w.]+)", re.M)
_HEADING = re.compile(r"^#+ (.*)", re.M)


@dataclass(frozen=True)
class Page:
    """A page of the ``book``, the ``folder`` that its copy goes in, and the numbers that it quotes."""

    book: Path
    path: Path
    folder: Path
    numbers: dict[str, str] = field(default_factory=dict)

    def written_out(self, text: str) -> str:
        text = _BLOCK.sub(lambda block: self._block(*block.groups()[1:]), text)
        text = re.sub(r"(\]\(|href=\")(?!<?https?:)([^)\s\"]+)", self._link, text)
        return re.sub(r"\{([\w:]+)\}`(.*?)`", lambda role: self._role(*role.groups()), text).strip()

    def address(self, target: Path, heading: str = "") -> str:
        """The way to a page's copy. JupyterLab's anchor is the heading, with hyphens for spaces."""
        name = "" if target == self.path else os.path.relpath(target, self.folder)
        anchor = heading and "#" + heading.replace("`", "").replace(" ", "-")
        return re.sub(r"\.md$", ".ipynb", Path(name).as_posix() if name else "") + anchor

    def _link(self, link: re.Match[str]) -> str:
        name, _, slug = link[2].partition("#")
        if slug.startswith("nlc."):
            pages = (self.book / "reference" / page for page in ("api.md", "library.md"))
            return link[1] + self.address(next(p for p in pages if slug in _headings(p)), slug)
        target = self.path.parent / name.replace(".html", ".ipynb") if name else self.path
        target = Path(os.path.normpath(target))
        return link[1] + self.address(target, slug and _headings(target)[slug])

    def _role(self, role: str, text: str) -> str:
        entries, glossary = _entries(self.book), self.book / "reference" / "glossary.md"
        if role == "term":
            shown, _, term = text.rstrip(">").partition(" <")
            return f"[{shown}]({self.address(glossary, _headings(glossary)[_slug(term or shown)])})"
        if role == "cite:p":
            return f"({'; '.join(_citation(entries[key], '{}, {}') for key in text.split(','))})"
        return _citation(entries[text], "{} ({})") if role == "cite:t" else self.numbers[text]

    def _block(self, kind: str, title: str, options: str, body: str) -> str:
        given, here = dict(re.findall(r":([\w-]+): ?(.*)", options)), self.path.parent
        kinds: dict[str, Callable[[], str]] = {
            "exercise": lambda: f"### {title}\n\n{body}",
            "solution-start": lambda: "**Solution.**",
            "solution-end": lambda: "",
            "include": lambda: (here / title).read_text(encoding="utf-8"),
            "literalinclude": lambda: _source(title, given["pyobject"]),
            "eval-rst": lambda: "\n\n".join(_described(*named) for named in _objects(body)),
            "glossary": lambda: re.sub(r"^(\w.*)\n +", r"### \1\n\n", body, flags=re.M),
            "csv-table": lambda: pd.read_csv(here / given["file"], sep="\t").to_html(index=False),
            "bibliography": lambda: "\n".join(map(_listed, _entries(self.book).values())),
        }
        if kind in kinds:
            return kinds[kind]()
        return textwrap.indent(f"**{title or kind.title()}**\n\n{body.strip()}", "> ", bool)


def section_id(path: Path, slug: str) -> str:
    """The id on the site of the section that the book's Markdown links to by this slug."""
    return make_id(_headings(path)[slug])


def _slug(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


@cache
def _headings(path: Path) -> dict[str, str]:
    """The headings of a page's copy, by their slugs and by their ids on the site."""
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, as_version=4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    else:
        text = path.read_text(encoding="utf-8")
    terms = re.findall(r"^(\w.*)\n  \S", text, re.M) if "{glossary}" in text else []
    headings = {f(h): h for f in (make_id, _slug) for h in _HEADING.findall(text) + terms}
    return headings | {name: name for name, _ in _objects(text)}


def _objects(text: str) -> Iterator[tuple[str, Any]]:
    """Whatever a page documents, with the members of its modules."""
    for kind, name in _OBJECT.findall(text):
        yield name, (found := pkgutil.resolve_name(name))
        for member, value in vars(found).items() if kind == "module" else ():
            if getattr(value, "__module__", "").startswith(name) and member[0] != "_":
                yield f"{name}.{member}", value


def _described(name: str, value: Any) -> str:
    call = ""
    if inspect.isfunction(value):
        bare = [p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()]
        call = textwrap.fill(f"{name}{inspect.Signature(bare)}", 96) + "\n\n"
    text = re.sub(r":\w+:`", "`", inspect.getdoc(value) or "")
    return f"### {name}\n\n```text\n{call}{text}\n```"


def _source(file: str, name: str) -> str:
    module = ".".join(Path(file.lstrip("./")).with_suffix("").parts)
    return f"```python\n{inspect.getsource(pkgutil.resolve_name(f'{module}:{name}'))}```"


@cache
def _entries(book: Path) -> Any:
    return parse_file(book / "references.bib").entries


def _citation(entry: Any, form: str) -> str:
    names = [" ".join(person.last_names) for person in entry.persons["author"]]
    authors = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
    fields = entry.fields
    address = f"doi.org/{fields['doi']}" if "doi" in fields else f"arxiv.org/abs/{fields['eprint']}"
    return f"[{form.format(authors, fields['year'])}](<https://{address}>)"


def _listed(entry: Any) -> str:
    return f"- {_citation(entry, '{} ({})')}. {re.sub('[{}]', '', entry.fields['title'])}."
