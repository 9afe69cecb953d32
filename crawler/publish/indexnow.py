"""IndexNow (indexnow.org/documentation): tell search engines which URLs were added, changed or removed.

The swap queues the URLs, and they stay queued until the service has taken them. No message holds the key.
"""

import sqlite3
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import json

from crawler import limits
from crawler.codec import decode
from crawler.config import Options
from crawler.store.crawl import Crawl
from crawler.store.state import Store
from crawler.store.urls import unpacked
from crawler.text import counted
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.fetch.client import Client

_RECEIVED = 200
_KEY_UNCHECKED = 202  # received, but the service has yet to look for the key file
# Sending these again would change nothing, and would hold up the batches behind them.
_REJECTED = {400: "it calls the request malformed", 422: "it says that the URLs or the key do not fit the host"}
_KEY_FILE_BYTES = 1024  # a key has at most 128 characters


class Announced(NamedTuple):
    sent: int
    problems: list[str]


def is_unreleased(crawl: Crawl, options: Options) -> bool:
    """Whether the public cannot see the crawled pages. A built folder is released only by --after-publish."""
    is_staging = crawl.rules.staging or crawl.rules.site.staging
    return bool(is_staging or crawl.behind_login or (options.folder and not options.after_publish))


def enqueue(store: Store, packed_ids: bytes) -> None:
    ids = unpacked("I", packed_ids)
    now = store.clock.last_run()  # a swap can be finished before the clock has been checked
    for start in range(0, len(ids), limits.INDEXNOW_BATCH):
        store.unsent.add(store.urls.texts(ids[start : start + limits.INDEXNOW_BATCH]), now)
    store.unsent.expire(now - limits.UNSENT_AGE)


async def send(store: Store, client: "Client", roots: Sequence[str], key: str, endpoint: str) -> Announced:
    hosts = [await _send_host(store, client, root, key, endpoint) for root in roots if store.unsent.below(root, 1)]
    return Announced(sum(host.sent for host in hosts), [problem for host in hosts for problem in host.problems])


async def _key_folder(client: "Client", root: str, key: str) -> str | None:
    """Where the key file is served. At the top of the host it covers every URL; in a folder, only those below it."""
    for folder in dict.fromkeys([origin_of(root) + "/", root]):
        file = await client.download(f"{folder}{key}.txt", _KEY_FILE_BYTES)
        if file.facts.status == 200 and decode(file.body).strip() == key:
            return folder
    return None


async def _send_host(store: Store, client: "Client", root: str, key: str, endpoint: str) -> Announced:
    """It is sent even if we cannot see the key file, since a firewall may show that to the search engines alone."""
    origin = origin_of(root)
    key_folder = await _key_folder(client, root, key)
    problems = [] if key_folder else [f"IndexNow needs its key in {origin}/<key>.txt, and that file was not found."]
    request: dict[str, object] = {"host": origin.partition("://")[2], "key": key}
    if key_folder not in (None, origin + "/"):
        request["keyLocation"] = f"{key_folder}{key}.txt"
    sent = 0
    while urls := store.unsent.below(root, limits.INDEXNOW_BATCH):
        body = json.encode(request | {"urlList": urls})
        response = await client.post(endpoint, body, "application/json; charset=utf-8")
        if response.status == _RECEIVED or (response.status == _KEY_UNCHECKED and key_folder):
            sent += len(urls)
        elif response.status in _REJECTED:
            problems.append(
                f"IndexNow rejected {counted(len(urls), 'URL')} ({response.status}): {_REJECTED[response.status]}."
            )
        else:
            cause = response.error or f"HTTP {response.status}"
            problems.append(f"IndexNow did not confirm the changes ({cause}); the next run sends them again.")
            break
        try:
            store.unsent.remove(urls)
            store.commit()
        except sqlite3.OperationalError as error:  # the sitemaps are published, so the run has not failed
            store.db.rollback()
            problems.append(f"The IndexNow queue could not be saved ({error}); the next run sends it again.")
            break
    return Announced(sent, problems)
