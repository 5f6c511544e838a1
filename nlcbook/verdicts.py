"""Verdicts on the papers: how they are reached, shown in a chapter, and gathered on the scorecard."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, display

from nlcbook.markup import section_id
from nlcbook.results import written

_NUMBERS = "reproduced", "partly reproduced", "not reproduced"
_CLAIMS = "holds", "mixed", "fails"
_STAND_INS = "stand-in agrees", "stand-in partly agrees", "stand-in disagrees"
VERDICTS = [*_NUMBERS, *_CLAIMS, *_STAND_INS, "fitted"]
_HEADER = "<tr><th>Result</th><th>Published</th><th>Ours</th><th>Rule</th><th>Verdict</th></tr>"
_ROW = re.compile(r'<tr data-paper="(\w+)" data-section="([^"]*)"><td>(.*?)</td>(.*)')
_IN_A_ROW = 4  # More values than this are folded into a list.


def tolerance(digits: Any, error: Any) -> Any:
    """The paper's rounding to so many digits, plus three standard errors of the difference between
    two runs, each of which has this standard ``error``."""
    return 0.5 * 10.0**-digits + 3 * np.sqrt(2) * error


@dataclass
class Item:
    """A result of a paper, and the ``section`` of the chapter that shows the evidence.

    It is not counted if our side was ``fitted`` to it, or rests on a ``stand_in``.
    """

    title: str
    section: str
    _: KW_ONLY
    fitted: bool = False
    stand_in: bool = False

    def verdict(self, met: Any, words: tuple[str, str, str]) -> str:
        """One of three words: for all, some or none of the checks being ``met``."""
        if self.fitted:
            return "fitted"
        words = _STAND_INS if self.stand_in else words
        return words[0 if np.all(met) else 1 if np.any(met) else 2]

    def cells(self) -> list[str]:
        """What was published, what we found, the rule and the verdict, as HTML."""
        raise NotImplementedError


@dataclass
class Match(Item):
    """Published numbers and ours, which must agree within the `tolerance`."""

    published: pd.Series
    ours: Any
    digits: Any = 2
    error: Any = 0

    def cells(self) -> list[str]:
        given = self.published, self.ours, self.digits, self.error
        theirs, ours, digits, error = np.broadcast_arrays(*map(np.ravel, given))
        within = tolerance(digits, error)
        close = abs(theirs - ours) <= within + 1e-12
        columns = [
            [written(float(v), d + more) for v, d in zip(values, digits, strict=True)]
            for values, more in ((theirs, 0), (ours, int(digits.min() > 0)), (within, 1))
        ]
        verdict = self.verdict(close, _NUMBERS)
        if len(close) <= _IN_A_ROW:
            published, found, room = map(", ".join, columns)
            return [published, found, f"within {room}", verdict]
        names = (" ".join(map(str, np.ravel([k]))) for k in self.published.index)
        lines = (
            f"<li>{html.escape(name)}: {a} against our {b} ± {room}{'' if ok else ', <b>no</b>'}</li>"
            for name, a, b, room, ok in zip(names, *columns, close, strict=True)
        )
        each = f"<details><summary>{close.sum()} agree</summary><ul>{''.join(lines)}</ul></details>"
        least, most = (columns[2][k] for k in (within.argmin(), within.argmax()))
        rule = f"within {least}" + f" to {most}" * (least != most)
        return [f"{len(close)} values", each, rule, verdict]


@dataclass
class Claim(Item):
    """Something that a paper says, what we found, and whether each case ``met`` the ``rule``."""

    published: str
    ours: str
    rule: str
    met: Any

    def cells(self) -> list[str]:
        ours = re.sub(r"-(?=\d)", "−", self.ours)
        texts = map(html.escape, (self.published, ours, self.rule))
        return [*texts, self.verdict(self.met, _CLAIMS)]


def score(paper: str, *items: Item) -> None:
    """Show verdicts. The notebook stores them, for the scorecard."""
    rows = []
    for item in items:
        *cells, verdict = item.cells()
        rows.append(
            f'<tr data-paper="{paper}" data-section="{item.section}"><td>{html.escape(item.title)}</td>'
            + "".join(f"<td>{cell}</td>" for cell in cells)
            + f'<td class="{verdict.replace(" ", "-")}">{verdict}</td></tr>'
        )
    display(_table(rows))


def recorded(folder: Path, paper: str) -> Iterator[str]:
    """The rows on one paper in the chapters' stored outputs, each linked to its evidence."""
    for path in sorted(folder.glob("[0-9]*.ipynb")):
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
        text = "".join(line for data in outputs for line in data.get("text/html", []))
        for own, section, title, rest in _ROW.findall(text):
            if own == paper:
                link = f"{path.stem}.html#{section_id(path, section)}"
                yield f'<tr><td><a href="{link}">{title}</a></td>{rest}'


def tally(folder: Path, paper: str) -> pd.Series:
    """How many rows have each verdict."""
    verdicts = pd.Series(recorded(folder, paper)).str.extract(r">([^>]*)</td></tr>$")[0]
    return verdicts.value_counts()


def scorecard(folder: Path, paper: str) -> HTML:
    """All the verdicts on one paper, as a table of links."""
    return _table(list(recorded(folder, paper)))


def _table(rows: list[str]) -> HTML:
    return HTML("\n".join(['<table class="scores">', _HEADER, *rows, "</table>"]))
