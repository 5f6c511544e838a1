"""Reading cells as numbers, without guessing where a comma or a point could mean two things."""

import re
from collections.abc import Iterable

import numpy as np

from nlc.arrays import Array

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "?", "<na>"}
_NUMBER = re.compile(r"[-+−]?([.,]?\d[\d.,\s]*([eE][-+]?\d+)?|inf|infinity)", re.IGNORECASE)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number under some convention."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The point or the comma, as the cells show it. Empty if they show neither; raises if 1,234 could be either."""
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    for mark, other in (",.", ".,"):
        marked = [cell for cell in numbers if mark in cell]
        if any(other in cell and cell.rfind(mark) > cell.rfind(other) for cell in marked):
            return mark
        if any(cell.count(mark) > 1 for cell in marked):
            return other
    mark = "," if any("," in cell for cell in numbers) else "."
    marked = [cell for cell in numbers if mark in cell]
    grouped = marked and all(_grouped(mark).fullmatch(cell) for cell in marked)
    usual = "," if delimiter == ";" else "."
    # Whole numbers that run into the hundreds and stop there suggest that the rest are thousands.
    digits = max((len(cell) for cell in numbers if cell.isdigit()), default=0)
    if grouped and (mark != usual or (digits == 3 and len(marked) > 5)):
        advice = "give the decimal option, '.' or ','"
        raise ValueError(f"{marked[0]!r} could be a decimal or a number in the thousands: {advice}")
    return mark if marked else ""


def _grouped(separator: str) -> re.Pattern[str]:
    return re.compile(rf"[-+]?[1-9]\d{{0,2}}([{separator}\s]\d{{3}})+(?:[^\d{separator}]\d+)?")


def to_numbers(cells: list[str], decimal: str) -> Array:
    """A row's values. A cell that is no number raises ValueError with its position."""
    if decimal != ",":
        try:
            return np.array(cells, dtype=float)
        except ValueError:  # Some cell needs more care.
            pass
    values, thousands = np.empty(len(cells)), "." if decimal == "," else ","
    for k, cell in enumerate(cells):
        cell = cell.strip().replace("−", "-")
        if thousands in cell or len(cell.split()) > 1:
            clear = decimal and _grouped(thousands).fullmatch(cell)
            cell = re.sub(rf"[{thousands}\s]", "", cell) if clear else "unclear"
        try:
            values[k] = np.nan if cell.lower() in MISSING else float(cell.replace(",", "."))
        except ValueError:
            raise ValueError(k) from None
    return values
