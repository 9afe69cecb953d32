"""What names a URL besides links, and how far each such source is trusted. The audit asks only for these traits.

| Trait     | Meaning                                                                                                  |
|-----------|----------------------------------------------------------------------------------------------------------|
| publishes | The owner wants the URL found. It may be listed though no link leads to it, and so may what it links to  |
| vouches   | The owner says that the URL is a real, public page. That overrules our guess that it is junk or acts     |
| orphans   | Which of its URLs are reported as orphans when no path of links leads to them                            |

For example, a log shows that /old-offer exists, and not that its owner wants it found. So the page is fetched, and is
an orphan if it is indexable, but the generated sitemaps leave it out.

The sitemaps that sitechart wrote are no source. If they were, a page could never leave them.
"""

from enum import Enum, auto
from typing import NamedTuple, Self


class Orphans(Enum):
    NONE = auto()  # its URLs are further start URLs, so nobody expects a link to them
    INDEXABLE = auto()  # it also names URLs that are long gone, so only those fit for a sitemap count
    ALL = auto()  # it claims that each of its URLs is a page of the site today


class Trust(NamedTuple):
    label: str  # in the key `sources` of pages.jsonl; empty to leave it out
    publishes: bool
    vouches: bool
    orphans: Orphans


class Source(Enum):
    """Nothing stores the values, which are bits: a set of sources is their sum."""

    SITEMAP = Trust("sitemap", publishes=True, vouches=True, orphans=Orphans.ALL)  # one of the site's own
    SEED = Trust("seed", publishes=True, vouches=True, orphans=Orphans.NONE)
    OLD_SITE = Trust("", publishes=True, vouches=False, orphans=Orphans.NONE)  # a URL of an old site redirects to it
    SEARCH_CONSOLE = Trust("search-console", publishes=True, vouches=False, orphans=Orphans.INDEXABLE)
    LOG = Trust("log", publishes=False, vouches=False, orphans=Orphans.INDEXABLE)  # a search engine fetched it
    FOLDER = Trust(
        "folder", publishes=False, vouches=False, orphans=Orphans.INDEXABLE
    )  # a file that nothing else names

    bit: int
    label: str
    publishes: bool
    vouches: bool
    orphans: Orphans

    def __new__(cls, *trust: object) -> Self:
        member = object.__new__(cls)
        member._value_ = member.bit = 1 << len(cls.__members__)
        vars(member).update(zip(Trust._fields, trust))
        return member


PUBLISHING = tuple(source for source in Source if source.publishes)
VOUCHING = tuple(source for source in Source if source.vouches)


def with_orphans(*kinds: Orphans) -> tuple[Source, ...]:
    return tuple(source for source in Source if source.orphans in kinds)
