"""Keeps the state bounded: a URL is forgotten once nothing meets it, publishes it or checks it again."""

from crawler.model import Fate
from crawler.store.records import Ledger, unpacked
from crawler.store.state import Store


def prune(store: Store) -> None:
    size = store.urls.size
    fates = (store.get("fates", bytes) or b"").ljust(size, b"\0")
    if fates.count(Fate.UNMET) <= 1:  # no URL has the number 0
        return
    unmet = {number for number, _ in store.urls.all() if fates[number] == Fate.UNMET}
    for name in ("ledger", "earlier ledger"):
        ledger = store.get(name, Ledger) or Ledger()
        placement, removed = unpacked("I", ledger.placement, size), unpacked("I", ledger.removed, size)
        unmet = {number for number in unmet if not (placement[number] or removed[number])}
    # A page that this pass did not fetch keeps its links, so the numbers in them must not be given out again.
    resting = [number for number, _ in store.pages.checked() if fates[number] < Fate.FETCHED and number not in unmet]
    linked = {target for _, links in store.pages.links_of(resting) for targets in links for target in targets}
    store.pages.forget(unmet, unmet - linked)
