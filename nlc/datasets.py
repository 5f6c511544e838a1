"""The public data behind the two papers, and the numbers that the papers print.

Files are read from the folder named by ``NLC_DATA_DIR`` if that is set. Otherwise they are
downloaded once to the user's cache. Either way, each is checked against its hash.
:func:`registry` gives their credits and terms.
"""

import os
import warnings
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch
from scipy.io import loadmat

from nlc.arrays import Array

_TH17_NAMES = {
    257: "TIAM1", 2737: "RORC", 3730: "KIF11", 4819: "MAP1B",
    5588: "ISG20", 13189: "IL17A", 19089: "IL17F", 19428: "RAB13",
}  # fmt: skip


class DataUnavailable(OSError):
    """A public file is neither on this machine nor to be downloaded."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows the message alone."""
        return [str(self)]


def registry() -> pd.DataFrame:
    """Each public file's hash, address, credit and terms."""
    return pd.read_csv(str(files("nlc.data") / "sources.tsv"), sep="\t", index_col="file")


def published(name: str) -> pd.DataFrame:
    """Numbers as printed in the papers, such as ``"chen_table1"`` or ``"tripathi_table4"``.

    >>> float(published("chen_table1").loc[2, "local"])
    1.6
    """
    return pd.read_csv(str(files("nlc.data") / f"{name}.csv"), index_col=0)


def fetch(name: str) -> Path:
    """The path of one of the registry's files."""
    source, chosen = registry().loc[name], os.environ.get("NLC_DATA_DIR")
    folder = Path(chosen or pooch.os_cache("nlc")).absolute()
    if not chosen:
        hashes, urls = {name: source.sha256}, {name: source.url}
        try:
            return Path(pooch.Pooch(folder, "", hashes, urls, retry_if_failed=2).fetch(name))
        except OSError as error:
            raise _unavailable(f"{name} could not be downloaded", folder) from error
        except ValueError as error:
            raise _unavailable(f"{name} was downloaded with a wrong hash", folder) from error
    if not (folder / name).is_file():
        raise _unavailable(f"{name} is not in NLC_DATA_DIR", folder)
    if pooch.file_hash(str(folder / name)) != source.sha256:
        advice = f"Get it again from {source.url}"
        raise ValueError(f"{folder / name} is not the published file: its hash differs. {advice}")
    return folder / name


def _unavailable(why: str, folder: Path) -> DataUnavailable:
    missing = (f"{f}: {url}" for f, url in registry().url.items() if not (folder / f).is_file())
    return DataUnavailable("\n  ".join([f"{why}. Put the missing files in {folder}:", *missing]))


def _r_object(name: str, key: str | None = None) -> Any:
    """An object in an R file: by default, the first."""
    import rdata

    with warnings.catch_warnings():  # The files declare no encoding, and hold R classes we ignore.
        warnings.simplefilter("ignore", UserWarning)
        objects = rdata.read_rda(fetch(name))
    return objects[key or next(iter(objects))]


@dataclass(frozen=True)
class RdMouse:
    """``wild_type`` and ``rd``, probes by ages, and each probe's 2006 gene name as ``symbols``."""

    wild_type: pd.DataFrame
    rd: pd.DataFrame
    symbols: pd.Series


def rd_mouse() -> RdMouse:
    """Retinal expression of 181 probes at five ages (Rohrer et al. 2004): means of duplicates."""
    contents = loadmat(fetch("expression181dataset.mat"), simplify_cells=True)
    probes, symbols = contents["geneAnnotation"].T[:2]
    probes, ages = pd.Index(probes, name="probe"), ["P6", "P10", "P14", "P17", "P21"]
    wild_type, rd = (pd.DataFrame(values, probes, ages) for values in contents["expression"])
    return RdMouse(wild_type, rd, pd.Series(symbols, probes, name="symbol"))


def twelve_cases() -> dict[int, tuple[Array, Array]]:
    """The simulated x and y of each case, as drawn for Figure 4 of Chen et al. (2010)."""
    contents = loadmat(fetch("twelveCases.mat"), simplify_cells=True)
    return {k + 1: (contents["simX"][:, k], contents["simY"][:, k]) for k in range(12)}


