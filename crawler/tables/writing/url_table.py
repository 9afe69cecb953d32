"""The table `urls`, with one row for each URL that the state knows, and `pages`, which is its documented part.

To add a fact about a page, give `PageData` a field and `_COLUMNS` a line. A check can then name the column.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.audit.redirects import UNFETCHED, RedirectChain, chain_of
from crawler.audit.result import INCLUDED, REACHES, REASONS, Audit, Numbers, Route, code_of
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, PageData
from crawler.model.verdicts import Reason
from crawler.store.pages import decode_page
from crawler.store.state import Store
from crawler.tables.database import CHUNK_ROWS, Database, Values
from crawler.tables.reading import PAGE_KEYS
from crawler.tables.reasons import response_of, why_in_grace, why_left_out
from crawler.tables.writing.redirect_table import Redirects
from crawler.tables.writing.rows import Rows, save_table
from crawler.tables.writing.source_tables import UNKNOWN, TrafficColumns, traffic_columns
from crawler.web import actions, dates
from crawler.web.scope import first_match

_BY_SCOPE = (Reason.BLOCKED, Reason.EXCLUDED, Reason.TOO_LONG, Reason.ACTION)
_TURNED_AWAY = (401, 403, 429, 430)


class Chunk(NamedTuple):
    """Some URLs, with what they responded and what the audit decided."""

    store: Store
    audit: Audit
    traffic: TrafficColumns
    ids: Numbers
    urls: Sequence[str]
    pages: Sequence[PageData]
    chains: dict[int, RedirectChain]  # by position, for the URLs that redirect

    def of(self, column: str) -> NDArray[Any]:
        """This chunk's part of a column of the audit or of the traffic."""
        columns = self.traffic if hasattr(self.traffic, column) else self.audit.columns
        values: NDArray[Any] = getattr(columns, column)[self.ids]
        return values

    def where(self, wanted: NDArray[np.bool_], value: Callable[[int], object]) -> list[object]:
        """A column that is null except in the wanted rows, whose value is a function of their position."""
        values: list[object] = [None] * len(self.ids)
        for position in np.flatnonzero(wanted).tolist():
            values[position] = value(position)
        return values


class Column(NamedTuple):
    type: str
    values: Callable[[Chunk], Values]
    shown: str = ""  # SQL that gives the final value, if that is not the loaded one


def _audited(kind: str, column: str, shown: str = "") -> Column:
    return Column(kind, lambda chunk: chunk.of(column), shown)


def _named(column: str, names: Sequence[object]) -> Column:
    """A column of the audit that holds positions in a list of names."""
    texts = np.array([name and str(name) for name in names], object)
    return Column("TEXT", lambda chunk: texts[chunk.of(column)])


def _text(fact: Callable[[PageData], str | None]) -> Column:
    return Column("TEXT", lambda chunk: list(map(fact, chunk.pages)))


def _number(kind: str, fact: Callable[[PageData], int], shown: str = "") -> Column:
    return Column(kind, lambda chunk: np.fromiter(map(fact, chunk.pages), np.int64), shown)


def _date(column: str, wanted: Callable[[Chunk], NDArray[np.bool_]]) -> Column:
    def values(chunk: Chunk) -> Values:
        seconds = chunk.of(column)
        return chunk.where(wanted(chunk) & (seconds > 0), lambda position: dates.w3c(int(seconds[position])))

    return Column("TEXT", values)


def _of_chain(kind: str, fact: Callable[[RedirectChain], object]) -> Column:
    """Given only where a chain can be entered, so that its inner steps do not repeat its findings."""

    def values(chunk: Chunk) -> Values:
        wanted = np.zeros(len(chunk.ids), np.bool_)
        wanted[list(chunk.chains)] = True
        wanted &= ~_via_redirect(chunk) | (chunk.of("inlinks") > 0) | chunk.of("vouched") | chunk.of("seed")
        return chunk.where(wanted, lambda position: fact(chunk.chains[position]))

    return Column(kind, values)


