"""Keeps the state bounded: a URL is forgotten once no crawl sees it, and no published sitemaps refer to it."""

import numpy as np

from crawler.model.states import UrlState
from crawler.store.published import PublishManifest
from crawler.store.state import Store


def prune(store: Store) -> None:
    _forget_earlier_versions(store)
    _forget_urls(store)
    store.resources.prune()


def _forget_urls(store: Store) -> None:
    states = np.frombuffer((store.states.get() or b"").ljust(store.urls.size, b"\0"), np.uint8)[: store.urls.size]
    is_unseen = states == UrlState.UNSEEN
    if not is_unseen[1:].any():  # no URL has the id 0
        return
    is_unwanted = is_unseen & ~store.remembered_ids()
    unwanted = {url_id for url_id, _ in store.urls.all() if is_unwanted[url_id]}
    # A page that this crawl did not fetch keeps its links, so the ids in them must not be given out again.
    is_unfetched = (states != UrlState.FETCHED) & ~is_unwanted
    unfetched = [url_id for url_id, _ in store.pages.checked() if is_unfetched[url_id]]
    linked = {target for _, links in store.pages.links_of(unfetched) for targets in links for target in targets}
    store.pages.forget(unwanted, unwanted - linked)


def _forget_earlier_versions(store: Store) -> None:
    """lastmod compares a page with the version that is published, or that one rollback would restore."""
    if not store.pages.has_earlier():
        return
    slots = [store.manifest, *map(store.manifest_of, store.kept_snapshots()[-1:])]
    versions = [np.frombuffer((slot.get() or PublishManifest()).content, np.uint64) for slot in slots]
    store.pages.forget_earlier(
        lambda url_id, version: any(url_id < len(each) and int(each[url_id]) == version for each in versions)
    )
