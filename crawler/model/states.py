"""The states of a URL during a crawl, and every change between them.

| State    | Meaning                                        | Comes from              | By                       |
|----------|------------------------------------------------|-------------------------|--------------------------|
| UNSEEN   | Nothing in this crawl has named it             |                         |                          |
| NOFOLLOW | Only nofollow links name it                    | UNSEEN                  | such a link              |
| TRAP     | It waits until its family proves worth it      | UNSEEN, NOFOLLOW, LIMIT | a link                   |
| LIMIT    | A page, depth or time limit cut it             | UNSEEN, NOFOLLOW        | the depth limit          |
|          |                                                | TRAP, QUEUED, ACTIVE    | the end of the crawl     |
| QUEUED   | It waits for a request                         | any of the four above   | a link, source or family |
|          |                                                | FETCHED                 | a redirect with a cookie |
| REFUSED  | The scope or robots.txt forbids the request    | QUEUED                  | its turn                 |
| ACTION   | Its address or a link says that it may act     | QUEUED                  | its turn                 |
| ACTIVE   | It is requested, or waits to be judged         | QUEUED                  | its turn                 |
| FETCHED  | Its response is stored, and its links followed | ACTIVE                  | being judged             |
| CACHED   | A limit cut it; an earlier response stands in  | LIMIT                   | the end of the crawl     |
"""

from enum import IntEnum


class UrlState(IntEnum):
    """The values are stored, so a change to them needs a migration."""

    UNSEEN = 0
    NOFOLLOW = 1
    LIMIT = 2
    TRAP = 3
    ACTION = 4
    QUEUED = 5
    ACTIVE = 6
    REFUSED = 7
    CACHED = 8
    FETCHED = 9


# Sets of plain integers, because the crawl tests every link against them.
QUEUEABLE = frozenset(map(int, (UrlState.UNSEEN, UrlState.NOFOLLOW, UrlState.LIMIT, UrlState.TRAP)))
WITH_LINKS = frozenset(map(int, (UrlState.CACHED, UrlState.FETCHED)))
