"""Skipping what needs data or a browser when there is none. In CI, that is a failure."""

import functools
import os
import re

import pytest

from nlc import datasets

os.environ["TQDM_DISABLE"] = "1"  # Progress bars would be compared as output.
os.environ.pop("MPLBACKEND", None)
LOADERS = (
    "rd_mouse twelve_cases three_clusters motif_targets cell_components th17 yeast photoreceptors"
    " sex_genes breast blood_cells liver t_cells"
)


def _lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@functools.cache
def _attempt(loader):
    try:
        return getattr(datasets, loader)()
    except datasets.DataUnavailable as error:
        return error


def _load(loader):
    if isinstance(result := _attempt(loader), Exception):
        _lacking(str(result))
    return result


@pytest.fixture(scope="session")
def load():
    return _load


@pytest.fixture(scope="session")
def lacking():
    return _lacking


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.path.suffix == ".ipynb":
        for loader in _loaders_in(item.path):
            _load(loader)


@functools.cache
def _loaders_in(path):
    return set(re.findall(r"datasets\.(\w+)\(", path.read_text(encoding="utf-8"))) & set(
        LOADERS.split()
    )