def three_clusters() -> Array:
    """The 300 simulated points of Jonnalagadda and Srinivasan (2004), which cases 10 to 12 sample."""
    return np.loadtxt(fetch("Dataset_1_for_mat.txt"), usecols=(2, 3))


def _gene_sets(name: str) -> dict[str, frozenset[str]]:
    lines = (line.split("\t") for line in fetch(name).read_text(encoding="utf-8").splitlines())
    return {fields[0]: frozenset(fields[2:]) for fields in lines}


def motif_targets() -> dict[str, frozenset[str]]:
    """The human genes with each promoter motif (MSigDB 2024.1, legacy transcription-factor sets)."""
    return _gene_sets("c3.tft.tft_legacy.v2024.1.Hs.symbols.gmt")


def cell_components() -> dict[str, frozenset[str]]:
    """The mouse genes of each Gene Ontology cellular component (MSigDB 2024.1)."""
    return _gene_sets("m5.go.cc.v2024.1.Mm.symbols.gmt")


@dataclass(frozen=True)
class Th17:
    """Counts over size factors in ``th17`` and ``th0``; raw ones in ``th17_counts``, ``th0_counts``.

    Columns are (replicate, hour). Eight genes are named; the file leaves the rest unlabelled, so
    they are called by their zero-based row.
    """

    th17: pd.DataFrame
    th0: pd.DataFrame
    th17_counts: pd.DataFrame
    th0_counts: pd.DataFrame


def th17() -> Th17:
    """RNA-seq of 19,846 genes in human T cells: 3 replicates by 5 times (Äijö et al. 2014)."""
    contents = loadmat(fetch("DyNB_example_data.mat"), simplify_cells=True)
    rows, hours = range(len(contents["labels"])), [0, 12, 24, 48, 72]
    genes = pd.Index([_TH17_NAMES.get(k, f"row {k}") for k in rows], name="gene")
    columns = pd.MultiIndex.from_product([[1, 2, 3], hours], names=["replicate", "hour"])
    tables = {}
    for arm in ("th17", "th0"):
        counts = np.array([cell.ravel() for cell in contents[f"{arm}_data"]], np.int64)
        tables[f"{arm}_counts"] = pd.DataFrame(counts, genes, columns)
        tables[arm] = tables[f"{arm}_counts"] / contents[f"{arm}_sizefactors"].ravel()
    return Th17(**tables)


@dataclass(frozen=True)
class Yeast:
    """``expression``, genes by minutes, and the peak ``phases`` of the known cell-cycle genes.

    A gene goes by its name if it has one, and otherwise by its ORF; ``orfs`` gives the latter.
    """

    expression: pd.DataFrame
    phases: pd.Series
    orfs: pd.Series


def yeast() -> Yeast:
    """Log ratios of 6,178 genes over two cycles after alpha-factor arrest (Spellman et al. 1998)."""
    table = _r_object("alpha.rda").to_pandas()
    features = pd.read_csv(fetch("SGD_features.tab"), sep="\t", header=None, quoting=3, dtype=str)
    named = dict(features[[3, 4]].dropna().to_numpy())
    names = {str(orf): named.get(orf, str(orf)) for orf in table.index}
    genes, minutes = pd.Index(names.values(), name="gene"), pd.RangeIndex(0, 120, 7, name="minute")
    known = _r_object("spYCCmeta.rda").loc[lambda genes: genes["ORF"].isin(names)]
    order = pd.CategoricalDtype(["M/G1", "G1", "S", "S/G2", "G2/M"], ordered=True)
    peaks = pd.Series(list(known["Peak"]), [names[orf] for orf in known["ORF"]], order, "phase")
    orfs = pd.Series(list(names), genes, name="orf")
    return Yeast(pd.DataFrame(table.to_numpy(), genes, minutes), peaks.rename_axis("gene"), orfs)


@dataclass(frozen=True)
class Photoreceptors:
    """``expression``, probes by samples; the ``samples``' stage and genotype; probes' ``symbols``."""

    expression: pd.DataFrame
    samples: pd.DataFrame
    symbols: pd.Series


