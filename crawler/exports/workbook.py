"""`export xlsx`: a summary, the pages, and a sheet for each kind of finding. A site's text is only ever text."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xlsxwriter  # type: ignore[import-untyped]
from xlsxwriter.exceptions import XlsxFileError  # type: ignore[import-untyped]

from crawler import limits
from crawler.errors import JobError
from crawler.exports.files import BROKEN, BROKEN_HEADER, BROKEN_LINKS, SOURCES
from crawler.model.facts import FACTS
from crawler.summary import wording
from crawler.summary.record import Summary
from crawler.tables.database import Row
from crawler.tables.reading import Tables

_MORE_SHEETS: Sequence[tuple[str, str, Sequence[str]]] = (
    ("Resources", "resources", ("url", "kind", "verdict", "status", "error", "content_type", "size", "checked")),
    ("Extracted", "extracted", ("url", "name", "value")),
)
_LEGEND = {
    "included": "Whether the generated sitemaps list the URL. If they do not, reason says why.",
    "listed": "Whether a sitemap that the site already had lists it.",
    "reach": "linked: clicks lead to it. orphan: none do. unproven: the crawl could not tell. indirect: the rest.",
    "depth": "The fewest clicks from the start URL.",
    "inlinks": "How many pages link to it.",
    "link_score": "From 0 to 100: how much weight the site's links give it.",
}
_WIDE = {"url", "title", "redirect_to", "canonical", "message", "sources", "source", "target", "anchor"}


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    """Written aside and renamed, so a failure leaves the file that was there."""
    aside = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        aside.touch()  # so that a wrong folder is told before the work, not after it
        with xlsxwriter.Workbook(aside, {"constant_memory": True, "use_zip64": True}) as book:
            yield book
        aside.replace(path)
    except (OSError, XlsxFileError) as error:
        raise JobError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
    finally:
        if aside.is_file():
            aside.unlink()


def write_sheet(path: Path, name: str, columns: Sequence[str], rows: Iterable[Row]) -> int:
    """One list as a workbook. Returns the number of rows, counting those past Excel's limit."""
    with _workbook(path) as book:
        return _table(book.add_worksheet(name), columns, rows, book.add_format({"bold": True}))


def write_workbook(tables: Tables, summary: Summary, path: Path) -> list[str]:
    """Returns a sentence for each sheet that Excel's row limit cut short. The first sheet has them too."""
    with _workbook(path) as book:
        return _fill(book, tables, summary)


def _fill(book: Any, tables: Tables, summary: Summary) -> list[str]:
    bold = book.add_format({"bold": True})
    front = book.add_worksheet("Summary")
    sheets: list[tuple[str, Sequence[str], str, str]] = [("Pages", list(FACTS), "FROM pages", "pages.csv")]
    if any(code in summary.findings for code in BROKEN):
        sheets.append(("Every broken link", BROKEN_HEADER, BROKEN_LINKS, "broken-links.csv"))
    for name, table, columns in _MORE_SHEETS:
        if tables.db.value(f"SELECT 1 FROM {table} LIMIT 1"):
            sheets.append((name, columns, f"SELECT {', '.join(columns)} FROM {table}", f"data/{table}.parquet"))
    for code in summary.findings:
        sql = f"SELECT url, message, {SOURCES}, source_count FROM findings WHERE code = '{code}'"
        sheets.append((code.value, ("url", "message", "sources", "source_count"), sql, "findings.csv"))
    notes = []
    for name, columns, sql, file in sheets:
        count = _table(book.add_worksheet(name), columns, tables.db.rows(sql), bold)
        if count >= limits.SHEET_ROWS:
            kept = f"{limits.SHEET_ROWS - 1:,} of its {count:,} rows"
            notes.append(f"The sheet {name} holds only {kept}, which is Excel's limit. report/{file} has all.")
    rules = tables.db.mapping("SELECT reason, arg_min(why, url) FROM urls WHERE discovered GROUP BY reason")
    _summary(front, summary, rules, notes, bold)
    return notes


def _table(sheet: Any, columns: Sequence[str], rows: Iterable[Row], bold: Any) -> int:
    """Returns the number of rows, counting those that did not fit."""
    for index, name in enumerate(columns):
        sheet.set_column(index, index, 60 if name in _WIDE else 14)
    sheet.freeze_panes(1, 0)
    _row(sheet, 0, columns, bold)
    count = 0
    for count, row in enumerate(rows, 1):
        if count < limits.SHEET_ROWS:
            _row(sheet, count, row)
    sheet.autofilter(0, 0, min(count, limits.SHEET_ROWS - 1), len(columns) - 1)
    return count


def _row(sheet: Any, number: int, values: Sequence[object], style: Any = None) -> None:
    for index, value in enumerate(values):
        if isinstance(value, bool):
            sheet.write_boolean(number, index, value, style)
        elif isinstance(value, int | float):
            sheet.write_number(number, index, value, style)
        elif value:
            # XlsxWriter takes a text within <r> and </r> for its own markup, and would not escape it.
            text = " | ".join(map(str, value)) if isinstance(value, list) else str(value)
            sheet.write_string(number, index, " " + text if text.startswith("<r>") else text, style)


def _summary(sheet: Any, summary: Summary, rules: Mapping[str, str], notes: list[str], bold: Any) -> None:
    """`rules` has a sentence for each reason."""
    left_out = summary.excluded.items()
    facts: list[Row] = [
        ("Site", summary.site),
        ("Crawled", summary.crawled),
        ("Outcome", wording.outcome(summary)),
        *(("Cut short", note) for note in notes),
        *(("Incomplete", gap) for gap in summary.gaps),
        ("URLs found", summary.urls),
        ("In the generated sitemaps", summary.included),
        *((f"Left out: {reason}", count, f"For example, {rules[reason]}") for reason, count in left_out),
        *(("Left out by pattern", "; ".join(map(str.strip, wording.left_out(group)))) for group in summary.left_out),
        ("Orphans", wording.orphans(summary)),
        *((("Migration", wording.moved(summary.moved)),) if summary.moved else ()),
        *(("Traffic", note) for note in summary.traffic_notes),
        *(("Not checked", note) for note in summary.not_checked),
        *((f"Column {name}", meaning) for name, meaning in _LEGEND.items()),
        (),
    ]
    sheet.set_column(0, 0, 40)
    sheet.set_column(1, 1, 16)
    sheet.set_column(2, 3, 24)
    sheet.set_column(4, 5, 90)
    for number, row in enumerate(facts):
        _row(sheet, number, row)
    _row(sheet, len(facts), ("Finding", "Count", "Severity", "Sheet", "Meaning", "Fix"), bold)
    for number, (code, count) in enumerate(summary.findings.items(), len(facts) + 1):
        _row(sheet, number, (code.label, count, code.severity, code, code.meaning, code.fix))
