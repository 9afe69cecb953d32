"""CSV for spreadsheets. A site's text must never become a formula there."""

from pathlib import Path

from crawler.results.database import Database, literal

_FORMULA = tuple("=+-@\t\r＝＋－＠")


def not_a_formula(text: str) -> str:
    return "'" + text if text.startswith(_FORMULA) else text


def as_text(expression: str) -> str:
    """The same as `not_a_formula`, in SQL."""
    starts = ", ".join(map(literal, _FORMULA))
    return f"if(left({expression}, 1) IN ({starts}), '''' || {expression}, {expression})"


def write_csv(db: Database, sql: str, first_column: str, path: Path) -> None:
    """Excel reads UTF-8 only after a byte-order mark, which DuckDB writes as part of the first column's name."""
    marked = f'SELECT * RENAME ({first_column} AS "\ufeff{first_column}") FROM ({sql})'
    db.run(f"COPY ({marked}) TO {literal(path)} (FORMAT csv, NEW_LINE '\\r\\n')")
