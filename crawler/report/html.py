"""report/index.html: one file with its data, which its script shows only through text nodes."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from crawler import __version__, limits
from crawler.findings import FindingCode
from crawler.model.results import Finding, Page
from crawler.report import wording
from crawler.report.counts import STANDING
from crawler.report.summary import Summary
from crawler.results.database import Row
from crawler.results.tables import PAGE_KEYS, Tables, finding_of

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("dom.js", "charts.js", "tables.js", "report.js")
_CHANGES = {
    "removed": "removed",
    "added": "added",
    "changed": "changed",
    "new": "new finding",
    "fixed": "fixed finding",
}
_MORE_COLUMNS = ("id", "parent", "area", "standing", "linkers")
# The healthy pages and the others have a quota each, so that neither crowds the other out.
_SAMPLE = f"""
    WITH sample AS MATERIALIZED (
        (FROM urls WHERE discovered AND included AND NOT stranded LIMIT $most)
        UNION ALL (FROM urls WHERE discovered AND NOT (included AND NOT stranded) LIMIT $most)
    ), linking AS (
        SELECT target_id AS id, list_sort(list(source_id)) AS linkers FROM link_ids
        WHERE nearest AND target_id IN (SELECT id FROM sample) GROUP BY 1
    )
    SELECT {PAGE_KEYS}, id, parent, area, {STANDING}, coalesce(linkers, [])
    FROM sample LEFT JOIN linking USING (id) ORDER BY url
"""


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def first_examples(tables: Tables, counts: Mapping[FindingCode, int]) -> dict[FindingCode, list[Finding]]:
    examples: dict[FindingCode, list[Finding]] = {code: [] for code in counts}
    most = limits.REPORT_EXAMPLES
    rare = [code.value for code, count in counts.items() if count <= most]
    common = (f"(FROM findings WHERE code = '{code}' LIMIT {most})" for code, count in counts.items() if count > most)
    for row in tables.db.all(" UNION ALL ".join([f"FROM findings WHERE code IN {rare}", *common])):
        examples[row[0]].append(finding_of(row))
    return examples


def _changes(tables: Tables) -> list[Row]:
    """What, URL and why."""
    if tables.info.first:
        return []
    first = (
        f"(SELECT '{label}', url, coalesce(detail, '') FROM changes WHERE change = '{change}' LIMIT $most)"
        for change, label in _CHANGES.items()
    )
    return tables.db.all(" UNION ALL ".join(first), most=limits.REPORT_EXAMPLES)


def render(tables: Tables, summary: Summary, examples: Mapping[FindingCode, list[Finding]]) -> bytes:
    most = limits.REPORT_EXAMPLES
    data = {
        "version": __version__,
        "summary": replace(summary, sitemaps=summary.sitemaps[:most], sections=summary.sections[:most], files={}),
        "outcome": wording.outcome(summary),
        "orphans": wording.orphans(summary),
        "change": wording.change(summary),
        "moved": summary.moved and wording.moved(summary.moved),
        "keep": [wording.keep_option(group) for group in summary.left_out],
        "columns": (*Page.__struct_fields__, *_MORE_COLUMNS),
        "pages": tables.db.all(_SAMPLE, most=limits.REPORT_PAGES, complete=summary.complete),
        "findings": [
            {name: getattr(code, name) for name in ("severity", "label", "meaning", "fix")}
            | {"code": code, "count": count, "examples": examples[code]}
            for code, count in summary.findings.items()
        ],
        "changes": _changes(tables),
    }
    script = '"use strict";\n' + "".join(map(_asset, _SCRIPTS))
    head, _, tail = _asset("page.html").partition("{data}")
    head = head.format(
        title=escape(summary.site),
        style=_asset("report.css"),
        digest=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return head.encode() + json.encode(data).replace(b"<", rb"\u003c") + tail.format(script=script).encode()
