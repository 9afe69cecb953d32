"""One HTML page with its style and script inside. Its content policy allows just those two, by their hashes."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import NamedTuple

ASSETS = Path(__file__).with_name("assets")
_STYLES = ("base.css", "charts.css", "grid.css", "print.css")
# They share one scope, and each uses only those before it while it loads.
_SCRIPTS = (
    "dom.js", "urls.js", "address.js", "run.js", "memory.js", "cells.js", "filters.js", "grid.js", "charts.js",
    "tallies.js", *sorted(path.name for path in ASSETS.glob("view-*.js")), "print.js", "app.js",
)  # fmt: skip


class Document(NamedTuple):
    """The data, as JSON, goes between `head` and `tail`."""

    head: bytes
    tail: bytes
    policy: str


def page_with(title: str, scripts: Sequence[Path], *, connects: bool) -> Document:
    """`scripts` define the source of the rows, and start the views. `connects` lets them request their own server."""
    style = _joined([ASSETS / name for name in _STYLES])
    script = '"use strict";\n' + _joined([*(ASSETS / name for name in _SCRIPTS), *scripts])
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; base-uri 'none'; "
        "form-action 'none'" + "; connect-src 'self'" * connects
    )
    head, _, tail = _joined([ASSETS / "page.html"]).partition("{data}")
    head = head.format(title=escape(title), style=style, policy=policy)
    return Document(head.encode(), tail.format(script=script).encode(), policy)


def _joined(paths: Sequence[Path]) -> str:
    return "".join(path.read_text(encoding="utf-8") for path in paths)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
