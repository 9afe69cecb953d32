"""Which URLs belong to the site, and which of those we may fetch and list.

A site is one or more *roots*, each an origin or a folder. With the root https://example.com/docs/:

    https://example.com/docs/a        is on the site
    http://www.example.com/docs/a     is another spelling of that URL
    https://example.com/blog/         is outside the site
    https://staging.example.com/a     is a *leak*: the address of a staging host or of a developer's machine

A URL on the site is fetched unless its length, --include, --exclude, robots.txt or `actions.py` forbids it. To be
listed, it must also be allowed to Googlebot.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from ipaddress import ip_address
from typing import NamedTuple

from crawler import limits
from crawler.model import Record
from crawler.model.verdicts import Reason
from crawler.web import actions
from crawler.web.robots import TOKEN, GoogleRobots, Group, Robots
from crawler.web.urls import host_of, normalise, origin_of, path_of, site_name

# Matches staging, dev2 or shop-preview in the part of a host before the site's own domain.
_STAGING_LABEL = re.compile(r"(?:^|[.-])(?:staging|stage|stg|dev|test|uat|qa|preprod|preview)\d*(?:[.-]|$)")


class Site(Record, frozen=True):
    """URLs are kept under their public address throughout. Only a request goes to the staging one."""

    roots: tuple[str, ...]  # the folders that hold the site, the start URL's first
    staging: tuple[str, str] | None = None  # a public folder, and the staging folder that is requested for it
    domain: str = ""  # with --subdomains: links to the hosts below it are kept, and those hosts become roots

    def contains(self, url: str) -> bool:
        return url.startswith(self.roots)

    def root_of(self, url: str) -> int:
        """The position in `roots` of the root that holds a URL of the site."""
        if len(self.roots) == 1:
            return 0
        return next(index for index, root in enumerate(self.roots) if url.startswith(root))

    def public(self, url: str) -> str:
        """The public form of a URL on the staging site. Any other URL is given back as it is."""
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
        if self.contains(url):
            return url
        return self._on_subdomain(url) if self.domain else None

    def _on_subdomain(self, url: str) -> str | None:
        """A URL on a host of the domain that has no root yet. A staging host is never taken for part of the site."""
        host = host_of(url)
        if not f".{host}".endswith(f".{self.domain}") or self.is_leak(url):
            return None
        if site_name(url) in map(site_name, self.roots):  # it is outside the folder that is being crawled
            return None
        has_port = not origin_of(url).endswith(host)
        return url if has_port else f"{self.roots[0].partition(':')[0]}://{host}{path_of(url)}"

    def is_leak(self, url: str) -> bool:
        """Whether a URL off the site names a developer's machine or a staging host of this site."""
        host, own = host_of(origin_of(url)), host_of(self.roots[0]).removeprefix("www.")
        if _is_local(host):
            return not _is_local(own)
        return host.endswith("." + own) and bool(_STAGING_LABEL.search(host.removesuffix("." + own)))


def is_loopback(url: str) -> bool:
    host = host_of(url)
    return host in ("localhost", "[::1]") or host.endswith(".localhost") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def _is_local(host: str) -> bool:
    if host[-1].isdigit() or host[-1] == "]":  # it may be an IPv4 or IPv6 address
        try:
            return not ip_address(host.strip("[]")).is_global
        except ValueError:
            return False
    return host == "localhost" or host.endswith((".localhost", ".local"))


def named_sitemaps(lines: Iterable[str], origin: str) -> list[str]:
    """The URLs in the Sitemap lines of an origin's robots.txt, each once."""
    return list(dict.fromkeys(url for line in lines if line and (url := normalise(line, origin + "/"))))


class Googlebot(Enum):
    """Google's crawlers, with the tokens that each looks for in robots.txt, in order."""

    WEB = ("googlebot",)
    IMAGE = ("googlebot-image", "googlebot")
    VIDEO = ("googlebot-video", "googlebot")
    NEWS = ("googlebot-news", "googlebot")


