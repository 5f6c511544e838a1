"""A reader's own folder of notebooks: ``python -m nlcbook.lab BOOK FOLDER [CHAPTER...]``.

A copy follows the book until it is edited, and is then left alone. For the chapters whose numbers
are given, an edited copy is renamed to make way for a fresh one.
"""

import hashlib
import itertools
import sys
from pathlib import Path

import nbformat

from nlcbook.plain import SOLUTIONS, plain


def fill(book: Path, folder: Path, fresh: list[str]) -> None:
    """Copy the chapters, the same with their solutions, and the reference pages."""
    chapters = {str(int(path.name[:2])): path for path in book.glob("[0-9]*.ipynb")}
    if unknown := [number for number in fresh if number.lstrip("0") not in chapters]:
        raise SystemExit(f"There is no chapter {unknown[0]}: give a number up to {len(chapters)}.")
    for number in fresh:
        _set_aside(folder / chapters[number.lstrip("0")].name)
    pages = [*book.glob("*.ipynb"), *book.glob("reference/*.md")]
    copies = {p.relative_to(book).with_suffix(".ipynb"): plain(book, p) for p in pages}
    copies |= {Path(SOLUTIONS, p.name): plain(book, p, solved=True) for p in chapters.values()}
    for old in list(folder.rglob("*.ipynb")):
        if old.relative_to(folder) not in copies and _untouched(old):
            old.unlink()
    for name, notebook in copies.items():
        _write(folder / name, nbformat.writes(notebook))


def _write(target: Path, text: str) -> None:
    if not target.exists() or _untouched(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")
        _record(target).write_text(_digest(text))
    elif _digest(text) != _written(target):
        print(f"Kept your {target}. The book has changed since: rename it to get the new one.")


def _set_aside(copy: Path) -> None:
    if copy.exists() and not _untouched(copy):
        names = (copy.with_stem(f"{copy.stem}-yours-{k}") for k in itertools.count(1))
        print(f"Your work is now in {copy.rename(next(n for n in names if not n.exists()))}.")


def _record(copy: Path) -> Path:
    return copy.with_name(f".{copy.stem}")


def _written(copy: Path) -> str:
    """The digest of what we last wrote there."""
    return _record(copy).read_text() if _record(copy).exists() else ""


def _untouched(copy: Path) -> bool:
    return _digest(copy.read_text(encoding="utf-8", errors="replace")) == _written(copy)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


if __name__ == "__main__":
    fill(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
