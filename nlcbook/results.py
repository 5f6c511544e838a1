"""Numbers as the book prints them, and as its prose quotes them."""

from numbers import Integral
from typing import Any

import pandas as pd
from myst_nb import glue


def written(value: Any, digits: int = 2) -> str:
    """A value as the book prints it.

    >>> written(16290), written(-0.076), written(-0.001)
    ('16,290', '−0.08', '0.00')
    """
    if isinstance(value, str):
        return value
    text = f"{value:,}" if isinstance(value, Integral) else f"{value:z.{digits}f}"
    return text.replace("-", "−")


def brief(result: pd.DataFrame) -> pd.DataFrame:
    """A result for printing: two decimals, but two significant digits for p- and q-values."""
    result = result.dropna(axis=1, how="all")  # Such as a lag that was not looked for.
    small = result.filter(["p", "q", "pvalue", "qvalue"]).map("{:.2g}".format)
    return result.round(2).assign(**small)


def keep(digits: int = 2, percent: bool = False, **values: Any) -> None:
    """Print values, and make each available to the prose under its name."""
    texts = {
        name: f"{value:.{digits - 2}%}" if percent else written(value, digits)
        for name, value in values.items()
    }
    for name, text in texts.items():
        glue(name, text, display=False)
    print("\n".join(f"{name} = {text}" for name, text in texts.items()))
