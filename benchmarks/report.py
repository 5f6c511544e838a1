"""Timing, and writing a table of timings into the book."""

import os
import platform
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any


def best_time(
    work: Callable[[], Any], clock: Callable[[], float] = time.process_time
) -> tuple[float, Any]:
    """The least seconds of five runs (three if slow), after one to warm up; and the result."""
    result, times = work(), list[float]()
    while len(times) < 3 or (len(times) < 5 and sum(times) < 3):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times), result


def figure(value: float) -> str:
    """Two significant digits, or a whole number."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


class Table:
    """Prints each row as it comes, and saves the whole as Markdown for the speed page."""

    def __init__(self, name: str, header: Sequence[str]) -> None:
        self.path, self.lines = Path(__file__).parent / "results" / f"{name}.md", list[str]()
        self.add(*header)
        self.add(*["---"] * len(header))

    def add(self, *cells: str) -> None:
        self.lines.append(f"| {' | '.join(cells)} |")
        print(self.lines[-1], flush=True)

    def save(self) -> None:
        info = Path("/proc/cpuinfo")
        names = (
            [line for line in info.read_text().splitlines() if "model name" in line]
            if info.exists()
            else []
        )
        processor = names[0].split(": ")[1] if names else platform.processor()
        software = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
        footer = f"\n\n{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {software}.\n"
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text("\n".join(self.lines) + footer, encoding="utf-8")
