"""IndexNow (indexnow.org/documentation): tell search engines which URLs were added, changed or removed."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import json

from crawler import limits
from crawler.store.arrays import unpacked
from crawler.store.published import Changes
from crawler.store.state import Store
from crawler.web.urls import origin_of, path_of

if TYPE_CHECKING:
    from crawler.fetch.client import Client

_ACCEPTED = (200, 202)
# Sending these again would change nothing, and would hold up the batches behind them.
_REJECTED = {400: "it calls the request malformed", 422: "it says that the URLs or the key do not fit the host"}


def enqueue(store: Store, changes: Changes) -> None:
    ids, now = unpacked("I", changes.added + changes.changed + changes.removed), int(time.time())
    for start in range(0, len(ids), limits.INDEXNOW_BATCH):
        store.unsent.add(store.urls.texts(ids[start : start + limits.INDEXNOW_BATCH]), now)
    store.unsent.expire(now - limits.UNSENT_AGE)


async def send(store: Store, client: "Client", roots: Sequence[str], key: str, endpoint: str) -> tuple[int, list[str]]:
    """The number of URLs accepted, and warnings. What could not be sent waits for the next run."""
    sent, warnings = 0, []
    for root in roots:
        while urls := store.unsent.below(root, limits.INDEXNOW_BATCH):
            body = {"host": origin_of(root).partition("://")[2], "key": key, "urlList": urls}
            if path_of(root) != "/":
                body["keyLocation"] = f"{root}{key}.txt"
            headers = {"Content-Type": "application/json; charset=utf-8"}
            answer = await client.request(endpoint, lambda *_: False, 0, headers, "POST", json.encode(body))
            if answer.status in _ACCEPTED:
                sent += len(urls)
            elif answer.status in _REJECTED:
                warnings.append(f"IndexNow rejected {len(urls):,} URLs ({answer.status}): {_REJECTED[answer.status]}.")
            else:
                cause = answer.error or f"HTTP {answer.status}"
                advice = f" It must find the key in {root}<key>.txt." if answer.status == 403 else ""
                warnings.append(f"IndexNow did not take the changes ({cause}); the next run sends them.{advice}")
                break
            store.unsent.remove(urls)
            store.commit()
    return sent, warnings
