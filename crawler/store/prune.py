"""Keeps the state bounded: a URL is forgotten once nothing meets it, publishes it or checks it again."""

from crawler.model.states import UrlState
from crawler.store.arrays import unpacked
from crawler.store.published import PublishManifest
from crawler.store.state import Store


def prune(store: Store) -> None:
    size = store.urls.size
    states = (store.states.get() or b"").ljust(size, b"\0")
    if states.count(UrlState.UNSEEN) <= 1:  # no URL has the number 0
        return
    unmet = {number for number, _ in store.urls.all() if states[number] == UrlState.UNSEEN}
    for slot in (store.manifest, store.earlier_manifest):
        manifest = slot.get() or PublishManifest()
        placement, removed = unpacked("I", manifest.placement, size), unpacked("I", manifest.removed, size)
        unmet = {number for number in unmet if not (placement[number] or removed[number])}
    # A page that this pass did not fetch keeps its links, so the numbers in them must not be given out again.
    resting = [
        number for number, _ in store.pages.checked() if states[number] < UrlState.FETCHED and number not in unmet
    ]
    linked = {target for _, links in store.pages.links_of(resting) for targets in links for target in targets}
    store.pages.forget(unmet, unmet - linked)
