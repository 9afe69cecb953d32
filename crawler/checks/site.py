"""The findings about the site as a whole."""

from collections.abc import Iterator

from crawler.audit.result import Audit
from crawler.findings import FindingCode
from crawler.model.results import Finding
from crawler.model.verdicts import Reason
from crawler.tables.database import Database


def site_findings(db: Database, audit: Audit) -> Iterator[Finding]:
    if audit.crawl.listing:
        yield from audit.crawl.listing.findings
    for group in audit.left_out:
        if group.reason is Reason.TRAP:
            message = f"{group.count:,} URLs like {group.pattern} have nothing of their own, and lead on and on"
            if group.unfetched:
                message += f"; {group.unfetched:,} of them were not fetched"
            yield Finding.of(FindingCode.TRAP, group.example, message)
    if audit.churn:
        message = f"{audit.churn:,} pages changed in one run, which is most of them"
        yield Finding.of(FindingCode.LASTMOD_CHURN, audit.scope.site.roots[0], message)
    if url := db.value("SELECT url FROM urls WHERE hash_routes ORDER BY depth, url LIMIT 1"):
        yield Finding.of(FindingCode.HASH_ROUTES, url, "it links to views by hash routes, such as #/about")
