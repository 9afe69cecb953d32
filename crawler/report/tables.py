"""CSV for spreadsheets. A site's text must never become a formula there."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from crawler.model.results import Page

_FORMULA = tuple("=+-@\t\r＝＋－＠")
Row = Sequence[object]


def text(value: str | None) -> str | None:
    return "'" + value if value and value.startswith(_FORMULA) else value


def flag(value: bool) -> str:
    return "true" if value else "false"


@contextmanager
def table(path: Path, header: Row) -> Iterator[Callable[[Iterable[Row]], None]]:
    """Excel needs the byte-order mark to read UTF-8."""
    with path.open("w", encoding="utf-8", newline="", buffering=1 << 20) as file:
        file.write("\ufeff")
        writer = csv.writer(file)
        writer.writerow(header)
        yield writer.writerows


def page_row(page: Page) -> Row:
    return (
        page.url, page.status, page.error, page.redirect_to, page.canonical, flag(page.noindex), text(page.title),
        page.depth, page.inlinks, flag(page.listed), page.reach, flag(page.included), page.reason, page.section,
        page.lastmod,
    )  # fmt: skip
