"""Where a site keeps its sitemaps. The crawl, `validate`, `urls` and migrations all ask here.

The first of these that gives any sitemap is taken:

1. the Sitemap lines of robots.txt;
2. the start page's `<link rel=sitemap>`;
3. the `USUAL_NAMES`, such as /sitemap.xml, in the start folder and then at the root.

Only robots.txt is a promise, so only a file that it names gets a finding for being missing.
"""

import re
from collections.abc import Collection, Iterable, Sequence

from selectolax.lexbor import LexborHTMLParser

from crawler.codec import decode
from crawler.sitemap.tree import Loader, Presence, RobotsView, Tree
from crawler.web.directives import relations
from crawler.web.robots import GoogleRobots, Group
from crawler.web.scope import Googlebot, named_sitemaps
from crawler.web.urls import normalise, origin_of, path_of

USUAL_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml")
_LINK_TAG = re.compile(r"<!--(?:.*?-->|.*)|(<link\s[^<>]*>)", re.I | re.S)  # comments are matched only to skip them
_PAGE_HEAD_BYTES = 1_000_000  # room for a head with large inline styles and scripts
_MOST_LINKED = 10  # each is requested, so a page must not set the number


class RobotsFiles:
    """Each origin's robots.txt as Google reads it, downloaded once. For commands that make no crawl."""

    def __init__(self, load: Loader) -> None:
        self._load = load
        self._read: dict[str, tuple[list[str], Group]] = {}

    async def _of(self, origin: str) -> tuple[list[str], Group]:
        if origin not in self._read:
            download = await self._load(origin + "/robots.txt", None)
            file = GoogleRobots(download.body if 200 <= (download.facts.status or 0) < 300 else b"")
            self._read[origin] = named_sitemaps(file.sitemaps, origin), file.group(*Googlebot.WEB.value)
        return self._read[origin]

    async def sitemaps(self, origin: str) -> Sequence[str]:
        return (await self._of(origin))[0]

    async def forbids_google(self, url: str) -> str | None:
        return (await self._of(origin_of(url)))[1].forbids(path_of(url))


class Discovery:
    def __init__(self, tree: Tree, robots: RobotsView, remembered: Collection[str] = ()) -> None:
        """`remembered` are the site's own sitemaps of the last crawl. If one is unavailable now, that is a fault."""
        self._tree = tree
        self._robots = robots
        self._remembered = remembered

    async def of_address(self, url: str, *, reads_page: bool = True) -> list[str]:
        """The sitemaps that a URL stands for: itself, or those of the site if it is a folder."""
        if not url.endswith("/") or "?" in url:
            return [url]
        if path_of(url) != "/" and await self._is_sitemap(url):
            return [url]
        if named := await self._robots.sitemaps(origin_of(url)):
            return list(named)
        page = await self._tree.load(url, None) if reads_page else None
        return await self._without_robots(url, _linked_from(page.url, page.body) if page else ())

    async def of_site(self, folder: str, linked: Iterable[str]) -> list[str]:
        """The sitemaps of the site at `folder`. `linked` are those that its start page names."""
        if named := await self._robots.sitemaps(origin_of(folder)):
            return list(named)
        return await self._without_robots(folder, linked)

    async def displaced(self, folder: str, linked: Iterable[str], found: Collection[str]) -> list[str]:
        """The site's own sitemaps, where some of those `found` turned out to be files that sitechart wrote.

        An owner may point robots.txt at our sitemap.xml while the CMS goes on serving its own, which is still worth
        comparing.
        """
        if self._tree.ours.isdisjoint(found):
            return []
        own = [address for address in self._remembered if await self._is_sitemap(address, own=True)]
        if own or not self._tree.ours.issuperset(found):
            return own
        return await self._without_robots(folder, linked, own=True)

    async def _without_robots(self, folder: str, linked: Iterable[str], *, own: bool = False) -> list[str]:
        if found := [address for address in dict.fromkeys(linked) if await self._is_sitemap(address, own=own)]:
            return found
        for place in dict.fromkeys([folder, origin_of(folder) + "/"]):
            for name in USUAL_NAMES:
                if await self._is_sitemap(place + name, own=own):
                    return [place + name]
        return []

    async def _is_sitemap(self, address: str, *, own: bool = False) -> bool:
        """With `own`, a file that sitechart wrote does not count."""
        presence = await self._tree.probe(address)
        if presence is Presence.UNAVAILABLE:
            return address in self._remembered
        return presence is Presence.SITEMAP or (presence is Presence.OURS and not own)


def _linked_from(url: str, body: bytes) -> list[str]:
    """Only the link tags are parsed, since no watchdog guards this process against a tangled page."""
    tags = "".join(_LINK_TAG.findall(decode(body[:_PAGE_HEAD_BYTES])))
    links = [node.attrs for node in LexborHTMLParser(tags).css("link[href]")]
    urls = [normalise(link.sget("href"), url) for link in links if "sitemap" in relations(link.sget("rel"))]
    return list(filter(None, urls))[:_MOST_LINKED]
