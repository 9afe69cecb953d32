"""What lies in the publish folder before a run changes it, and which of those files are ours to replace.

We may replace the files that we published, `sitemap.xml`, and the files that it names. Any other file is its
owner's, even under a name that we would use.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from crawler.columns import Flags
from crawler.fetch import files
from crawler.model import Record
from crawler.publish.locations import INDEX, SitemapLocation
from crawler.sitemap.read import SitemapFormat, open_sitemap
from crawler.store.published import File, PublishManifest
from crawler.store.state import Store
from crawler.web.scope import Site
from crawler.web.urls import normalise, origin_of, site_name


class Destination(Record, frozen=True, kw_only=True):
    """The last three fields describe the sitemaps there that this output folder did not publish."""

    folder: Path
    foreign: set[str]  # the files that must be left alone
    listed: Flags
    unknown: int  # how many more URLs they list, which the crawl never discovered
    other_site: str | None  # the origin that one of them belongs to, if that is not this site


def path_of_folder(store: Store, folder: str) -> Path:
    """The path that a manifest's `folder` stands for."""
    return Path(folder) if folder else store.out / "sitemaps"


def own_files(store: Store, manifest: PublishManifest, folder: str) -> list[File]:
    """Our files in a folder. A page for visitors that has been edited since is now its owner's."""
    if manifest.folder != folder:
        return []
    path = path_of_folder(store, folder)
    return [file for file in manifest.files if not file.name.endswith(".html") or _is_as_published(path, file)]


def _is_as_published(folder: Path, file: File) -> bool:
    path = folder / file.name
    return path.is_file() and xxh3_64_intdigest(path.read_bytes()) == file.digest


def survey(
    store: Store, manifest: PublishManifest, folder: str, site: Site, locations: Sequence[SitemapLocation]
) -> Destination:
    path = path_of_folder(store, folder)
    ours = {file.name: file for file in own_files(store, manifest, folder)}
    replaceable = {path / name for name in ours}
    leftovers = store.leftovers.get() or ()
    listed = np.zeros(store.urls.size, np.bool_)
    unknown = 0
    other_site = None
    for location in locations:
        name = location.folder + INDEX
        if not (path / name).is_file() or (name in ours and _is_as_published(path, ours[name])):
            continue
        lists = _url_lists(path / name)
        replaceable.update(lists)
        stranger = None
        is_this_site = False
        for url in _urls_in(lists):
            own = site.to_internal(url)
            if url_id := own and store.urls.find(own):
                listed[url_id] = True
            else:
                unknown += 1
            if own or site_name(url) == site_name(location.root):
                is_this_site = True
            else:
                stranger = stranger or origin_of(url)
        if not is_this_site:
            other_site = other_site or stranger
    present = (each for location in locations for each in (path / location.folder).glob("sitemap*"))
    foreign = {
        each.relative_to(path).as_posix()
        for each in present
        if each not in replaceable and each.name != INDEX and str(each.absolute()) not in leftovers
    }
    return Destination(folder=path, foreign=foreign, listed=listed, unknown=unknown, other_site=other_site)


def _url_lists(sitemap: Path) -> list[Path]:
    """The file itself or, for an index, the files beside it that it names."""
    document = open_sitemap(files.read(sitemap).body)
    if document.form is not SitemapFormat.INDEX:
        return [sitemap]
    addresses = filter(None, (normalise(entry.loc) for entry in document.entries()))
    return sorted({child for address in addresses if (child := files.beside(sitemap, address))})


def _urls_in(paths: Sequence[Path]) -> Iterator[str]:
    for path in paths:
        document = open_sitemap(files.read(path).body)
        if document.form is not SitemapFormat.INDEX:
            yield from filter(None, (normalise(entry.loc) for entry in document.entries()))
