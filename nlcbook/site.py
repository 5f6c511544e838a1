"""A Sphinx extension: launch buttons once the book has an address, and plain notebooks to download."""

import json
from pathlib import Path
from typing import Any

import nbformat

from nlcbook.plain import plain


def _launch_buttons(app: Any, config: Any) -> None:
    options = config.html_theme_options
    if options.get("repository_url"):
        options["launch_buttons"]["binderhub_url"] = "https://mybinder.org"
        options["use_repository_button"] = True
    else:
        options["launch_buttons"] = {}


def _plain_downloads(app: Any, error: Exception | None) -> None:
    sources, book = Path(app.outdir, "_sources", "book"), Path(app.srcdir, "book")
    for download in [] if error else sources.glob("*.ipynb"):
        text = nbformat.writes(plain(book, book / download.name))
        download.write_text(text, encoding="utf-8")
        script = f"saveNotebook({json.dumps(download.name)}, {json.dumps(text)});"
        download.with_suffix(".ipynb.js").write_text(script)


def setup(app: Any) -> dict[str, bool]:
    app.connect("config-inited", _launch_buttons)
    app.connect("build-finished", _plain_downloads)
    return {"parallel_read_safe": True}
