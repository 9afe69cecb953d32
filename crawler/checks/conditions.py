"""Runs the checks that the catalogue states as conditions on the tables `urls` and `resources`."""

import re
from collections.abc import Mapping

import duckdb

from crawler import limits
from crawler.audit.result import Audit
from crawler.model.finding_traits import About, Check, Cites
from crawler.model.findings import FindingCode
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.text import counted

# A URL that is only being checked again after its removal is no fault of the site.
CHECKED = "(FROM urls WHERE discovered AND (referenced OR included))"
_CHECKS = {code: code.check for code in FindingCode if code.check}
_NAMED_URLS = 5  # in a message


def check_conditions(db: Database, store: Store, audit: Audit) -> list[FindingCode]:
    """The findings are there after `db.wait()`. Gives the codes that were not checked, for lack of a fact."""
    values = _values(db, store, audit)
    on_urls = {code: check for code, check in _CHECKS.items() if code.about is not About.RESOURCE}
    unread = audit.crawl.recipe.unread_facts
    skipped = [code for code, check in on_urls.items() if unread and _reads_any(db, check, unread, values)]
    sql = _on_urls({code: check for code, check in on_urls.items() if code not in skipped})
    db.later(Database.run, sql, **_named_in(sql, values))
    sql = _on_resources({code: check for code, check in _CHECKS.items() if code not in on_urls})
    db.run(sql, **_named_in(sql, values))
    return skipped


def _values(db: Database, store: Store, audit: Audit) -> dict[str, object]:
    """What a check can name with a `$`."""
    listing = audit.crawl.listing
    hosts = db.column("SELECT DISTINCT split_part(url, '/', 3) FROM urls WHERE in_own_sitemap")
    return vars(limits) | {
        "complete": not audit.gaps,
        "cut": audit.unfetched > 0,
        "follows_links": not audit.options.only_listed,
        "hosts_with_sitemap": [] if listing and (listing.damaged or listing.unfetched) else hosts,
        "unproven_because": _unproven_because(store, audit),
    }


def _named_in(sql: str, values: Mapping[str, object]) -> dict[str, object]:
    """DuckDB refuses a parameter that a statement does not use."""
    return {name: values[name] for name in re.findall(r"\$(\w+)", sql) if name in values}


def _reads_any(db: Database, check: Check, columns: list[str], values: Mapping[str, object]) -> bool:
    """Whether DuckDB cannot make sense of the check without these columns."""
    without = f"""SELECT * EXCLUDE ({", ".join(f'"{name}"' for name in columns)}) FROM urls"""
    sql = f"SELECT {check.message} FROM ({without}) WHERE {check.condition} LIMIT 0"
    try:
        db.run(sql, **_named_in(sql, values))
    except duckdb.BinderException:
        return True
    return False


def _on_urls(checks: Mapping[FindingCode, Check]) -> str:
    """One scan: each URL gives the list of the codes whose condition it meets, and each of those becomes a row."""
    met = ", ".join(
        f"if({'listable AND ' * (code.about is About.INDEXABLE_PAGE)}({check.condition}), '{code}', NULL)"
        for code, check in checks.items()
    )
    messages = " ".join(f"WHEN '{code}' THEN {check.message}" for code, check in checks.items())

    def citing(cites: Cites) -> str:
        return f"code IN {[code.value for code, check in checks.items() if check.cites is cites]}"

    return f"""
        INSERT INTO found BY NAME
        SELECT code, url, id AS url_id, CASE code {messages} END AS message,
            CASE
                WHEN {citing(Cites.LINKS)} AND inlinks > 0 THEN '{Cites.LINKS}'
                WHEN NOT {citing(Cites.NOTHING)} THEN '{Cites.SITEMAPS}'
            END AS cites,
            if(cites = '{Cites.LINKS}', inlinks, NULL) AS source_count
        FROM (SELECT *, unnest(list_filter([{met}], lambda code: code IS NOT NULL)) AS code FROM {CHECKED})
    """


def _on_resources(checks: Mapping[FindingCode, Check]) -> str:
    each = (
        f"SELECT '{code}', url, {check.message}, id, '{Cites.USERS}', inlinks FROM resources WHERE {check.condition}"
        for code, check in checks.items()
    )
    return f"INSERT INTO found (code, url, message, url_id, cites, source_count) {' UNION ALL '.join(each)}"


def _unproven_because(store: Store, audit: Audit) -> str:
    """What kept an orphan from being proven: the URLs whose links are unknown, or else the gaps of the crawl."""
    if not audit.unreadable:
        return "the crawl is incomplete: " + "; ".join(audit.gaps)
    named = sorted(store.urls.texts(audit.unreadable[:100]))[:_NAMED_URLS]
    more = len(audit.unreadable) - len(named)
    text = f"the links of {', '.join(named)}{f' and {more:,} more URLs' if more else ''} could not be read"
    if audit.unfetched:
        text += f", and {audit.crawl.cut_by or 'a limit'} left {counted(audit.unfetched, 'URL')} unfetched"
    return text
