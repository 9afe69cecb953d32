"""Where each host's sitemaps lie in the publish folder, and the address from which they will be served."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crawler.config import Options
from crawler.errors import UsageError
from crawler.store.published import File
from crawler.web.urls import folder_of, host_of, normalise, origin_of

INDEX = "sitemap.xml"


class SitemapLocation(NamedTuple):
    root: str  # the sitemaps list the URLs below this one
    folder: str  # in the publish folder: empty, or a name and a slash
    address: str  # of that folder


def check_folders(options: Options) -> None:
    for flag, folder in (("--out", options.out), ("--publish-dir", options.publish_dir)):
        if folder and Path(folder).exists() and not Path(folder).is_dir():
            raise UsageError(f"{flag} {folder}: it is not a folder")
    if not options.publish_dir:
        return
    out = Path(options.out).resolve()
    public = Path(options.publish_dir).resolve()
    if out.is_relative_to(public):
        raise UsageError(
            f"--out {options.out} is inside --publish-dir {options.publish_dir}, where anybody could download "
            "the report and the database. Choose an --out outside it"
        )
    if any(public.is_relative_to(out / own) for own in ("state", "report")):
        raise UsageError(f"--publish-dir {options.publish_dir}: sitechart keeps its own files there")


def subfolder_of(file: File) -> str:
    """The `folder` of the location that a file belongs to."""
    return file.name[: file.name.rfind("/") + 1]


def locations_of(
    roots: Sequence[str], sitemap_url: str | None, published: Sequence[File] = ()
) -> list[SitemapLocation]:
    """With several hosts, each has a folder.

    The start URL's host stays where its `published` files are, so that adding or dropping another host never
    takes away a sitemap that is being served.
    """
    folders = [_host_folder(root, roots) if len(roots) > 1 else "" for root in roots]
    folders[0] = next((subfolder_of(file) for file in published if file.root == 0), folders[0])
    return [SitemapLocation(root, folder, _address(root, folder, sitemap_url)) for root, folder in zip(roots, folders)]


def _host_folder(root: str, roots: Sequence[str]) -> str:
    host = host_of(root)
    needs_port = sum(host_of(other) == host for other in roots) > 1
    name = origin_of(root).partition("://")[2] if needs_port else host
    return name.replace(":", "_") + "/"


def _address(root: str, folder: str, sitemap_url: str | None) -> str:
    """Refuses an address from which a sitemap may not list the site."""
    if not sitemap_url:
        return root
    served = normalise(sitemap_url)
    if not served or "?" in served:
        raise UsageError(f"--sitemap-url {sitemap_url}: expected the URL of a folder")
    address = (folder_of(served) if served.endswith(".xml") else served.rstrip("/") + "/") + folder
    if origin_of(address) == origin_of(root) and not root.startswith(address):
        raise UsageError(
            f"--sitemap-url {sitemap_url}: a sitemap there may list only URLs below {address}, "
            f"and the site is {root}. Serve the sitemaps from the site's own folder, or from another host"
        )
    return address
