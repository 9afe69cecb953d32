"""For --folder: a client that answers requests from files, so that all that follows a request stays the same."""

import errno
import mimetypes
import os
import stat
from collections.abc import Mapping
from functools import lru_cache

from xxhash import xxh3_64_hexdigest

from crawler import limits
from crawler.crawl.folder import candidates, name_of
from crawler.crawl.workers.messages import BuiltFolder
from crawler.fetch.client import Client, Wanted
from crawler.fetch.config import ClientConfig
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind
from crawler.web.response import Response, content_kind
from crawler.web.urls import host_of, origin_of

_NOT_FOUND = Response(404)
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.ELOOP, errno.EILSEQ)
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
        self._origin = origin_of(folder.url)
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
        if origin_of(address) != self._origin:
            if host_of(address).strip("[]") in config.named:
                return await super().request(url, wanted, cap, headers, method, data)
            return Response(error=Failure.FILE, detail="it is on another host, and --folder uses no network")
        if address + "/" == self._folder.url:
            return Response(301, [("location", self._folder.url)])
        name = name_of(address, self._folder.url)
        if name is None:
            return _NOT_FOUND
        try:
            for candidate in candidates(name):
                if (size := self._size(candidate)) is not None:
                    return self._serve(url, candidate, size, wanted, cap, headers.get("If-None-Match"))
            for candidate in candidates(name):
                if body := self._folder.promised.get(candidate):
                    return Response(200, [("content-type", _type_of(candidate))], body)
            other = name.removesuffix("/") if name.endswith("/") else name + "/"
            if name and any(self._size(candidate) is not None for candidate in candidates(other)):
                path, mark, query = address.partition("?")
                target = path.removesuffix("/") if name.endswith("/") else path + "/"
                return Response(301, [("location", target + mark + query)])
        except OSError as error:
            return Response(error=Failure.FILE, detail=f"cannot read it: {error.strerror}")
        return _NOT_FOUND

    def _size(self, name: str) -> int | None:
        """None if there is no such file."""
        try:
            status = os.stat(f"{self._folder.path}/{name}")  # noqa: PTH116 (once for each request, where Path is slow)
        except OSError as error:
            if error.errno in _ABSENT:
                return None
            raise
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    def _serve(self, url: str, name: str, size: int, wanted: Wanted, cap: int, known_etag: str | None) -> Response:
        media = _type_of(name)
        headers = [("content-type", media), ("content-length", str(size))]
        is_wanted = wanted(200, media)
        is_document = not is_wanted and content_kind(url, {"content-type": media}) is ContentKind.DOCUMENT
        if not is_wanted and not (is_document and size <= limits.SITEMAP_BYTES):
            return Response(200, headers)
        path = f"{self._folder.path}/{name}"
        if not self._is_inside(path):
            detail = "it is a symbolic link that leads out of the folder"
            return Response(200, headers) if is_document else Response(error=Failure.FILE, detail=detail)
        with open(path, "rb") as file:  # noqa: PTH123
            body = file.read(min(size, cap) if is_wanted else size)
        if size > cap and is_wanted:
            return Response(200, headers, body, Failure.TOO_LARGE)
        etag = f'"{xxh3_64_hexdigest(body)}"'
        headers.append(("etag", etag))
        return Response(304, headers) if etag == known_etag else Response(200, headers, body if is_wanted else b"")

    def _is_inside(self, path: str) -> bool:
        is_link = os.path.islink(path)  # noqa: PTH114
        real = os.path.realpath(path) if is_link else self._real_path(path.rpartition("/")[0])
        return (real + os.sep).startswith(self._folder.path.removesuffix(os.sep) + os.sep)
