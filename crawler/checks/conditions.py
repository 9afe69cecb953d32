"""Runs the checks that the catalogue states as conditions on the table `urls`, all in one statement."""

from crawler import limits
from crawler.audit.result import Audit
from crawler.findings import Check, Cites, FindingCode
from crawler.results.database import Database
from crawler.store.state import Store

DEEP_CLICKS = 5
# A URL that is only being checked again after its removal is no fault of the site.
CHECKED = "(FROM urls WHERE discovered AND (referenced OR included))"


def check_conditions(db: Database, store: Store, audit: Audit, has_own_sitemap: bool) -> None:
    listing = audit.crawl.listing
    selects = " UNION ALL ".join(_select(code, code.check) for code in FindingCode if code.check)
    db.run(
        f"INSERT INTO found (code, url, message, url_id, cites, source_count) {selects}",
        complete=not audit.gaps,
        cut=audit.unfetched > 0,
        follows_links=not audit.options.only_listed,
        has_own_sitemap=has_own_sitemap and not (listing and (listing.damaged or listing.unfetched)),
        unproven_because=_unproven_because(store, audit),
        deep=DEEP_CLICKS,
        google_html_bytes=limits.GOOGLE_HTML_BYTES,
    )


def _select(code: FindingCode, check: Check) -> str:
    sources = {
        Cites.NOTHING: "NULL, NULL",
        Cites.LINKS: f"if(inlinks > 0, '{Cites.LINKS}', '{Cites.SITEMAPS}'), nullif(inlinks, 0)",
        Cites.SITEMAPS: f"'{Cites.SITEMAPS}', NULL",
    }[check.cites]
    return f"SELECT '{code}', url, {check.message}, id, {sources} FROM {CHECKED} WHERE {check.condition}"


def _unproven_because(store: Store, audit: Audit) -> str:
    """What kept an orphan from being proven: the URLs whose links are unknown, or else the gaps of the crawl."""
    if not audit.unreadable:
        return "the crawl is incomplete: " + "; ".join(audit.gaps)
    named = sorted(store.urls.texts(audit.unreadable[:100]))[:5]
    more = len(audit.unreadable) - len(named)
    text = f"the links of {', '.join(named)}{f' and {more:,} more URLs' if more else ''} could not be read"
    if audit.unfetched:
        text += f", and {audit.crawl.cut_by or 'a limit'} left {audit.unfetched:,} URLs unfetched"
    return text
