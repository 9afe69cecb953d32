"""For --folder: a client that answers requests from files, so that all that follows a request stays the same."""

import mimetypes
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from crawler import limits
from crawler.crawl.folder import EMPTY_SITEMAP
from crawler.crawl.static.router import NOT_IN_BUILD, Router
from crawler.crawl.workers.messages import BuiltFolder
from crawler.fetch.client import Client, Wanted
from crawler.fetch.config import ClientConfig
from crawler.keys import key_of
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, Download, PageData
from crawler.web.response import Response, content_kind
from crawler.web.urls import host_of

# Of the headers that the host's rules add, those that bear on a crawl. Others, such as Content-Encoding, would be
# untrue of a file that comes straight from the disk.
_CRAWLED_HEADERS = ("x-robots-tag", "link", "refresh", "content-type", "content-disposition", "content-language")
# Python's own table and not the system's, so that every machine gives the same result.
_TYPES = mimetypes.MimeTypes().types_map[True] | {".webp": "image/webp", ".xhtml": "application/xhtml+xml"}


def _type_of(name: str) -> str:
    return _TYPES.get(name[name.rfind(".") :].lower(), "application/octet-stream")


class FolderClient(Client):
    """Never reads a file outside the folder, and goes to the network only for another host that the user named.

    A file's ETag is a hash of its content. File times say only when the site was built, so none is sent.
    """

    def __init__(self, config: ClientConfig, folder: BuiltFolder) -> None:
        super().__init__(config)
        self._folder = folder
        self._router = Router(folder.path, folder.url, folder.hosting, folder.promised)
        # Resolving each folder once, and not each file, saves 0.4 s of CPU time on the JDK site's 10,000 files.
        self._real_path = lru_cache(maxsize=4096)(os.path.realpath)

    async def request(
        self,
        url: str,
        wanted: Wanted,
        cap: int = limits.PAGE_BYTES,
        headers: Mapping[str, str] = {},
        method: str = "GET",
        data: bytes | None = None,
    ) -> Response:
        config = self.config
        address = config.site.fetch_url(url) if config.site else url
        if not self._router.serves(address):
            if host_of(address).strip("[]") in config.named:
                return await super().request(url, wanted, cap, headers, method, data)
            return Response(error=Failure.FILE, detail="it is on another host, and --folder uses no network")
        try:
            answer = self._router.answer(address)
            if answer.file:
                return self._serve(address, answer.file, wanted, cap, headers.get("If-None-Match"))
        except OSError as error:
            return Response(error=Failure.FILE, detail=f"cannot read it: {error.strerror}")
        if answer.status == NOT_IN_BUILD:
            return Response(answer.status, detail="served by the host, and not from the folder")
        return Response(answer.status, [("location", answer.location)] if answer.location else [])

    async def download(self, url: str, cap: int) -> Download:
        """A sitemap that the host fetches from elsewhere is not missing. It only has no entries that we can know."""
        download = await super().download(url, cap)
        if download.facts.status == NOT_IN_BUILD:
            return Download(download.url, PageData(200), EMPTY_SITEMAP)  # as a robots.txt, it has no rules
        return download

    def _serve(self, url: str, name: str, wanted: Wanted, cap: int, known_etag: str | None) -> Response:
        path = Path(f"{self._folder.path}/{name}")
        added = [header for header in self._router.headers(url) if header[0] in _CRAWLED_HEADERS]
        media = dict(added).get("content-type") or _type_of(name)
        headers = [*(header for header in added if header[0] != "content-type"), ("content-type", media)]
        if name in self._folder.promised and not path.is_file():
            return Response(200, headers, self._folder.promised[name])
        size = path.stat().st_size
        headers.append(("content-length", str(size)))
        is_wanted = wanted(200, media)
        is_document = not is_wanted and content_kind(url, {"content-type": media}) is ContentKind.DOCUMENT
        if not is_wanted and not (is_document and size <= limits.SITEMAP_BYTES):
            return Response(200, headers)
        if not self._is_inside(path):
            detail = "it is a symbolic link that leads out of the folder"
            return Response(200, headers) if is_document else Response(error=Failure.FILE, detail=detail)
        with path.open("rb") as file:
            body = file.read(min(size, cap) if is_wanted else size)
        if size > cap and is_wanted:
            return Response(200, headers, body, Failure.TOO_LARGE)
        seed = 0 if media == _type_of(name) else key_of(media)  # under another type, the same file is another page
        etag = f'"{xxh3_64_hexdigest(body, seed)}"'
        headers.append(("etag", etag))
        return Response(304, headers) if etag == known_etag else Response(200, headers, body if is_wanted else b"")

    def _is_inside(self, path: Path) -> bool:
        real = os.path.realpath(path) if path.is_symlink() else self._real_path(path.parent)
        return (real + os.sep).startswith(self._folder.path.removesuffix(os.sep) + os.sep)
