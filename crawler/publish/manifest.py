"""The manifest is how one run remembers the sitemaps of the last: each URL's file, its date, and what it waits for.

A run reads the published manifest through `retimed`, which puts right the times that a wrong clock left in it, and
makes the next with `next_manifest`. `crawler.store.clock` says what time it is.
"""

import numpy as np
from msgspec.structs import replace

from crawler import limits
from crawler.audit.lastmod import lies_ahead
from crawler.audit.result import Audit
from crawler.audit.unchanged import selectors_of
from crawler.columns import Flags, column_of
from crawler.publish.layout import Layout
from crawler.publish.review import Review
from crawler.store.clock import SLACK
from crawler.store.published import PublishManifest
from crawler.web.dates import is_future


def retimed(manifest: PublishManifest, now: int) -> PublishManifest:
    """A time that lies in the future becomes the present, since we cannot know how long ago the event really was.

    After a leap of the clock, which may be a wrong one, grace and the memory of removed URLs start again.
    """
    just_before = now - 1  # so that an edit which this run finds gets a later date, and not one in the future
    has_leapt = 0 < manifest.written < now - limits.CLOCK_LEAP

    def mended(packed: bytes, after_leap: int = 0) -> bytes:
        times = np.frombuffer(packed, np.uint32)
        is_wrong, right = (times > 0, after_leap) if has_leapt and after_leap else (times > now + SLACK, just_before)
        return np.where(is_wrong, right, times).astype(np.uint32).tobytes() if is_wrong.any() else packed

    lastmod = np.frombuffer(manifest.lastmod, np.uint32)
    is_ahead = lies_ahead(lastmod, now)
    return replace(
        manifest,
        files=tuple(
            replace(file, lastmod=just_before) if is_future(file.lastmod, now) else file for file in manifest.files
        ),
        lastmod=np.where(is_ahead, just_before, lastmod).tobytes() if is_ahead.any() else manifest.lastmod,
        missed=mended(manifest.missed, after_leap=now),
        removed=mended(manifest.removed, after_leap=now - limits.GRACE),  # too long ago to count as a loss again
        guarded_since=mended(manifest.guarded_since),
    )


def next_manifest(
    audit: Audit, before: PublishManifest, folder: str, layout: Layout, verdict: Review, removed: Flags
) -> PublishManifest:
    """A URL that left the sitemaps is remembered, with its date, for as long as it is checked again."""
    columns = audit.columns
    listed = layout.placement > 0
    size = len(listed)
    removed_at = column_of(before.removed, np.uint32, size)
    removed_at[listed | (removed_at < audit.now - limits.RECHECK)] = 0
    removed_at[removed] = audit.now
    remembered = listed | (removed_at > 0)
    lastmod = np.where(layout.carried, column_of(before.lastmod, np.uint32, size), columns.lastmod)
    content = np.where(layout.carried, column_of(before.content, np.uint64, size), columns.dated_content)
    lastmod[~remembered] = 0
    content[~remembered] = 0
    # Nearly every large site has a few unreadable pages, and they hide little. Any other gap may hide much.
    partial = bool(audit.unfetched or (audit.gaps and not audit.unreadable))
    return PublishManifest(
        folder=folder,
        files=layout.files,
        lines=layout.addresses,
        partial=partial,
        behind_login=audit.crawl.behind_login,
        sections=audit.section_paths,
        top_folder=audit.top_folder,
        content_key=audit.crawl.recipe.content_key,
        selectors=selectors_of(audit.crawl),
        rules_version=audit.crawl.recipe.version,
        written=audit.now,
        placement=layout.placement.tobytes(),
        lastmod=lastmod.tobytes(),
        content=content.tobytes(),
        claimed=columns.sitemap_lastmod.tobytes(),
        missed=columns.grace_since.tobytes(),
        removed=removed_at.tobytes(),
        guarded_since=verdict.guarded_since.tobytes(),
        inherited=verdict.inherited.tobytes() if verdict.inherited.any() else b"",
    )
