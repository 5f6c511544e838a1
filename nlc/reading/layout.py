"""Finding the header, the gene names and the sample columns among a file's rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import Array
from nlc.messages import listed, warn
from nlc.reading.matrices import Matrix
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
    r"|.*(detection(p|pval|pvalue)?|nbeads|beadstderr|narrays|arraystdev)\d*"
)
_SECOND_HEADER = re.compile(r"gene(id|name|symbol)?|id|sample|rep(licate)?|time|hour|day|batch")
_QUANTITIES = re.compile(
    r"((un)?stranded|first|second|tpm|[fr]pkm|uq|cov(erage)?|est|expected|counts?|numreads|isopct)+"
)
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
    if len(head) > 1 and (unnamed or _SECOND_HEADER.fullmatch(_plain(below[0]))):
        above = (
            pd.Series(header[1:]).replace("", None).ffill().fillna("")
        )  # Merged cells are blank.
        header[1:] = [f"{a}_{b.strip()}".strip("_") for a, b in zip(above, below[1:], strict=False)]
        notes.append(f"line {head.pop(0)[0]}, a second header, after adding it to the names")
    sampled = [cells for _, cells in head[: max(5, 100_000 // len(header))]]
    naming, columns = _choose_columns(header, sampled, sizes[2], transposed, samples, notes)
    numbers = (cells[k] for cells in sampled for k in columns if k < len(cells))
    decimal = decimal or decimal_mark(numbers, delimiter)
    names, values = [], []
    for line, cells in chain(head, body):
        if len(cells) <= max(naming[0], columns[-1]) or _filled(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, and the header {len(header)}")
        names.append([cells[k].strip() if k < len(cells) else "" for k in naming])
        if not decimal and "." in "".join(cells):
            decimal = decimal_mark((cells[k] for k in columns if "," not in cells[k]), delimiter)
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
    genes, table = pd.DataFrame(names, columns=[header[k] for k in naming]), np.array(values)
    each = len(genes) / genes.iloc[:, 0].nunique()
    if each >= 3 and np.sum(pd.DataFrame(table[:, :20]).nunique() > each) == 1:
        raise ValueError("it is a long table, with a row for each value: give each sample a column")
    index = pd.Index(genes.iloc[:, 0]).rename(header[naming[0]] or None)
    return (
        table,
        genes.iloc[:, 1:].set_axis(index),
        pd.DataFrame(index=[header[k] for k in columns]),
    )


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
    header: list[str],
    sampled: list[list[str]],
    skip: int,
    transposed: bool,
    samples: Collection[str],
    notes: list[str],
) -> tuple[list[int], list[int]]:
    """The columns of names, the best first, and the columns of samples."""
    every, plain = range(len(header)), list(map(_plain, header))
    down = [[c[k].strip() for c in sampled if k < len(c) and not is_missing(c[k])] for k in every]
    text = [2 * sum(map(is_number, cells)) < len(cells) for cells in down]
    whole = [np.array(c if all(map(str.isdecimal, c)) else [], float) for c in down]
    naming = [_NAMES.fullmatch(name) is not None for name in plain]
    known = [_ANNOTATION.fullmatch(name) is not None for name in plain]
    ends = [k for k in every if plain[k] in ("start", "end")]
    if len(ends) == 2 and not any(
        known[k] and text[k] for k in every
    ):  # Are they a stretch of DNA?
        a, b = (whole[k] for k in ends)
        known[ends[0]] = known[ends[1]] = len(a) == len(b) > 0 and bool(all(b > a))
    distinct = [
        k for k in every if text[k] and not known[k] and len(set(down[k])) > 0.9 * len(sampled)
    ]
    words = sorted(
        (k for k in distinct if " " not in "".join(down[k])), key=lambda k: not naming[k]
    )
    name_at = next((k for k in every if down[k]), 0)
    alike = len({re.sub(r"\d", "", name) for name in header[:2]}) == 1
    if not naming[name_at] and name_at not in distinct and words:
        name_at = words[0]
    elif not (name_at or text[0] or naming[0]) and header[0] and (alike or not len(whole[0])):
        advice = "add a column of gene names"
        raise ValueError(f"its first column, {header[0]!r}, looks like a sample: {advice}")
    rising = [
        k for k in every if len(whole[k]) >= 20 and all(np.diff(whole[k]) > 0)
    ]  # Row numbers.
    names_last, columns, left_out = (
        all(text[k] or not down[k] for k in every[name_at + 1 :]),
        [],
        [],
    )
    for k in (k for k in every if k != name_at and (header[k] or down[k])):
        numbering = (k in rising and 2 * len(rising) < len(header) - 1) or not (k or header[k])
        # In a transposed file the columns are genes, and a gene may have any name.
        other = (
            numbering
            or (k < name_at and not names_last)
            or (not transposed and (naming[k] or known[k]))
        )
        if header[k] not in samples and (
            other or text[k] or 0 < k <= skip or _NOT_A_GENE.fullmatch(header[k])
        ):
            left_out.append(k)
            if text[k] and not other and any(map(is_number, down[k])):
                warn(f"column {header[k]!r} is left out, since it holds more text than numbers")
        elif header[k]:
            columns.append(k)
        else:
            raise ValueError(f"column {k + 1} has values but no name in the header")
    annotation = listed(header[k] for k in left_out)
    if 2 * sum(bool(_QUANTITIES.fullmatch(plain[k])) for k in columns) > len(columns):
        raise ValueError(
            "it is one sample's output, as from Salmon or STAR: merge the samples into a table"
        )
    if len(columns) < 2:
        others = f" (not samples: {annotation})" if left_out else ""
        count = "only one sample, or is a long table" if columns else "no sample"
        raise ValueError(f"it has {count}{others}; correlation needs several")
    if all(_is_value(header[k]) for k in columns) and header[name_at] and not naming[name_at]:
        _require_header(header[name_at], [header[k] for k in columns], [whole[k] for k in columns])
    notes += [f"annotation columns {annotation}"] if left_out else []
    return [
        name_at,
        *(k for k in left_out if (naming[k] or text[k] or not k) and not known[k]),
    ], columns


def _require_header(corner: str, cells: list[str], whole: list[Array]) -> None:
    """Numbers name the samples if they run in order, or are whole above values that are not."""
    steps = np.diff(pd.to_numeric(cells, errors="coerce"))
    ordered = all(steps > 0) and (len(cells) >= 6 or (len(cells) > 2 and np.ptp(steps) == 0))
    labels = all(map(str.isdecimal, cells)) and "0" not in cells[1:] and not any(map(len, whole))
    if not (ordered or labels or _SECOND_HEADER.fullmatch(_plain(corner))):
        raise ValueError(
            f"its first row, {corner!r}, looks like a gene: add a header that names the "
            "samples or, if that is the header, call its first column 'id'"
        )
