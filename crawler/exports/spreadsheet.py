"""CSV for spreadsheets. A site's text must never become a formula there."""

from collections.abc import Collection, Sequence
from pathlib import Path

from crawler.tables.database import Database, literal

_STARTS = "=+-@\t\r＝＋－＠"  # of a formula


def not_a_formula(text: str) -> str:
    return "'" + text if text and text[0] in _STARTS else text


def as_text(column: str) -> str:
    """The same in SQL."""
    return f"if({column} <> '' AND contains({literal(_STARTS)}, left({column}, 1)), '''' || {column}, {column})"


def write_csv(db: Database, path: Path, header: Sequence[str], sql: str | None, texts: Collection[str] = ()) -> None:
    """Write these columns of a query, or with no query only the header. `texts` are those that a site can word.

    Excel reads UTF-8 only after a byte-order mark, which DuckDB writes as a part of the first column's name.
    """
    names = ["\ufeff" + header[0], *header[1:]]
    if sql is None:
        path.write_bytes(",".join(names).encode() + b"\r\n")
        return
    values = (f"nullif({as_text(column)}, '')" if column in texts else column for column in header)
    cells = ", ".join(f'{value} AS "{name}"' for value, name in zip(values, names))
    db.run(f"COPY (SELECT {cells} FROM ({sql})) TO {literal(path)} (FORMAT csv, NEW_LINE '\\r\\n')")
