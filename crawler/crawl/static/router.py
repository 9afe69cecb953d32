"""What a static host would answer for a URL of a build.

1. A path that the host keeps for itself, such as /.netlify/, is not in the build.
2. The first rule that matches applies, if it is forced or no file answers.
3. Otherwise the files answer, as the host's entry in `hosts.py` says. With guide.html alone, /guide/ is a redirect to
   /guide on Netlify, and a 404 on GitHub Pages.
"""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from crawler.crawl.static.files import Files, html_files
from crawler.crawl.static.hosts import Gives, Hosting
from crawler.crawl.static.rules import Redirect, RuleIndex, Values, filled, request_properties
from crawler.web.response import REDIRECTS
from crawler.web.urls import escape, origin_of, parse, path_of

# The status for what the build does not hold, such as a proxied page. It is no fault, and has no content to list.
NOT_IN_BUILD = 204
_CAPITALS = re.compile(r"(%..)|[A-Z]")  # escapes are matched only so that they keep their capitals


class HostResponse(NamedTuple):
    status: int
    file: str = ""  # with 200: its name below the folder
    location: str = ""  # of a redirect


_NOT_FOUND = HostResponse(404)


class Router:
    def __init__(self, folder: str, url: str, hosting: Hosting, promised: Collection[str] = ()) -> None:
        """`url` is where the folder is served."""
        self._origin = origin_of(url)
        self._base = path_of(url)
        self._host = hosting.host
        self._files = Files(folder, self._base, promised, ignores_case=hosting.host.ignores_case)
        self._redirects = RuleIndex(hosting.redirects)
        self._headers = RuleIndex(hosting.headers) if hosting.headers else None
        self._has_redirects = bool(hosting.redirects)
        self._folder = folder

    def serves(self, url: str) -> bool:
        return url.startswith(self._origin + "/")

    def answer(self, url: str) -> HostResponse:
        path, _, query = escape(path_of(url)).partition("?")
        if path.startswith(self._host.own_paths):
            return HostResponse(NOT_IN_BUILD)
        answer = self._from_files(path)
        if self._has_redirects:
            for rule, values in self._redirects.matches(path, request_properties(self._origin, query)):
                if rule.forced or answer == _NOT_FOUND:
                    return self._by_rule(rule, values, query)
                break
        if answer == _NOT_FOUND and self._is_single_page_app:
            return HostResponse(200, "index.html")
        return answer._replace(location=f"{answer.location}?{query}") if answer.location and query else answer

    def headers(self, url: str) -> list[tuple[str, str]]:
        """The headers that rules add. They depend on the URL, whichever file answers it."""
        headers: list[tuple[str, str]] = []
        if self._headers:
            path, _, query = escape(path_of(url)).partition("?")
            for rule, values in self._headers.matches(path, request_properties(self._origin, query)):
                headers = [header for header in headers if header[0] not in rule.removed]
                headers += [(name, filled(value, values)) for name, value in rule.added]
        return headers

    @cached_property
    def _is_single_page_app(self) -> bool:
        """Whether index.html is the build's only page, and so answers every missing path.

        The host does that for any build without 404.html. But on a site of several pages, a link that gives the home
        page in place of its own is broken.
        """
        return self._host.serves_apps and list(islice(html_files(self._folder), 2)) == ["index.html"]

    def _by_rule(self, rule: Redirect, values: Values, query: str) -> HostResponse:
        target = filled(rule.target, values).partition("#")[0]
        if rule.status in REDIRECTS:
            passes_query = query and rule.passes_query and "?" not in target
            return HostResponse(rule.status, location=f"{target}?{query}" if passes_query else target)
        if rule.status != 200:
            return HostResponse(rule.status)
        url = parse(target, self._origin) if target else None
        if not url or not self.serves(url):
            return HostResponse(NOT_IN_BUILD)
        path = escape(path_of(url)).partition("?")[0]
        if path.startswith(self._host.own_paths):
            return HostResponse(NOT_IN_BUILD)
        if self._host.strips_html:  # such a host redirects the destination as it would a request
            return self._from_files(path)
        stem = path.removesuffix("/")
        if file := self._files.file(path) or self._index(stem) or self._files.file(stem + ".html"):
            return HostResponse(200, file)
        rules = (each for each, _ in self._redirects.matches(path, request_properties(self._origin, query)))
        is_function = any(each.status == 200 and not each.target for each in rules)
        return HostResponse(NOT_IN_BUILD) if is_function else _NOT_FOUND

    def _index(self, stem: str) -> str | None:
        return next(filter(None, (self._files.file(f"{stem}/{name}") for name in self._host.index_files)), None)

    def _from_files(self, path: str) -> HostResponse:
        host = self._host
        stem = path.removesuffix("/")
        if stem == path and (file := self._files.file(path)):
            return self._named_in_full(path, file)
        page = self._files.file(stem + ".html")
        index = self._index(stem)
        if stem == path:
            ways = [(page, host.bare_file), (index, host.bare_folder)]
        elif host.prefers_file:
            ways = [(page, host.slashed_file), (index, Gives.PAGE)]
        else:
            ways = [(index, Gives.PAGE), (page, host.slashed_file)]
        other = stem + "/" if stem == path else stem
        for file, gives in ways:
            if file and gives is not Gives.NOTHING:
                proper = self._lowered(path if gives is Gives.PAGE else other)
                return (
                    HostResponse(200, file) if proper == path else HostResponse(host.redirect_status, location=proper)
                )
        if host.forbids_listing and self._files.is_folder(stem):
            return HostResponse(host.redirect_status, location=other) if stem == path else HostResponse(403)
        return _NOT_FOUND

    def _named_in_full(self, path: str, file: str) -> HostResponse:
        """The response for a path that is a file's exact name."""
        if file in self._host.rule_files and file not in self._host.project_files:  # the host keeps these to itself
            return _NOT_FOUND
        if self._host.strips_html and path.endswith(".html"):
            short = path.removesuffix("index.html" if path.endswith("/index.html") else ".html")
            if not self._files.file(short):
                return HostResponse(self._host.redirect_status, location=short)
        return HostResponse(200, file)

    def _lowered(self, path: str) -> str:
        if not self._host.lowers_case:
            return path
        below = path[len(self._base) :]
        return path[: len(self._base)] + _CAPITALS.sub(lambda match: match[1] or match[0].lower(), below)