def _discovered(chunk: Chunk) -> NDArray[np.bool_]:
    roots = chunk.audit.scope.site.roots
    on_site = np.fromiter((url.startswith(roots) for url in chunk.urls), np.bool_)
    return np.asarray(on_site & (chunk.of("reason") != code_of(Reason.NOT_FOUND)))


def _via_redirect(chunk: Chunk) -> NDArray[np.bool_]:
    return np.asarray(chunk.audit.columns.redirects[chunk.of("parent")])


def _redirect_kinds(chunk: Chunk) -> Values:
    def kind(position: int) -> str | None:
        page = chunk.pages[position]
        url = chunk.urls[position]
        if page.refresh is not None:
            return "refresh"
        if not page.redirect_to:
            return None
        respelt = page.redirect_to != url and page.redirect_to.lower().rstrip("/") == url.lower().rstrip("/")
        return "spelling" if respelt else "moved"

    return chunk.where(chunk.of("reason") == code_of(Reason.REDIRECT), kind)


def _rules(chunk: Chunk) -> Values:
    audit = chunk.audit
    reasons = chunk.of("reason")
    omit = [re.compile(pattern) for pattern in audit.options.omit]

    def rule(position: int) -> str:
        reason = REASONS[reasons[position]]
        url = chunk.urls[position]
        if reason is None:
            return why_in_grace(chunk.pages[position])
        if reason is Reason.OMITTED:
            return f"it matches --omit {first_match(omit, url)}"
        if reason is Reason.ORPHAN and audit.options.orphans != "drop":
            return "only a log or an unlinked file leads to it, so it is audited but not published"
        if reason is Reason.DUPLICATE and (original := int(audit.columns.duplicate_of[chunk.ids[position]])):
            return f"it is the same page as {chunk.store.urls.text(original)}"
        block = audit.scope.index_block(url) if reason in _BY_SCOPE else None
        return why_left_out(reason, chunk.pages[position], block.rule if block else "")

    return chunk.where((reasons != INCLUDED) | (chunk.of("grace_since") > 0), rule)


def _needs_rendering(chunk: Chunk) -> Values:
    renders = chunk.audit.crawl.recipe.renders
    return np.array(
        [page.shell and not (page.redirect_to or renders(url)) for url, page in zip(chunk.urls, chunk.pages)]
    )


def _may_be_pages(chunk: Chunk) -> Values:
    """Of the URLs that were not requested as actions, all but those whose query, or a cart, settles it."""

    def may_be_page(url: str) -> bool:
        return not chunk.audit.scope.crawl_block(url) or ("?" not in url and actions.deletes(url))

    held = (chunk.of("reason") == code_of(Reason.ACTION)).tolist()
    return np.array([is_held and may_be_page(url) for url, is_held in zip(chunk.urls, held)])


def _near_duplicates(chunk: Chunk) -> Values:
    others = chunk.of("near_duplicate_of")
    return chunk.where(others > 0, lambda position: chunk.store.urls.text(int(others[position])))


def _patterns(chunk: Chunk) -> Values:
    patterns = np.array([None, *(group.pattern for group in chunk.audit.left_out)], object)
    return np.asarray(patterns[chunk.of("pattern").astype(np.intp)])


def _text_hashes(chunk: Chunk) -> Values:
    return np.fromiter((page.prints.content for page in chunk.pages), np.uint64)


def _is_unreadable(page: PageData) -> bool:
    """A visitor may well see it. A time-out after a 200 is a slow page or an endless script, not a missing page."""
    if page.error:
        return page.error.unreadable or (page.error is Failure.TIMEOUT and page.status == 200)
    return page.status in _TURNED_AWAY


def _unusual_response(page: PageData) -> str | None:
    is_usual = page.status in (200, None) and not (page.error or page.redirect_to)
    return None if is_usual else response_of(page)


