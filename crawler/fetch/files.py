"""Reads sitemaps from disk, as if they had been downloaded.

An index names its children by URL. For https://a.example/maps/posts.xml, the file is maps/posts.xml or else posts.xml,
in the index's own folder.
"""

import os
from pathlib import Path
from urllib.parse import unquote

from crawler import limits
from crawler.model.failure import Failure
from crawler.model.pages import Download, PageData
from crawler.web.urls import path_of

_MOST_SEGMENTS = 16  # each costs a look at the disk, so an index must not set the number


def read(path: str | Path) -> Download:
    try:
        with Path(path).open("rb") as file:
            content = b"" if Path(path).stat().st_size > limits.SITEMAP_BYTES else file.read(limits.SITEMAP_BYTES + 1)
            if len(content) > limits.SITEMAP_BYTES or file.read(1):
                return Download(str(path), PageData(200, Failure.TOO_LARGE))
    except OSError as error:
        return Download(str(path), PageData(None, Failure.FILE, f"cannot read it: {error.strerror}"))
    return Download(str(path), PageData(200), content)


def beside(index: str | Path, url: str) -> Path | None:
    """The file for the URL of an index's child, or None. It is never outside the index's folder."""
    names = [unquote(segment) for segment in path_of(url).split("/")[1:]]
    if any(name == ".." or set(name) & set("/\\:\0") for name in names) or len(names) > _MOST_SEGMENTS:
        return None
    paths = (Path(index).parent.joinpath(*names[start:]) for start in range(len(names)))
    return next(filter(os.path.isfile, paths), None)  # Path.is_file raises for a name that is too long


async def load(address: str, index: str | None) -> Download:
    """A loader for `Tree` that makes no request."""
    if index is None:
        return read(address)
    if path := beside(index, address):
        return read(path)
    return Download(address, PageData(None, Failure.FILE, f"its file is not beside {index}"))
