"""From the URL as typed to the site: its redirects, its scope and its robots.txt."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.crawl.workers.host import challenged
from crawler.crawl.workers.messages import Job, Result, WorkerConfig
from crawler.errors import JobError, UsageError
from crawler.fetch.config import ClientConfig, typed_url
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.web import extract
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules, Scope, Site
from crawler.web.urls import Normaliser, folder_of, host_of, origin_of, path_of, site_name, without_index

_ADVICE: dict[str | int | None, str] = {
    401: "Give a login with --basic-auth or --header",
    403: "The server refuses this client; it may need a login (--basic-auth, --header) or another --user-agent",
    "WRONG_VERSION_NUMBER": "The server does not speak https there; try http://",
    Failure.TLS: "For a private certificate authority, use --ca-file",
    Failure.TIMEOUT: "A slow site may need a longer --timeout",
}


class Start(NamedTuple):
    url: str  # the first URL on the way that belongs to the site
    brief: WorkerConfig
    answers: dict[str, Result]


def recipe_of(options: Options) -> ExtractionOptions:
    return ExtractionOptions(
        drop_params=options.drop_param,
        content_selector=options.content_selector,
        ignore_selectors=options.ignore_selector,
        images=options.images,
        videos=options.videos,
        news=bool(options.news),
        render=options.render_match or (("",) if options.render else ()),
        version=extract.VERSION,
    )


def _folder(typed: str, url: str) -> str:
    """The folder that confines the crawl, now that the URL as typed has led to `url`."""
    asked, found = (without_index(path_of(each).partition("?")[0]) for each in (typed, url))
    if found == asked + "/":
        return origin_of(url) + found
    if not asked.endswith("/"):
        return origin_of(url) + "/"
    return origin_of(url) + asked if found.startswith(asked) else folder_of(url)


def site_of(typed: str, url: str, options: Options) -> Site:
    root, staging = _folder(typed, url), None
    if options.public_url:
        public = typed_url(options.public_url).partition("?")[0].rstrip("/") + "/"
        staging = (public, origin_of(url) + "/" if path_of(public) == "/" else root)
        if staging[0] == staging[1]:
            staging = None
        elif site_name(public) == site_name(url) and path_of(public) != path_of(staging[1]):
            raise UsageError("--public-url names another folder of the site that is being crawled")
    site = Site((root,), staging)
    roots = [site.public(root)]
    for host in options.allow_host:
        roots.append(origin_of(typed_url(host if "://" in host else f"{roots[0].partition(':')[0]}://{host}")) + "/")
    return Site(tuple(dict.fromkeys(roots)), staging)


def identity_of(typed: str, options: Options) -> str:
    """Equal for two commands that mean one site."""
    root = site_of(typed, typed, options).roots[0]
    return site_name(root) + path_of(root)


class StartUrlResolver:
    """The way to the start page. Each hop is asked as if it were the start, so the last need not be asked again."""

    def __init__(self, dispatcher: Dispatcher, access: ClientConfig, options: Options) -> None:
        self._dispatcher, self._access, self._options = dispatcher, access, options
        self._recipe = recipe_of(options)
        self._robots: dict[str, bytes] = {}
        self._cookies: dict[str, dict[str, str]] = {}
        self._chain: list[str] = []

    def _brief(self, site: Site) -> WorkerConfig:
        options = self._options
        rules = Rules(
            site, tuple(self._chain), dict(self._robots), options.include, options.exclude,
            options.ignore_robots, options.staging,
        )  # fmt: skip
        chromium = str(options.chromium) if options.chromium else None
        brief = WorkerConfig(replace(self._access, site=site), rules, self._recipe, dict(self._cookies), chromium)
        self._dispatcher.brief = brief
        return brief

    async def find(self, typed: str, job_for: Callable[[str, WorkerConfig], Job]) -> Start:
        actual, spelling = Normaliser(self._options.drop_param).tidy(typed), ""
        answers: list[tuple[str, Site, Result]] = []
        for _ in range(limits.HOPS):
            site = site_of(typed, actual, self._options)
            url = site.public(actual)
            self._chain.append(url)
            brief = await self._enter(site, url, typed)
            result = await self._dispatcher.fetch(replace(job_for(url, brief), spelling=spelling))
            facts, spelling = result.reading.facts, result.spelling
            if result.cookies:
                self._cookies[origin_of(url)] = self._cookies.get(origin_of(url), {}) | result.cookies
            answers.append((url, site, result))
            if facts.redirect_to:
                actual = _next_hop(actual, facts.redirect_to, site)
            elif self._options.staging and not self._recipe.disregarded and facts.noindex.startswith("X-Robots"):
                self._recipe = replace(self._recipe, disregarded=facts.noindex)
                answers.clear()
            elif facts.status in (200, 304) and not facts.error:
                for root in site.roots[1:]:
                    await self._enter(site, root, typed, is_start=False)
                first = next(hop for hop, asked_as, _ in answers if asked_as == site)
                return Start(
                    first, self._brief(site), {hop: each for hop, asked_as, each in answers if asked_as == site}
                )
            else:
                raise _unreachable(actual, facts)
        raise JobError(f"{typed} never arrives at a page: it still redirects after {limits.HOPS} hops, to {actual}")

    async def _enter(self, site: Site, url: str, typed: str, *, is_start: bool = True) -> WorkerConfig:
        """Let an origin have our credentials, and read its robots.txt."""
        origin = origin_of(site.fetch_url(url))
        if origin not in self._robots:
            self._access = self._access.trusting(origin, typed)
            self._brief(site)
            self._robots[origin] = await self._read_robots(site.public(origin + "/robots.txt"), origin)
        brief = self._brief(site)
        scope = Scope(brief.rules)
        throttle = self._dispatcher.host(origin_of(url)).throttle
        throttle.floor = max(throttle.floor, scope.delay(url))
        if is_start and (line := scope.forbids_us(url)):
            raise JobError(
                f"robots.txt forbids the start URL {url} ({line}). On a staging site use --staging; "
                "on a site of your own, --ignore-robots"
            )
        return brief

    async def _read_robots(self, url: str, origin: str) -> bytes:
        """RFC 9309 §2.3.1: a 4xx allows everything, and a server error forbids everything."""
        download = await self._dispatcher.download(url, limits.ROBOTS_BYTES)
        facts = download.facts
        if facts.status == 200 and facts.error in (None, Failure.TOO_LARGE, Failure.OVER_COMPRESSED):
            return download.body
        if not facts.unavailable or facts.error is Failure.REDIRECT_LOOP or self._options.ignore_robots:
            return b""
        if facts.error:
            raise _unreachable(origin + "/robots.txt", facts)
        raise JobError(
            f"{origin}/robots.txt answers {facts.answer}. While it does, crawlers must take the whole site as forbidden"
        )


def _next_hop(actual: str, target: str, site: Site) -> str:
    target = site.fetch_url(target)
    if host_of(target).removeprefix("www.") != host_of(actual).removeprefix("www."):
        raise JobError(
            f"{actual} redirects to another site: {target}. If that is the site, crawl it; "
            "if it is a login, pass credentials with --header or --basic-auth"
        )
    return target


def _unreachable(url: str, facts: PageData) -> JobError:
    if facts.error is Failure.CHALLENGE:
        return challenged(url, facts)
    advice = _ADVICE.get(facts.detail) or _ADVICE.get(facts.error or facts.status)
    return JobError(f"cannot fetch {url}: {facts.answer}" + (f". {advice}" if advice else ""))
