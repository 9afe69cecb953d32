"""No option of `build` changes the tables of links and resources, which are most of a large site's rows.

So it reuses the ones that its crawl already has. `build` is also the cure for damaged tables, and so it
trusts those files only if their checksum holds.
"""

import hashlib
from pathlib import Path

from xxhash import xxh3_64

from crawler import __version__
from crawler.errors import JobError
from crawler.keys import key_of_records
from crawler.store.crawl import Crawl
from crawler.tables import archive

LINK_TABLES = ("links", "outlinks", "resources")


def checksum(folder: Path, crawl: Crawl) -> int:
    """Of these files, and of the crawl and the release that wrote them."""
    digests = []
    for table in LINK_TABLES:
        with (folder / f"{table}.parquet").open("rb") as file:
            digests.append(hashlib.file_digest(file, xxh3_64).digest())
    return key_of_records(__version__, crawl.number, crawl.ended, digests)


def reuse_link_tables(state: Path, crawl: Crawl, folder: Path) -> int:
    """Put them into `folder` and give their checksum, or give 0 if they have to be written."""
    kept = archive.latest(state)
    try:
        if not kept or not (expected := kept.info().links_checksum) or checksum(kept.folder, crawl) != expected:
            return 0
    except (JobError, OSError):
        return 0
    for table in LINK_TABLES:
        archive.share(kept.folder / f"{table}.parquet", folder)
    return expected
