"""Turning what users pass into checked arrays, with errors that say what is wrong and where."""

from typing import Any

import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import Array
from nlc.messages import listed, warn


def dense(data: Any) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    return data.toarray() if hasattr(data, "toarray") else data


def as_numbers(data: Any, name: str) -> Array:
    """A float64 array with NaN for missing values."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        raw = np.asarray(dense(data))
    except ValueError:
        raise ValueError(f"the rows of {name} have unequal lengths") from None
    if raw.dtype.kind not in "fiub":
        raw = np.asarray(data, dtype=object)
        raw = np.where(pd.isna(raw), np.nan, raw)
        for at, value in np.ndenumerate(raw):
            if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
                raise ValueError(f"{name} has the non-number {value!r} at {_place(data, at)}")
    values = np.ascontiguousarray(raw, dtype=float)
    if np.isinf(values).any():
        at = tuple(np.argwhere(np.isinf(values))[0].tolist())
        raise ValueError(f"{name} has an infinite value at {_place(data, at)}")
    return values


def _place(data: Any, at: tuple[int, ...]) -> str:
    if isinstance(data, pd.DataFrame):
        return f"row {listed([data.index[at[0]]])}, column {listed([data.columns[at[1]]])}"
    return f"position {at[0] if len(at) == 1 else at}"


def as_pair(x: Any, y: Any, *, columns: bool = False) -> tuple[Array, Array]:
    """Two genes as [replicate, sample]; with ``columns``, two groups as [variable, sample]."""
    if type(x) is type(y) and isinstance(x, pd.Series | pd.DataFrame):
        axis = 0 if columns else x.ndim - 1
        first, second = x.axes[axis], y.axes[axis]
        # Samples that share names are matched by name. Two separate sets go by position.
        if first.isin(second).any() and not first.equals(second):
            require_same_names(first, second, "x", "y")
            y = y.reindex(first, axis=axis)
    a, b = as_numbers(x, "x"), as_numbers(y, "y")
    if max(a.ndim, b.ndim) > 2:
        raise ValueError(f"x and y must have one or two dimensions, not {a.ndim} and {b.ndim}")
    # A single column is one gene, and not many replicates of one point.
    a, b = (np.atleast_2d(v.T if columns or v.shape[1:] == (1,) else v).copy() for v in (a, b))
    if not len(a) or not len(b):
        raise ValueError("x and y must not be empty")
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"x and y have unequal lengths: {a.shape[1]} and {b.shape[1]}")
    if len(a) != len(b) and not columns:
        raise ValueError(f"x and y have unequal numbers of replicates: {len(a)} and {len(b)}")
    limits.require_table(2, a.shape[1])
    return a, b


def told_apart(genes: pd.Index) -> pd.Index:
    """Give repeated names the endings #1, #2, ..., with a warning."""
    repeated = genes.duplicated(keep=False)
    if not repeated.any():
        return genes
    examples = listed(genes[repeated].unique())
    warn(f"repeated gene names are told apart as name#1, name#2, ...: {examples}")
    names, taken, used = list(genes), set(genes), dict.fromkeys(map(str, genes), 0)
    for k in np.flatnonzero(repeated):
        name = str(genes[k])
        while names[k] in taken:
            used[name] += 1
            names[k] = f"{name}#{used[name]}"
        taken.add(names[k])
    return pd.Index(names, name=genes.name)


def find_gene(genes: pd.Index, name: Any) -> int:
    """The row of a gene."""
    if pd.api.types.is_hashable(name) and name in genes:
        return int(genes.get_loc(name))
    text = genes.astype(str)
    if len(copies := genes[text.str.startswith(f"{name}#")]):
        raise ValueError(f"{name!r} names more than one row: choose from {listed(copies)}")
    near = genes[text.str.lower().str.startswith(str(name).lower())]
    hint = f"did you mean {listed(near, 3)}?" if len(near) else f"the rows are {listed(genes, 3)}"
    raise ValueError(f"the marker {name!r} is not a gene of the table; {hint}")


