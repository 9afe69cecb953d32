"""What a reader must know before taking the report's silence for health, in whole sentences."""

from collections.abc import Iterator

from crawler.config import Options
from crawler.model.traffic import ConsoleImport, LogImport
from crawler.report.wording import counted
from crawler.results.tables import Tables


def not_checked(tables: Tables, options: Options, *, has_sitemap: bool, has_traffic: bool) -> Iterator[str]:
    for external, verdict, count in tables.db.all(
        "SELECT external, verdict, count(*) FROM resources GROUP BY ALL ORDER BY ALL"
    ):
        what = f"{counted(count, 'URL')} of other sites" if external else f"{counted(count, 'file')} that pages load"
        if verdict == "unverified":
            yield f"Could not check {what}: the server refused or did not respond. That does not make them broken."
        elif verdict == "unchecked" and external and not options.check_external:
            yield f"Did not check {what}. --check-external would."
        elif verdict == "unchecked" and not external and not options.check_resources:
            yield f"Did not check {what}, because of --no-check-resources."
        elif verdict == "unchecked":
            yield f"Did not check {what}, because of robots.txt, the scope or a limit."
    if not options.check_fragments:
        yield "Did not check what follows the # in links. --check-fragments would."
    if not options.near_duplicates:
        yield "Looked only for pages with the very same content. --near-duplicates finds those that are nearly so."
    if not options.renders:
        yield "Did not run scripts, so it saw no link or text that they add. --render would."
    if not (has_sitemap or has_traffic or options.folder):
        yield "Did not look for orphans, since the site has no readable sitemap to compare with."
    if not has_traffic:
        yield "Knows nothing of clicks or of what search engines fetch. --search-console and --access-log add that."


def traffic_notes(console: ConsoleImport | None, logs: LogImport | None) -> Iterator[str]:
    if console:
        yield f"Search Console names {counted(console.urls, 'URL')}. For any other, the value is unknown, not zero."
        if console.capped:
            yield "An export has the 1,000 rows at which Search Console stops, so pages are missing from it."
        if console.elsewhere:
            yield f"Left out {counted(console.elsewhere, 'URL')} of other sites in Search Console's export."
    if logs:
        period = f"from {logs.first_day} to {logs.last_day}"
        if logs.hits:
            yield f"The logs have {counted(logs.hits, 'request')} by Googlebot and Bingbot, {period}."
        else:
            yield f"The logs, {period}, have no request to this site by Googlebot or Bingbot."
        yield "Bots are told by their user agent, which anyone can send."
        if logs.bad_lines:
            yield f"Could not read {logs.bad_lines:,} of the logs' {counted(logs.lines, 'line')}."
    for source, unknown in (("Search Console", console and console.unknown), ("the logs", logs and logs.unknown)):
        if unknown:
            yield f"The stored crawl lacks {counted(unknown, 'URL')} from {source}. A new crawl fetches them."
