"""After publishing: does the public see what we wrote?"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crawler import limits
from crawler.publish.locations import INDEX, SitemapLocation
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.fetch.client import Client


class PublicCheck(NamedTuple):
    problems: list[str]  # the public does not get our files
    advice: list[str]  # search engines may not find them unless they were submitted


async def verify(client: "Client", scope: Scope, locations: Sequence[SitemapLocation], folder: Path) -> PublicCheck:
    check = PublicCheck([], [])
    for location in locations:
        path = folder / location.folder / INDEX
        if not path.is_file():
            continue
        address = location.address + INDEX
        served = await client.download(address, limits.SITEMAP_BYTES)
        if served.facts.status != 200 or served.facts.error:
            check.problems.append(f"{address} gives {served.facts.answer}. Is {path.parent} the folder that serves it?")
        elif served.body != path.read_bytes():
            check.problems.append(f"{address} differs from {path}. A cache or a plug-in may be answering in its place.")
        if address not in scope.sitemaps(location.root):
            check.advice.append(f"{origin_of(location.root)}/robots.txt does not name {address}.")
    return check
