"""Showing the library's own source in a chapter."""

import inspect
from collections.abc import Callable
from typing import Any

from IPython.display import display


def show(*functions: Callable[..., Any]) -> None:
    """Display functions as they stand in the installed library."""
    text = "\n\n".join(map(inspect.getsource, functions))
    display({"text/markdown": f"```python\n{text}```", "text/plain": text}, raw=True)
