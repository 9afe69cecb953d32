"""What the state remembers about published sitemaps. Part of the state format: add fields with defaults."""

from crawler.model.record import Record
from crawler.model.verdicts import Reason


class File(Record, frozen=True):
    """A file of the published set."""

    name: str  # relative to the publish folder
    root: int = 0
    section: str = ""
    part: int = 0
    count: int = 0
    digest: int = 0
    lastmod: int = 0


class SizeBaseline(Record, frozen=True):
    time: int
    total: int
    sections: dict[str, int] = {}


class PublishManifest(Record, frozen=True):
    """A published set. It moves only when a set is published or rolled back."""

    folder: str = ""  # empty for OUT/sitemaps
    files: tuple[File, ...] = ()
    lines: tuple[str, ...] = ()  # for robots.txt
    peaks: tuple[SizeBaseline, ...] = ()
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


class Changes(Record, frozen=True):
    """What the last run did to the set, or would have done."""

    first: bool
    published: bool
    added: bytes  # I
    changed: bytes  # I
    removed: bytes  # I
    reasons: tuple[Reason, ...]  # for each of `removed`
