"""From a text file or a workbook to numbered rows of text cells."""

import csv
import datetime
import gzip
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes
from pandas.io.common import get_handle

from nlc.messages import listed

Row = tuple[int, list[str]]
SAMPLED_ROWS = 300
"""A table's layout is judged from this many rows."""
normalized = partial(unicodedata.normalize, "NFC")  # Macs may write é as two characters.


def read_rows(path: Path, sheet: str | None = None) -> tuple[Iterator[Row], str]:
    """The rows that hold anything, each with its line number, and the delimiter."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        rows, delimiter = _workbook_rows(path, sheet), ""
    elif path.suffix.lower() == ".parquet":
        rows, delimiter = _parquet_rows(path), ""
    else:
        text = _text(path)
        delimiter = _delimiter(list(islice(_lines(text), SAMPLED_ROWS)))
        rows = _split(_lines(text), delimiter)
    return (row for row in rows if any(map(str.strip, row[1]))), delimiter


def _text(path: Path) -> str:
    if path.suffix.lower() in (".rds", ".rda", ".rdata"):
        raise ValueError("R's own files are not read: save the table with write.csv")
    try:
        with get_handle(path, "rb", compression="infer", is_text=False) as file:
            raw = file.handle.read()
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, lzma.LZMAError) as error:
        raise ValueError(f"it is not a whole {path.suffix} file ({error})") from None
    text = from_bytes(raw, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None or "\0" in str(text):
        raise ValueError("it is not text: save it as CSV, TSV, xlsx or h5ad")
    return normalized(str(text))


def _lines(text: str) -> Iterator[str]:
    return (f"{line[1]}\n" for line in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|$)", text))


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
        book, formulas = (openpyxl.load_workbook(path, True, data_only=k) for k in (True, False))
    except (zipfile.BadZipFile, KeyError):
        raise ValueError("it is not an xlsx workbook, whatever its name says") from None
    try:
        for each in *book.worksheets, *formulas.worksheets:
            each.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        filled = [s.title for s in book.worksheets if any(set(row) - {None} for row in s.values)]
        if sheet not in filled and (sheet is not None or len(filled) != 1):
            advice = "choose one with the sheet option, or save it alone"
            raise ValueError(f"its sheets are {listed(filled) or 'empty'}: {advice}")
        width, name = 0, sheet or filled[0]
        for number, (row, typed) in enumerate(
            zip(book[name], formulas[name].values, strict=True), 1
        ):
            if any(
                c.value is None and c.data_type == "n" and t
                for c, t in zip(row, typed, strict=True)
            ):
                raise ValueError(f"line {number} has a formula with no value: save it in Excel")
            width = max(width, len(row))  # A workbook leaves out a row's last empty cells.
            yield number, [_as_text(cell.value) for cell in row] + [""] * (width - len(row))
    finally:
        book.close()
        formulas.close()


def _parquet_rows(path: Path) -> Iterator[Row]:
    try:
        frame = pd.read_parquet(path)
    except ImportError:
        raise ValueError("Parquet needs pyarrow: install nlc with its parquet extra") from None
    frame = frame.reset_index(drop=isinstance(frame.index, pd.RangeIndex))
    yield 1, list(map(_as_text, frame.columns))
    yield from enumerate((list(map(_as_text, row)) for row in frame.itertuples(index=False)), 2)


def _as_text(cell: object) -> str:
    if isinstance(cell, datetime.datetime):  # A name that Excel took for a date, as Excel shows it.
        return f"{cell.day}-{cell:%b}"
    return "" if cell is None else normalized(str(cell))
