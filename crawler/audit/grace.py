"""Which URLs stay in the sitemaps although this crawl could not confirm them, and for how long.

| The URL                                                   | Stays                                            |
|-----------------------------------------------------------|--------------------------------------------------|
| was published, and now fails or gives an outage page      | for `limits.GRACE`                               |
| was published, and a page or depth limit cut it           | for `limits.GRACE`                               |
| was cut by --max-time, and was fit to list when last seen | until its turn comes in a later run              |
| was published, and no link or source names it any more    | for `limits.GRACE`, counted while that is proven |

A page that gives 500 from Monday on is still listed on Sunday, and leaves in the first run after the next Monday's.
"""

import numpy as np

from crawler import limits
from crawler.audit.responses import Responses
from crawler.columns import Codes, Flags, Numbers, column_of
from crawler.model import Record
from crawler.model.verdicts import INCLUDED, Reason, code_of
from crawler.store.published import PublishManifest


class Doubts(Record, frozen=True, kw_only=True):
    """Why URLs could not be confirmed."""

    outage: Flags  # it now gives the page that many other URLs give
    unnamed: Flags  # it is proven that nothing but our own sitemaps names it
    observed: Flags  # only a log or an unlinked file leads to it, which is no reason to publish it
    served: Flags  # a sitemap that the site serves lists it, and ours would take the place of that
    out_of_time: bool  # --max-time cut the crawl, so later runs go on with the rest
    has_opened: bool  # the published sitemaps are of a site behind a login, so any of their pages may be private


def with_grace(
    reason: Codes, responses: Responses, doubts: Doubts, manifest: PublishManifest, now: int
) -> tuple[Codes, Numbers]:
    """The reasons once grace is given, and since when each URL has had it."""
    size = len(reason)
    published = column_of(manifest.placement, np.uint32, size) > 0
    has_left = column_of(manifest.removed, np.uint32, size) > 0
    missed = column_of(manifest.missed, np.uint32, size)
    since = np.where(missed, missed, now).astype(np.uint32)

    was_fit = responses.cached & (reason == INCLUDED)
    unchecked = reason == code_of(Reason.LIMIT)
    unnamed = doubts.unnamed & (reason == INCLUDED)
    # First the reason that each URL has if it gets no grace.
    result = reason.copy()
    leaves_by_stored_response = published & (reason != INCLUDED) & ~responses.failing
    result[responses.cached & responses.in_scope & ~leaves_by_stored_response] = code_of(Reason.LIMIT)
    result[unnamed] = code_of(Reason.UNLINKED)
    withheld = doubts.observed & (reason == INCLUDED) & ~published & ~responses.cached
    result[withheld] = code_of(Reason.ORPHAN)

    stays = published & (responses.failing | doubts.outage | was_fit | unchecked | unnamed)
    stays |= unnamed & doubts.served & ~has_left
    if doubts.out_of_time:
        awaits_turn = (was_fit & ~unnamed) | (unchecked & (published | doubts.served))
        since[awaits_turn] = now
        stays |= awaits_turn
    stays &= ~(doubts.observed & ~published)
    stays &= responses.in_scope & (now - since.astype(np.int64) <= limits.GRACE)
    stays &= not doubts.has_opened
    result[stays] = INCLUDED
    return result, np.where(stays, since, 0).astype(np.uint32)
