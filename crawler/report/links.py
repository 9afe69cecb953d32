"""The link graph as CSV."""

import csv
from collections.abc import Iterator
from typing import TextIO

from crawler.codec import printable
from crawler.model import Fate
from crawler.report.tables import Row, flag, text
from crawler.store.state import Store


def _rows(store: Store) -> Iterator[Row]:
    fates = store.get("fates", bytes) or b""
    for number, source in store.urls.all(in_order=True):
        if number < len(fates) and fates[number] >= Fate.STAND_IN and not store.pages.facts(number).redirect_to:
            links, anchors = store.pages.links(number), store.pages.anchors(number)
            for index, (target, anchor) in enumerate(zip(store.urls.texts([*links.follow, *links.nofollow]), anchors)):
                plain = " ".join(anchor.split())
                yield source, target, text(printable(plain)), flag(index >= len(links.follow))


def write_links(store: Store, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("source", "target", "anchor", "nofollow"))
    writer.writerows(_rows(store))