def photoreceptors() -> Photoreceptors:
    """GSE4051: 29,949 probes in 39 samples, Nrl knockout and wild type (Akimoto et al. 2006)."""
    expression = pd.read_csv(fetch("GSE4051_data.tsv"), sep="\t").rename_axis("probe")
    design = pd.read_csv(fetch("GSE4051_design.tsv"), sep="\t", index_col="sidChar")
    samples = design[["devStage", "gType"]].set_axis(["stage", "genotype"], axis=1)
    probes = pd.read_csv(fetch("Mouse4302ProbeAnnotation.txt"), sep="\t", index_col="PROBEID")
    symbols = probes.SYMBOL[~probes.index.duplicated()].reindex(expression.index).rename("symbol")
    return Photoreceptors(expression, samples.rename_axis("sample"), symbols)


@dataclass(frozen=True)
class Cohort:
    """``expression``, genes by samples, and what is known of the ``samples``."""

    expression: pd.DataFrame
    samples: pd.DataFrame


def sex_genes() -> Cohort:
    """XIST and nine Y genes, in TPM, in 11,275 TCGA samples with ``sex``, ``cancer`` and ``donor``."""
    table = pd.read_csv(fetch("genes_tpm_all_names.csv"), index_col="cases")
    names = {"gender": "sex", "Cancer.Type": "cancer", "cases.submitter_id": "donor"}
    samples = table[list(names)].rename(columns=names).assign(sex=table.gender.str.lower())
    return Cohort(table.loc[:, "XIST":].T, samples)


def breast() -> Cohort:
    """260 genes, in log2 TPM, in 887 TCGA breast samples with ``tissue``, ``er`` status and ``donor``."""
    table, status = _r_object("breastTCGA_Mat.RData").to_pandas(), _r_object("breastTCGA_ER.RData")
    table = table.rename_axis(index="gene", columns="sample")
    tissue = np.where(table.columns.str.endswith(".11"), "normal", "tumour")
    samples = dict(
        tissue=tissue, er=status.rename_categories(str.lower), donor=table.columns.str[:12]
    )
    return Cohort(table, pd.DataFrame(samples, table.columns))


def blood_cells() -> Any:
    """Sparse UMI counts of 16,791 genes in 3,774 sorted blood cells (Zheng et al. 2017), as an
    AnnData with ``celltype`` and the coarser ``lineage`` in its ``obs``."""
    from anndata import AnnData
    from scipy.sparse import csr_matrix

    study = _r_object("pbmc_facs.RData")
    stored, labels = study["counts"], study["samples"].rename(columns={"subpop": "lineage"})
    counts = csr_matrix((stored.x, stored.i, stored.p), tuple(stored.Dim[::-1]))
    symbols, ensembl = (study["genes"][name].to_numpy(str) for name in ("symbol", "ensembl"))
    genes = pd.DataFrame(index=np.where(pd.Index(symbols).duplicated(), ensembl, symbols))
    return AnnData(counts, labels[["celltype", "lineage"]].rename(str), genes)


def liver() -> pd.DataFrame:
    """12,868 genes in mouse liver, on a log scale, every two hours for two days (Zhang et al. 2014).

    The columns are hours of circadian time, from 18 to 64.
    """
    table = _r_object("zhang2014.RData").rename(index=str, columns=lambda name: int(name[2:]))
    return table.rename_axis(index="gene", columns="hour")


def t_cells() -> tuple[Cohort, Cohort]:
    """58 genes in activated T cells at ten times, in two experiments (Rangel et al. 2004).

    They have 34 and 10 ``samples`` at each ``hour``, numbered by ``replicate``.
    """
    found = []
    for key in "tcell.34", "tcell.10":
        table = (
            _r_object("tcell.rda", key).to_pandas().T.rename_axis(index="gene", columns="sample")
        )
        labels = [map(int, name.split("-")) for name in table]
        found.append(Cohort(table, pd.DataFrame(labels, table.columns, ["hour", "replicate"])))
    return found[0], found[1]
