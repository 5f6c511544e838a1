"""Telling a table's gene names, samples and annotation apart, by their headings and content."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from nlc.messages import listed, warn
from nlc.reading.numbers import is_missing, is_number, is_value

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
HEADER_WORD = re.compile(r"gene(id|name|symbol)?|id|sample|rep(licate)?|time|hour|day|batch")
_QUANTITIES = re.compile(
    r"((un)?stranded|first|second|tpm|[fr]pkm|uq|cov(erage)?|est|expected|counts?|numreads|isopct)+"
)
NOT_A_GENE = re.compile(
    r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?|sum)"
)


def plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


class _Column:
    """The column at a ``place``, as the first rows show it."""

    def __init__(self, place: int, name: str, rows: list[list[str]]) -> None:
        self.place, self.name = place, name
        cells = (row[place].strip() for row in rows if place < len(row))
        self.cells = [cell for cell in cells if not is_missing(cell)]
        self.text = 2 * sum(map(is_number, self.cells)) < len(self.cells)
        self.whole = np.array(self.cells if all(map(str.isdecimal, self.cells)) else [], float)
        self.rising = len(self.whole) >= 20 and all(np.diff(self.whole) > 0)
        self.distinct = self.text and len(set(self.cells)) > 0.9 * len(rows)
        self.naming = _NAMES.fullmatch(plain(name)) is not None
        self.known = _ANNOTATION.fullmatch(plain(name)) is not None


def choose_columns(
    header: list[str],
    rows: list[list[str]],
    skip: int,
    transposed: bool,
    samples: Collection[str],
    notes: list[str],
) -> tuple[list[int], list[int]]:
    """The columns of names, the best first, and the columns of samples."""
    columns = [_Column(k, name, rows) for k, name in enumerate(header)]
    ends = [c for c in columns if plain(c.name) in ("start", "end")]
    if len(ends) == 2 and not any(c.known and c.text for c in columns):
        a, b = ends  # With no chromosome, they are samples unless they mark out stretches of DNA.
        a.known = b.known = len(a.whole) == len(b.whole) > 0 and all(b.whole > a.whole)
    names = _names(columns)
    names_last = all(c.text or not c.cells for c in columns[names.place + 1 :])
    few_rise = 2 * sum(c.rising for c in columns) < len(columns) - 1
    kept, left_out = [], []
    for c in (c for c in columns if c is not names and (c.name or c.cells)):
        numbering = (c.rising and few_rise) or not (c.place or c.name)
        before = (c.place < names.place and not names_last) or 0 < c.place <= skip
        # In a transposed file the columns are genes, and a gene may have any name.
        named = NOT_A_GENE.fullmatch(c.name) or (not transposed and (c.naming or c.known))
        if c.name not in samples and (numbering or before or named or c.text):
            left_out.append(c)
            if not (before or named) and c.text and any(map(is_number, c.cells)):
                warn(f"column {c.name!r} is left out, since it holds more text than numbers")
        elif c.name:
            kept.append(c)
        else:
            raise ValueError(f"column {c.place + 1} has values but no name in the header")
    annotation = listed(c.name for c in left_out)
    _require_samples(names, kept, annotation)
    notes += [f"annotation columns {annotation}"] if left_out else []
    others = [c for c in left_out if (c.naming or c.text or not c.place) and not c.known]
    return [c.place for c in (names, *others)], [c.place for c in kept]


def _names(columns: list[_Column]) -> _Column:
    """The first column, unless it does not tell the genes apart by name and another does."""
    first = next((c for c in columns if c.cells), columns[0])
    words = [c for c in columns if c.distinct and not c.known and " " not in "".join(c.cells)]
    if words and not first.naming and (first.known or not first.distinct):
        return max(words, key=lambda c: c.naming)
    alike = len({re.sub(r"\d", "", c.name) for c in columns[:2]}) == 1
    unexplained = first.name and not (first.place or first.text or first.naming)
    if unexplained and (alike or not len(first.whole)):
        advice = "add a column of gene names"
        raise ValueError(f"its first column, {first.name!r}, looks like a sample: {advice}")
    return first


def _require_samples(names: _Column, kept: list[_Column], annotation: str) -> None:
    """Raise unless there are several samples, and their headings are not a gene's values."""
    headings = [c.name for c in kept]
    if 2 * sum(bool(_QUANTITIES.fullmatch(plain(name))) for name in headings) > len(kept):
        raise ValueError("it is one sample's output, as from Salmon or STAR: merge the samples")
    if len(kept) < 2:
        others = f" (not samples: {annotation})" if annotation else ""
        count = "only one sample, or is a long table" if kept else "no sample"
        raise ValueError(f"it has {count}{others}; correlation needs several")
    if not all(map(is_value, headings)) or not names.name or names.naming:
        return
    # Numbers name the samples if they run in order, or are whole above values that are not.
    steps = np.diff(pd.to_numeric(headings, errors="coerce"))
    ordered = all(steps > 0) and (len(kept) >= 6 or (len(kept) > 2 and np.ptp(steps) == 0))
    labels = all(c.name.isdecimal() and not len(c.whole) for c in kept) and "0" not in headings[1:]
    if not (ordered or labels or HEADER_WORD.fullmatch(plain(names.name))):
        raise ValueError(
            f"its first row, {names.name!r}, looks like a gene: add a header that names the "
            "samples or, if that is the header, call its first column 'id'"
        )
