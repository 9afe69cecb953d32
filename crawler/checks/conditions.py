"""Runs the checks that the catalogue states as conditions on the tables `urls` and `resources`."""

from collections.abc import Mapping

from crawler import limits
from crawler.audit.result import Audit
from crawler.findings import Check, Cites, FindingCode
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.text import counted

# A URL that is only being checked again after its removal is no fault of the site.
CHECKED = "(FROM urls WHERE discovered AND (referenced OR included))"
_CHECKS = {code: code.check for code in FindingCode if code.check}


def check_conditions(db: Database, store: Store, audit: Audit) -> None:
    """The findings are there after `db.wait()`."""
    listing = audit.crawl.listing
    hosts = db.column("SELECT DISTINCT split_part(url, '/', 3) FROM urls WHERE vouched")
    db.later(
        Database.run,
        _statement({code: check for code, check in _CHECKS.items() if check.cites is not Cites.USERS}),
        complete=not audit.gaps,
        cut=audit.unfetched > 0,
        follows_links=not audit.options.only_listed,
        hosts_with_sitemap=[] if listing and (listing.damaged or listing.unfetched) else hosts,
        unproven_because=_unproven_because(store, audit),
        deep=limits.DEEP_CLICKS,
        google_html_bytes=limits.GOOGLE_HTML_BYTES,
        slow_ms=limits.SLOW_RESPONSE_MS,
    )
    about_resources = (
        f"SELECT '{code}', url, {check.message}, id, '{check.cites}', inlinks FROM resources WHERE {check.condition}"
        for code, check in _CHECKS.items()
        if check.cites is Cites.USERS
    )
    db.run(f"INSERT INTO found (code, url, message, url_id, cites, source_count) {' UNION ALL '.join(about_resources)}")


def _statement(checks: Mapping[FindingCode, Check]) -> str:
    """One scan: each URL gives the list of the codes whose condition it meets, and each of those becomes a row."""
    met = ", ".join(f"if({check.condition}, '{code}', NULL)" for code, check in checks.items())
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


def _unproven_because(store: Store, audit: Audit) -> str:
    """What kept an orphan from being proven: the URLs whose links are unknown, or else the gaps of the crawl."""
    if not audit.unreadable:
        return "the crawl is incomplete: " + "; ".join(audit.gaps)
    named = sorted(store.urls.texts(audit.unreadable[:100]))[:5]
    more = len(audit.unreadable) - len(named)
    text = f"the links of {', '.join(named)}{f' and {more:,} more URLs' if more else ''} could not be read"
    if audit.unfetched:
        text += f", and {audit.crawl.cut_by or 'a limit'} left {counted(audit.unfetched, 'URL')} unfetched"
    return text