class Exclusion(NamedTuple):
    """Why a URL may not be fetched or listed."""

    reason: Reason
    rule: str  # in words, for `explain`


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
    logged_in: bool = False


def _groups(files: Mapping[str, Robots], *tokens: str) -> dict[str, Group]:
    """Each origin's rules for a crawler. An origin that has none for it is left out."""
    return {origin: group for origin, file in files.items() if (group := file.group(*tokens)).restricts}


class Scope:
    """The rules that need only a URL. The crawl, the audit and `explain` all ask here."""

    def __init__(self, rules: Rules) -> None:
        self.site = rules.site
        self._rules = rules
        self._include = [re.compile(pattern) for pattern in rules.include]
        self._exclude = [re.compile(pattern) for pattern in rules.exclude]
        files = {origin: Robots(text, staging=rules.staging) for origin, text in rules.robots.items()}
        self._our_groups = {} if rules.ignore_robots else _groups(files, TOKEN)
        self._google_files = {
            origin: GoogleRobots(text, staging=rules.staging) for origin, text in rules.robots.items()
        }
        self._google_groups: dict[Googlebot, dict[str, Group]] = {}

    def delay(self, url: str) -> float:
        """The Crawl-delay of a URL's host, in seconds."""
        group = self._our_groups.get(origin_of(self.site.fetch_url(url)))
        return group.delay if group else 0.0

    def sitemaps(self, url: str) -> list[str]:
        """The sitemaps that the robots.txt of a URL's host names."""
        origin = origin_of(self.site.fetch_url(url))
        lines = self._google_files[origin].sitemaps if origin in self._google_files else []
        return [self.site.respelt(self.site.public(each)) for each in named_sitemaps(lines, origin)]

    def crawl_block(self, url: str) -> Exclusion | None:
        """Why we may not fetch a URL."""
        if not self.site.contains(url):
            return Exclusion(Reason.EXCLUDED, f"it is outside {', '.join(self.site.roots)}")
        if len(url) > limits.URL_LENGTH:
            return Exclusion(Reason.TOO_LONG, f"it is longer than {limits.URL_LENGTH:,} characters")
        if (self._exclude or self._include) and (filtered := self._filtered(url)):
            return Exclusion(Reason.EXCLUDED, filtered)
        if line := self.forbids_us(url):
            return Exclusion(Reason.BLOCKED, line)
        action = actions.action_of(url, logged_in=self._rules.logged_in)
        return Exclusion(Reason.ACTION, action) if action and url not in self._rules.start else None

    def _filtered(self, url: str) -> str | None:
        if url in self._rules.start:  # it is fetched whatever the patterns say, or nothing would be
            return None
        if pattern := first_match(self._exclude, url):
            return f"it matches --exclude {pattern}"
        return "it matches no --include" if self._include and not first_match(self._include, url) else None

    def forbids_us(self, url: str) -> str | None:
        """The line of robots.txt that forbids sitechart a URL, if one does."""
        return self._forbids(self._our_groups, url)

    def forbids_google(self, url: str, crawler: Googlebot = Googlebot.WEB) -> str | None:
        if (groups := self._google_groups.get(crawler)) is None:
            groups = self._google_groups[crawler] = _groups(self._google_files, *crawler.value)
        return self._forbids(groups, url)

    def _forbids(self, groups: dict[str, Group], url: str) -> str | None:
        if not groups:
            return None
        url = self.site.fetch_url(url)
        group = groups.get(origin_of(url))
        return group.forbids(path_of(url)) if group else None

    def index_block(self, url: str) -> Exclusion | None:
        """Why a URL may not be in the generated sitemaps, whatever its response."""
        if block := self.crawl_block(url):
            return block
        if url in self._rules.start and (pattern := first_match(self._exclude, url)):
            return Exclusion(Reason.EXCLUDED, f"it matches --exclude {pattern}")
        return Exclusion(Reason.BLOCKED, f"{line} (for Googlebot)") if (line := self.forbids_google(url)) else None
