"""`export links`: the link graph as CSV."""

from typing import TextIO

from crawler.codec import printable
from crawler.report.spreadsheet import as_text
from crawler.results.tables import Tables


def _cell(expression: str) -> str:
    quoted = f"""'"' || replace({expression}, '"', '""') || '"'"""
    return f"""if(contains({expression}, ',') OR contains({expression}, '"'), {quoted}, {expression})"""


# DuckDB makes whole lines, since a row of Python objects for each of 50 million links would take minutes.
_LINES = f"""
    WITH cells AS (SELECT id, {_cell("url")} AS cell FROM urls)
    SELECT concat_ws(',', source.cell, target.cell, {_cell("text")}, nofollow)
    FROM (SELECT *, {as_text("anchor")} AS text FROM link_ids)
    JOIN cells source ON source.id = source_id JOIN cells target ON target.id = target_id
"""


def write_links(tables: Tables, file: TextIO) -> None:
    file.write("source,target,anchor,nofollow\n")
    for batch in tables.db.batches(_LINES):
        file.write("\n".join([printable(line) for (line,) in batch]) + "\n")
