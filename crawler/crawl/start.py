"""From the URL as typed to the site: where it redirects, which folder it confines the crawl to, and who may see it.

The site is where the start URL's redirects end, on the same host or its `www` twin. A URL that names a folder confines
the crawl to it:

| Typed                      | Ends at                            | The site is                     |
|----------------------------|------------------------------------|---------------------------------|
| `example.com`              | `https://www.example.com/en/`      | `https://www.example.com/`      |
| `example.com/docs`         | `https://example.com/docs/`        | `https://example.com/docs/`     |
| `example.com/docs/a.html`  | `https://example.com/docs/a.html`  | `https://example.com/`          |

With a login, the start page is also requested as a visitor, to learn whether the site is public. `login.py` has the
rules for that.
"""

import re
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl import login
from crawler.crawl.advice import unreachable
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.folder import require_base
from crawler.crawl.frontier import responses
from crawler.crawl.site_hosts import SiteHosts
from crawler.crawl.static.router import NOT_IN_BUILD
from crawler.crawl.workers.messages import Job, Result
from crawler.errors import JobError, UsageError
from crawler.fetch.config import typed_url
from crawler.model.facts import MARKUP
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, PageData, ParseResult
from crawler.store.pages import Stored
from crawler.web import extract
from crawler.web.actions import may_act
from crawler.web.extract import ExtractionOptions
from crawler.web.redirects import Hop
from crawler.web.scope import Scope, Site
from crawler.web.signals import header_source
from crawler.web.urls import Normaliser, folder_of, host_of, origin_of, path_of, site_name, without_index

_SITEMAP_NAME = re.compile(r"\.xml(?:\.gz)?$|sitemap[^/]*\.(?:txt|gz)$", re.I)
_SITEMAP_TYPE = re.compile(r"[/+]xml$|gzip$")
_OPEN_PAGES = 5  # that make a site public. A login page may link to a few too: help, terms, privacy and an imprint
_MOST_PROBES = 100  # requests in the search for those. A menu may begin with dozens of members' pages


class Start(NamedTuple):
    url: str  # the first URL on the way to the start page that belongs to the site
    responses: dict[str, Result]  # from there to the start page, by URL
    page: PageData  # the start page
    sitemap: str | None = None  # the URL as typed, if that was a sitemap's


def extraction_options(options: Options) -> ExtractionOptions:
    return ExtractionOptions(
        drop_params=options.drop_param,
        content_selector=options.content_selector,
        ignore_selectors=options.ignore_selector,
        images=options.images,
        videos=options.videos,
        news=bool(options.news),
        render=options.render_match or (("",) if options.render else ()),
        extract=options.extract,
        sketches=options.near_duplicates,
        fragments=options.check_fragments,
        version=extract.VERSION,
        last_fact=MARKUP[-1].number,
    )


def _folder(typed: str, url: str) -> str:
    """The folder that confines the crawl, now that the URL as typed has led to `url`."""
    requested, found = (without_index(path_of(each).partition("?")[0]) for each in (typed, url))
    if found == requested + "/":
        return origin_of(url) + found
    if not requested.endswith("/"):
        return origin_of(url) + "/"
    return origin_of(url) + requested if found.startswith(requested) else folder_of(url)


def _staging(root: str, public_url: str) -> tuple[str, str] | None:
    """The public folder, and the folder that is requested in its place."""
    public = typed_url(public_url).partition("?")[0].rstrip("/") + "/"
    actual = origin_of(root) + "/" if path_of(public) == "/" else root
    if site_name(public) == site_name(root) and path_of(public) != path_of(actual):
        raise UsageError("--public-url names another folder of the site that is being crawled")
    return None if public == actual else (public, actual)


def site_of(typed: str, url: str, options: Options) -> Site:
    """The site, if the URL as typed ends at `url`."""
    folder = _folder(typed, url)
    staging = _staging(folder, options.public_url) if options.public_url else None
    roots = [Site((folder,), staging).public(folder)]
    scheme = roots[0].partition(":")[0]
    for host in options.allow_host:
        roots.append(origin_of(typed_url(host if "://" in host else f"{scheme}://{host}")) + "/")
    domain = host_of(roots[0]).removeprefix("www.") if options.subdomains else ""
    return Site(tuple(dict.fromkeys(roots)), staging, domain)


def identity_of(typed: str, options: Options) -> str:
    """Equal for two commands that mean one site."""
    root = site_of(typed, typed, options).roots[0]
    return site_name(root) + path_of(root)


