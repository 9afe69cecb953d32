"""Every list that the views show, with its columns. The SQL, the mailed rows and the table heads all come from here.

A list that is declared in `lists_of` has a view under its name, with search, filters, sorting and downloads, in the
explorer and in the mailed report. `menu` in assets/app.js gives it a tab.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from crawler.model.facts import FACTS, MARKUP, Form
from crawler.model.finding_traits import About, Cites
from crawler.model.findings import ORPHANS, FindingCode
from crawler.model.verdicts import LOW_VALUE, Reason
from crawler.summary.counts import sitemap_status
from crawler.summary.priorities import WASTED
from crawler.summary.record import Summary
from crawler.tables.database import literal
from crawler.tables.reading import Tables

DEEPEST = 10  # the depth chart counts deeper pages with these, so that its bars fit a card


class Kind(StrEnum):
    """How a column is shown and filtered."""

    URL = "url"
    TEXT = "text"
    NUMBER = "number"
    FLAG = "flag"
    CHOICE = "choice"  # one of a few values
    PLACES = "places"  # the URLs and anchors that a finding names
    FINDING = "finding"  # only a filter: the row's URL has a finding with this code
    INTERNAL = "internal"  # read by the views, and never offered to the user


class Lookup(NamedTuple):
    """A column of another list, reached through an id. Links hold only ids, and are joined after they are picked."""

    key: str
    list: str
    column: str


class Column(NamedTuple):
    name: str
    label: str
    kind: Kind
    sql: str = ""  # if it is not the name
    shown: bool = False  # until the user chooses otherwise
    searched: bool = False
    counted: bool = False  # the overview holds the true count of each of its values
    needs: str = ""  # the traffic data without which it is hidden: clicks, bots or index
    lookup: Lookup | None = None


class List(NamedTuple):
    name: str
    noun: str  # for one row
    title: str
    lead: str  # the sentence under the title
    table: str  # SQL, with a column `row` that gives the rows their order
    columns: tuple[Column, ...]
    condition: str = "true"  # which rows of the table belong to it
    order: str = "row"  # until the user chooses

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def stored(self) -> list[Column]:
        """The columns whose values are in its own rows."""
        return [column for column in self.columns if not column.lookup and column.kind is not Kind.FINDING]

    def relation(self) -> str:
        """SQL for the table under the columns' names, before `condition`, which it gives as the column `belongs`."""
        values = ", ".join(f'{column.sql or column.name} AS "{column.name}"' for column in self.stored())
        return f"(SELECT row, {self.condition} AS belongs, {values} FROM {self.table})"


Lists = Mapping[str, List]
_URL = Column("url", "URL", Kind.URL, shown=True, searched=True)
_ID = Column("id", "", Kind.INTERNAL)
_FINDING = Column("finding", "Finding", Kind.FINDING)
_RESPONSE = "coalesce(error, status::TEXT, 'not fetched')"
_IN_OTHER_COLUMNS = ("status", "error", "reason", "sources")  # in `response`, `verdict` and `named_by`
_BESIDE_THE_CARD = ("url", "redirect_to", "depth", "inlinks", "listed", "included")
# The columns on the card of one URL's view: what its HTML says, and then the other facts.
_ON_THE_CARD = dict.fromkeys([*(fact.name for fact in MARKUP), *FACTS])
PAGE_CARD = (
    "response",
    *(name for name in _ON_THE_CARD if name not in _IN_OTHER_COLUMNS + _BESIDE_THE_CARD),
    "named_by",
)
_FAULT = """
    CASE
        WHEN reason IN ('gone', 'unavailable', 'soft-404') OR in_grace AND failing THEN 'broken'
        WHEN reason IN ('redirect', 'duplicate') THEN reason
    END
"""
# A view with a query is a filter too if the site itself keeps it from search engines, or if it is a mere copy.
_LOW_VALUE = f"""
    coalesce(
        reason IN {[reason.value for reason in (*LOW_VALUE, Reason.ACTION)]}
        OR reason IN ('duplicate', 'canonicalised', 'noindex', 'blocked', 'nofollow') AND contains(url, '?'),
        false
    )
"""


