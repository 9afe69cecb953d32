"""What a page loads and links to, other than the site's own pages."""

from enum import IntEnum

from crawler.model.record import Record


class LinkKind(IntEnum):
    """The values are stored. In lower case, the names are those of the links table."""

    EXTERNAL = 0
    IMAGE = 1
    SCRIPT = 2
    STYLE = 3
    MEDIA = 4


class OutLinks(Record, frozen=True, array_like=True):
    """Each URL once for each kind, in normal form. A resource may be on the site or on another host."""

    urls: list[str]
    kinds: bytes  # a LinkKind for each
    texts: str = ""  # the anchor text or alt of each, with NUL between them
    nofollow: tuple[int, ...] = ()  # positions in `urls`
    other_sizes: bytes = b""  # for each: 1 if it is another size or format of the picture before it. Empty if none is


class Fragments(Record, frozen=True, array_like=True):
    """For --check-fragments. A link is good if its fragment, as it is or decoded, is an anchor of its target."""

    anchors: list[str]  # the page's ids, and the names of its `a` elements
    links: list[tuple[str, str]]  # a URL of the site, which may be the page's own, and a fragment without its #


class ActionLinks(Record, frozen=True, array_like=True):
    """The links of a page that act although their addresses do not say so. See `crawler.web.action_links`."""

    deleting: list[str]
    doubtful: list[str]
