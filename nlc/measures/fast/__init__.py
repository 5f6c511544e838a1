"""Compiled and blocked versions of the measures. The tests hold each to its definition."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered so that they vectorize. NaN and infinity keep their meaning.
_JIT = partial(numba.njit, nogil=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba, free of the GIL so that threads run side by side."""
    # numba files compiled code under this name, and would miss a change to a callee's file.
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        made = _JIT(function, cache=True)
    except RuntimeError:  # No folder is writable.
        return _JIT(function)
    if cache := getattr(made, "_cache", None):
        cache.save_overload = partial(_if_there_is_room, cache.save_overload)
    return made


def _if_there_is_room(save: Callable[..., None], *arguments: Any) -> None:
    with suppress(OSError):
        save(*arguments)
