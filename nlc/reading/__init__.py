"""Reading users' expression tables and sample sheets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from nlc import limits
from nlc.messages import listed, require_choice, warn
from nlc.reading.layout import parse_table, skip_preamble
from nlc.reading.rows import read_rows
from nlc.table import Table, as_table, checked


def read_expression(
    path: str | os.PathLike[str],
    *,
    transpose: bool = False,
    sheet: str | None = None,
    layer: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read an expression table as genes by samples.

    Parameters
    ----------
    path
        CSV or TSV (also gzipped), xlsx, a GEO series matrix, GCT, featureCounts output or h5ad.
    transpose : bool
        The file has samples in rows. An h5ad file is turned without this.
    sheet : str, optional
        The worksheet, if a workbook has several.
    layer : str, optional
        The layer of an h5ad file, in place of X.
    decimal : {".", ","}, optional
        Needed only if the file does not show which it uses.

    Returns
    -------
    DataFrame
        Names are text, as written. ``attrs["dropped"]`` lists the annotation columns and
        summary rows that were left out.

    Raises
    ------
    ValueError
        Naming the cause, and the line if there is one.
    """
    table, dropped = read_table(Path(path), transpose, sheet, layer, decimal)
    with _naming(Path(path)):
        limits.require_table(*table.values.shape)
    frame = table.frame()
    frame.attrs["dropped"] = dropped
    return frame


def read_table(
    path: Path, transpose: bool, sheet: str | None, layer: str | None, decimal: str | None
) -> tuple[Table, list[str]]:
    """The table, still sparse if its file is, and what was left out of it."""
    require_choice("decimal", decimal, None, ".", ",")
    with _naming(path):
        if path.suffix.lower() == ".h5ad":
            table, dropped = _read_h5ad(path, layer, transpose), []
        elif layer is not None:
            raise ValueError("only h5ad files have layers")
        else:
            frame = parse_table(*read_rows(path, sheet), decimal, transpose)
            dropped = frame.attrs.get("dropped", [])
            table = as_table(frame.T if transpose else frame, "the table")
        if len(table.obs) < 2:
            raise ValueError("it has only one sample; correlation needs several")
    if table.stored.ndim == 2 and (empty := np.isnan(table.stored).all(axis=0)).any():
        warn(f"these samples have no values: {listed(table.samples[empty])}")
    return table, dropped


def read_samples(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a sample sheet as text, indexed by its column ``sample``, or else by its first."""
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
        key = next((k for k, name in enumerate(names) if name.lower() == "sample"), 0)
        return sheet.set_axis(list(sheet.iloc[:, key])).drop(
            columns=[names[key], ""], errors="ignore"
        )


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None


def _read_h5ad(path: Path, layer: str | None, transpose: bool) -> Table:
    """Only the one matrix is read, and only if it is within the limits."""
    import h5py
    from anndata.io import read_elem

    with open(path, "rb") as stream:
        try:
            with h5py.File(stream) as file:
                cells, genes = (read_elem(file[axis]).rename(str) for axis in ("obs", "var"))
                limits.require_table(len(genes), len(cells), 0)
                if (key := "X" if layer is None else f"layers/{layer}") not in file:
                    layers = listed(file.get("layers", [])) or "none"
                    raise ValueError(f"it has no {key}; its layers are {layers}")
                stored = file[key] if isinstance(file[key], h5py.Dataset) else file[key]["data"]
                limits.require_table(len(genes), len(cells), stored.size)
                values = read_elem(file[key])
        except (OSError, KeyError, AttributeError):
            raise ValueError("it is not an h5ad file that anndata 0.8 or later wrote") from None
    genes, cells = (cells, genes) if transpose else (genes, cells)
    return checked(values if transpose else values.T, genes.index, cells, "the table")
