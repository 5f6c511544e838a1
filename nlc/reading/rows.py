"""From a text file or a workbook to numbered rows of text cells."""

import csv
import datetime
import gzip
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from nlc.messages import listed

Row = tuple[int, list[str]]
SAMPLED_ROWS = 300
"""A table's layout is judged from this many rows."""


def read_rows(path: Path, sheet: str | None = None) -> tuple[Iterator[Row], str]:
    """The rows that hold anything, each with its line number, and the delimiter."""
    if path.suffix.lower() in (".xls", ".ods", ".rds", ".rda", ".mtx", ".h5", ".loom", ".gctx"):
        raise ValueError(f"{path.suffix} files are not read: save it as CSV, TSV, xlsx or h5ad")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        rows, delimiter = _workbook_rows(path, sheet), ""
    else:
        lines = _lines(path)
        head = list(islice(lines, SAMPLED_ROWS))
        delimiter = _delimiter(head)
        rows = _split(chain(head, lines), delimiter)
    return (row for row in rows if any(map(str.strip, row[1]))), delimiter


def _lines(path: Path) -> Iterator[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text: save it as 'CSV UTF-8' or as xlsx") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"it is not a whole gzip file ({error})") from None


def _delimiter(head: list[str]) -> str:
    """The first of tab, semicolon, comma, bar and space that cuts most lines into equal parts."""
    lines = [line for line in head if line.strip() and not line.lstrip('"').startswith(("#", "!"))]

    def agreement(delimiter: str) -> float:
        widths = Counter(len(cells) for _, cells in _split(iter(lines), delimiter, strict=False))
        commonest = max((count for width, count in widths.items() if width > 1), default=0)
        return commonest / max(1, widths.total())

    shares = {delimiter: agreement(delimiter) for delimiter in "\t;,| "}
    if shares[","] > shares[";"]:  # Semicolons may part the names of a group of proteins.
        del shares[";"]
    return next(d for d, share in shares.items() if share >= min(0.6, max(shares.values())))


def _split(lines: Iterator[str], delimiter: str, strict: bool = True) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    reader, first = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    csv.field_size_limit(2**27)  # featureCounts lists every exon of a gene in one cell.
    for cells in reader:
        if strict and reader.line_num > first and any("\n" in c and delimiter in c for c in cells):
            raise ValueError(f"line {first} opens a quotation mark that it does not close")
        yield first, cells
        first = reader.line_num + 1


def _workbook_rows(path: Path, sheet: str | None) -> Iterator[Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError("it is not an xlsx workbook, whatever its name says") from None
    try:
        for each in book.worksheets:
            each.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        filled = [s.title for s in book.worksheets if any(set(row) - {None} for row in s.values)]
        if sheet not in filled and (sheet is not None or len(filled) != 1):
            advice = "choose one with the sheet option, or save it alone"
            raise ValueError(f"its sheets are {listed(filled) or 'empty'}: {advice}")
        width = 0
        for number, row in enumerate(book[sheet or filled[0]].values, 1):
            width = max(width, len(row))  # A workbook leaves out a row's last empty cells.
            yield number, [_as_text(cell) for cell in row] + [""] * (width - len(row))
    finally:
        book.close()


def _as_text(cell: object) -> str:
    if isinstance(cell, datetime.datetime):  # A name that Excel took for a date, as Excel shows it.
        return f"{cell.day}-{cell:%b}"
    return "" if cell is None else str(cell)
