"""From a response to page data. Plain fetching and the browser both end here."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict, replace
from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode
from xxhash import xxh3_64_intdigest as digest

from crawler import limits
from crawler.keys import key_of, key_of_records
from crawler.model import Record
from crawler.model.extensions import SitemapExtensions
from crawler.model.facts import MARKUP
from crawler.model.pages import ContentKind, Fingerprints, OutLinks, PageData, ParseResult, Traits
from crawler.web import dates, links, media, onpage, traits
from crawler.web.action_links import ActionLinkFinder
from crawler.web.blocks import figures_and_prose, fingerprints
from crawler.web.content import MainContent, is_shell, main_content, squeezed
from crawler.web.directives import relations
from crawler.web.elements import Elements
from crawler.web.fragments import fragments_of
from crawler.web.landmarks import Landmarks
from crawler.web.onpage import is_our_html_sitemap
from crawler.web.outbound import out_links, style_sheet_links, with_videos
from crawler.web.page_dates import page_dates
from crawler.web.response import REDIRECTS, XHTML, Response, content_kind, content_length, location, media_type
from crawler.web.scope import Site
from crawler.web.signals import Signals, header_source
from crawler.web.sketch import sketch_of
from crawler.web.urls import Normaliser, origin_of

# Raise it when the same response would give other data, so that every stored page is downloaded and read again.
# A new markup fact has that effect by itself.
VERSION = 4
_CONTENT_VERSION = 1  # raise it only when `Fingerprints.content` changes: edits since the last crawl go unnoticed
_SIGNAL_HEADERS = frozenset({"x-robots-tag", "link", "refresh"})
_TELLING_LINK = re.compile(r"canonical|hreflang|next|prev|sitemap", re.I)
_TELLING_REL = re.compile(r"canonical|alternate|next|prev|sitemap", re.I)
# Only such an address can be a view of a listing, so other pages are spared the search for teasers.
_MAY_BE_A_VIEW = re.compile(r"\?|\d(?:/|\.\w+)?$")
_SELF_CLOSED = re.compile(r"<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*)/>")
_NO_EXTRAS = SitemapExtensions()


class ExtractionOptions(Record, frozen=True):
    """The options that decide what data a response gives."""

    drop_params: Sequence[str] = ()
    content_selector: str | None = None
    ignore_selectors: Sequence[str] = ()
    images: bool = False
    videos: bool = False
    news: bool = False
    render: Sequence[str] = ()  # patterns; the empty one matches every URL
    disregarded: str = ""  # the noindex header that a staging site puts on everything
    extract: Sequence[str] = ()
    sketches: bool = False
    fragments: bool = False
    version: int = 0
    last_fact: int = 19  # the highest number of a markup fact that is read. The default is part of the state format

    @property
    def unread_facts(self) -> list[str]:
        """Those that were declared after a stored crawl was made."""
        return [fact.name for fact in MARKUP if fact.number > self.last_fact]

    def renders(self, url: str) -> bool:
        return bool(self.render) and any(re.search(pattern, url) for pattern in self.render)

    @property
    def content_key(self) -> int:
        """Content fingerprints can be compared only when this is equal."""
        return key_of(repr((self.content_selector, *self.ignore_selectors, "", *self.render, _CONTENT_VERSION)))


class Extractor:
    def __init__(self, site: Site, options: ExtractionOptions) -> None:
        self._site = site
        self._options = options
        self.normalise = Normaliser(options.drop_params)
        self._addresses = links.Addresses(site, self.normalise)
        self._action_links = ActionLinkFinder()

    def read(
        self, url: str, response: Response, now: float, rendered: str | None = None, known_body: int = 0
    ) -> ParseResult:
        """`rendered` is the page after its scripts ran, and is read in place of the body.

        `known_body` is the `body_hash` of the stored page. An equal response is not parsed, and is given as a 304.
        """
        status = response.status
        headers = dict(response.headers)
        content_type = _printable(headers.get("content-type", ""))
        basics: dict[str, Any] = {
            "content_type": media_type(content_type),
            "response_ms": round(response.latency * 1000),
        }
        if status in REDIRECTS and not response.error:
            href = location(headers)
            target = links.Resolver(self._addresses, url)(href) if href else None
            return self.redirect(
                url, PageData(status, redirect_to=target, sets_cookie=bool(response.cookies), **basics)
            )
        signal_headers = [] if _SIGNAL_HEADERS.isdisjoint(headers) else self._signal_headers(response)
        signal_key = key_of_records(sorted(set(signal_headers))) if signal_headers else 0
        if status == 304 and not response.error:
            return ParseResult(PageData(status, signal_headers=signal_key))
        if status != 200 or response.error:
            return ParseResult(
                PageData(status, response.error, response.detail, certificate=response.certificate, **basics)
            )

        kind = content_kind(url, headers)
        validators = _validators(headers, now)
        body_hash = 0
        if kind is ContentKind.HTML and not self._options.renders(url):
            headers_key = key_of_records(content_type, signal_key, validators["etag"], validators["header_lastmod"])
            body_hash = digest(response.body, headers_key)
            if body_hash == known_body:
                return ParseResult(PageData(304, signal_headers=signal_key, **basics))
        encoding = "utf-8"
        html = ""
        if kind is ContentKind.HTML:
            encoding, html = html_to_unicode(content_type, response.body)
            if rendered is not None:
                html = rendered
            elif not content_type and not html.lstrip().startswith("<"):
                kind = ContentKind.OTHER
            elif XHTML in content_type:
                html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
        resolve = links.Resolver(self._addresses, url, encoding)
        signals = Signals(resolve)
        for name, value in signal_headers:
            signals.add_header(name, value)
        known = {
            "status": status,
            "kind": kind,
            "signal_headers": signal_key,
            "body_hash": body_hash,
            **basics,
            **validators,
        }
        if kind is ContentKind.HTML:
            reading = self._read_html(html, resolve, signals, known | {"size": len(response.body)}, now)
        else:
            prints = _document_fingerprints(headers, known["header_lastmod"])
            size = content_length(headers)
            data = _page_data(signals, known, detail=basics["content_type"], size=size, prints=prints)
            extras = SitemapExtensions(tuple(signals.alternates)) if signals.alternates else None
            reading = ParseResult(data, hints=signals.hints(), extras=extras)
        # A page that moves on only after a long while is read first. That is a time-out or a ticker.
        if signals.refresh and signals.refresh[0] <= limits.REFRESH_SECONDS:
            delay, target = signals.refresh
            return self.redirect(url, replace(reading.facts, redirect_to=target, refresh=delay, canonical=None))
        return reading

    def read_style_sheet(self, url: str, response: Response) -> OutLinks | None:
        _, text = html_to_unicode(_printable(dict(response.headers).get("content-type", "")), response.body)
        return style_sheet_links(text, links.Resolver(self._addresses, url))

    def _signal_headers(self, response: Response) -> list[tuple[str, str]]:
        """The headers that bear on indexing. A Link header that only preloads a file or names an API is none."""
        return [
            (name, _printable(value))
            for name, value in response.headers
            if name in _SIGNAL_HEADERS
            and header_source(value) != self._options.disregarded
            and (name != "link" or _TELLING_LINK.search(value))
        ]

    def redirect(self, url: str, data: PageData) -> ParseResult:
        target = data.redirect_to and self._site.to_internal(data.redirect_to)
        # A redirect to the same page on another spelling of the site leaves it; it is no loop.
        stays = target is not None and (target != url or data.redirect_to == url)
        return ParseResult(data, [target] if target and stays else [])

    def _read_html(
        self, html: str, resolve: links.Resolver, signals: Signals, known: dict[str, Any], now: float
    ) -> ParseResult:
        page = Elements(html)
        if base := next((node for node in page.named["base"] if "href" in node.attrs), None):
            resolve.rebase(base.attrs.sget("href"))
        _read_meta_elements(page.named["meta"], html, signals)
        _read_link_elements(page.named["link"], html, signals)

        follow = {} if is_our_html_sitemap(html) else resolve.internal(page.follow)
        nofollow = resolve.internal(page.nofollow) if page.nofollow else {}
        if page_is_nofollow := bool(signals.directives.saying("nofollow")):
            follow, nofollow = {}, nofollow | follow
        nofollow = {url: node for url, node in nofollow.items() if url not in follow}
        texts = links.anchor_texts([*follow.values(), *nofollow.values()], page)
        landmarks = Landmarks(page)
        positions = landmarks.positions([*follow.values(), *nofollow.values()])
        action_links = self._action_links.find(resolve.url, page, follow | nofollow if nofollow else follow, texts)

        markup = onpage.read_markup(page, signals.meta)
        title = markup.title or ""
        things = media.things(page.named["script"], signals.notes)
        given_dates = page_dates(html, page, things, signals.meta)
        modified, published = own_dates = tuple(date if abs(date - now) > dates.JUST_NOW else 0 for date in given_dates)
        if own_dates != given_dates:
            # The time of the request is either the server's clock or a fresh edit. Only reading it again can tell.
            known = known | {"etag": "", "last_modified": "", "body_hash": 0}
        outbound = out_links(page, landmarks, resolve, page_is_nofollow)
        fragments = fragments_of(page, resolve) if self._options.fragments else None
        few_links = len(follow) < 5
        extracted = onpage.extracted(page, self._options.extract) if self._options.extract else ()
        hash_routes = few_links and page.has_hash_routes()

        url = resolve.url
        is_search = traits.is_search(page, url)
        options = self._options
        preview = signals.meta.get("og:image", "")
        content = main_content(page, landmarks, options.content_selector, options.ignore_selectors, preview)
        shell = is_shell(page, content)
        extras = self._extras(signals, page, content, resolve, things, title)
        if extras and extras.videos:
            outbound = with_videos(outbound, extras.videos)
        words = onpage.words_in(content.parts)
        is_empty = not shell and content.is_blank() and not (title and (follow or nofollow))
        has_teasers = bool(_MAY_BE_A_VIEW.search(url, len(origin_of(url)))) and content.has_teasers()
        is_form = content.asks_for_text(page)
        is_login = content.asks_for_password(page)
        has_choices = content.asks_for_choices(page)
        own_texts = content.take_texts_outside_links(page)
        figures, prose = figures_and_prose(url, title, own_texts)
        views = "\n".join(["", *follow, *nofollow]).count(f"\n{url.partition('?')[0]}?")
        link_letters = max(len(content.text) - len(squeezed("".join(own_texts).encode())), 0)
        data = _page_data(
            signals,
            known,
            **asdict(markup),
            words=words,
            extracted=extracted,
            sketch=sketch_of(content.texts) if self._options.sketches else b"",
            page_lastmod=modified,
            page_published=published,
            prints=fingerprints(url, title, content, own_texts, follow),
            shell=shell,
            empty=is_empty,
            traits=Traits(
                traits.classes_of(html), figures, prose, link_letters, views, has_teasers, is_search, has_choices
            ),
            form=is_form,
            login=is_login,
            action_links=action_links,
            hash_routes=hash_routes,
            elsewhere=resolve.most_linked_origin() if few_links else "",
        )
        hints = signals.hints()
        return ParseResult(data, list(follow), list(nofollow), hints, texts, extras, outbound, fragments, positions)

    def _extras(
        self,
        signals: Signals,
        page: Elements,
        content: MainContent,
        resolve: links.Resolver,
        things: list[media.Thing],
        title: str,
    ) -> SitemapExtensions | None:
        options, meta = self._options, signals.meta
        has_images = options.images and "noimageindex" not in signals.directives.said
        is_news = options.news and not signals.directives.closed_to_news
        extras = SitemapExtensions(
            tuple(signals.alternates),
            media.content_images(content.parts, resolve) if has_images else (),
            media.content_videos(content.parts, resolve, things, meta, title) if options.videos else (),
            media.article(page, things, meta, title) if is_news else None,
        )
        return None if extras == _NO_EXTRAS else extras


def _printable(header: str) -> str:
    return header if header.isascii() else header.encode(errors="replace").decode()


def _validators(headers: dict[str, str], now: float) -> dict[str, Any]:
    etag, modified = (value if (value := headers.get(name, "")).isascii() else "" for name in ("etag", "last-modified"))
    stamp = dates.parse(modified) if modified else 0
    if stamp and stamp > (dates.parse(headers.get("date", "")) or now) - dates.JUST_NOW:
        stamp = 0
    return {"etag": etag, "last_modified": modified, "header_lastmod": stamp, "downloaded": int(now)}


def _document_fingerprints(headers: dict[str, str], modified: int) -> Fingerprints:
    """A document is not downloaded, so only its length and its validators tell of a change."""
    length = _printable(headers.get("content-length", ""))
    validator = modified or _printable(headers.get("etag", ""))
    return Fingerprints(
        key_of(length) if length else 0, key_of_records(length, validator) if length or validator else 0
    )


def _page_data(signals: Signals, known: dict[str, Any], **more: Any) -> PageData:
    directives = signals.directives
    return PageData(
        canonical=signals.canonical,
        noindex=directives.saying("noindex"),
        nofollow=directives.saying("nofollow"),
        expires=directives.expires,
        sitemaps=tuple(signals.sitemaps),
        notes=signals.all_notes(),
        **known,
        **more,
    )


def _read_meta_elements(nodes: list[LexborNode], html: str, signals: Signals) -> None:
    refreshes = False
    for node in nodes:
        attributes = node.attributes
        signals.add_meta(attributes)
        refreshes = refreshes or "refresh" in (attributes.get("http-equiv") or "").lower()
    if refreshes:  # one inside noscript does not count, and only a parse with scripting on can tell
        for node in LexborHTMLParser(html, scripting=True).css("meta[http-equiv*=refresh i]"):
            signals.add_refresh(node.attrs.sget("content"))


def _read_link_elements(nodes: list[LexborNode], html: str, signals: Signals) -> None:
    def telling(nodes: list[LexborNode]) -> list[tuple[dict[str, str | None], bool]]:
        found = [(node.attributes, node.parent) for node in nodes if _TELLING_REL.search(node.attrs.sget("rel"))]
        return [(attributes, parent is not None and parent.tag == "head") for attributes, parent in found]

    elements = telling(nodes)
    # A tracking pixel in noscript ends head only for a parser without scripts, and search engines run them.
    if any(not in_head and {"canonical", "alternate"} & set(relations(each.get("rel"))) for each, in_head in elements):
        elements = telling(LexborHTMLParser(html, scripting=True).css("link[rel]"))
    for attributes, in_head in elements:
        signals.add_link(attributes, "the HTML" if in_head else None)