def lists_of(tables: Tables, summary: Summary, ignored: Mapping[str, int]) -> Lists:
    """`ignored` counts what --ignore-finding hides, by code."""

    def table(name: str) -> str:
        return tables.read(name, numbered=True)

    is_ignored = "false"
    if any(code in ignored for code in ORPHANS):
        is_ignored = f"url IN (SELECT url FROM {table('ignored')} WHERE code IN {[code.value for code in ORPHANS]})"
    # fmt: off
    lists = (
        List("pages", "URL", "Pages", "Every URL that the crawl found.",
             table("urls"), _page_columns(summary.complete, is_ignored), "discovered", "low_value, row"),
        List("types", "page type", "Page types", "The site's templates, told by their markup and their paths.",
             table("page_types"), _TYPES),
        List("families", "family", "URL families",
             "The addresses that extend a page type by the same parameters or suffix. Each family gets one verdict.",
             table("url_families"), _FAMILIES),
        List("findings", "finding", "Every finding", "Most urgent first.", table("findings"), _FINDINGS),
        List("links", "link", "Links between pages", "A page that links to a URL twice has one row.",
             table("links"), _link_columns("target_id", "pages")),
        List("resources", "URL", "Files and external URLs", "Each once, with what it responded.",
             table("resources"), _RESOURCES),
        List("outlinks", "link", "Links to files and other sites",
             "The images, scripts, style sheets and media that pages load, and their external links.",
             table("outlinks"), _link_columns("resource_id", "resources")),
        List("listings", "listed URL", "Listed URLs", "What the site's existing sitemaps list.",
             _once_per_file(table("listings")), _LISTINGS),
        List("redirects", "redirect", "Redirects", "Each redirecting URL, followed to its end.",
             table("redirects"), _REDIRECTS),
        List("changes", "change", "Changes",
             "The URLs that this run adds to the sitemaps, changes and removes, and its new and fixed findings.",
             table("changes"), CHANGES, "false" if tables.info.first else "change <> 'unchecked'"),
        List("suggestions", "suggestion", "Link suggestions",
             "For orphans and weakly linked pages: related pages that are well linked themselves.",
             table("suggestions"), _SUGGESTIONS),
        List("extracted", "value", "Extracted values", "What --extract found on each page.",
             table("extracted"), _EXTRACTED),
        List("fragments", "link", "Broken fragments", "Links to a #fragment that the page lacks.",
             table("broken_fragments"), _FRAGMENTS),
        List("waste", "URL", "Wasted requests", "What bots fetched that was a redirect, an error, a filter or a trap.",
             f"(SELECT *, row_number() OVER (ORDER BY -hits, url, reason) AS row FROM ({WASTED}))", _WASTE,
             str(bool(summary.bot_waste))),
    )
    # fmt: on
    return {each.name: each for each in lists}


def _once_per_file(listings: str) -> str:
    return f"(SELECT sitemap, url_id, min(row) AS row FROM {listings} GROUP BY ALL)"


def _fact(name: str, **more: Any) -> Column:
    fact = FACTS[name]
    by_form = {Form.FREE: Kind.TEXT, Form.URL: Kind.URL, Form.CHOICE: Kind.CHOICE}
    by_type = {bool: Kind.FLAG, int: Kind.NUMBER, float: Kind.NUMBER}
    column = Column(name, fact.label, by_type.get(fact.type, by_form[fact.form]), **more)
    if fact.type == list[str]:
        return column._replace(kind=Kind.CHOICE, sql=f"nullif(array_to_string({name}, ', '), '')")
    return column


