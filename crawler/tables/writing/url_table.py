"""The table `urls`, with one row for each URL that the state knows, and `pages`, which is its documented part.

`crawler.tables.schema` declares the columns. Each takes its values from the first of these that has its name: `_VALUES`
below, a column of the audit or of the traffic, or a field of `PageData`. So `h1` and `inlinks` need no line here.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.audit.redirects import UNFETCHED, RedirectChain, chain_of
from crawler.audit.result import NO_RULE, REACHES, Audit, Columns, Route, named_by
from crawler.columns import Numbers
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, PageData
from crawler.model.sources import VOUCHING, Source
from crawler.model.verdicts import INCLUDED, REASONS, RULES, Reason, code_of
from crawler.store.pages import decode_page
from crawler.store.state import Store
from crawler.tables.database import CHUNK_ROWS, Database, Values
from crawler.tables.reasons import response_of, why_by_rule, why_in_grace, why_left_out
from crawler.tables.schema import TABLES
from crawler.tables.writing.redirect_table import Redirects
from crawler.tables.writing.rows import Rows, save_table
from crawler.tables.writing.source_tables import UNKNOWN, TrafficColumns, traffic_columns
from crawler.web import actions, dates
from crawler.web.scope import first_match

_BY_SCOPE = (Reason.BLOCKED, Reason.EXCLUDED, Reason.TOO_LONG, Reason.ACTION)  # the scope can name their rule
_TURNED_AWAY = (401, 403, 429, 430)  # these say that we may not have the page, and not that it is missing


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


ColumnOf = Callable[[Chunk], Values]


def _named(column: str, names: Sequence[object]) -> ColumnOf:
    """A column of the audit that holds positions in a list of names."""
    texts = np.array([name and str(name) for name in names], object)
    return lambda chunk: texts[chunk.of(column)]


def _each(value: Callable[[PageData], object]) -> ColumnOf:
    return lambda chunk: list(map(value, chunk.pages))


def _number(value: Callable[[PageData], int]) -> ColumnOf:
    """For numbers and flags that are never None. DuckDB takes a million in 0.03 s as an array, 0.23 s as objects."""
    return lambda chunk: np.fromiter(map(value, chunk.pages), np.int64)


def _date(column: str, wanted: Callable[[Chunk], NDArray[np.bool_]]) -> ColumnOf:
    def values(chunk: Chunk) -> Values:
        seconds = chunk.of(column)
        return chunk.where(wanted(chunk) & (seconds > 0), lambda position: dates.w3c(int(seconds[position])))

    return values


def _of_chain(value: Callable[[RedirectChain], object]) -> ColumnOf:
    """Given only where a chain can be entered, so that its inner steps do not repeat its findings."""

    def values(chunk: Chunk) -> Values:
        wanted = np.zeros(len(chunk.ids), np.bool_)
        wanted[list(chunk.chains)] = True
        wanted &= ~_via_redirect(chunk) | (chunk.of("inlinks") > 0) | named_by(chunk.of("sources"), *VOUCHING)
        return chunk.where(wanted, lambda position: value(chunk.chains[position]))

    return values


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


def _ids(chunk: Chunk, column: str) -> NDArray[np.intp]:
    return chunk.of(column).astype(np.intp)


def _families(chunk: Chunk) -> Values:
    return np.array([None, *(each.family for each in chunk.audit.model.families)], object)[_ids(chunk, "family")]


def _rule_names(chunk: Chunk) -> Values:
    """Where the site model had no say, a URL's reason is its rule."""
    rules = np.array([*map(str, RULES), *[None] * (NO_RULE + 1 - len(RULES))], object)[_ids(chunk, "rule")]
    reasons = np.array([reason and str(reason) for reason in REASONS], object)[_ids(chunk, "reason")]
    reasons[chunk.of("grace_since") > 0] = "grace"
    return np.where(chunk.of("rule") == NO_RULE, reasons, rules)


