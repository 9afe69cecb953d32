"""What the state remembers besides pages. These records are part of its format: add fields with defaults.

Whatever is known per URL is a packed array indexed by the URL's number.
"""

from array import array
from typing import Any

from crawler.keys import zeros
from crawler.model import Finding, Prints, Reason, Record
from crawler.web.extract import Recipe
from crawler.web.scope import Rules


def unpacked(typecode: str, data: bytes, size: int = 0) -> "array[int]":
    """An array, with zeros for the URLs that were numbered since it was packed."""
    values = array(typecode, data)
    values.extend(zeros(typecode, size - len(values)))
    return values


class Listing(Record, frozen=True):
    """What came of reading the existing sitemaps."""

    roots: tuple[str, ...] = ()
    counts: dict[str, int] = {}
    findings: tuple[Finding, ...] = ()
    unfetched: bool = False
    damaged: bool = False


class Pass(Record, frozen=True):
    """One crawl of the site, which may take several runs."""

    number: int
    identity: str  # of the site; a folder belongs to one
    signature: int  # of all that must be equal for a run to resume this pass
    started: int
    rules: Rules
    recipe: Recipe
    options: dict[str, Any]  # without secrets
    start: int = 0
    seeds: tuple[int, ...] = ()
    listing: Listing | None = None
    not_found: tuple[Prints, ...] = ()  # the answers to made-up addresses, where those were 200
    not_found_pages: tuple[str, ...] = ()  # and the error pages that they redirected to
    notifies: bool = False  # an IndexNow key was given
    cut_by: str = ""  # the limit that ended it
    requests: int = 0
    ended: int = 0  # when the last URL was fetched
    finished: bool = False  # and the set was published or refused


class Hop(Record, frozen=True, array_like=True):
    url: str
    status: int | None
    temporary: bool = False
    error: str = ""


class Move(Record, frozen=True):
    """The way from a URL of the old site to the new one."""

    url: str
    hops: tuple[Hop, ...]
    arrival: int = 0  # the first URL of the new site on it


class File(Record, frozen=True):
    """A file of the published set."""

    name: str  # relative to the publish folder
    root: int = 0
    section: str = ""
    part: int = 0
    count: int = 0
    digest: int = 0
    lastmod: int = 0


class Peak(Record, frozen=True):
    time: int
    total: int
    sections: dict[str, int] = {}


class Ledger(Record, frozen=True):
    """A published set. It moves only when a set is published or rolled back."""

    folder: str = ""  # empty for OUT/sitemaps
    files: tuple[File, ...] = ()
    lines: tuple[str, ...] = ()  # for robots.txt
    peaks: tuple[Peak, ...] = ()
    sections: dict[str, str] = {}  # the name for each path that has been made one, while it has a URL
    content_key: int = 0
    placement: bytes = b""  # I: position in `files` plus one, or 0
    lastmod: bytes = b""  # I
    content: bytes = b""  # Q
    claimed: bytes = b""  # I: lastmod in the existing sitemap
    missed: bytes = b""  # I: since when it stays by grace
    removed: bytes = b""  # I: when it left the set


class Snapshot(Record, frozen=True):
    """Copies of the files that a swap replaced."""

    place: str  # in the state
    folder: str  # where they were
    names: tuple[str, ...]


class Journal(Record, frozen=True):
    """A swap that has begun. Doing its steps again does no harm."""

    folder: str
    source: str  # the folder in the state that holds the new files
    writes: tuple[str, ...]  # children before their index
    deletes: tuple[str, ...]
    snapshot: Snapshot | None  # None when no file changes
    announce: bool = False


class PackedVerdicts(Record, frozen=True):
    """The last audit, for `explain`. The arrays are those of `crawler.audit.verdicts.Verdicts`."""

    arrays: dict[str, memoryview]
    sections: tuple[str, ...]
    twins: dict[int, int]
    omit: tuple[str, ...]
    rules: Rules


class Changes(Record, frozen=True):
    """What the last run did to the set, or would have done."""

    first: bool
    published: bool
    added: bytes  # I
    changed: bytes  # I
    removed: bytes  # I
    reasons: tuple[Reason, ...]  # for each of `removed`
