"""Finding the header, the gene names and the sample columns among a file's rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd

from nlc import limits
from nlc.messages import listed, warn
from nlc.reading.numbers import decimal_mark, is_missing, is_number, to_numbers
from nlc.reading.rows import SAMPLED_ROWS, Row

# Column names, lower-cased and without punctuation, that are never samples even if numeric.
_NAMES = re.compile(
    r"(gene|transcript|probe(set)?|feature|target|tracking|sample|entrez|ensembl|ncbi|hgnc|mgi|tax|orf|protein|locus)*"
    r"(id|idref|name|symbol)?(?<=.)s?"
)
_ANNOTATION = re.compile(
    r"description|chr(om(osome)?)?(name)?|seqnames?|strand|width|gccontent|gweight|gorder"
    r"|(gene|tx|chrom)?(start|end|stop)(pos(ition)?)?|(row)?(total|sum|mean|average)"
    r"|(gene|transcript|exon|eff|effective)?length(bp|kb)?"
    r"|basemean|log2?f(old)?c(hange)?|lfcse|logcpm|aveexpr|stat|[pq]val(ue)?|padj|adjpval|fdr"
)
_ONE_SAMPLE = {"numreads": "Salmon", "estcounts": "kallisto", "expectedcount": "RSEM"}
_NOT_A_GENE = re.compile(
    r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?|sum)"
)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)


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
    if before and commented and _is_value(row[1][-1]):
        head.insert(0, (before[0], [before[1][0].lstrip("# "), *before[1][1:]]))
    return chain(head, rows)


def parse_table(
    rows: Iterator[Row], delimiter: str, decimal: str | None, transposed: bool
) -> pd.DataFrame:
    """The numbers under the header. ``attrs["dropped"]`` says what was left out."""
    opening = list(islice(rows, 2))
    geo = bool(opening) and opening[0][1][0].startswith("!")
    gct = len(opening) == 2 and opening[0][1][0].strip() in ("#1.2", "#1.3")
    # GCT's second line counts genes, samples, annotation columns and annotation rows.
    sizes = [int(cell) for cell in (opening[1][1] if gct else []) if cell.strip().isdigit()]
    sizes += [0] * 4
    rows = rows if gct else skip_preamble(chain(opening, rows))
    header = [cell.strip() for cell in next(rows, (0, [""]))[1]]
    limits.require_table(sizes[0], len(header) - 1)
    notes: list[str] = []
    body = _gene_rows(islice(rows, sizes[3], None), notes)
    head = list(islice(body, SAMPLED_ROWS))
    if not head:
        hint = ": for sequencing series, GEO keeps the counts in the supplementary files"
        raise ValueError(f"its table has no rows{hint if geo else ''}")
    one_longer = all(len(cells) == len(header) + 1 for _, cells in head[:5])
    if one_longer and any(cells[-1].strip() for _, cells in head):
        header.insert(0, "")  # R writes no name above the row names.
    sampled = [cells for _, cells in head[: max(5, 100_000 // len(header))]]
    name_at, columns = _choose_columns(header, sampled, sizes[2], transposed, notes)
    numbers = (cells[k] for cells in sampled for k in columns if k < len(cells))
    decimal = decimal or decimal_mark(numbers, delimiter)
    names, values = [], []
    for line, cells in chain(head, body):
        if len(cells) <= max(name_at, columns[-1]) or _filled(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, and the header {len(header)}")
        if not cells[name_at].strip():
            raise ValueError(f"line {line} has values but no name")
        names.append(cells[name_at].strip())
        limits.require_table(len(names), len(columns))
        try:
            values.append(to_numbers([cells[k] for k in columns], decimal))
        except ValueError as error:
            k = columns[error.args[0]]
            place, fault = f"line {line}, column {header[k]!r}", f"{cells[k]!r} is not a number"
            hint = " without the decimal option" if is_number(cells[k]) else ""
            raise ValueError(f"{place}: {fault}{hint}") from None
    if gct and len(names) != sizes[0]:
        raise ValueError(f"line 2 promises {sizes[0]} rows, but there are {len(names)}")
    genes = pd.Index(names, name=header[name_at] or None)
    table = pd.DataFrame(np.array(values), genes, [header[k] for k in columns])
    table.attrs["dropped"] = notes
    return table


def _gene_rows(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    """Leave out comments, footnotes and the counting programs' summary rows."""
    summaries, bare = [], []
    for line, cells in rows:
        name = cells[0].strip()
        alone = not any(map(str.strip, cells[1:]))
        prose = " " in name and not any(c.strip() and _is_value(c) for c in cells[1:])
        if _NOT_A_GENE.fullmatch(name):
            summaries.append(name)
        elif (alone and (len(cells) == 1 or name.startswith(("#", "!")))) or prose:
            bare += [] if name.startswith(("#", "!")) else [name]
        else:
            yield line, cells
    notes += [f"summary rows {listed(summaries)}"] if summaries else []
    notes += [f"lines with no values, {listed(bare)}"] if bare else []


