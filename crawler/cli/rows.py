"""Results on standard output as a table, CSV or JSON. In none of them can a site's text act on a terminal."""

import csv
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice

from msgspec import json

from crawler.cli.terminal import show
from crawler.text import printable

Rows = Iterable[Sequence[object]]
_MEASURED_ROWS = 1_000  # these set the widths of a table's columns, so that the rest can be streamed
_ITEMS_AT_ONCE = 2_000  # few enough to hold in memory, and enough that the encoder does the work
_WIDEST = 100  # one long value must not push the other columns off the screen. It is still shown whole
# The control, line-break and text-direction characters that JSON leaves unescaped.
_UNESCAPED_CONTROL = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encode = json.Encoder(enc_hook=str, decimal_format="number").encode


def _escaped(encoded: bytes) -> str:
    return _UNESCAPED_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded.decode())


def show_json(result: object) -> None:
    if isinstance(result, Mapping):
        _show_json_lists(result)
    else:
        print(_escaped(json.format(_encode(result))))


def _show_json_lists(lists: Mapping[str, Iterable[object]]) -> None:
    """An object of lists, written a batch at a time, since they can hold millions of items."""
    write = sys.stdout.write
    write("{")
    for position, (key, items) in enumerate(lists.items()):
        write(f'{"," if position else ""}\n  "{key}": [')
        remaining = iter(items)
        has_items = False
        while batch := list(islice(remaining, _ITEMS_AT_ONCE)):
            lines = _escaped(json.format(_encode(batch))).removeprefix("[").removesuffix("\n]")
            write(("," if has_items else "") + lines.replace("\n", "\n  "))
            has_items = True
        write("\n  ]" if has_items else "]")
    write("\n}\n")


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
    from crawler.exports.spreadsheet import not_a_formula

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in chain([columns], rows):
        writer.writerow([value if _is_number(value) else not_a_formula(_cell(value)) for value in row])


def show_json_lines(columns: Sequence[str], rows: Rows) -> None:
    for row in rows:
        sys.stdout.write(_escaped(_encode(dict(zip(columns, row)))) + "\n")


FORMATS = {"table": show_table, "csv": show_csv, "jsonl": show_json_lines}