def per_sample(samples: pd.Index, given: Any, name: str) -> pd.Series:
    """One value for each sample, given in column order, or by name among any number of others."""
    if isinstance(given, pd.Series) and len(given) == len(samples):
        shuffled = not given.index.equals(samples) and samples.isin(given.index).all()
        if isinstance(samples, pd.RangeIndex) and samples.name is None and shuffled:
            advice = "give its .to_numpy() to go by position, or its .sort_index() by label"
            raise ValueError(f"the samples have no names, and {name} is out of order: {advice}")
        if given.index.equals(samples) or (isinstance(samples, pd.RangeIndex) and not shuffled):
            given = given.to_numpy()
    if isinstance(given, pd.Series | dict):
        given = pd.Series(given)
        matched = samples.is_unique and samples.isin(given.index).all()
        if matched or not isinstance(given.index, pd.RangeIndex):
            given = by_name(samples, given, name)
    if np.asarray(given, object).ndim != 1 or len(given) != len(samples):
        raise ValueError(f"{name} must give one value for each of the {len(samples)} samples")
    return pd.Series(list(given), samples)


def sample_columns(obs: pd.DataFrame, given: Any, name: str, widths: list[int]) -> pd.DataFrame:
    """One or several values for each sample, given as in `per_sample` or as columns of ``obs``.

    For two conditions of these ``widths``, they may be given for each, or once for both.
    """
    if isinstance(given, pd.DataFrame):
        columns = [column for _, column in given.items()]
    elif isinstance(given, pd.Series | dict) or not np.iterable(given):
        columns = [given]
    else:
        given = np.asarray(given) if isinstance(given, np.matrix) else given
        items = [given] if isinstance(given, str) else list(given)
        names = all(isinstance(item, str) for item in items) and len(items) < min(widths)
        if isinstance(given, str) or (names and any(item in obs for item in items)):
            if lacking := [item for item in items if item not in obs]:
                offer = listed(obs.columns) if len(obs.columns) else "none, so give the values"
                raise ValueError(f"{name}: no column {listed(lacking)}; the samples have {offer}")
            return obs[items]
        nested = all(isinstance(item, dict | list | tuple) or np.shape(item) for item in items)
        if nested and len(widths) == 2 and list(map(len, items)) == widths:
            items = [row for each in items for row in np.asarray(each, object)]
        elif len(widths) == 2 and len(items) == widths[0] == widths[1]:
            items *= 2
        if len(items) == len(obs):
            columns = list(zip(*items, strict=False)) if np.ndim(items[0]) else [items]
        else:
            columns = items if nested and items else [items]
    found = [per_sample(obs.index, column, name).to_numpy() for column in columns]
    return pd.DataFrame(dict(enumerate(found)), obs.index)


def sample_codes(obs: pd.DataFrame, given: Any, name: str, widths: list[int]) -> Array:
    """A number from 0 for each combination of labels. Replicates are numbered in their labels' order."""
    labels = sample_columns(obs, given, name, widths)
    if (blank := labels.isna().any(axis=1)).any():
        raise ValueError(f"{name} has no label for {listed(obs.index[blank])}")
    codes = np.column_stack(
        [pd.factorize(column, sort=name == "replicates")[0] for _, column in labels.items()]
    )
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def sample_numbers(obs: pd.DataFrame, given: Any, name: str, widths: list[int]) -> Array:
    """Numbers as [column, sample]."""
    try:
        values = as_numbers(sample_columns(obs, given, name, widths), name).T
    except ValueError as error:
        advice = (
            "; labels belong in strata" if "non-number" in str(error) and name != "times" else ""
        )
        raise ValueError(f"{error}{advice}") from None
    if (blank := np.isnan(values).any(axis=0)).any():
        raise ValueError(f"{name} has no value for {listed(obs.index[blank])}")
    return values


def by_name(samples: pd.Index, rows: Any, name: str) -> Any:
    """The row for each sample. If none is lacking, other rows are ignored."""
    rows = rows[rows.index.isin(samples)] if samples.isin(rows.index).all() else rows
    require_same_names(samples, rows.index, "the table", name)
    return rows.loc[samples]


def require_same_names(first: pd.Index, second: pd.Index, *owners: str) -> None:
    """Raise unless two lists hold the same names, the second without repeats."""
    if not second.is_unique:
        raise ValueError(f"{owners[1]} repeats {listed(second[second.duplicated()].unique())}")
    sides = zip((first[~first.isin(second)], second[~second.isin(first)]), owners, strict=True)
    if alone := [f"{listed(names, 4)} only in {where}" for names, where in sides if len(names)]:
        raise ValueError(f"names do not match: {'; '.join(alone)}")