def _indexable(chunk: Chunk) -> Values:
    is_known = chunk.of("fetched") & (chunk.of("reason") != code_of(Reason.EXCLUDED))
    return np.where(is_known, chunk.of("indexable").astype(object), np.array(None))


def _why(chunk: Chunk) -> Values:
    audit = chunk.audit
    reasons = chunk.of("reason")
    fetched = chunk.of("fetched")
    omit = [re.compile(pattern) for pattern in audit.options.omit]

    def why(position: int) -> str:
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
        rule = int(audit.columns.rule[chunk.ids[position]])
        if rule != NO_RULE and (sentence := why_by_rule(RULES[rule], fetched=bool(fetched[position]))):
            return sentence
        block = audit.scope.index_block(url) if reason in _BY_SCOPE else None
        return why_left_out(reason, chunk.pages[position], block.rule if block else "")

    return chunk.where((reasons != INCLUDED) | (chunk.of("grace_since") > 0), why)


def _needs_rendering(chunk: Chunk) -> Values:
    renders = chunk.audit.crawl.recipe.renders
    return np.array(
        [page.shell and not (page.redirect_to or renders(url)) for url, page in zip(chunk.urls, chunk.pages)]
    )


def _may_be_pages(chunk: Chunk) -> Values:
    """Which URLs that were held back as actions may be pages. /posts/7/delete may, and /cart/add or ?delete=7 not."""

    def may_be_page(url: str) -> bool:
        return not chunk.audit.scope.crawl_block(url) or ("?" not in url and actions.deletes(url))

    held = (chunk.of("reason") == code_of(Reason.ACTION)).tolist()
    return np.array([is_held and may_be_page(url) for url, is_held in zip(chunk.urls, held)])


def _near_duplicates(chunk: Chunk) -> Values:
    others = chunk.of("near_duplicate_of")
    return chunk.where(others > 0, lambda position: chunk.store.urls.text(int(others[position])))


def _patterns(chunk: Chunk) -> Values:
    patterns = np.array([None, *(group.pattern for group in chunk.audit.left_out)], object)
    return np.asarray(patterns[_ids(chunk, "pattern")])


def _is_unreadable(page: PageData) -> bool:
    """A visitor may well see it. A time-out after a 200 is a slow page or an endless script, not a missing page."""
    if page.error:
        return page.error.unreadable or (page.error is Failure.TIMEOUT and page.status == 200)
    return page.status in _TURNED_AWAY


def _unusual_response(page: PageData) -> str | None:
    is_usual = page.status in (200, None) and not (page.error or page.redirect_to)
    return None if is_usual else response_of(page)


