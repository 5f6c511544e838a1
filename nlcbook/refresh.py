"""Rerun notebooks and store their outputs: ``python -m nlcbook.refresh NOTEBOOK...``."""

import os
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path: Path) -> float:
    """Execute one notebook, and say how many seconds that took."""
    notebook, start = nbformat.read(path, as_version=4), time.perf_counter()
    folder = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, resources=folder, record_timing=False).execute()
    nbformat.write(notebook, path)
    return time.perf_counter() - start


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for name in sys.argv[1:]:
        print(f"{name}: {refresh(Path(name)):.0f} s", flush=True)
