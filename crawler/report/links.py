"""The link graph as CSV."""

import csv
from collections.abc import Iterator
from itertools import chain, repeat
from typing import TextIO

from crawler.codec import printable
from crawler.model.states import UrlState
from crawler.report.tables import Row, flag, text
from crawler.store.state import Store


def _rows_by_page(store: Store) -> Iterator[Iterator[Row]]:
    states, urls = store.states.get() or b"", [""] * store.urls.size
    for number, url in store.urls.all():
        urls[number] = url
    for number in sorted((n for n, state in enumerate(states) if state >= UrlState.CACHED), key=urls.__getitem__):
        if not store.pages.facts(number).redirect_to:
            follow, nofollow, _ = store.pages.links(number)
            anchors = map(" ".join, map(str.split, store.pages.anchors(number)))
            flags = [flag(False)] * len(follow) + [flag(True)] * len(nofollow)
            targets = map(urls.__getitem__, chain(follow, nofollow))
            yield zip(repeat(urls[number]), targets, map(text, map(printable, anchors)), flags)


def write_links(store: Store, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("source", "target", "anchor", "nofollow"))
    writer.writerows(chain.from_iterable(_rows_by_page(store)))