_VALUES: dict[str, ColumnOf] = {
    "id": lambda chunk: chunk.ids,
    "url": lambda chunk: chunk.urls,
    "status": _number(lambda page: page.status or 0),
    "canonical": _each(lambda page: page.canonical),  # the audit's column of that name has an id
    "reach": _named("reach", REACHES),
    "reason": _named("reason", REASONS),
    "lastmod": _date("lastmod", lambda chunk: chunk.of("reason") == INCLUDED),
    "last_bot_visit": _date("last_bot_visit", lambda chunk: chunk.of("bot_hits") > 0),
    "discovered": _discovered,
    "failing": _number(lambda page: page.failing),
    "unreadable": _number(_is_unreadable),
    "response": _each(_unusual_response),
    "is_page": _number(lambda page: bool(page.kind) and not page.redirect_to),
    "html": _number(lambda page: page.kind is ContentKind.HTML and not page.shell),
    "needs_rendering": _needs_rendering,
    "has_notes": _number(lambda page: bool(page.notes)),
    "noindex_directive": _each(lambda page: page.noindex),
    "content_hash": lambda chunk: chunk.of("dated_content"),
    "text_hash": lambda chunk: np.fromiter((page.prints.content for page in chunk.pages), np.uint64),
    "duplicate_key": lambda chunk: chunk.of("content"),
    "near_duplicate_of": _near_duplicates,
    "pattern": _patterns,
    "why": _why,
    "rule": _rule_names,
    "indexable": _indexable,
    "page_type": lambda chunk: np.array([None, *chunk.audit.model.type_names[1:]], object)[_ids(chunk, "page_type")],
    "family": _families,
    "may_be_page": _may_be_pages,
    "in_grace": lambda chunk: chunk.of("grace_since") > 0,
    "assigned_section": lambda chunk: np.array(chunk.audit.sections, object)[chunk.of("section")],
    "untrue_lastmod": _date("sitemap_lastmod", lambda chunk: chunk.of("lastmod_untrue")),
    "route": _named("route", [route.name.lower() for route in Route]),
    "via_redirect": _via_redirect,
    "redirect_kind": _redirect_kinds,
    "chain": _of_chain(str),
    "chain_hops": _of_chain(lambda chain: chain.redirects),
    "chain_reason": _of_chain(lambda chain: chain.reason if chain.end else None),
    "chain_end": _of_chain(lambda chain: "loop" if chain.loops else "error" if chain.broken else "page"),
}
_LABELS = (f"if(sources & {source.bit} > 0, '{source.label}', NULL)" for source in Source if source.label)
# SQL for the columns whose final value is not the loaded one, mostly since an array of numbers can hold no null.
_FINAL = {
    "status": "nullif(status, 0)",
    "depth": "nullif(depth, -1)",
    "size": "nullif(size, 0)",
    "text_hash": "nullif(text_hash, 0)",
    **{name: f"nullif({name}, {UNKNOWN})" for name in ("clicks", "impressions", "bot_hits")},
    # A page that was stored without its media type has no count of words and no time either.
    "content_type": "nullif(content_type, '')",
    "words": "if(html AND content_type <> '', words, NULL)",
    "response_ms": "if(response_ms > 0 OR content_type <> '', response_ms, NULL)",
    "failing": "fetched AND failing",
    "listable": "listable AND NOT in_grace",
    "page_type": "if(fetched, page_type, NULL)",
    "sources": f"list_filter([{', '.join(_LABELS)}], lambda label: label IS NOT NULL)",
}
_URLS = TABLES["urls"]
_LOADED = {name: kind for name, kind in _URLS.columns.items() if name not in _URLS.formulas} | {"sources": "INTEGER"}


def _values(name: str) -> ColumnOf:
    if name in _VALUES:
        return _VALUES[name]
    if name in Columns.__struct_fields__ or name in TrafficColumns.__struct_fields__:
        return lambda chunk: chunk.of(name)
    return (_number if isinstance(getattr(UNFETCHED, name), int) else _each)(attrgetter(name))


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
    loaded = Rows(db, folder, "loaded", _LOADED)
    extracts = Rows(db, folder, "extracts", TABLES["extracted"].columns)
    redirects = Redirects(db, store, audit, folder)
    for chunk in _chunks(store, audit):
        loaded.add_columns({name: _values(name)(chunk) for name in _LOADED})
        redirects.add(chunk.chains.values())
        extracts.add((url, *pair) for url, page in zip(chunk.urls, chunk.pages) for pair in page.extracted)
    redirects.save()
    db.later(save_table, folder, "extracted", "FROM extracts", extracts)
    final = ", ".join(f"{sql} AS {name}" for name, sql in _FINAL.items())
    formulas = ", ".join(f"{sql} AS {name}" for name, sql in _URLS.formulas.items())
    save_table(db, folder, "urls", f"SELECT *, {formulas} FROM (SELECT * REPLACE ({final}) FROM loaded)", loaded)


def write_pages(db: Database, folder: Path) -> None:
    """No check reads this table, so it can be written beside the findings."""
    save_table(db, folder, "pages", "FROM urls WHERE discovered")
