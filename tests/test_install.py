"""The wheel, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_holds_every_module_and_the_registry(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("nlc", "nlcbook", "data"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {path.relative_to(ROOT).as_posix() for path in (ROOT / "nlc").rglob("*.py")} <= set(
            wheel.namelist()
        )
        wheel.extractall(site)
    code = "import nlc.data; print(nlc.data.__file__, len(nlc.datasets.registry()))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        text=True,
    )
    assert printed.split() == [str(site / "nlc" / "data" / "__init__.py"), "18"]
