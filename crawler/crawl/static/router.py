"""What a host answers for a URL of a build.

1. The host's own paths are its own.
2. The first rule that matches applies, if it is forced or no file answers.
3. Else the files answer, in the way of the host's row in `hosts.py`.
"""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from crawler.crawl.static.files import Files, html_files
from crawler.crawl.static.hosts import Gives, Hosting
from crawler.crawl.static.rules import Redirect, RuleIndex, Values, facts_of, filled
from crawler.web.response import REDIRECTS
from crawler.web.urls import escape, origin_of, parse, path_of

# For what the build does not hold, such as a proxied page. There is no fault to report, and no content to list.
NOT_IN_BUILD = 204
_CAPITALS = re.compile(r"(%..)|[A-Z]")


class Answer(NamedTuple):
    status: int
    file: str = ""  # with 200: its name below the folder
    location: str = ""  # of a redirect


_NOT_FOUND = Answer(404)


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

    def answer(self, url: str) -> Answer:
        path, _, query = escape(path_of(url)).partition("?")
        if path.startswith(self._host.own_paths):
            return Answer(NOT_IN_BUILD)
        answer = self._from_files(path)
        if self._has_redirects:
            for rule, values in self._redirects.matches(path, facts_of(self._origin, query)):
                if rule.forced or answer == _NOT_FOUND:
                    return self._by_rule(rule, values, query)
                break
        if answer == _NOT_FOUND and self._is_app:
            return Answer(200, "index.html")
        return answer._replace(location=f"{answer.location}?{query}") if answer.location and query else answer

    def headers(self, url: str) -> list[tuple[str, str]]:
        """Those that rules add. They go by the URL, whichever file answers."""
        headers: list[tuple[str, str]] = []
        if self._headers:
            path, _, query = escape(path_of(url)).partition("?")
            for rule, values in self._headers.matches(path, facts_of(self._origin, query)):
                headers = [header for header in headers if header[0] not in rule.removed]
                headers += [(name, filled(value, values)) for name, value in rule.added]
        return headers

    @cached_property
    def _is_app(self) -> bool:
        """The host takes any build without 404.html for an app. But to a visitor of a site of several pages, a link
        that gives the home page in place of its own is broken."""
        return self._host.serves_apps and list(islice(html_files(self._folder), 2)) == ["index.html"]

    def _by_rule(self, rule: Redirect, values: Values, query: str) -> Answer:
        target = filled(rule.target, values).partition("#")[0]
        if rule.status in REDIRECTS:
            passes_query = query and rule.passes_query and "?" not in target
            return Answer(rule.status, location=f"{target}?{query}" if passes_query else target)
        if rule.status != 200:
            return Answer(rule.status)
        url = parse(target, self._origin) if target else None
        if not url or not self.serves(url):
            return Answer(NOT_IN_BUILD)
        path = escape(path_of(url)).partition("?")[0]
        if path.startswith(self._host.own_paths):
            return Answer(NOT_IN_BUILD)
        if self._host.strips_html:  # such a host redirects the destination as it would a request
            return self._from_files(path)
        stem = path.removesuffix("/")
        if file := self._files.file(path) or self._index(stem) or self._files.file(stem + ".html"):
            return Answer(200, file)
        rules = (each for each, _ in self._redirects.matches(path, facts_of(self._origin, query)))
        is_function = any(each.status == 200 and not each.target for each in rules)
        return Answer(NOT_IN_BUILD) if is_function else _NOT_FOUND

    def _index(self, stem: str) -> str | None:
        return next(filter(None, (self._files.file(f"{stem}/{name}") for name in self._host.index_files)), None)

    def _from_files(self, path: str) -> Answer:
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
                return Answer(200, file) if proper == path else Answer(host.redirect_status, location=proper)
        if host.forbids_listing and self._files.is_folder(stem):
            return Answer(host.redirect_status, location=other) if stem == path else Answer(403)
        return _NOT_FOUND

    def _named_in_full(self, path: str, file: str) -> Answer:
        if file in self._host.rule_files and file not in self._host.project_files:  # the host keeps these to itself
            return _NOT_FOUND
        if self._host.strips_html and path.endswith(".html"):
            short = path.removesuffix("index.html" if path.endswith("/index.html") else ".html")
            if not self._files.file(short):
                return Answer(self._host.redirect_status, location=short)
        return Answer(200, file)

    def _lowered(self, path: str) -> str:
        if not self._host.lowers_case:
            return path
        below = path[len(self._base) :]
        return path[: len(self._base)] + _CAPITALS.sub(lambda match: match[1] or match[0].lower(), below)
