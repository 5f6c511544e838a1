"""The last chapter as a reader downloads it, on other data, with only its settings changed."""

import sys
from pathlib import Path

import nbformat
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from nlcbook.plain import plain

CHAPTER = Path(__file__).parents[2] / "book" / "19-your-own-data.ipynb"
COMMON = """
TABLE, SHEET, METHOD, SCREENED, PAIRED, RESULTS = "counts.csv", "sheet.xlsx", "spearman", 300, 60, "out/1"
CONTROL, TREATED = "mock", "drug"
"""
SETTINGS = {
    "full": """
ANNOTATION, NAMES, MARKER, CONDITION = "names.csv", "symbol", "S0", "arm"
STRATA, COVARIATES = ["batch"], ["age"]
""",
    "bare": "ANNOTATION = NAMES = MARKER = CONDITION = None\nSTRATA = COVARIATES = []",
}


@pytest.fixture
def study(tmp_path, rng):
    """Simulated counts in 45 samples of uneven depth. Genes 0 to 7 form a module."""
    samples, genes = [f"{k:03}" for k in range(45)], [f"ENSG{k}" for k in range(500)]
    means = rng.lognormal(4, 1, (500, 1)) * rng.lognormal(0, 0.3, (500, 45))
    means[:8] *= rng.lognormal(0, 1, 45)
    means[-20:] = 0
    counts = pd.DataFrame(rng.poisson(means * rng.lognormal(0, 0.5, 45)), genes, samples)
    counts.sample(frac=1, random_state=0).to_csv(tmp_path / "counts.csv", index_label="gene")
    sheet = pd.DataFrame({"Sample": samples, "arm": ["mock", "drug", "other"] * 15})
    sheet = sheet.assign(batch=np.arange(45) // 23, age=rng.integers(20, 80, 45))
    sheet[:0:-1].to_excel(tmp_path / "sheet.xlsx", index=False)
    symbols = pd.Series([f"S{k}" for k in range(500)], genes, name="symbol").replace("S7", "=S7")
    symbols[:450][::-1].to_csv(tmp_path / "names.csv", index_label="id")
    return tmp_path


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_chapter_runs_on_a_readers_files(settings, study, monkeypatch):
    monkeypatch.setenv("NLC_DATA_DIR", str(study / "no-public-data"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    notebook = plain(CHAPTER.parent, CHAPTER, solved=True)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    (cell,) = [cell for cell in code if "datasets" in cell.source]
    assert not any("assert" in cell.source or "nlcbook" in cell.source for cell in code)
    cell.source = COMMON + SETTINGS[settings]
    NotebookClient(notebook, resources={"metadata": {"path": study}}).execute()
    assert "allowed for sequencing depth" in (text := nbformat.writes(notebook))
    assert "Left out: ['000']" in text and "taken to be counts" in text

    out, module = study / "out/1", {f"ENSG{k}" for k in range(8)}
    hits, found = (pd.read_csv(out / f"{name}.tsv", sep="\t") for name in ("screen", "modules"))
    assert {gene.split()[-1] for gene in hits.gene[:7]} < module
    assert module <= {gene.split()[-1] for gene in found.gene[found.module == 1]}
    assert len(nx.read_graphml(out / "network.graphml")) == len(found) < 20
    assert len(list(out.glob("*.pdf"))) == (6 if settings == "full" else 5)
    if settings == "full":
        assert set(hits.gene[:7]) == {"'=S7 ENSG7", *(f"S{k} ENSG{k}" for k in range(1, 7))}
        assert len(pd.read_csv(out / "changes.tsv", sep="\t")) == 60 * 59 / 2
