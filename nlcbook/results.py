"""Numbers that the prose quotes, and verdicts that the scorecard gathers."""

import html
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, display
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
    small = result.filter(["pvalue", "qvalue"]).map("{:.2g}".format)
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


@dataclass
class Match:
    """A published number, or several, and ours. Each must lie ``within`` a distance to count."""

    item: str
    published: Any
    ours: Any
    within: Any
    digits: int = 2

    def row(self) -> list[str]:
        published, ours = np.ravel(self.published), np.ravel(self.ours)
        close = np.abs(published - ours) <= np.ravel(self.within) + 1e-12
        verdict = (
            "reproduced"
            if close.all()
            else "partly reproduced"
            if close.mean() >= 0.5
            else "not reproduced"
        )
        if len(published) > 6:
            return [self.item, f"{len(published)} values", f"{close.sum()} agree", verdict]
        shown = [", ".join(written(v, self.digits) for v in values) for values in (published, ours)]
        return [self.item, *shown, verdict]


@dataclass
class Claim:
    """Something a paper says, what we found, and whether it holds; None if it cannot be checked."""

    item: str
    published: str
    ours: str
    holds: bool | np.bool_ | None

    def row(self) -> list[str]:
        return [
            self.item,
            self.published,
            self.ours,
            "not checked" if self.holds is None else "holds" if self.holds else "fails",
        ]


def score(anchor: str, *items: Match | Claim) -> None:
    """Show verdicts, and store them in the notebook for the scorecard to link to."""
    rows = [item.row() for item in items]
    bundle = {
        "text/html": _table((row, None) for row in rows).replace("<table", f'<table id="{anchor}"'),
        "text/plain": "\n".join("\t".join(row) for row in rows),
    }
    display(bundle, raw=True)


def recorded(folder: Path, paper: str) -> list[tuple[list[str], str]]:
    """Every verdict on one paper that the chapters' stored outputs hold, with its address."""
    found = []
    for path in sorted(folder.glob("[0-9]*.ipynb")):
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
            for data in (output.get("data", {}) for output in cell.get("outputs", [])):
                if anchor := re.match(
                    f'<table id="({paper}[^"]*)"', "".join(data.get("text/html", ""))
                ):
                    link = f"{path.stem}.html#{anchor[1]}"
                    found += [(line.rstrip("\n").split("\t"), link) for line in data["text/plain"]]
    return found


def scorecard(rows: Iterable[tuple[list[str], str]]) -> HTML:
    """The verdicts as a table of links."""
    return HTML(_table(rows))


def _table(rows: Iterable[tuple[list[str], str | None]]) -> str:
    lines = ["<tr><th>Result</th><th>Published</th><th>Ours</th><th>Verdict</th></tr>"]
    for row, link in rows:
        item, published, ours, verdict = map(html.escape, row)
        item = f'<a href="{link}">{item}</a>' if link else item
        kind = verdict.replace(" ", "-")
        lines.append(
            f'<tr><td>{item}</td><td>{published}</td><td>{ours}</td><td class="{kind}">{verdict}</td></tr>'
        )
    return '<table class="scores">\n' + "\n".join(lines) + "\n</table>"
