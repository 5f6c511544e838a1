"""What every layer builds on: slices of work, and seeded random numbers."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | None
Stream = IntEnum("Stream", "CALIBRATION COUNTING WALKING TIES WHEELS")
"""The uses of random numbers. Each has its own, independent of the others."""

CACHED = 2**17
"""How many numbers to work on at a time: 1 MB, which stays in the processor's cache."""

DENSE = 2**22
"""How many numbers of a sparse table to make dense for one task: 32 MB."""


def slices(whole: int | slice, size: float) -> Iterator[slice]:
    """Cut a length or a slice into consecutive slices of at most ``size`` (and at least 1)."""
    first, stop = (whole.start, whole.stop) if isinstance(whole, slice) else (0, whole)
    size = max(1, int(size))
    return (slice(start, min(start + size, stop)) for start in range(first, stop, size))


def by_rows(function: Callable[[Array], Array], values: Array, genes: Array) -> list[Any]:
    """``function(values[genes])``, a few genes at a time."""
    parts = slices(len(genes), DENSE / values.shape[-1])
    return [each for part in parts for each in function(values[genes[part]])]


def as_seed(rng: Seed) -> int:
    """One number from which all of an analysis's draws follow."""
    return int(np.random.default_rng(rng).integers(2**62))


def generator(seed: int, stream: Stream, *labels: int) -> np.random.Generator:
    """Random numbers that depend on the arguments alone, and not on the thread or the platform."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *labels)))


def only_needed(rows: Array, wanted: Array) -> tuple[Array, Array]:
    """The rows that ``wanted`` names, once each, and ``wanted`` numbered anew among them."""
    used = np.zeros(len(rows), bool)
    used[wanted] = True
    return (rows, wanted) if used.all() else (rows[used], (np.cumsum(used) - 1)[wanted])
