"""report/index.html: one file with its data, which its script shows only through text nodes."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from itertools import islice
from pathlib import Path

from msgspec import json
from msgspec.structs import astuple, replace

from crawler import __version__, limits
from crawler.audit.verdicts import Verdicts
from crawler.findings import FindingCode
from crawler.model.results import Finding, Page
from crawler.report import wording
from crawler.report.summary import Summary
from crawler.store.arrays import unpacked
from crawler.store.published import Changes
from crawler.store.state import Store

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("dom.js", "charts.js", "tables.js", "report.js")


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _changes(store: Store, changes: Changes) -> list[tuple[str, str, str]]:
    """What, URL and why."""
    if changes.first:
        return []
    most = limits.REPORT_EXAMPLES
    added, changed, removed = (
        store.urls.texts(unpacked("I", ids[: most * 4])) for ids in (changes.added, changes.changed, changes.removed)
    )
    return [
        *(("removed", url, reason) for url, reason in zip(removed, changes.reasons)),
        *(("added", url, "") for url in added),
        *(("changed", url, "") for url in changed),
        *(("new finding", url, code) for code, url in islice(store.findings.new(), most)),
        *(("fixed finding", url, code) for code, url in islice(store.findings.fixed(), most)),
    ]


def render(
    store: Store,
    summary: Summary,
    verdicts: Verdicts,
    sample: Mapping[int, Page],
    examples: Mapping[FindingCode, list[Finding]],
    changes: Changes,
) -> bytes:
    most = limits.REPORT_EXAMPLES
    data = {
        "version": __version__,
        "summary": replace(summary, sitemaps=summary.sitemaps[:most], sections=summary.sections[:most], files={}),
        "outcome": wording.outcome(summary),
        "orphans": wording.orphans(summary),
        "change": wording.change(summary),
        "columns": (*Page.__struct_fields__, "id", "parent", "area", "linkers"),
        "sections": verdicts.sections,
        "pages": [
            (
                *astuple(page),
                number,
                verdicts.parent[number],
                verdicts.section[number],
                list(verdicts.linkers_of(number)),
            )
            for number, page in sample.items()
        ],
        "findings": [
            {name: getattr(code, name) for name in ("severity", "label", "meaning", "fix")}
            | {"code": code, "count": count, "examples": examples[code]}
            for code, count in summary.findings.items()
        ],
        "changes": _changes(store, changes),
    }
    script = '"use strict";\n' + "".join(map(_asset, _SCRIPTS))
    head, _, tail = _asset("page.html").partition("{data}")
    head = head.format(
        title=escape(summary.site),
        style=_asset("report.css"),
        digest=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return head.encode() + json.encode(data).replace(b"<", rb"\u003c") + tail.format(script=script).encode()
