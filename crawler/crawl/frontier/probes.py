"""Requests for addresses that cannot exist, to learn what a soft 404 looks like in each folder."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Iterable

from crawler import limits
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.model.pages import ParseResult
from crawler.web.scope import Scope
from crawler.web.soft404 import NotFoundPage, names_an_error, not_found_page
from crawler.web.urls import parent_folder, path_of

_MOST_COUNTED = 20_000


class Folders:
    """How many listable pages each folder has. /blog/post/ counts as a page of /blog/."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def count(self, url: str) -> None:
        self._counts[parent_folder(url)] += 1
        if len(self._counts) > _MOST_COUNTED:
            self._counts = Counter(dict(self._counts.most_common(_MOST_COUNTED // 10)))

    def fullest(self, least_pages: int) -> list[str]:
        """A folder of one page is worth a probe only at the top of the site."""
        folders = [
            folder
            for folder, count in self._counts.items()
            if count >= least_pages and folder.count("/") > 2 and (count > 1 or folder.count("/") == 4)
        ]
        return sorted(folders, key=lambda folder: (-self._counts[folder], folder))[: limits.PROBED_FOLDERS]


class Probes:
    """Each folder is probed once in a run, with a second request only where the first gave a page."""

    def __init__(self, dispatcher: Dispatcher, scope: Scope) -> None:
        self._dispatcher = dispatcher
        self._scope = scope
        self._probed: set[str] = set()
        self._pages: list[NotFoundPage] = []
        self._error_urls: set[str] = set()

    async def probe(self, folders: Iterable[str]) -> None:
        new = [folder for folder in folders if folder not in self._probed and self._scope.site.contains(folder)]
        self._probed.update(new)
        await asyncio.gather(*map(self._probe, new))

    def found(self) -> tuple[tuple[NotFoundPage, ...], tuple[str, ...]]:
        """The pages that made-up addresses gave, and the URLs of the error pages that they redirected to."""
        return tuple(sorted(self._pages, key=lambda page: page.folder)), tuple(sorted(self._error_urls))

    async def _probe(self, folder: str) -> None:
        if (first := await self._request(folder)) and (second := await self._request(folder)):
            self._pages.append(not_found_page(folder, first, second))

    async def _request(self, folder: str) -> ParseResult | None:
        """What a made-up address gives, if that is a page."""
        url = f"{folder}sitechart-probe-{secrets.token_hex(6)}"
        if self._scope.forbids_us(url):
            return None
        reading = (await self._dispatcher.probe(url)).reading
        if reading.facts.redirect_to == url + "/":  # a site that adds a slash to every address
            url += "/"
            reading = (await self._dispatcher.probe(url)).reading
        page = reading.facts
        if page.redirect_to:
            target = page.redirect_to.partition("?")[0]
            if url not in target and names_an_error(path_of(target)):
                self._error_urls.add(target)
            return None
        return reading if page.prints.blocks and not page.shell else None
