"""The findings about single URLs: their links, redirects, canonicals and content, and how they are listed."""

from collections.abc import Iterator

from crawler import limits
from crawler.audit.evidence import AuditContext
from crawler.audit.graph import SEEDED, Graph
from crawler.audit.inlinks import Inlinks
from crawler.audit.redirects import RedirectChains
from crawler.findings import FindingCode
from crawler.keys import KeyTable, zeros
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, PageData
from crawler.model.results import Finding, Source
from crawler.model.verdicts import Reach, Reason

_DEEP = 5
_LISTED = {
    Reason.REDIRECT: FindingCode.LISTED_REDIRECT,
    Reason.GONE: FindingCode.LISTED_BROKEN,
    Reason.UNAVAILABLE: FindingCode.LISTED_BROKEN,
    Reason.SOFT_404: FindingCode.LISTED_BROKEN,
    Reason.NOINDEX: FindingCode.LISTED_NOINDEX,
    Reason.CANONICALISED: FindingCode.LISTED_CANONICALISED,
    Reason.BLOCKED: FindingCode.LISTED_BLOCKED,
}
_NOT_THE_LINKS_FAULT = (Failure.TOO_LARGE, Failure.OVER_COMPRESSED, Failure.PARSER_LIMIT, Failure.CHALLENGE)


def answer_of(facts: PageData) -> str:
    if facts.redirect_to:
        how = f"redirects ({facts.status})" if facts.refresh is None else "moves on by a refresh or script"
        return f"it {how} to {facts.redirect_to}"
    return f"it answers {facts.answer}" if facts.error is None else f"it fails: {facts.answer}"