def _page_columns(complete: bool, is_ignored: str) -> tuple[Column, ...]:
    """Every fact is a column. Only those that need more than their declaration are named here."""
    # Orphans come first, so that every chart and table counts just the pages that the finding names.
    status = f"""
        CASE
            WHEN orphaned AND {is_ignored} THEN if(listed, 'ignored', NULL)
            WHEN orphaned AND listed THEN {literal("orphans" if complete else "unproven")}
            WHEN orphaned THEN {literal("stray" if complete else "stray-unproven")}
            WHEN NOT listed THEN if(included, 'unlisted', NULL)
            WHEN reason IN ('limit', 'excluded') THEN 'unchecked'
            ELSE {sitemap_status(complete=complete)}
        END
    """
    fault = f"if(orphaned AND {complete} AND NOT {is_ignored}, 'orphan', {_FAULT})"
    verdict = "coalesce(reason, if(in_grace, 'grace', 'included'))"
    level = f"if(depth > {DEEPEST}, {DEEPEST}, depth)::TEXT"
    first = (
        _URL,
        _fact("title", shown=True, searched=True),
        Column("response", "Status", Kind.CHOICE, _RESPONSE, shown=True, counted=True),
        Column("verdict", "Verdict", Kind.CHOICE, verdict, shown=True, counted=True),
        _fact("depth", shown=True),
        _fact("inlinks", shown=True),
        _fact("clicks", shown=True, needs="clicks"),
        _fact("impressions", needs="clicks"),
        _fact("index_status", counted=True, needs="index"),
        _fact("bot_hits", shown=True, needs="bots"),
        _fact("last_bot_visit", needs="bots"),
        Column("crawled", "Fetched by a bot", Kind.FLAG, "coalesce(bot_hits > 0, false)", counted=True, needs="bots"),
        _fact("link_score"),
        _fact("included", counted=True),
        Column("why", "Why", Kind.TEXT),
        _fact("page_type", counted=True),
        _fact("section", sql="assigned_section", counted=True),
        _fact("listed", counted=True),
        Column("sitemap_status", "Sitemap against links", Kind.CHOICE, status, counted=True),
        Column("fault", "Fault", Kind.CHOICE, fault, counted=True),
        Column("low_value", "Low value", Kind.FLAG, _LOW_VALUE, counted=True),
        Column("pattern", "Pattern", Kind.CHOICE),
        Column("level", "Clicks from the start", Kind.CHOICE, level, counted=True),
    )
    named = {*(column.name for column in first), *_IN_OTHER_COLUMNS}
    named_by = _fact("sources")._replace(name="named_by")  # in a list, `sources` are the places of a finding
    others = (_fact(name) for name in FACTS if name not in named)
    return (*first, *others, named_by, _FINDING, _ID, Column("parent", "", Kind.INTERNAL))


def _link_columns(key: str, targets: str) -> tuple[Column, ...]:
    def of_target(column: str) -> Lookup:
        return Lookup(key, targets, column)

    kind = (Column("kind", "Kind", Kind.CHOICE, shown=True),) if targets == "resources" else ()
    return (
        Column(
            "source", "On the page", Kind.URL, shown=True, searched=True, lookup=Lookup("source_id", "pages", "url")
        ),
        Column("anchor", "Anchor", Kind.TEXT, shown=True, searched=True),
        Column("target", "Links to", Kind.URL, shown=True, searched=True, lookup=of_target("url")),
        *kind,
        Column("response", "Status", Kind.CHOICE, shown=True, lookup=of_target("response")),
        Column("verdict", "Verdict", Kind.CHOICE, lookup=of_target("verdict")),
        Column("nofollow", "Nofollow", Kind.FLAG),
        Column("position", "Position", Kind.CHOICE),
        Column("finding", "Finding", Kind.FINDING, lookup=of_target("finding")),
        Column("source_id", "", Kind.INTERNAL),
        Column(key, "", Kind.INTERNAL),
    )


def _of_page(
    name: str, label: str, kind: Kind, *, shown: bool = False, counted: bool = False, needs: str = ""
) -> Column:
    lookup = Lookup("url_id", "pages", name)
    return Column(name, label, kind, "", shown, kind is Kind.URL, counted, needs, lookup)


