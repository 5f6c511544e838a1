"""A table of genes by samples, dense or sparse, and what is made from it a few genes at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from nlc import limits
from nlc.arrays import CACHED, DENSE, Array, slices
from nlc.inputs import as_numbers, by_name, dense, told_apart
from nlc.messages import listed


@dataclass(frozen=True, eq=False)
class Table:
    """``values`` as an array or sparse rows, and what an AnnData says of the samples as ``obs``.

    The last ``traits`` rows are not genes, but other numbers about the samples.
    """

    values: Any
    genes: pd.Index
    obs: pd.DataFrame
    layer: str | None = None
    traits: int = 0

    def __len__(self) -> int:
        return len(self.genes)

    @property
    def samples(self) -> pd.Index:
        return self.obs.index

    @property
    def stored(self) -> Array:
        """All the values, but for a sparse table's zeros."""
        return self.values.data if sparse.issparse(self.values) else self.values

    def rows(self, which: Array | slice) -> Array:
        """Some genes, as a dense array."""
        return np.ascontiguousarray(dense(self.values[which]), float)

    def chunks(self) -> Iterator[Array]:
        """All the genes, a few at a time."""
        return map(self.rows, slices(len(self), CACHED / len(self.obs)))

    def take(self, genes: Any = slice(None), samples: Any = slice(None)) -> Self:
        """A part of the table, by positions or masks; by default all."""
        values = self.values[genes] if np.ndim(genes) else self.values
        values = values[:, samples] if np.ndim(samples) else values
        return replace(self, values=values, genes=self.genes[genes], obs=self.obs.iloc[samples])

    def beside(self, other: "Table") -> "Table":
        """This table's samples and then another's, of the same genes."""
        both = self.values, other.values[other.genes.get_indexer(self.genes)]
        return replace(self, values=_stacked(both, 1), obs=pd.concat([self.obs, other.obs]))

    def like(self, part: "Table") -> Self:
        """The table with the samples of a part of it, matched by name if both have names."""
        unnamed = any(isinstance(t.samples, pd.RangeIndex) for t in (self, part))
        if self.samples.equals(part.samples) or (unnamed and len(self.obs) == len(part.obs)):
            return self
        if unnamed or not part.samples.is_unique:
            raise ValueError(
                "the whole table must have the same samples, or names to match them by"
            )
        places = by_name(part.samples, pd.Series(range(len(self.obs)), self.samples), "depth")
        return self.take(samples=places.to_numpy())

    def with_trait(self, trait: Array, name: Any) -> "Table":
        """The table with one more row."""
        values = _stacked((self.values, trait[None]), 0)
        return Table(values, pd.Index([*self.genes, name]), self.obs, self.layer, self.traits + 1)

    def made(self, make: Callable[[Array], Array]) -> Any:
        """``make(positions)`` for all the genes: at once or, if large and sparse, on demand."""
        if len(self) * len(self.obs) <= CACHED:
            return make(np.arange(len(self)))
        lazy = Lazy(make, (len(self), *make(np.array([0])).shape[1:]))
        return lazy if sparse.issparse(self.values) and np.prod(lazy.shape) > DENSE else lazy[:]

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows(slice(None)), self.genes, self.samples, copy=False)


@dataclass(frozen=True)
class Lazy:
    """Stands in for an array whose rows are made when they are asked for."""

    make: Callable[[Array], Array]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: Array | slice) -> Array:
        wanted = np.arange(len(self))[which]
        out = np.empty((len(wanted), *self.shape[1:]))
        for some in slices(len(out), CACHED / np.prod(self.shape[1:])):
            out[some] = self.make(wanted[some])
        return out


def _stacked(parts: tuple[Any, Any], axis: int) -> Any:
    if not any(map(sparse.issparse, parts)):
        return np.concatenate(parts, axis)
    return (sparse.vstack, sparse.hstack)[axis](list(map(sparse.csr_array, parts)), "csr")


def as_table(data: Any, name: str = "data", layer: str | None = None) -> Table:
    """An array, sparse matrix, DataFrame or AnnData as a table of uniquely named genes."""
    if isinstance(data, Table):
        return data
    if hasattr(data, "var_names"):
        layers = getattr(data, "layers", {})  # An AnnData's `raw` has none, and no obs.
        if (stored := data.X if layer is None else layers.get(layer)) is None:
            offer = f"give layer= one of {listed(layers)}" if len(layers) else "it has no layers"
            raise ValueError(f"{name} has no {'X' if layer is None else repr(layer)}: {offer}")
        limits.require_table(data.shape[1], data.shape[0], 0 if hasattr(stored, "format") else None)
        obs = getattr(data, "obs", pd.DataFrame(index=data.obs_names))
        values = stored if sparse.issparse(stored) else stored[:]  # That reads it from a file.
        return replace(checked(values.T, data.var_names, obs, name), layer=layer)
    if layer is not None:
        raise ValueError(f"{name} is not an AnnData, so it has no layers")
    if isinstance(data, pd.DataFrame):
        return checked(data, data.index.to_flat_index(), pd.DataFrame(index=data.columns), name)
    return checked(data, None, None, name)


def of_rows(values: Array, *given: Any) -> Table:
    """Some rows as a table. Its samples are named as in the first of ``given`` that names them."""
    named = [each for each in given if isinstance(each, pd.Series | pd.DataFrame)]
    samples: Any = named[0].index if named else []
    if named and len(samples) != values.shape[1]:  # Replicates in rows.
        samples = np.tile(named[0].columns, len(samples))
    obs = pd.DataFrame(index=samples if len(samples) == values.shape[1] else range(values.shape[1]))
    return Table(values, pd.RangeIndex(len(values)), obs)


def checked(data: Any, genes: pd.Index | None, obs: pd.DataFrame | None, name: str) -> Table:
    """A table of finite numbers, within the limits. Genes and samples go by position if unnamed."""
    if len(getattr(data, "shape", ())) == 2:
        limits.require_table(
            data.shape[0], data.shape[1], data.nnz if sparse.issparse(data) else None
        )
    values: Any = sparse.csr_array(data) if sparse.issparse(data) else as_numbers(data, name)
    if values.ndim != 2 or 0 in values.shape:
        raise ValueError(f"{name} must be a table of genes by samples, not of shape {values.shape}")
    if sparse.issparse(values) and np.isinf(values.data).any():
        raise ValueError(f"{name} has an infinite value")
    genes = pd.RangeIndex(values.shape[0]) if genes is None else told_apart(genes)
    return Table(
        values, genes, pd.DataFrame(np.empty((values.shape[1], 0))) if obs is None else obs
    )
