"""Writing results so that a failure loses nothing and a spreadsheet runs nothing."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nlc.cli import unless_closed


def _is_stream(target: str) -> bool:
    """Whether it is a device, a pipe, or a file that the shell has opened: not ours to replace."""
    opened = os.path.abspath(target).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return opened or Path(target).is_fifo() or Path(target).is_char_device()


def check_target(target: str | None, *others: str | None) -> None:
    """Refuse, before any work, a file that could not be written or would replace another."""
    if target is None or target == "-" or _is_stream(target):
        return
    path = Path(target).resolve()
    if any(other and Path(other).resolve() == path for other in others):
        raise ValueError(f"{target} is named twice: writing it would replace the other file")
    needed = [path.parent, path] if path.exists() else [path.parent]
    if path.is_dir() or not all(os.access(each, os.W_OK) for each in needed):
        raise ValueError(f"cannot write {target}: it must be a file in a writable folder")


def write_whole(target: str, write: Callable[[Path], object]) -> None:
    """Write beside ``target``, and move the result into place only once it is complete."""
    if _is_stream(target):
        with suppress(BrokenPipeError):
            write(Path(target))
        return
    path = Path(target).resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nlc-") as folder:
        write(draft := Path(folder, path.name))
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def as_text(name: object) -> str:
    """Put an apostrophe before a name that a spreadsheet would take for a formula."""
    return f"'{name}" if str(name).lstrip().startswith(("=", "+", "-", "@")) else str(name)


def write_table(table: pd.DataFrame, target: str | None, delimiter: str = "\t") -> None:
    """Write delimited text to a file, or to standard output."""
    cells = table.apply(_cells) if len(table) else table
    write = partial(cells.to_csv, sep=delimiter, index=False, lineterminator="\n")
    if target is None or target == "-":
        with unless_closed(sys.stdout):
            write(sys.stdout.buffer)
    else:
        write_whole(target, partial(write, mode="a"))


def _cells(column: pd.Series) -> list[str]:
    """Format each distinct value once: names, counts and p-values repeat a great deal."""
    codes, distinct = pd.factorize(column)
    form: Any = {"f": "{:.8g}".format, "i": str}.get(column.dtype.kind, as_text)
    texts = [*map(form, distinct.tolist()), "NA"]  # A missing value has the code -1.
    return [texts[code] for code in codes.tolist()]