def _choose_columns(
    header: list[str], sampled: list[list[str]], skip: int, transposed: bool, notes: list[str]
) -> tuple[int, list[int]]:
    """The column of names, and the columns of samples."""
    for tool in filter(None, map(_ONE_SAMPLE.get, map(_plain, header))):
        raise ValueError(f"it is {tool}'s output for one sample: merge the samples into one table")
    down = [
        [cells[k] for cells in sampled if k < len(cells) and not is_missing(cells[k])]
        for k in range(len(header))
    ]
    text = [2 * sum(map(is_number, cells)) < len(cells) for cells in down]
    follow = (a.isdigit() and b == str(int(a) + 1) for a, b in pairwise(down[0]))
    counted = len(down[0]) > 1 and all(follow)
    naming = [_NAMES.fullmatch(_plain(name)) is not None for name in header]
    name_at = next((k for k, cells in enumerate(down) if cells or header[k]), 0)
    numeric, first = not (name_at or text[0] or naming[0]), f"its first column, {header[0]!r},"
    if numeric and any(text):  # Row numbers, or a sample, before the names.
        if header[0] or counted:
            name_at = max(range(len(header)), key=lambda k: (text[k], naming[k]))
        if header[0] and not (counted or naming[name_at]):
            raise ValueError(f"{first} holds numbers: call it 'id', or put the gene names first")
    elif numeric and header[0]:
        like_a_sample = len({re.sub(r"\d", "", name) for name in header[:2]}) == 1
        if like_a_sample or not all(cell.strip().isdigit() for cell in down[0]):
            raise ValueError(f"{first} looks like a sample: add a column of gene names")
    columns, annotation = [], []
    for k in range(1 if counted or not header[0] else 0, len(header)):
        if k == name_at:
            continue
        # In a transposed file the columns are genes, and a gene may have any name.
        known = not transposed and (naming[k] or _ANNOTATION.fullmatch(_plain(header[k])))
        if known or 0 < k <= skip or _NOT_A_GENE.fullmatch(header[k]):
            annotation.append(header[k])
        elif text[k]:
            annotation.append(header[k])
            if any(map(is_number, down[k])):
                warn(f"column {header[k]!r} is left out, since it holds more text than numbers")
        elif header[k]:
            columns.append(k)
        elif down[k]:
            raise ValueError(f"column {k + 1} has values but no name in the header")
    if len(columns) < 2:
        others = f" (not samples: {listed(annotation)})" if annotation else ""
        count = "only one sample" if columns else "no sample"
        raise ValueError(f"it has {count}{others}; correlation needs several")
    if all(_is_value(header[k]) for k in columns) and header[name_at] and not naming[name_at]:
        raise ValueError(
            f"its first row, {header[name_at]!r}, looks like a gene: add a header that names the "
            "samples or, if that is the header, call its first column 'id'"
        )
    notes += [f"annotation columns {listed(annotation)}"] if annotation else []
    return name_at, columns