_FINDINGS = (
    _URL,
    Column("severity", "Severity", Kind.CHOICE, shown=True, counted=True),
    Column("code", "Finding", Kind.CHOICE, shown=True, counted=True),
    Column("message", "Detail", Kind.TEXT, shown=True, searched=True),
    Column("sources", "Where to fix it", Kind.PLACES, shown=True),
    Column("source_count", "Places", Kind.NUMBER),
    Column("clicks", "Clicks", Kind.NUMBER, shown=True, needs="clicks"),
)
_RESOURCES = (
    _URL,
    Column("kind", "Kind", Kind.CHOICE, shown=True, counted=True),
    Column("response", "Status", Kind.CHOICE, _RESPONSE, shown=True),
    Column("verdict", "Verdict", Kind.CHOICE, shown=True, counted=True),
    Column("inlinks", "Used by", Kind.NUMBER, shown=True),
    Column("external", "On another site", Kind.FLAG, counted=True),
    Column("detail", "Detail", Kind.TEXT),
    Column("content_type", "Type", Kind.CHOICE),
    Column("size", "Bytes", Kind.NUMBER),
    Column("checked", "Checked", Kind.TEXT),
    Column("blocked", "Blocked by", Kind.TEXT),
    _FINDING,
    _ID,
)
_LISTINGS = (
    _of_page("url", "URL", Kind.URL, shown=True),
    Column("sitemap", "Sitemap file", Kind.CHOICE, shown=True, counted=True),
    _of_page("response", "Status", Kind.CHOICE, shown=True),
    _of_page("sitemap_status", "Sitemap against links", Kind.CHOICE, shown=True, counted=True),
    _of_page("included", "In the generated sitemaps", Kind.FLAG, counted=True),
    _of_page("clicks", "Clicks", Kind.NUMBER, shown=True, needs="clicks"),
    _of_page("index_status", "Index status", Kind.CHOICE, counted=True, needs="index"),
    _of_page("crawled", "Fetched by a bot", Kind.FLAG, counted=True, needs="bots"),
    Column("url_id", "", Kind.INTERNAL),
)
_REDIRECTS = (
    _URL,
    Column("response", "Status", Kind.CHOICE, "status::TEXT", shown=True),
    Column("hops", "Hops", Kind.NUMBER, shown=True),
    Column("final_url", "Ends at", Kind.URL, shown=True, searched=True),
    Column("final_status", "Final status", Kind.CHOICE, "final_status::TEXT", shown=True),
    Column("indexable", "Ends on an indexable page", Kind.FLAG),
    Column("reason", "Why not", Kind.CHOICE),
    Column("temporary", "Temporary", Kind.FLAG),
    Column("expected", "Expected", Kind.URL),
    Column("steps", "", Kind.INTERNAL),
)
CHANGES = (
    _URL,
    Column("change", "Change", Kind.CHOICE, shown=True, counted=True),
    Column("detail", "Detail", Kind.CHOICE, shown=True),
)
_EXAMPLE = Column("url", "Example", Kind.URL, "example", shown=True, searched=True)
_TYPES = (
    Column("page_type", "Page type", Kind.TEXT, shown=True, searched=True),
    Column("pages", "Pages", Kind.NUMBER, shown=True),
    Column("indexable", "Indexable", Kind.NUMBER, shown=True),
    _EXAMPLE,
)
_FAMILIES = (
    Column("family", "Family", Kind.TEXT, shown=True, searched=True),
    Column("shows", "Verdict", Kind.CHOICE, "verdict", shown=True),
    Column("evidence", "Evidence", Kind.TEXT, shown=True),
    Column("rule", "Rule", Kind.CHOICE),
    Column("fetched", "Fetched", Kind.NUMBER, shown=True),
    Column("unfetched", "Not fetched", Kind.NUMBER, shown=True),
    _EXAMPLE,
)
_SUGGESTIONS = (
    _URL,
    Column("source", "Link to it from", Kind.URL, shown=True, searched=True),
    Column("rank", "Rank", Kind.NUMBER, shown=True),
    _FINDING,
)
_EXTRACTED = (
    _URL,
    Column("name", "Name", Kind.CHOICE, shown=True),
    Column("value", "Value", Kind.TEXT, shown=True, searched=True),
)
_FRAGMENTS = (
    Column("source", "On the page", Kind.URL, shown=True, searched=True),
    Column("target", "Links to", Kind.URL, shown=True, searched=True),
)
_WASTE = (
    _URL,
    Column("pattern", "Like", Kind.CHOICE, shown=True),
    Column("reason", "Why it is waste", Kind.CHOICE, shown=True),
    Column("hits", "Requests", Kind.NUMBER, shown=True),
)


def list_of_places(code: FindingCode) -> str | None:
    """The list that has every link to the URL of such a finding, if links are where it is fixed."""
    if code is FindingCode.BROKEN_FRAGMENT:
        return "fragments"
    if code.about is About.RESOURCE:
        return "outlinks"
    return "links" if code.check and code.check.cites is Cites.LINKS else None
