"""Finding the header and the genes among a file's rows."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import accumulate, chain, islice

import numpy as np
import pandas as pd

from nlc import limits
from nlc.messages import listed
from nlc.reading.columns import HEADER_WORD, NOT_A_GENE, choose_columns, plain
from nlc.reading.matrices import Matrix
from nlc.reading.numbers import decimal_mark, is_number, is_value, to_numbers
from nlc.reading.rows import SAMPLED_ROWS, Row


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def skip_preamble(rows: Iterator[Row]) -> Iterator[Row]:
    """Start at the header: past comments, GEO's metadata and title lines."""
    before = None
    for row in rows:
        if not row[1][0].startswith(("#", "!")) and _filled(row[1]) > 1:
            break
        before = row
    else:
        raise ValueError("it holds no table with more than one column")
    head = [row, *islice(rows, SAMPLED_ROWS)]
    width = Counter(_filled(cells) for _, cells in head).most_common(1)[0][0]
    while len(head) > 2 and 2 * _filled(head[0][1]) < width and _filled(head[1][1]) >= width - 1:
        head.pop(0)  # A title that happens to hold the delimiter.
    commented = before and before[1][0].startswith("#") and len(before[1]) == len(row[1])
    if before and commented and is_value(row[1][-1]):
        head.insert(0, (before[0], [before[1][0].lstrip("# "), *before[1][1:]]))
    return chain(head, rows)


def parse_table(
    rows: Iterator[Row],
    delimiter: str,
    decimal: str | None,
    transposed: bool,
    samples: Collection[str],
    notes: list[str],
) -> Matrix:
    """The numbers under the header, and the columns of names. ``notes`` get what was left out."""
    opening = list(islice(rows, 2))
    geo = bool(opening) and opening[0][1][0].startswith("!")
    gct = len(opening) == 2 and opening[0][1][0].strip() in ("#1.2", "#1.3")
    # GCT's second line counts genes, samples, annotation columns and annotation rows.
    sizes = [int(cell) for cell in (opening[1][1] if gct else []) if cell.strip().isdigit()]
    sizes += [0] * 4
    rows = rows if gct else skip_preamble(chain(opening, rows))
    header = [cell.strip() for cell in next(rows, (0, [""]))[1]]
    limits.require_table(sizes[0], len(header) - 1)
    body = _gene_rows(islice(rows, sizes[3], None), notes)
    head = list(islice(body, SAMPLED_ROWS))
    if not head:
        hint = ": for sequencing series, GEO keeps the counts in the supplementary files"
        raise ValueError(f"its table has no rows{hint if geo else ''}")
    one_longer = all(len(cells) == len(header) + 1 for _, cells in head[:5])
    if one_longer and any(cells[-1].strip() for _, cells in head):
        header.insert(0, "")  # R writes no name above the row names.
    below, after = head[0][1], head[min(1, len(head) - 1)][1]
    unnamed = len(set(header)) < len(header) and not below[0] and after[0]
    if len(head) > 1 and (unnamed or HEADER_WORD.fullmatch(plain(below[0]))):
        # Under a merged cell, all names but the first are blank.
        above: Iterator[str] = accumulate(header[1:], lambda before, name: name or before)
        header[1:] = [f"{a}_{b.strip()}".strip("_") for a, b in zip(above, below[1:], strict=False)]
        notes.append(f"line {head.pop(0)[0]}, a second header, after adding it to the names")
    sampled = [cells for _, cells in head[: max(5, 100_000 // len(header))]]
    naming, columns = choose_columns(header, sampled, sizes[2], transposed, samples, notes)
    numbers = (cells[k] for cells in sampled for k in columns if k < len(cells))
    decimal = decimal or decimal_mark(numbers, delimiter)
    names, values = [], []
    for line, cells in chain(head, body):
        if len(cells) <= max(naming[0], columns[-1]) or _filled(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, and the header {len(header)}")
        names.append([cells[k].strip() if k < len(cells) else "" for k in naming])
        own = [cells[k] for k in columns]
        if not decimal and "." in "".join(own):
            decimal = decimal_mark((cell for cell in own if "." in cell), delimiter)
        limits.require_table(len(names), len(columns))
        try:
            values.append(to_numbers(own, decimal))
        except ValueError as error:
            k = columns[error.args[0]]
            place, fault = f"line {line}, column {header[k]!r}", f"{cells[k]!r} is not a number"
            hint = " without the decimal option" if is_number(cells[k]) else ""
            raise ValueError(f"{place}: {fault}{hint}") from None
    if gct and len(names) != sizes[0]:
        raise ValueError(f"line 2 promises {sizes[0]} rows, but there are {len(names)}")
    genes, table = pd.DataFrame(names, columns=[header[k] for k in naming]), np.array(values)
    each = len(genes) / genes.iloc[:, 0].nunique()
    if each >= 3 and np.sum(pd.DataFrame(table[:, :20]).nunique() > each) == 1:
        raise ValueError("it is a long table, with a row for each value: give each sample a column")
    index = pd.Index(genes.iloc[:, 0]).rename(header[naming[0]] or None)
    obs = pd.DataFrame(index=[header[k] for k in columns])
    return table, genes.iloc[:, 1:].set_axis(index), obs


def _gene_rows(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    """Leave out comments, footnotes and the counting programs' summary rows."""
    summaries, bare = [], []
    for line, cells in rows:
        name = cells[0].strip()
        alone = not any(map(str.strip, cells[1:]))
        prose = " " in name and not any(c.strip() and is_value(c) for c in cells[1:])
        if NOT_A_GENE.fullmatch(name):
            summaries.append(name)
        elif (alone and (len(cells) == 1 or name.startswith(("#", "!")))) or prose:
            bare += [] if name.startswith(("#", "!")) else [name]
        else:
            yield line, cells
    notes += [f"summary rows {listed(summaries)}"] if summaries else []
    notes += [f"lines with no values, {listed(bare)}"] if bare else []
