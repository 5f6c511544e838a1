"""Files that hold a matrix of cells, and not rows of text: h5ad and 10x Genomics' output."""

from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from nlc import limits
from nlc.messages import listed

Matrix = tuple[Any, pd.DataFrame, pd.DataFrame]
"""Values as genes by samples, and what the file says of the genes and of the samples."""


def read_h5ad(path: Path, layer: str | None) -> Matrix:
    """Only the one matrix is read, and only if it is within the limits."""
    import anndata
    import h5py

    with open(path, "rb") as stream:
        try:
            with h5py.File(stream) as file:
                if (key := "X" if layer is None else f"layers/{layer}") not in file:
                    layers = listed(file.get("layers", [])) or "none"
                    raise ValueError(f"it has no {key}; its layers are {layers}")
                stored = file[key] if isinstance(file[key], h5py.Dataset) else file[key]["data"]
                limits.require_table(0, 0, stored.size)
                if "encoding-type" not in file.attrs:  # From before anndata 0.8.
                    old = anndata.read_h5ad(path)
                    return (old.layers[layer] if layer else old.X).T, old.var, old.obs
                genes, cells = (anndata.io.read_elem(file[k]).rename(str) for k in ("var", "obs"))
                return anndata.io.read_elem(file[key]).T, genes, cells
        except (OSError, KeyError, AttributeError):
            raise ValueError("it is not an h5ad file") from None


def read_10x(path: Path) -> Matrix:
    """Cell Ranger's folder or .h5 file. Antibodies and other features that are not genes are left out."""
    values, ids, symbols, kinds, barcodes = _folder(path) if path.is_dir() else _h5(path)
    genes = pd.DataFrame({"gene_id": ids}, pd.Index(symbols, name="gene_name"))
    kept = pd.Series(kinds, range(len(genes))).eq("Gene Expression").to_numpy()
    return sparse.csr_array(values)[kept], genes[kept], pd.DataFrame(index=barcodes)


def _folder(path: Path) -> tuple[Any, ...]:
    from scipy.io import mmread

    def find(*names: str) -> Path:
        if len(found := [file for name in names for file in path.glob(f"*{name}*")]) != 1:
            raise ValueError(f"a folder must be 10x Genomics' output, with one {names[0]}")
        return found[0]

    values = mmread(find("matrix.mtx"))
    features, barcodes = (
        pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)
        for file in (find("features.tsv", "genes.tsv"), find("barcodes.tsv"))
    )
    if values.shape != (len(features), len(barcodes)):
        raise ValueError("its matrix does not match its features and barcodes")
    symbols, kinds = features.get(1, features[0]), features.get(2, "Gene Expression")
    return values, list(features[0]), list(symbols), kinds, list(barcodes[0])


def _h5(path: Path) -> tuple[Any, ...]:
    import h5py

    with open(path, "rb") as stream:
        try:
            with h5py.File(stream) as file:
                group = file["matrix"]
                limits.require_table(group["shape"][0], group["shape"][1], group["data"].size)
                parts = tuple(group[key][:] for key in ("data", "indices", "indptr"))
                keys = "features/id", "features/name", "features/feature_type", "barcodes"
                values = sparse.csc_array(parts, tuple(group["shape"]))
                return values, *(group[key].asstr()[:] for key in keys)
        except (OSError, KeyError):
            raise ValueError("it is not an .h5 file from Cell Ranger 3 or later") from None
