"""Every list that the views show, with its columns. The SQL, the mailed rows and the table heads all come from here."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from crawler.findings import Cites, FindingCode
from crawler.model.verdicts import LOW_VALUE, Reason
from crawler.summary.counts import STANDING
from crawler.summary.priorities import WASTED
from crawler.summary.record import Summary
from crawler.tables.database import literal, parquet
from crawler.tables.fixed import ORPHANS
from crawler.tables.reading import Tables

DEEPEST = 10  # the depth chart counts deeper pages with these
# The lists that have a row for each row of one file.
WHOLE_FILES = {
    "links": "links",
    "outlinks": "outlinks",
    "resources": "resources",
    "redirects": "redirects",
    "suggestions": "suggestions",
    "extracted": "extracted",
    "fragments": "broken_fragments",
}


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
    noun: str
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

    def file(name: str) -> str:
        return f"(SELECT *, file_row_number AS row FROM {parquet(tables.folder / f'{name}.parquet')})"

    is_ignored = "false"
    if any(code in ignored for code in ORPHANS):
        is_ignored = f"url IN (SELECT url FROM {file('ignored')} WHERE code IN {[code.value for code in ORPHANS]})"
    lists = (
        List("pages", "URL", file("urls"), _page_columns(summary.complete, is_ignored), "discovered", "low_value, row"),
        List("findings", "finding", file("findings"), _FINDINGS),
        List("links", "link", file("links"), _link_columns("target_id", "pages")),
        List("resources", "URL", file("resources"), _RESOURCES),
        List("outlinks", "link", file("outlinks"), _link_columns("resource_id", "resources")),
        List("listings", "listed URL", _once_per_file(file("listings")), _LISTINGS),
        List("redirects", "redirect", file("redirects"), _REDIRECTS),
        List("changes", "change", file("changes"), CHANGES, "false" if tables.info.first else "change <> 'unchecked'"),
        List("suggestions", "suggestion", file("suggestions"), _SUGGESTIONS),
        List("extracted", "value", file("extracted"), _EXTRACTED),
        List("fragments", "link", file("broken_fragments"), _FRAGMENTS),
        List(
            "waste",
            "URL",
            f"(SELECT *, row_number() OVER (ORDER BY -hits, url, reason) AS row FROM ({WASTED}))",
            _WASTE,
        ),
    )
    return {each.name: each for each in lists}


def _once_per_file(listings: str) -> str:
    return f"(SELECT sitemap, url_id, min(row) AS row FROM {listings} GROUP BY ALL)"


def _page_columns(complete: bool, is_ignored: str) -> tuple[Column, ...]:
    # Orphans come first, so that every chart and table counts just the pages that the finding names.
    standing = f"""
        CASE
            WHEN stranded AND {is_ignored} THEN if(listed, 'ignored', NULL)
            WHEN stranded AND listed THEN {literal("orphans" if complete else "unproven")}
            WHEN stranded THEN {literal("stray" if complete else "stray-unproven")}
            WHEN NOT listed THEN if(included, 'unlisted', NULL)
            WHEN reason IN ('limit', 'excluded') THEN 'unchecked'
            ELSE {STANDING.replace("$complete", str(complete))}
        END
    """
    fault = f"if(stranded AND {complete} AND NOT {is_ignored}, 'orphan', {_FAULT})"
    verdict = "coalesce(reason, if(in_grace, 'grace', 'included'))"
    return (
        _URL,
        Column("title", "Title", Kind.TEXT, shown=True, searched=True),
        Column("response", "Status", Kind.CHOICE, _RESPONSE, shown=True, counted=True),
        Column("verdict", "Verdict", Kind.CHOICE, verdict, shown=True, counted=True),
        Column("depth", "Depth", Kind.NUMBER, shown=True),
        Column("inlinks", "Links in", Kind.NUMBER, shown=True),
        Column("clicks", "Clicks", Kind.NUMBER, shown=True, needs="clicks"),
        Column("impressions", "Impressions", Kind.NUMBER, needs="clicks"),
        Column("index_status", "Index status", Kind.CHOICE, counted=True, needs="index"),
        Column("bot_hits", "Bot requests", Kind.NUMBER, shown=True, needs="bots"),
        Column("last_bot_visit", "Last bot visit", Kind.TEXT, needs="bots"),
        Column("crawled", "Fetched by a bot", Kind.FLAG, "coalesce(bot_hits > 0, false)", counted=True, needs="bots"),
        Column("link_score", "Link score", Kind.NUMBER),
        Column("included", "In the generated sitemaps", Kind.FLAG, counted=True),
        Column("rule", "Why", Kind.TEXT),
        Column("section", "Section", Kind.CHOICE, "area", counted=True),
        Column("listed", "In an existing sitemap", Kind.FLAG, counted=True),
        Column("standing", "Sitemap against links", Kind.CHOICE, standing, counted=True),
        Column("fault", "Fault", Kind.CHOICE, fault, counted=True),
        Column("low_value", "Low value", Kind.FLAG, _LOW_VALUE, counted=True),
        Column("pattern", "Pattern", Kind.CHOICE),
        Column(
            "level",
            "Clicks from the start",
            Kind.CHOICE,
            f"if(depth > {DEEPEST}, {DEEPEST}, depth)::TEXT",
            counted=True,
        ),
        Column("reach", "Reach", Kind.CHOICE),
        Column("redirect_to", "Redirects to", Kind.URL),
        Column("canonical", "Canonical", Kind.URL),
        Column("noindex", "Noindex", Kind.FLAG),
        Column("description", "Description", Kind.TEXT),
        Column("h1", "First heading", Kind.TEXT),
        Column("words", "Words", Kind.NUMBER),
        Column("lang", "Language", Kind.CHOICE),
        Column("content_type", "Type", Kind.CHOICE),
        Column("size", "Bytes", Kind.NUMBER),
        Column("response_ms", "Response, ms", Kind.NUMBER),
        Column("lastmod", "Last modified", Kind.TEXT),
        Column("named_by", "Named by", Kind.CHOICE, "nullif(array_to_string(sources, ', '), '')"),
        _FINDING,
        _ID,
        Column("parent", "", Kind.INTERNAL),
    )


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
    _of_page("standing", "Sitemap against links", Kind.CHOICE, shown=True, counted=True),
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
    return {Cites.LINKS: "links", Cites.USERS: "outlinks"}.get(code.check.cites) if code.check else None
