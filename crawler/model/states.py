"""The states of a URL during a crawl."""

from enum import IntEnum


class UrlState(IntEnum):
    """What a pass did with a URL. Below QUEUED it can still be offered; from FETCHED up it has an answer."""

    UNSEEN = 0
    NOFOLLOW = 1
    LIMIT = 2
    TRAP = 3
    SUSPECT = 4  # queued, but only barren pages link to it
    QUEUED = 5
    ACTIVE = 6
    REFUSED = 7  # by scope or robots.txt
    CACHED = 8  # cut by a limit, with links from an earlier pass
    FETCHED = 9
    BARREN = 10
    MULTIPLIED = 11  # a deeper copy of the page that links to it
