"""Nonlinear correlation in gene expression.

Names are imported on first use, so that ``import nlc`` and ``nlc --help`` are quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nlc import datasets, plot, simulate
    from nlc.analyses.change import change
    from nlc.analyses.local import local_correlation
    from nlc.analyses.modules import network
    from nlc.analyses.network import regulatory_network, subnetwork
    from nlc.analyses.pair import correlate, kernel_correlation, train_gamma
    from nlc.analyses.tables import adjusted, matrix, pairs, screen
    from nlc.inference.fdr import qvalues
    from nlc.reading import read_expression, read_samples

__all__ = [
    "adjusted", "change", "correlate", "datasets", "kernel_correlation", "local_correlation",
    "matrix", "network", "pairs", "plot", "qvalues", "read_expression", "read_samples",
    "regulatory_network", "screen", "simulate", "subnetwork", "train_gamma",
]  # fmt: skip

_ANALYSES = "tables", "pair", "change", "local", "network", "modules"
_HOMES = "inference.fdr", "reading", *(f"analyses.{name}" for name in _ANALYSES)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nlc' has no attribute {name!r}")
    if name in ("datasets", "plot", "simulate"):
        return import_module(f"nlc.{name}")
    modules = (import_module(f"nlc.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
