"""Which URLs belong to the site, and which of those we may fetch and list."""

import re
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address
from typing import NamedTuple

from crawler import limits
from crawler.model.record import Record
from crawler.model.verdicts import Reason
from crawler.web.robots import TOKEN, Group, Robots
from crawler.web.urls import host_of, normalise, origin_of, path_of, site_name

_STAGING_LABEL = re.compile(r"(?:^|[.-])(?:staging|stage|stg|dev|test|uat|qa|preprod|preview)\d*(?:[.-]|$)")


class Site(Record, frozen=True):
    """URLs are kept under their public address throughout. Only a request goes to the staging one."""

    roots: tuple[str, ...]  # the folders that hold the site, the start URL's first
    staging: tuple[str, str] | None = None  # a public folder, and the folder that is asked in its place

    def contains(self, url: str) -> bool:
        return url.startswith(self.roots)

    def root_of(self, url: str) -> int:
        if len(self.roots) == 1:
            return 0
        return next(index for index, root in enumerate(self.roots) if url.startswith(root))

    def public(self, url: str) -> str:
        if self.staging and url.startswith(self.staging[1]):
            return self.staging[0] + url.removeprefix(self.staging[1])
        return url

    def fetch_url(self, url: str) -> str:
        """Where a request for `url` goes."""
        if not self.staging or site_name(url) != site_name(self.staging[0]):
            return url
        public, staging = self.staging
        path, folder = path_of(url), path_of(public)
        return staging + path.removeprefix(folder) if path.startswith(folder) else origin_of(staging) + path

    def respelt(self, url: str) -> str:
        """The URL on the site's own origin, if it differs from that only in scheme or www."""
        if not self.contains(url):
            name = site_name(url)
            for root in self.roots:
                if site_name(root) == name:
                    return origin_of(root) + path_of(url)
        return url

    def to_internal(self, url: str) -> str | None:
        """The site's own URL for any spelling of one, else None."""
        url = self.respelt(self.public(url))
        return url if self.contains(url) else None

    def is_leak(self, url: str) -> bool:
        """Whether a URL off the site names a developer's machine or a staging host of this site."""
        host, own = host_of(url), host_of(self.roots[0]).removeprefix("www.")
        if _is_local(host):
            return not _is_local(own)
        return host.endswith("." + own) and bool(_STAGING_LABEL.search(host.removesuffix("." + own)))


def _is_local(host: str) -> bool:
    if host[-1].isdigit() or host[-1] == "]":
        try:
            return not ip_address(host.strip("[]")).is_global
        except ValueError:
            return False
    return host == "localhost" or host.endswith((".localhost", ".local"))


def named_sitemaps(lines: Iterable[str], origin: str) -> list[str]:
    return list(dict.fromkeys(url for line in lines if line and (url := normalise(line, origin + "/"))))


class Block(NamedTuple):
    reason: Reason
    rule: str


def first_match(patterns: Iterable[re.Pattern[str]], url: str) -> str | None:
    for pattern in patterns:
        if pattern.search(url):
            return pattern.pattern
    return None


class Rules(Record, frozen=True):
    """All that `Scope` is made from, in a form that can be stored and sent."""

    site: Site
    start: tuple[str, ...] = ()  # the start URL and its redirects, which --include never shuts out
    robots: Mapping[str, bytes] = {}  # by the origin that served it
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    ignore_robots: bool = False
    staging: bool = False


class Scope:
    """The rules that need only a URL. The crawl, the audit and `explain` all ask here."""

    def __init__(self, rules: Rules) -> None:
        self.site, self._rules = rules.site, rules
        self._include = [re.compile(pattern) for pattern in rules.include]
        self._exclude = [re.compile(pattern) for pattern in rules.exclude]
        self.robots = {origin: Robots(text, staging=rules.staging) for origin, text in rules.robots.items()}
        self._ours = {} if rules.ignore_robots else self._groups(TOKEN)
        self._google, self._images = self._groups("googlebot"), self._groups("googlebot-image", "googlebot")

    def _groups(self, *tokens: str) -> dict[str, Group]:
        """By origin, where robots.txt has anything to say."""
        return {origin: group for origin, file in self.robots.items() if (group := file.group(*tokens)).binds}

    def delay(self, url: str) -> float:
        group = self._ours.get(origin_of(self.site.fetch_url(url)))
        return group.delay if group else 0.0

    def sitemaps(self, url: str) -> list[str]:
        """The sitemaps that the robots.txt of a URL's host names."""
        origin = origin_of(self.site.fetch_url(url))
        lines = self.robots[origin].sitemaps if origin in self.robots else []
        return [self.site.respelt(self.site.public(each)) for each in named_sitemaps(lines, origin)]

    def crawl_block(self, url: str) -> Block | None:
        """Why we may not fetch a URL."""
        if not self.site.contains(url):
            return Block(Reason.EXCLUDED, f"it is outside {', '.join(self.site.roots)}")
        if len(url) > limits.URL_LENGTH:
            return Block(Reason.TOO_LONG, f"it is longer than {limits.URL_LENGTH:,} characters")
        if (self._exclude or self._include) and (filtered := self._filtered(url)):
            return Block(Reason.EXCLUDED, filtered)
        return Block(Reason.BLOCKED, line) if (line := self.forbids_us(url)) else None

    def _filtered(self, url: str) -> str | None:
        if url in self._rules.start:  # it is fetched whatever the patterns say, or nothing would be
            return None
        if pattern := first_match(self._exclude, url):
            return f"it matches --exclude {pattern}"
        return "it matches no --include" if self._include and not first_match(self._include, url) else None

    def forbids_us(self, url: str) -> str | None:
        return self._forbids(self._ours, url)

    def forbids_google(self, url: str, *, image: bool = False) -> str | None:
        return self._forbids(self._images if image else self._google, url)

    def _forbids(self, groups: dict[str, Group], url: str) -> str | None:
        if not groups:
            return None
        url = self.site.fetch_url(url)
        start = url.index("/", 8)
        group = groups.get(url[:start])
        return group.forbids(url[start:]) if group else None

    def index_block(self, url: str) -> Block | None:
        """Why a URL may not be in the set, whatever it answers."""
        if refusal := self.crawl_block(url):
            return refusal
        if url in self._rules.start and (pattern := first_match(self._exclude, url)):
            return Block(Reason.EXCLUDED, f"it matches --exclude {pattern}")
        return Block(Reason.BLOCKED, f"{line} (for Googlebot)") if (line := self.forbids_google(url)) else None
