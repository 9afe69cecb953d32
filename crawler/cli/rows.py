"""Results on standard output as a table, CSV or JSON. In none of them can a site's text act on a terminal."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice

from msgspec import json

from crawler.cli.terminal import show
from crawler.codec import printable

Rows = Iterable[Sequence[object]]
_MEASURED_ROWS = 1_000  # these set the widths of a table's columns
_WIDEST = 100  # a longer value is still shown whole
_UNESCAPED_CONTROL = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # JSON escapes only the first 32
_encode = json.Encoder(enc_hook=str, decimal_format="number").encode


def _write_json(encoded: bytes) -> None:
    text = encoded.decode()
    sys.stdout.write(_UNESCAPED_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n")


def show_json(result: object) -> None:
    encoded = json.format(_encode(result))
    if encoded.isascii() and b"\x7f" not in encoded:  # saves two copies of what can be 100 MB
        sys.stdout.flush()
        sys.stdout.buffer.writelines([encoded, b"\n"])
    else:
        _write_json(encoded)


def _cell(value: object) -> str:
    if value is None:
        return ""
    return printable(_encode(value).decode() if isinstance(value, bool | list | tuple | dict) else str(value))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def show_table(columns: Sequence[str], rows: Rows) -> None:
    remaining = iter(rows)
    first = list(islice(remaining, _MEASURED_ROWS))
    widths = [min(max(len(_cell(value)) for value in values), _WIDEST) for values in zip(columns, *first)]
    numeric = [any(map(_is_number, values)) for values in zip(columns, *first)]

    def line(row: Sequence[object]) -> str:
        cells = zip(map(_cell, row), widths, numeric)
        return "  ".join(text.rjust(width) if right else text.ljust(width) for text, width, right in cells).rstrip()

    show(("bold", line(columns)))
    sys.stdout.writelines(line(row) + "\n" for row in chain(first, remaining))


def show_csv(columns: Sequence[str], rows: Rows) -> None:
    from crawler.report.spreadsheet import not_a_formula

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in chain([columns], rows):
        writer.writerow([value if _is_number(value) else not_a_formula(_cell(value)) for value in row])


def show_json_lines(columns: Sequence[str], rows: Rows) -> None:
    for row in rows:
        _write_json(_encode(dict(zip(columns, row))))


FORMATS = {"table": show_table, "csv": show_csv, "jsonl": show_json_lines}
