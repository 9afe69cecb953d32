"""After publishing to a web root: does the world see what we wrote?"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import limits
from crawler.publish.hosting import INDEX, SitemapLocation
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.fetch.client import Client


async def verify(client: "Client", scope: Scope, homes: Sequence[SitemapLocation], folder: Path) -> list[str]:
    warnings = []
    for home in homes:
        if not (path := folder / home.folder / INDEX).is_file():
            continue
        address = home.address + INDEX
        served = await client.download(address, limits.SITEMAP_BYTES)
        if served.facts.status != 200 or served.facts.error:
            warnings.append(f"{address} gives {served.facts.answer}. Is {path.parent} the folder that serves it?")
        elif served.body != path.read_bytes():
            warnings.append(f"{address} differs from {path}. A cache or a plug-in may be answering in its place.")
        if address not in scope.sitemaps(home.root):
            warnings.append(f"{origin_of(home.root)}/robots.txt does not name {address}.")
    return warnings
