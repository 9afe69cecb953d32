"""findings.jsonl, findings.csv and orphans.csv, from one pass over the findings, most urgent first."""

from itertools import groupby, islice
from pathlib import Path

from crawler import limits
from crawler.audit.verdicts import Verdicts
from crawler.findings import FindingCode
from crawler.model.results import Finding
from crawler.report.tables import Row, flag, table, text
from crawler.store.findings import decode_finding
from crawler.store.state import Store

_ORPHAN_HEADER = ("url", "status", "title", "inlinks", "included", "reason", "sitemap")


def write_findings(store: Store, verdicts: Verdicts, folder: Path) -> dict[FindingCode, list[Finding]]:
    """Answers with the first examples of each kind."""
    examples: dict[FindingCode, list[Finding]] = {}
    stored = store.findings.lines()
    with (
        (folder / "findings.jsonl").open("wb") as lines,
        table(folder / "findings.csv", Finding.__struct_fields__) as add,
        table(folder / "orphans.csv", _ORPHAN_HEADER) as add_orphans,
    ):
        while batch := list(islice(stored, 2000)):
            lines.write(b"\n".join([*batch, b""]))
            for code, group in groupby(map(decode_finding, batch), lambda finding: finding.code):
                findings, kept = list(group), examples.setdefault(code, [])
                kept += findings[: limits.REPORT_EXAMPLES - len(kept)]
                add(map(_row, findings))
                if code is FindingCode.ORPHAN:
                    add_orphans(_orphan_rows(store, verdicts, findings))
    return examples


def _row(finding: Finding) -> Row:
    sources = " | ".join([f'{each.url} "{each.anchor}"' if each.anchor else each.url for each in finding.sources])
    return finding.code, finding.severity, text(finding.url), text(finding.message), text(sources), finding.source_count


def _orphan_rows(store: Store, verdicts: Verdicts, findings: list[Finding]) -> list[Row]:
    stored = store.pages.stored(store.urls.intern([finding.url for finding in findings]))
    rows: list[Row] = []
    for finding, (number, url, page) in zip(findings, stored):
        assert page
        reason, facts, sitemap = verdicts.reason[number], page.facts, text(finding.sources[0].url)
        rows.append((url, facts.status, text(facts.title), verdicts.inlinks[number], flag(not reason), reason, sitemap))
    return rows