_COLUMNS = {
    "id": Column("UINTEGER", lambda chunk: chunk.ids),
    # The keys of pages.jsonl.
    "url": Column("TEXT", lambda chunk: chunk.urls),
    "status": _number("INTEGER", lambda page: page.status or 0, "nullif(status, 0)"),
    "error": _text(lambda page: page.error),
    "redirect_to": _text(lambda page: page.redirect_to),
    "canonical": _text(lambda page: page.canonical),
    "noindex": _audited("BOOLEAN", "noindex"),
    "title": _text(lambda page: page.title),
    "depth": _audited("INTEGER", "depth", "nullif(depth, -1)"),
    "inlinks": _audited("INTEGER", "inlinks"),
    "listed": _audited("BOOLEAN", "listed"),
    "reach": _named("reach", REACHES),
    "reason": _named("reason", REASONS),
    "lastmod": _date("lastmod", lambda chunk: chunk.of("reason") == INCLUDED),
    "description": _text(lambda page: page.description),
    "h1": _text(lambda page: page.h1),
    "lang": _text(lambda page: page.lang),
    # A page that an earlier release read has no media type, and none of the facts that came with it.
    "content_type": _text(lambda page: page.content_type or None),
    "words": _number("INTEGER", lambda page: page.words, "if(html AND content_type IS NOT NULL, words, NULL)"),
    "size": _number("BIGINT", lambda page: page.size, "nullif(size, 0)"),
    "response_ms": _number(
        "INTEGER", lambda page: page.response_ms, "if(response_ms > 0 OR content_type IS NOT NULL, response_ms, NULL)"
    ),
    "link_score": _audited("INTEGER", "link_score"),
    "clicks": _audited("BIGINT", "clicks", f"nullif(clicks, {UNKNOWN})"),
    "impressions": _audited("BIGINT", "impressions", f"nullif(impressions, {UNKNOWN})"),
    "index_status": _audited("TEXT", "index_status"),
    "bot_hits": _audited("BIGINT", "bot_hits", f"nullif(bot_hits, {UNKNOWN})"),
    "last_bot_visit": _date("last_bot_visit", lambda chunk: chunk.of("bot_hits") > 0),
    # The response.
    "discovered": Column("BOOLEAN", _discovered),  # by this crawl
    "fetched": _audited("BOOLEAN", "fetched"),
    "failing": _number("BOOLEAN", lambda page: page.failing, "fetched AND failing"),
    "unreadable": _number("BOOLEAN", _is_unreadable),
    "response": _text(_unusual_response),
    "is_page": _number("BOOLEAN", lambda page: bool(page.kind) and not page.redirect_to),  # HTML or a document
    "html": _number("BOOLEAN", lambda page: page.kind is ContentKind.HTML and not page.shell),
    "needs_rendering": Column("BOOLEAN", _needs_rendering),
    "hash_routes": _number("BOOLEAN", lambda page: page.hash_routes),
    "has_notes": _number("BOOLEAN", lambda page: bool(page.notes)),
    "noindex_directive": _text(lambda page: page.noindex),
    "content_hash": _audited("UBIGINT", "dated_content"),
    "text_hash": Column("UBIGINT", _text_hashes, "nullif(text_hash, 0)"),
    "duplicate_key": _audited("UBIGINT", "content"),
    "near_duplicate_of": Column("TEXT", _near_duplicates),
    "similarity": _audited("INTEGER", "similarity"),
    # The verdict.
    "pattern": Column("TEXT", _patterns),  # under which the content rule left it out
    "rule": Column("TEXT", _rules),  # why it is left out, or in grace
    "may_be_page": Column("BOOLEAN", _may_be_pages),
    "in_grace": Column("BOOLEAN", lambda chunk: chunk.of("grace_since") > 0),
    "indexable": _audited("BOOLEAN", "indexable", "indexable AND NOT in_grace"),  # whatever --omit says
    "area": Column("TEXT", lambda chunk: np.array(chunk.audit.sections, object)[chunk.of("section")]),
    "untrue_lastmod": _date("sitemap_lastmod", lambda chunk: chunk.of("lastmod_untrue")),
    # What leads to it.
    "route": _named("route", [route.name.lower() for route in Route]),
    "vouched": _audited("BOOLEAN", "vouched"),
    "seed": _audited("BOOLEAN", "seed"),
    "searched": _audited("BOOLEAN", "searched"),
    "logged": _audited("BOOLEAN", "logged"),
    "in_folder": _audited("BOOLEAN", "in_folder"),
    "parent": _audited("UINTEGER", "parent"),
    "via_redirect": Column("BOOLEAN", _via_redirect),
    "nofollow_inlinks": _audited("INTEGER", "nofollow_inlinks"),
    "noindex_inlinks": _audited("INTEGER", "noindex_inlinks"),
    # Where it leads.
    "has_outlinks": _audited("BOOLEAN", "has_outlinks"),
    "redirect_kind": Column("TEXT", _redirect_kinds),
    "chain": _of_chain("TEXT", str),
    "chain_hops": _of_chain("INTEGER", lambda chain: chain.redirects),
    "chain_reason": _of_chain("TEXT", lambda chain: chain.reason if chain.end else None),  # why its end is left out
    "chain_end": _of_chain("TEXT", lambda chain: "loop" if chain.loops else "error" if chain.broken else "page"),
}
# Columns that follow from those above.
_DERIVED = {
    "included": "reason IS NULL",
    "section": "if(reason IS NULL, area, NULL)",
    "sources": "list_filter([if(vouched, 'sitemap', NULL), if(seed, 'seed', NULL), "
    "if(searched, 'search-console', NULL), if(logged, 'log', NULL), if(in_folder, 'folder', NULL)], "
    "lambda name: name IS NOT NULL)",
    "search_traffic": "if(searched, format('clicks: {:,}, impressions: {:,}', coalesce(clicks, 0), "
    "coalesce(impressions, 0)), NULL)",
    "broken": "NOT unreadable AND (error IS NOT NULL OR status >= 400)",
    # The site or the user names it. A URL that only an earlier run knows is no fault of the site.
    "referenced": "route <> 'none' OR inlinks > 0 OR vouched OR seed OR searched OR logged OR in_folder",
    # A page that no link was found to reach. One that only traffic names counts only if it is worth linking to.
    "stranded": "is_page AND NOT failing AND reach IN ('orphan', 'unproven') "
    "AND (vouched OR in_folder OR reason IS NULL OR indexable AND referenced)",
}


