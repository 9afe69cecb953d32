"""The columns of every stored table, and the rule by which the tables of an earlier release are read.

Each run records its `VERSION` and the columns that it filled. A column that it lacks reads as null, or is worked out
if it has a formula. So a run from before the fact `h1` gives `SELECT h1 FROM pages` a null for every page, and adding
a column takes one line here, or none if it is a fact.

Raise `VERSION` for a new table, and give the table that version as `since`. A column never changes its type or its
meaning: give the new one a new name.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from crawler.model.facts import FACTS, Fact
from crawler.model.sources import VOUCHING, Source

VERSION = 2


class Table(NamedTuple):
    columns: Mapping[str, str]  # with their SQL types
    formulas: Mapping[str, str] = {}  # SQL for the columns that follow from others; they come last
    stored_as: Mapping[str, str] = {}  # where the file has another name for a column
    since: int = 1  # a run of an earlier version may lack the table, which then reads as empty

    def select(self, present: Collection[str]) -> str:
        """The list of a SELECT that gives every column, from a file that has only these."""
        return ", ".join(
            f'"{self.stored_as.get(name, name)}" AS "{name}"'
            if name in present
            else f'({self.formulas.get(name, "NULL")})::{kind} AS "{name}"'
            for name, kind in self.columns.items()
        )


def _sql_type(fact: Fact) -> str:
    types = {str: "TEXT", bool: "BOOLEAN", int: "BIGINT" if fact.large else "INTEGER", float: "DOUBLE"}
    return {**types, list[str]: "TEXT[]"}[fact.type]


def _table(columns: str) -> dict[str, str]:
    """From `name TYPE; name TYPE`."""
    return dict(column.strip().split(maxsplit=1) for column in columns.split(";"))


_FACTS = {name: _sql_type(fact) for name, fact in FACTS.items()}
_HASHES = {
    "content_hash": "UBIGINT",  # of the version of the page that its lastmod is the date of
    "text_hash": "UBIGINT",  # of its main text
}
# What the checks and the views know of a URL besides its facts.
_WORKING_COLUMNS = {
    "id": "UINTEGER",
    # The response.
    "discovered": "BOOLEAN",  # this crawl came upon it, so it is a row of `pages`
    "fetched": "BOOLEAN",  # by this crawl
    "failing": "BOOLEAN",  # with a failure that may pass
    "unreadable": "BOOLEAN",  # we could not read it, though a visitor may well see it
    "response": "TEXT",  # in words, unless it was a plain 200
    "is_page": "BOOLEAN",  # HTML or a document
    "html": "BOOLEAN",  # HTML with content, and no empty shell for scripts to fill
    "needs_rendering": "BOOLEAN",
    "hash_routes": "BOOLEAN",
    "has_notes": "BOOLEAN",  # faults were seen while it was parsed
    "noindex_directive": "TEXT",
    **_HASHES,
    "duplicate_key": "UBIGINT",  # equal for indexable pages with the same title and main content
    "near_duplicate_of": "TEXT",
    "similarity": "INTEGER",  # to that page, in percent
    # The verdict.
    "pattern": "TEXT",  # under which the content rule left it out
    "why": "TEXT",  # in words: why it is left out, or in grace
    "may_be_page": "BOOLEAN",  # it was held back as an action, and that is only a guess
    "in_grace": "BOOLEAN",
    "listable": "BOOLEAN",  # fetched and fit for a sitemap, whatever --omit and --orphans say
    "assigned_section": "TEXT",  # the section that it is in, or would be in if it were included
    "untrue_lastmod": "TEXT",  # the date that the site's sitemap moved it to, though its content is the same
    # What leads to it.
    "route": "TEXT",  # see `crawler.audit.result.Route`
    "parent": "UINTEGER",  # the step before it on a shortest click path
    "via_redirect": "BOOLEAN",  # that step is a redirect
    "nofollow_inlinks": "INTEGER",
    "noindex_inlinks": "INTEGER",
    # Where it leads. A chain of redirects is given only where it can be entered, and not for its inner steps.
    "has_outlinks": "BOOLEAN",
    "redirect_kind": "TEXT",  # moved, spelling or refresh
    "chain": "TEXT",
    "chain_hops": "INTEGER",
    "chain_reason": "TEXT",  # why its end is left out
    "chain_end": "TEXT",  # page, error or loop
}
_URL_FORMULAS = {
    "included": ("BOOLEAN", "reason IS NULL"),
    "section": ("TEXT", "if(reason IS NULL, assigned_section, NULL)"),
    "in_own_sitemap": ("BOOLEAN", f"'{Source.SITEMAP.label}' IN sources"),
    "vouched": ("BOOLEAN", " OR ".join(f"'{source.label}' IN sources" for source in VOUCHING)),
    "search_traffic": (
        "TEXT",
        f"if('{Source.SEARCH_CONSOLE.label}' IN sources, "
        "format('clicks: {:,}, impressions: {:,}', coalesce(clicks, 0), coalesce(impressions, 0)), NULL)",
    ),
    "broken": ("BOOLEAN", "NOT unreadable AND (error IS NOT NULL OR status >= 400)"),
    # The site or the user names it. A URL that only an earlier run knows is no fault of the site.
    "referenced": ("BOOLEAN", "route <> 'none' OR inlinks > 0 OR len(sources) > 0"),
    # An orphan or a possible orphan: a working page that no link was found to reach, and that is worth a link.
    "orphaned": (
        "BOOLEAN",
        "is_page AND NOT failing AND reach IN ('orphan', 'unproven') "
        "AND (in_own_sitemap OR reason IS NULL OR listable AND referenced)",
    ),
}
# `nearest`: it is among the first few to its target.
_LINK = "anchor TEXT; nofollow BOOLEAN; nearest BOOLEAN; kind TEXT; position TEXT"

# docs/queries.md describes the tables that users can query.
TABLES = {
    # Every URL that the state knows.
    "urls": Table(
        {name: kind for name, kind in (_FACTS | _WORKING_COLUMNS).items() if name not in _URL_FORMULAS}
        | {name: kind for name, (kind, _) in _URL_FORMULAS.items()},
        formulas={name: sql for name, (_, sql) in _URL_FORMULAS.items()},
        stored_as={
            "assigned_section": "area",
            "listable": "indexable",
            "indexable": "can_be_indexed",
            "why": "rule",
            "rule": "rule_name",
        },
    ),
    "pages": Table(_FACTS | _HASHES),
    "links": Table(_table(f"source_id UINTEGER; target_id UINTEGER; {_LINK}")),
    "outlinks": Table(_table(f"source_id UINTEGER; resource_id UINTEGER; {_LINK}")),
    "resources": Table(
        _table("""
            url TEXT; kind TEXT; status INTEGER; error TEXT; content_type TEXT; size BIGINT; external BOOLEAN;
            verdict TEXT; detail TEXT; checked TEXT; blocked TEXT; inlinks INTEGER; id UINTEGER; other_size BOOLEAN
        """)
    ),
    "findings": Table(
        _table("""
            code TEXT; severity TEXT; url TEXT; message TEXT; sources STRUCT(url TEXT, anchor TEXT)[];
            source_count INTEGER; clicks BIGINT
        """)
    ),
    "ignored": Table(_table("code TEXT; url TEXT")),  # the findings that --ignore-finding hides
    "judged": Table(_table("url TEXT; codes TEXT"), since=2),  # see `crawler.checks.coverage`
    "listings": Table(_table("url TEXT; sitemap TEXT; lastmod TEXT; generated BOOLEAN; url_id UINTEGER")),
    "redirects": Table(
        _table("""
            url TEXT; status INTEGER; hops INTEGER; final_url TEXT; final_status INTEGER; indexable BOOLEAN;
            reason TEXT; temporary BOOLEAN; chain TEXT; expected TEXT; steps STRUCT(url TEXT, status INTEGER)[]
        """)
    ),
    "extracted": Table(_table("url TEXT; name TEXT; value TEXT")),
    "suggestions": Table(_table("url TEXT; source TEXT; rank INTEGER")),
    "page_types": Table(_table("page_type TEXT; pages INTEGER; indexable INTEGER; example TEXT"), since=2),
    "url_families": Table(
        _table("family TEXT; verdict TEXT; rule TEXT; evidence TEXT; fetched INTEGER; unfetched INTEGER; example TEXT"),
        since=2,
    ),
    "broken_fragments": Table(_table("source TEXT; target TEXT")),
    "traffic": Table(
        _table("""
            url TEXT; clicks BIGINT; impressions BIGINT; index_status TEXT; bot_hits BIGINT; googlebot BIGINT;
            bingbot BIGINT; bot_redirects BIGINT; bot_errors BIGINT; last_bot_visit TEXT
        """)
    ),
    # `source` is the first place that a finding named.
    "changes": Table(_table("change TEXT; url TEXT; detail TEXT; source TEXT")),
}


def columns_without(facts: Collection[str]) -> dict[str, tuple[str, ...]]:
    """What a new run records as filled, if its crawl did not read these facts."""
    return {
        name: tuple(column for column in table.columns if not (name in ("urls", "pages") and column in facts))
        for name, table in TABLES.items()
    }
