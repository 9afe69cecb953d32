"""From a response to facts. Plain fetching and the browser both end here."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from crawler.keys import key_of
from crawler.model import Extras, Facts, Kind, Prints, Reading, Record
from crawler.web import dates, links, media, traps
from crawler.web.content import Content
from crawler.web.directives import relations
from crawler.web.response import REDIRECTS, XHTML, Response, kind_of, location, media_type
from crawler.web.scope import Site
from crawler.web.signals import Signals, header_source
from crawler.web.urls import Normaliser

VERSION = 1  # raise it when the same response would give other facts: stored ones then answer no 304
_SIGNAL_HEADERS = frozenset({"x-robots-tag", "link", "refresh"})
_SELF_CLOSED = re.compile(r"<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*)/>")
_NO_EXTRAS = Extras()


class Recipe(Record, frozen=True):
    """The options that decide what facts a response gives."""

    drop_params: Sequence[str] = ()
    content_selector: str | None = None
    ignore_selectors: Sequence[str] = ()
    images: bool = False
    videos: bool = False
    news: bool = False
    render: Sequence[str] = ()  # patterns; the empty one matches every URL
    disregarded: str = ""  # the noindex header that a staging site puts on everything
    version: int = 0

    def renders(self, url: str) -> bool:
        return bool(self.render) and any(re.search(pattern, url) for pattern in self.render)

    @property
    def content_key(self) -> int:
        """Content fingerprints can be compared only when this is equal."""
        return key_of(repr((self.content_selector, *self.ignore_selectors, "", *self.render, self.version)))


class Extractor:
    def __init__(self, site: Site, recipe: Recipe) -> None:
        self._site, self._recipe = site, recipe
        self.normalise = Normaliser(recipe.drop_params)

    def read(self, url: str, response: Response, now: float, rendered: str | None = None) -> Reading:
        """`rendered` is the page after its scripts ran, and is read in place of the body."""
        status, headers = response.status, dict(response.headers)
        if status in REDIRECTS and not response.error:
            href = location(headers)
            target = links.Resolver(self._site, self.normalise, url)(href) if href else None
            return self.redirect(url, Facts(status, redirect_to=target, sets_cookie=bool(response.cookies)))
        if status != 200 or response.error:
            return Reading(Facts(status, response.error, response.detail))

        content_type = headers.get("content-type", "")
        kind, encoding, html = kind_of(content_type), "utf-8", ""
        if kind is Kind.HTML:
            encoding, html = html_to_unicode(_printable(content_type), response.body)
            if rendered is not None:
                html = rendered
            elif not content_type and not html.lstrip().startswith("<"):
                kind = Kind.OTHER
            elif XHTML in content_type:
                html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
        resolve = links.Resolver(self._site, self.normalise, url, encoding)
        signals = Signals(resolve)
        if not _SIGNAL_HEADERS.isdisjoint(headers):
            for name, value in response.headers:
                if name in _SIGNAL_HEADERS and header_source(value) != self._recipe.disregarded:
                    signals.add_header(name, _printable(value))

        known: dict[str, Any] = {"status": status, "kind": kind, **_validators(headers, now)}
        if kind is Kind.HTML:
            reading = self._read_html(html, resolve, signals, known | {"size": len(response.body)}, now)
        else:
            # The body is not downloaded, and a deploy changes the validators: only the length tells of a change.
            length = headers.get("content-length", "")
            prints = Prints(key_of(_printable(length)) if length else 0)
            facts = _facts(signals, known, detail=_printable(media_type(content_type)), prints=prints)
            reading = Reading(facts, hints=signals.hints(), extras=self._extras(signals))
        if signals.refresh:
            delay, target = signals.refresh
            return self.redirect(url, replace(reading.facts, redirect_to=target, refresh=delay, canonical=None))
        return reading

    def redirect(self, url: str, facts: Facts) -> Reading:
        target = facts.redirect_to and self._site.adopt(facts.redirect_to)
        # A redirect to the same page on another spelling of the site leaves it; it is no loop.
        stays = target is not None and (target != url or facts.redirect_to == url)
        return Reading(facts, [target] if target and stays else [])

    def _read_html(
        self, html: str, resolve: links.Resolver, signals: Signals, known: dict[str, Any], now: float
    ) -> Reading:
        tree = LexborHTMLParser(html)
        # Each selector is a walk through the tree, so attributes stand in for the many tags that carry them.
        tags: dict[str | None, list[LexborNode]] = {}
        for node in tree.css(":is([content],[src],[rel],area,base)"):
            tags.setdefault(node.tag, []).append(node)
        if base := next((node for node in tags.get("base", ()) if "href" in node.attrs), None):
            resolve.rebase(base.attrs.sget("href"))
        for node in tags.get("meta", ()):
            attributes = node.attributes
            signals.add_meta(attributes, "http-equiv" in attributes and _in_noscript(node, html))
        _read_link_elements(tags.get("link", []), html, signals)

        anchors = tree.tags("a") + tags.get("area", [])
        marked = [node for node in (*tags.get("a", ()), *tags.get("area", ())) if _is_nofollow(node)]
        if marked:
            unfollowed = {node.mem_id for node in marked}
            anchors = [node for node in anchors if node.mem_id not in unfollowed]
        hrefs = links.by_href(anchors)
        if frames := tags.get("frame", []) + tags.get("iframe", []):
            hrefs = links.by_href(frames, "src") | hrefs
        hrefs.pop("", None)
        follow = resolve.internal(hrefs)
        nofollow = resolve.internal(links.by_href(marked)) if marked else {}
        if signals.directives.saying("nofollow"):
            follow, nofollow = {}, nofollow | follow
        nofollow = {url: node for url, node in nofollow.items() if url not in follow}
        texts = links.anchor_texts([*follow.values(), *nofollow.values()])

        heading = tree.css_first("title")
        in_svg = heading is not None and heading.parent is not None and heading.parent.tag not in ("head", "body")
        title = " ".join(heading.text_lexbor()[:2000].split()) if heading and not in_svg else ""
        linked = media.things(tree) if "+json" in html else []
        declared = media.modified(linked, signals.meta)
        extras = self._extras(signals, tree, resolve, linked, title)
        few_links = len(follow) < 5
        login = few_links and tree.css_first("input[type=password i]") is not None

        content = Content(tree, self._recipe.content_selector, self._recipe.ignore_selectors)
        url, urls = resolve.url, list(follow)
        adds_nothing = signals.canonical not in (None, url) or bool(signals.directives.saying("noindex"))
        repeats = (adds_nothing and "?" in url) or traps.is_filter_page(url, urls)
        facts = _facts(
            signals,
            known,
            title=title or None,
            declared=declared if abs(declared - now) > dates.JUST_NOW else 0,
            prints=content.prints(url, title, hrefs, "img" in tags, repeats),
            shell=content.is_shell(),
            login=login,
            elsewhere=resolve.most_linked_origin() if few_links else "",
        )
        return Reading(facts, urls, list(nofollow), signals.hints(), texts, extras)

    def _extras(
        self,
        signals: Signals,
        tree: LexborHTMLParser | None = None,
        resolve: links.Resolver | None = None,
        linked: Sequence[media.Thing] = (),
        title: str = "",
    ) -> Extras | None:
        recipe, extras = self._recipe, Extras(tuple(signals.alternates))
        if tree and resolve:
            if recipe.images and "noimageindex" not in signals.directives.said:
                extras = replace(extras, images=media.images(tree, resolve))
            if recipe.videos:
                extras = replace(extras, videos=media.videos(tree, resolve, list(linked), signals.meta, title))
            if recipe.news and not {"noindex", "none"} & set(relations(signals.meta.get("googlebot-news"))):
                extras = replace(extras, article=media.article(tree, list(linked), signals.meta, title))
        return None if extras == _NO_EXTRAS else extras


def _printable(header: str) -> str:
    return header if header.isascii() else header.encode(errors="replace").decode()


def _validators(headers: dict[str, str], now: float) -> dict[str, Any]:
    etag, modified = (value if (value := headers.get(name, "")).isascii() else "" for name in ("etag", "last-modified"))
    stamp = dates.parse(modified) if modified else 0
    if stamp and stamp > (dates.parse(headers.get("date", "")) or now) - dates.JUST_NOW:
        stamp = 0
    return {"etag": etag, "last_modified": modified, "stamp": stamp}


def _facts(signals: Signals, known: dict[str, Any], **more: Any) -> Facts:
    directives = signals.directives
    return Facts(
        canonical=signals.canonical,
        noindex=directives.saying("noindex"),
        nofollow=directives.saying("nofollow"),
        expires=directives.expires,
        notes=signals.all_notes(),
        **known,
        **more,
    )


def _is_nofollow(node: LexborNode) -> bool:
    return "nofollow" in relations(node.attrs.sget("rel"))


def _in_noscript(node: LexborNode, html: str) -> bool:
    """Whether a refresh is for browsers without scripts. Only a parse with scripting on can tell for sure."""
    if "refresh" not in node.attrs.sget("http-equiv").lower():
        return False
    return LexborHTMLParser(html, scripting=True).css_first("meta[http-equiv*=refresh i]") is None


def _read_link_elements(nodes: list[LexborNode], html: str, signals: Signals) -> None:
    def telling(nodes: list[LexborNode]) -> list[tuple[dict[str, str | None], bool]]:
        found = [(node.attributes, node.parent) for node in nodes if node.attrs.sget("rel") != "stylesheet"]
        return [(attributes, parent is not None and parent.tag == "head") for attributes, parent in found]

    elements = telling(nodes)
    # A tracking pixel in noscript ends head only for a parser without scripts, and search engines run them.
    if any(not in_head and {"canonical", "alternate"} & set(relations(each.get("rel"))) for each, in_head in elements):
        elements = telling(LexborHTMLParser(html, scripting=True).css("link[rel]"))
    for attributes, in_head in elements:
        signals.add_link(attributes, "the HTML" if in_head else None)
