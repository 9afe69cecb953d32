"""A list as a file for a spreadsheet. It is written to a temporary folder first, so a failure is never half a file."""

from collections.abc import Sequence
from pathlib import Path

from crawler import limits
from crawler.errors import UsageError
from crawler.exports.files import SOURCES
from crawler.exports.spreadsheet import write_csv
from crawler.exports.workbook import write_sheet
from crawler.tables.database import Database
from crawler.ui.lists import Column, Kind
from crawler.ui.selection import Selection

TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_PLACES = f"""
    {SOURCES} || if(source_count > len(sources), ' | and ' || (source_count - len(sources)) || ' more', '') AS sources
"""


def write_list(db: Database, selection: Selection, columns: Sequence[Column], path: Path) -> None:
    """The path's suffix gives the format."""
    names = [column.name for column in columns]
    count = db.value(selection.count())
    if any(column.kind is Kind.PLACES for column in columns):
        rows = selection.everything(list(dict.fromkeys([*columns, selection.column("source_count")])), count)
        sql = f"SELECT {', '.join(_PLACES if name == 'sources' else name for name in names)} FROM ({rows})"
    else:
        sql = selection.everything(columns, count)
    if path.suffix == ".csv":
        write_csv(db, path, names, sql, [each.name for each in columns if each.kind not in (Kind.NUMBER, Kind.FLAG)])
    elif count >= limits.SHEET_ROWS:
        raise UsageError(f"a workbook holds {limits.SHEET_ROWS - 1:,} rows. Filter the list, or download it as CSV")
    else:
        write_sheet(path, selection.list.name, names, db.rows(sql))
