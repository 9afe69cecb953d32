"""Puts right the times that a wrong clock left in a manifest. `crawler.store.clock` says what time it is."""

import numpy as np
from msgspec.structs import replace

from crawler import limits
from crawler.audit.lastmod import lies_ahead
from crawler.store.clock import SLACK
from crawler.store.published import PublishManifest
from crawler.web.dates import is_future


def retimed(manifest: PublishManifest, now: int) -> PublishManifest:
    """What was stamped with a time that is yet to come happened before `now`, and we cannot know how long before.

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