class Checks:
    def __init__(self, evidence: AuditContext, graph: Graph) -> None:
        self._evidence, self._graph, self._verdicts = evidence, graph, evidence.verdicts
        self._store = evidence.store
        self._trails, self._linkers = RedirectChains(self._store, self._verdicts), Inlinks(self._store, self._verdicts)
        self._sitemaps = [(Source(source),) for source in evidence.sitemaps]
        self._compares = bool(evidence.listing.roots) and not evidence.listing.damaged
        self._same_content = zeros("I", self._verdicts.size)  # another included page, for each that has one
        for ids in evidence.alike.values():
            if len(included := [number for number in ids if self._verdicts.reason[number] is None]) > 1:
                for number in included:
                    self._same_content[number] = included[number == included[0]]
        self._same_title, titles = zeros("I", self._verdicts.size), KeyTable(self._verdicts.size)
        for number, title in enumerate(evidence.title):
            if title and self._verdicts.reason[number] is None and (first := titles.claim(title, number)):
                self._same_title[number], self._same_title[first] = first, number

    def __iter__(self) -> Iterator[Finding]:
        verdicts, evidence = self._verdicts, self._evidence
        for number, url, facts in evidence.answers():
            reason = verdicts.reason[number]
            for note in facts.notes:
                yield Finding.of(note.code, url, note.message)
            if facts.shell and not facts.redirect_to and not evidence.crawl.recipe.renders(url):
                yield Finding.of(FindingCode.NEEDS_RENDERING, url, "it has scripts but no content of its own")
            if verdicts.listed_in[number]:
                yield from self._listed(number, url, facts)
            if reason is None and not evidence.missed[number]:
                yield from self._included(number, url, facts)
            # A URL that is only being checked again after its removal is no fault of the site.
            elif self._graph.reached[number] or verdicts.listed_in[number] or verdicts.inlinks[number]:
                yield from self._left_out(number, url, facts)

    def _linked(self, code: FindingCode, number: int, url: str, message: str) -> Finding:
        if self._verdicts.inlinks[number]:
            return Finding.of(code, url, message, self._linkers(number), self._verdicts.inlinks[number])
        return self._listing(code, number, url, message)

    def _listing(self, code: FindingCode, number: int, url: str, message: str) -> Finding:
        position = self._verdicts.listed_in[number]
        return Finding.of(code, url, message, self._sitemaps[position] if position else ())

    def _listed(self, number: int, url: str, facts: PageData) -> Iterator[Finding]:
        reason = self._verdicts.reason[number]
        if self._evidence.missed[number] and self._verdicts.fetched[number]:
            reason = Reason.UNAVAILABLE
        if self._verdicts.reach[number] is Reach.ORPHAN and facts.kind and not facts.redirect_to:
            yield self._listing(FindingCode.ORPHAN, number, url, "no path of links leads to it from the start URL")
        if reason is not None and reason in _LISTED and facts.error not in _NOT_THE_LINKS_FAULT:
            yield self._listing(_LISTED[reason], number, url, self._why(reason, url, facts))

    def _why(self, reason: Reason, url: str, facts: PageData) -> str:
        refusal = self._evidence.scope.index_block(url)
        return why(reason, facts, refusal.rule if refusal else "")

    def _included(self, number: int, url: str, facts: PageData) -> Iterator[Finding]:
        verdicts, graph, inlinks = self._verdicts, self._graph, self._verdicts.inlinks[number]
        if self._compares and not verdicts.listed_in[number]:
            yield Finding.of(FindingCode.UNLISTED, url, "no existing sitemap lists it")
        if verdicts.reach[number] is Reach.INDIRECT and graph.reached[number] != SEEDED and not self._evidence.cut:
            yield self._linked(
                FindingCode.ONLY_INDIRECT, number, url, "no path of links leads to it from the start URL"
            )
        elif inlinks and verdicts.depth[number] and not self._evidence.redirects[verdicts.parent[number]]:
            if graph.nofollow_inlinks[number] == inlinks:
                yield self._linked(FindingCode.ONLY_NOFOLLOW, number, url, "every link to it is nofollow")
            elif graph.noindex_inlinks[number] == inlinks:
                yield self._linked(FindingCode.ONLY_FROM_NOINDEX, number, url, "every link to it is on a noindex page")
        if verdicts.depth[number] > _DEEP:
            yield Finding.of(FindingCode.DEEP_PAGE, url, f"it is {verdicts.depth[number]} clicks from the start")
        if facts.kind is not ContentKind.HTML or facts.shell:
            return
        if not graph.leads_on[number]:
            yield Finding.of(FindingCode.DEAD_END, url, "it links to no other page of the site")
        if not facts.title:
            yield Finding.of(FindingCode.TITLE_MISSING, url, "it has no title")
        if other := self._same_content[number]:
            yield Finding.of(
                FindingCode.DUPLICATE_CONTENT, url, f"it has the same content as {self._store.urls.text(other)}"
            )
        elif other := self._same_title[number]:
            yield Finding.of(
                FindingCode.TITLE_REPEATED, url, f"{facts.title!r} is also the title of {self._store.urls.text(other)}"
            )
        if facts.size > limits.GOOGLE_HTML_BYTES:
            yield Finding.of(FindingCode.HTML_TOO_LARGE, url, f"its HTML is {facts.size / limits.MIB:.1f} MB")

    def _left_out(self, number: int, url: str, facts: PageData) -> Iterator[Finding]:
        verdicts, reason = self._verdicts, self._verdicts.reason[number]
        if not verdicts.fetched[number]:
            return
        if reason is Reason.REDIRECT:
            yield from self._redirect(number, url, facts)
        elif facts.error in _NOT_THE_LINKS_FAULT or facts.status in (401, 403, 429, 430):
            yield self._linked(FindingCode.PAGE_UNREADABLE, number, url, answer_of(facts))
        elif facts.error or (facts.status or 0) >= 400:
            if verdicts.inlinks[number]:
                yield self._linked(FindingCode.BROKEN_LINK, number, url, answer_of(facts))
        elif reason is Reason.SOFT_404:
            yield self._linked(FindingCode.SOFT_404, number, url, self._why(reason, url, facts))
        elif reason is Reason.DUPLICATE:
            twin = self._store.urls.text(verdicts.twins[number])
            yield self._linked(FindingCode.DUPLICATE_ADDRESS, number, url, f"it is the same page as {twin}")
        elif reason is Reason.BLOCKED and facts.noindex:
            yield Finding.of(
                FindingCode.NOINDEX_BLOCKED, url, f"{facts.noindex} is hidden by {self._why(reason, url, facts)}"
            )
        elif reason is Reason.CANONICALISED and (fault := self._canonical(number, url, facts.canonical or "")):
            yield Finding.of(fault[0], url, f"its canonical is {facts.canonical}{fault[1]}")

    def _redirect(self, number: int, url: str, facts: PageData) -> Iterator[Finding]:
        verdicts, target = self._verdicts, facts.redirect_to or ""
        if facts.refresh is not None:
            yield self._linked(FindingCode.REDIRECT_REFRESH, number, url, answer_of(facts))
        elif target and target != url and target.lower().rstrip("/") == url.lower().rstrip("/"):
            yield self._linked(FindingCode.REDIRECT_SPELLING, number, url, answer_of(facts))
        elif target and verdicts.inlinks[number]:
            yield self._linked(FindingCode.LINK_TO_REDIRECT, number, url, answer_of(facts))
        if target and facts.temporary and facts.refresh is None:
            yield self._linked(FindingCode.REDIRECT_TEMPORARY, number, url, answer_of(facts))
        is_first = not self._evidence.redirects[verdicts.parent[number]]
        if is_first or verdicts.inlinks[number] or verdicts.listed_in[number]:
            trail = self._trails.of(number)
            if trail.loops:
                yield self._linked(FindingCode.REDIRECT_LOOP, number, url, str(trail))
            elif trail.broken:
                yield self._linked(FindingCode.REDIRECT_BROKEN, number, url, str(trail))
            if trail.redirects > 1 and not trail.loops:
                yield self._linked(FindingCode.REDIRECT_CHAIN, number, url, str(trail))

    def _canonical(self, number: int, url: str, canonical: str) -> tuple[FindingCode, str] | None:
        evidence = self._evidence
        if url.startswith("https:") and canonical.startswith("http:"):
            return FindingCode.CANONICAL_INSECURE, ""
        if not evidence.scope.site.contains(canonical):
            is_spelling = evidence.scope.site.to_internal(canonical)
            return (FindingCode.CANONICAL_BAD_TARGET, ", another spelling of the site") if is_spelling else None
        target = step = evidence.canonical[number]
        for _ in range(limits.HOPS):
            if (step := evidence.canonical.get(step, 0)) == number:
                return FindingCode.CANONICAL_LOOP, ", which leads back to it"
        reason = self._verdicts.reason[target]
        if reason is Reason.CANONICALISED:
            return FindingCode.CANONICAL_CHAIN, f", which names {evidence.facts(target).canonical}"
        if reason is not None and reason in _LISTED:
            return FindingCode.CANONICAL_BAD_TARGET, f", and {self._why(reason, canonical, evidence.facts(target))}"
        return None


def why(reason: Reason, facts: PageData, rule: str) -> str:
    """The rule or line behind a reason. `rule` is that of the scope, if one applies."""
    match reason:
        case Reason.REDIRECT | Reason.GONE | Reason.UNAVAILABLE:
            return answer_of(facts)
        case Reason.NOINDEX:
            return f"it has {facts.noindex}" if facts.noindex else "its unavailable_after date has passed"
        case Reason.CANONICALISED:
            return f"it names {facts.canonical} as canonical"
        case Reason.NOT_A_PAGE:
            return f"it is {facts.detail}" if facts.detail else answer_of(facts)
    return _PLAIN.get(reason, rule)


_PLAIN = {
    Reason.SOFT_404: "it answers 200 with the page that a made-up address gets",
    Reason.NOFOLLOW: "every link to it is nofollow; --follow-nofollow would fetch it",
    Reason.TRAP: "it belongs to an endless series of repeating pages",
    Reason.LIMIT: "a limit ended the crawl before its turn",
    Reason.ORPHAN: "no path of links leads to it, and --orphans is drop",
    Reason.NOT_FOUND: "no page links to it and no sitemap lists it",
}
