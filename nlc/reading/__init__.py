"""Reading users' expression tables and sample sheets."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from nlc import limits
from nlc.messages import listed, require_choice, warn
from nlc.reading.layout import parse_table, skip_preamble
from nlc.reading.matrices import read_10x, read_h5ad
from nlc.reading.rows import normalized, read_rows
from nlc.table import Table, checked


def read_expression(
    path: str | os.PathLike[str],
    *,
    transpose: bool = False,
    sheet: str | None = None,
    layer: str | None = None,
    decimal: str | None = None,
    names: str | None = None,
) -> pd.DataFrame:
    """Read an expression table as genes by samples.

    Parameters
    ----------
    path
        Delimited text (also compressed), xlsx, Parquet, a GEO series matrix, GCT, h5ad or 10x output.
    transpose : bool
        The file has samples in rows. An h5ad file is turned without this.
    sheet : str, optional
        The worksheet, if a workbook has several.
    layer : str, optional
        The layer of an h5ad file, in place of X.
    decimal : {".", ","}, optional
        Needed only if the file does not show which it uses.
    names : str, optional
        The column that is to name the genes, if the file has several.

    Returns
    -------
    DataFrame
        Names are text, as written. A warning says what was left out, as does ``attrs["dropped"]``.

    Raises
    ------
    ValueError
        Naming the cause, and the line if there is one.
    """
    table, dropped = read_table(Path(path), transpose, sheet, layer, decimal, names)
    if dropped:
        warn(f"dropped {'; '.join(dropped)}")
    with _naming(Path(path)):
        limits.require_table(*table.values.shape)
    frame = table.frame()
    frame.attrs["dropped"] = dropped
    return frame


def read_table(
    path: Path,
    transpose: bool,
    sheet: str | None,
    layer: str | None,
    decimal: str | None,
    names: str | None,
    marker: str | None = None,
    samples: Collection[str] = (),
) -> tuple[Table, list[str]]:
    """The table, still sparse if its file is, and what was left out of it.

    Genes are named by the column that holds the ``marker``, and a sheet's ``samples`` choose the columns.
    """
    require_choice("decimal", decimal, None, ".", ",")
    dropped: list[str] = []
    with _naming(path):
        if path.suffix.lower() == ".h5ad":
            values, genes, obs = read_h5ad(path, layer)
        elif layer is not None:
            raise ValueError("only h5ad files have layers")
        elif path.is_dir() or path.suffix.lower() == ".h5":
            values, genes, obs = read_10x(path)
        else:
            rows, wanted = read_rows(path, sheet), () if transpose else samples
            values, genes, obs = parse_table(*rows, decimal, transpose, wanted, dropped)
        values, genes, obs = (values.T, obs, genes) if transpose else (values, genes, obs)
        table = checked(values, _named(genes, names, marker), obs.rename(normalized), "the table")
        # If each side has names that the other lacks, one may be misspelt, so none is dropped.
        if 3 <= (chosen := table.samples.isin(samples)).sum() == len(samples) < len(chosen):
            dropped.append(f"samples that the sheet lacks, {listed(table.samples[~chosen])}")
            table = table.take(samples=chosen)
        if len(table.obs) < 2:
            raise ValueError("it has only one sample; correlation needs several")
    if table.stored.ndim == 2 and (empty := np.isnan(table.stored).all(axis=0)).any():
        warn(f"these samples have no values: {listed(table.samples[empty])}")
    return table, dropped


def _named(genes: pd.DataFrame, names: str | None, marker: str | None) -> pd.Index:
    """The genes' names. Any that are blank are taken from another column."""
    columns = genes.reset_index(allow_duplicates=True).astype(object).fillna("").astype(str)
    if names is not None and names not in columns:
        raise ValueError(f"it has no column {names!r} of names; it has {listed(columns)}")
    chosen = columns.columns == names if names else (columns == marker).any().to_numpy()
    columns = columns.iloc[:, np.argsort(~chosen, stable=True)].T
    if (blank := (columns == "").all()).any():
        raise ValueError(f"its row {blank.argmax() + 1} has values but no name")
    first = columns.to_numpy()[(columns != "").to_numpy().argmax(axis=0), range(len(genes))]
    return pd.Index(first, name=columns.index[0] if chosen[1:].any() else genes.index.name)


def read_samples(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a sample sheet, from text or xlsx, indexed by its column ``sample`` or else by its first.

    Every cell stays text, so that a name such as 007 matches the table's.
    """
    with _naming(Path(path)):
        (_, header), *body = skip_preamble(read_rows(Path(path))[0])
        if body and all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body):
            header = ["sample", *header]  # R writes no name above the row names.
        for line, cells in body:
            if any(cells[len(header) :]):
                raise ValueError(f"line {line} has more cells than the header")
        names = [name.strip() for name in header]
        if repeated := {name for name in names if name and names.count(name) > 1}:
            raise ValueError(f"its header repeats {listed(sorted(repeated))}")
        padded = [(cells + [""] * len(names))[: len(names)] for _, cells in body]
        sheet = pd.DataFrame(padded, columns=names, dtype=object).map(str.strip)
        key = next((k for k, name in enumerate(names) if name.lower() == "sample"), None)
        key = int((sheet != "").any().argmax()) if key is None else key
        return sheet.set_axis(list(sheet.iloc[:, key])).drop(
            columns=[names[key], ""], errors="ignore"
        )


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None