class StartUrlResolver:
    """Follows the start URL to a page. Each hop is requested as if it were the start, so that none is repeated."""

    def __init__(
        self, dispatcher: Dispatcher, hosts: SiteHosts, options: Options, stored: Callable[[str], Stored | None]
    ) -> None:
        self._dispatcher = dispatcher
        self._hosts = hosts
        self._options = options
        self._stored = stored

    async def resolve(self, typed: str) -> Start:
        start = await self._follow(typed)
        last_url = list(start.responses)[-1]
        if _is_sitemap(last_url, start.page):
            home = await self._follow(origin_of(self._hosts.site.fetch_url(last_url)) + "/")
            start = home._replace(sitemap=last_url)
        return start

    async def _follow(self, typed: str) -> Start:
        hosts = self._hosts
        hop = Hop(Normaliser(self._options.drop_param).tidy(typed))
        visited: list[tuple[Site, str, Result]] = []
        while True:
            site = site_of(typed, hop.url, self._options)
            url = site.public(hop.url)
            hosts.update_rules(site=site, start=(*(earlier for _, earlier, _ in visited), url))
            job, result, page = await self._fetch(url, hop.spelling)
            if self._disregards_noindex(page):
                continue
            visited.append((site, url, result))
            if not page.redirect_to:
                break
            target = _same_host(hop.url, site.fetch_url(page.redirect_to))
            if not (following := hop.then(target, result.cookies, result.spelling)):
                how = f"after {limits.HOPS} hops" if len(visited) >= limits.HOPS else "in a loop"
                raise JobError(f"{typed} never arrives at a page: it still redirects {how}, to {target}")
            hop = following
        if page.status in (403, 404, NOT_IN_BUILD) and (folder := hosts.config.folder):
            raise JobError(f"--folder {folder.path} has no file for {hop.url}, such as an index.html")
        if page.status != 200 or page.error:
            raise unreachable(hop.url, page, self._options)
        if (folder := hosts.config.folder) and not self._options.force:
            require_base(folder.path, folder.url, site, result.reading)
        self._dispatcher.set_start_page(job, result)
        on_site = [(url, result) for its_site, url, result in visited if its_site == site]
        by_url = {each: earlier for each, earlier in on_site if each != url} | {url: result}
        return Start(on_site[0][0], by_url, page)

    async def _fetch(self, url: str, spelling: str) -> tuple[Job, Result, PageData]:
        """Also gives the page's data, which after a 304 is the stored data."""
        hosts = self._hosts
        await hosts.enter(url)
        if line := Scope(hosts.config.rules).forbids_us(url):
            raise JobError(
                f"robots.txt forbids the start URL {url} ({line}). On a staging site use --staging; "
                "on a site of your own, --ignore-robots"
            )
        config = hosts.config
        stored = None if config.rules.logged_in else self._stored(url)  # a login needs the page itself, to compare
        job = responses.conditional(0, url, stored, responses.extraction_key(config.extraction, hosts.site))
        job = replace(job, spelling=spelling, body_hash=0)  # parsed even if unchanged, to serve as a canary
        result = await self._dispatcher.fetch(job)
        if responses.contradicts(result.reading.facts, stored):
            job = Job(0, url, spelling=spelling)
            result = await self._dispatcher.fetch(job)
        if result.cookies:
            hosts.keep_cookies(url, result.cookies)
        page = result.reading.facts
        is_unchanged = page.status == 304 and (job.etag or job.last_modified)
        return job, result, stored.last_good if is_unchanged and stored and stored.last_good else page

    def _disregards_noindex(self, page: PageData) -> bool:
        """With --staging, the start page's noindex header is taken for the one that the server puts on everything."""
        extraction = self._hosts.config.extraction
        if not self._options.staging or extraction.disregarded or page.redirect_to:
            return False
        if not page.noindex.startswith(header_source("")):
            return False
        self._hosts.update(extraction=replace(extraction, disregarded=page.noindex))
        return True

    async def find_public(self, start: Start, *, was_public: bool | None) -> Start:
        """With a login, learn which hosts are open to the public. Gives the start page as judged by that.

        `was_public` is what the last run found, or None if there was none.
        """
        hosts = self._hosts
        home = list(start.responses.values())[-1].reading
        own_root, *other_roots = hosts.site.roots
        cookies = await self._enter_as_visitor(start, home, was_public=was_public)
        if not hosts.config.rules.logged_in:
            return start
        public = {} if cookies is None else {origin_of(own_root): cookies}
        for root in filter(hosts.has_credentials, other_roots):
            hop, visitor = await self._as_visitor(root)
            if cookies is not None or not await self._is_gate(home, visitor.reading, path_of(hop.url)):
                public[origin_of(root)] = hop.cookies
        hosts.update(public_origins=public)
        if not public:
            return start
        responses = {}
        for url in start.responses:
            job, responses[url], page = await self._fetch(url, "")
            if page.unavailable:
                raise unreachable(f"{url} without the login", page, self._options)
        self._dispatcher.set_start_page(job, responses[url])
        return start._replace(responses=responses)

    async def _enter_as_visitor(
        self, start: Start, home: ParseResult, *, was_public: bool | None
    ) -> dict[str, str] | None:
        """The cookies that a visitor gets on the way in, or None if the site keeps visitors out."""
        hosts = self._hosts
        for url in dict.fromkeys([start.url, hosts.site.roots[0]]):  # the start page alone may be private
            hop, visitor = await self._as_visitor(url)
            if visitor.reading.facts.error is Failure.CHALLENGE:  # the request with all headers got past the protection
                hosts.take_unknown_headers_for_passes()
                if not hosts.config.rules.logged_in:
                    return None
                hop, visitor = await self._as_visitor(url)
            if not await self._is_gate(home, visitor.reading, path_of(hop.url) if hop.previous else ""):
                return hop.cookies
        gate = visitor.reading.facts
        gives = "another page" if gate.status == 200 and not gate.error else gate.answer
        if was_public:
            raise JobError(
                f"{start.url} was public on the last run, but now gives {gives} without the login, so private pages "
                "cannot be told from public ones. If the whole site is behind the login for good, run once with --force"
            )
        is_maintenance_mode = gate.status == 503 and not gate.error and visitor.retry_after is not None
        if was_public is None and gate.unavailable and not is_maintenance_mode:
            is_shut_out = gate.error is Failure.CHALLENGE or gate.status in (429, 430)
            advice = "Give what gets past that as --pass-header" if is_shut_out else "Try again later"
            raise JobError(
                f"{start.url} gives {gives} without the login, so private pages cannot be told from public ones. "
                f"{advice}. If all of the site needs the login, run once with --force"
            )
        return None

    async def _is_gate(self, home: ParseResult, visitor: ParseResult, redirected_to: str) -> bool:
        """Whether visitors are kept out of the site.

        A home page may ask for the login and still be the front of a public site, so its links are tried too.
        """
        if not login.is_gate(home, visitor, redirected_to):
            return False
        if visitor.facts.status != 200:
            return True
        scope = Scope(self._hosts.config.rules)
        seen: set[str] = set()
        waiting = deque(_links_to_probe(visitor, scope, seen))
        wordings = {visitor.facts.prints.wording}  # one refusal at many addresses counts once
        for _ in range(_MOST_PROBES):
            if not waiting or len(wordings) > _OPEN_PAGES:
                break
            reading = (await self._as_visitor(waiting.popleft()))[1].reading
            if login.is_open_page(reading.facts) and reading.facts.prints.wording not in wordings:
                wordings.add(reading.facts.prints.wording)
                waiting += _links_to_probe(reading, scope, seen)
        return len(wordings) <= _OPEN_PAGES

    async def _as_visitor(self, url: str) -> tuple[Hop, Result]:
        """Follow a URL without the login, for as long as it stays on the site."""
        scope = Scope(self._hosts.config.rules)
        hop = Hop(url)
        if scope.forbids_us(url):
            return hop, Result(0, ParseResult(PageData()))
        while True:
            job = Job(0, hop.url, cookies=hop.cookies, spelling=hop.spelling, anonymous=True)
            result = await self._dispatcher.fetch(job)
            target = result.reading.facts.redirect_to
            may_follow = target and scope.site.contains(target) and not scope.forbids_us(target)
            following = hop.then(target, result.cookies, result.spelling) if target and may_follow else None
            if not following:
                return hop, result
            hop = following


def _links_to_probe(page: ParseResult, scope: Scope, seen: set[str]) -> list[str]:
    """The new links of a page that are safe to request. All its links are added to `seen`."""
    if marked := page.facts.action_links:
        seen.update(marked.deleting, marked.doubtful)
    links = [url for url in page.follow if not (url in seen or scope.crawl_block(url) or may_act(url))]
    seen.update(page.follow)
    return links


def _is_sitemap(url: str, page: PageData) -> bool:
    path = path_of(url).partition("?")[0]
    if page.kind is ContentKind.HTML:  # servers mislabel sitemaps, but an HTML page has a title
        return bool(_SITEMAP_NAME.search(path)) and not page.title
    return path_of(url) != "/" and bool(_SITEMAP_NAME.search(path) or _SITEMAP_TYPE.search(page.content_type))


def _same_host(url: str, target: str) -> str:
    if host_of(target).removeprefix("www.") != host_of(url).removeprefix("www."):
        raise JobError(
            f"{url} redirects to another site: {target}. If that is the site, crawl it; "
            "if it is a login, pass credentials with --header or --basic-auth"
        )
    return target
