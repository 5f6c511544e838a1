"""Checks on arguments, and the wording that errors and warnings share."""

import inspect
import warnings
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np


def require_integer(name: str, value: Any, least: int, most: float = np.inf) -> None:
    """Raise unless an option is a whole number within bounds."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and least <= value <= most):
        bounds = f"of at least {least}" if most == np.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def require_choice(name: str, value: object, *allowed: object) -> None:
    """Raise unless an option has one of the allowed values."""
    if not any(np.ndim(value) == 0 and value == option for option in allowed):  # type: ignore[arg-type]
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def warn(message: str) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame, level, package = inspect.currentframe(), 1, str(Path(__file__).parent)
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def listed(names: Iterable[Any], most: int = 8) -> str:
    """The first few names, quoted, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(name)) for name in names[:most]) + more