def _chunks(store: Store, audit: Audit) -> Iterator[Chunk]:
    columns = audit.columns
    traffic = traffic_columns(store)
    stored = store.pages.all(in_order=True)
    while rows := list(islice(stored, CHUNK_ROWS)):
        ids = np.array([row[0] for row in rows], np.uint32)
        fetched = columns.fetched[ids]
        pages = [decode_page(row[2]) if fresh and row[2] else UNFETCHED for row, fresh in zip(rows, fetched.tolist())]
        redirecting = np.flatnonzero(fetched & (columns.reason[ids] == code_of(Reason.REDIRECT))).tolist()
        chains = {position: chain_of(store, columns, rows[position][0]) for position in redirecting}
        yield Chunk(store, audit, traffic, ids, [row[1] for row in rows], pages, chains)


def write_urls(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    """Write `urls`, `redirects` and `extracted` from one read of the store."""
    loaded = Rows(db, folder, "loaded", {name: column.type for name, column in _COLUMNS.items()})
    extracts = Rows(db, folder, "extracts", dict.fromkeys(("url", "name", "value"), "TEXT"))
    redirects = Redirects(db, store, audit, folder)
    for chunk in _chunks(store, audit):
        loaded.add_columns({name: column.values(chunk) for name, column in _COLUMNS.items()})
        redirects.add(chunk.chains.values())
        extracts.add((url, *pair) for url, page in zip(chunk.urls, chunk.pages) for pair in page.extracted)
    redirects.save()
    db.later(save_table, folder, "extracted", "FROM extracts", extracts)
    shown = ", ".join(f"{column.shown or name} AS {name}" for name, column in _COLUMNS.items())
    derived = ", ".join(f"{sql} AS {name}" for name, sql in _DERIVED.items())
    save_table(db, folder, "urls", f"SELECT *, {derived} FROM (SELECT {shown} FROM loaded)", loaded)


def write_pages(db: Database, folder: Path) -> None:
    """No check reads this table, so it can be written beside the findings."""
    save_table(db, folder, "pages", f"SELECT {PAGE_KEYS}, content_hash, text_hash FROM urls WHERE discovered")
