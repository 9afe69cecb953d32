"""Where each host's set lies in the publish folder, and the address from which it will be served."""

from collections.abc import Sequence
from typing import NamedTuple

from crawler.errors import UsageError
from crawler.web.urls import folder_of, host_of, normalise, origin_of

INDEX = "sitemap.xml"


class SitemapLocation(NamedTuple):
    root: str  # the URLs that the set lists
    folder: str  # empty, or a name and a slash
    address: str  # of that folder


def homes(roots: Sequence[str], sitemap_url: str | None) -> list[SitemapLocation]:
    """Refuses an address from which a sitemap could not list the site."""
    hosts = [host_of(root) for root in roots]
    served = sitemap_url and normalise(sitemap_url)
    if sitemap_url and (not served or "?" in served):
        raise UsageError(f"--sitemap-url {sitemap_url}: expected the URL of a folder")
    found = []
    for root, host in zip(roots, hosts):
        name = host if hosts.count(host) == 1 else origin_of(root).partition("://")[2]
        folder = name.replace(":", "_") + "/" if len(roots) > 1 else ""
        address = root
        if served:
            address = (folder_of(served) if served.endswith(".xml") else served.rstrip("/") + "/") + folder
            if origin_of(address) == origin_of(root) and not root.startswith(address):
                raise UsageError(
                    f"--sitemap-url {sitemap_url}: a sitemap there may list only URLs below {address}, "
                    f"and the site is {root}. Serve the set from the site's own folder, or from another host"
                )
        found.append(SitemapLocation(root, folder, address))
    return found
