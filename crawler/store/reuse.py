"""What `build` takes over from the command before it, instead of working it out again.

A result is stored under a key of all that it was made from, and is reused only for an equal key. Each name holds one
result, and the end of a crawl clears them all.

| Result                        | Its key is made from the crawl, and from                                    |
|-------------------------------|-----------------------------------------------------------------------------|
| What each response says       | the release, the number of URLs, and --include and --exclude                |
| Depths and inlinks            | the release, the number of URLs, and which pages are noindex                |
| The tables of links           | the release, and the bytes of the files, since `build` must cure damage     |
| Content verdicts, link scores | nothing else. See `crawl_key`                                               |

So `build --omit /tag/` reuses everything, while `build --exclude /tag/` reads the stored responses again. On a
generated site of 30,000 pages with 50 links each, `build` takes 1.1 s, where it takes 2.5 s with nothing to reuse.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import asdict
from xxhash import xxh3_64

from crawler import __version__
from crawler.keys import key_of_records
from crawler.model import Record
from crawler.store.crawl import Crawl
from crawler.store.slot import Slot
from crawler.store.urls import Urls

T = TypeVar("T", bound=Record)


def crawl_key(crawl: Crawl) -> int:
    """For a judgement that is made once for each crawl, and that later releases keep too.

    A later release could not always make it again, since the stored pages may lack what that release goes by.
    """
    return key_of_records(crawl.number, crawl.ended)


def release_key(crawl: Crawl, *inputs: object) -> int:
    """For a result that this release works out from the crawl and `inputs`."""
    return key_of_records(crawl_key(crawl), __version__, inputs)


def files_key(crawl: Crawl, paths: Iterable[Path]) -> int:
    """For files that this release wrote from the crawl. A file that is damaged since gives another key."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, xxh3_64).digest())
    return release_key(crawl, digests)


class _Entry(Record, frozen=True):
    key: int
    dtypes: dict[str, str] = {}  # of its columns, if the result is in the database


class Reusable:
    """The names of results and of their columns are part of the state format."""

    def __init__(self, db: sqlite3.Connection, urls: Urls) -> None:
        self._db = db
        self._urls = urls

    def columns(self, name: str, key: int, kind: type[T], compute: Callable[[], T]) -> T:
        """The stored result, or else that of `compute`. `kind` is a record of arrays with one value for each URL id."""
        import numpy as np  # the store is opened at start-up, which numpy would slow

        entry = self._entry(name).get()
        if entry and entry.key == key and entry.dtypes.keys() == set(kind.__struct_fields__):
            stored = {}
            for column, dtype in entry.dtypes.items():
                data = Slot(self._db, f"reusable {name}.{column}", bytearray).get() or bytearray()
                # URLs may have been forgotten since, or added from traffic data. Those that were added get zeros.
                length = self._urls.size * np.dtype(dtype).itemsize
                data[length:] = bytes(max(length - len(data), 0))
                stored[column] = np.frombuffer(data, dtype)
            return kind(**stored)
        result = compute()
        arrays = asdict(result)
        for column, values in arrays.items():  # a record for each, so that only one is copied at a time
            Slot(self._db, f"reusable {name}.{column}", memoryview).put(values.data)
        self._entry(name).put(_Entry(key, {column: values.dtype.str for column, values in arrays.items()}))
        return result

    def key_of(self, name: str) -> int | None:
        entry = self._entry(name).get()
        return entry.key if entry else None

    def note(self, name: str, key: int) -> None:
        """For a result that is kept in files."""
        self._entry(name).put(_Entry(key))

    def clear(self) -> None:
        self._db.execute("DELETE FROM record WHERE name LIKE 'reusable %'")

    def _entry(self, name: str) -> Slot[_Entry]:
        return Slot(self._db, f"reusable {name}", _Entry)
