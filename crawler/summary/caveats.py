"""What a reader must know before taking the report's silence for health, in whole sentences."""

from collections.abc import Iterator

from crawler.config import Options, pairs
from crawler.model.traffic import ConsoleImport, LogImport
from crawler.tables.database import literal
from crawler.tables.reading import Tables
from crawler.text import counted


def shortfalls(tables: Tables, options: Options) -> Iterator[str]:
    """What the run was asked to check, and could not."""
    roots = tables.info.rules.site.roots
    outside = f"NOT external AND NOT ({' OR '.join(f'starts_with(url, {literal(root)})' for root in roots)})"
    rows = tables.db.all(f"""
        SELECT verdict, external, verdict = 'unchecked' AND {outside}, count(*), min(url) FROM resources
        WHERE verdict = 'unverified' OR verdict = 'unchecked' AND NOT other_size GROUP BY ALL ORDER BY ALL
    """)
    for verdict, external, is_outside, count, example in rows:
        what = _targets(count, external)
        if is_outside:
            yield (
                f"Did not check {counted(count, 'URL')} on this host but outside {roots[0]}, such as {example}. "
                "If those are part of the site, its pages have the wrong base path."
            )
        elif verdict == "unverified":
            yield f"Could not check {what}: the server refused or did not respond. That does not make them broken."
        elif options.check_external if external else options.check_resources:
            yield f"Did not check {what}, because of robots.txt, the scope or a limit."
    if options.extract:
        found = tables.db.column("SELECT DISTINCT name FROM extracted")
        yield from (f"--extract {name} matched nothing." for name, _ in pairs(options.extract) if name not in found)


def _targets(count: int, external: bool) -> str:
    return f"{counted(count, 'URL')} of other sites" if external else f"{counted(count, 'file')} that pages load"


def not_asked(tables: Tables, options: Options, *, orphans_checked: bool, has_traffic: bool) -> Iterator[str]:
    """What an option would have had it check."""
    unchecked = tables.db.mapping("SELECT external, count(*) FROM resources WHERE verdict = 'unchecked' GROUP BY 1")
    if unchecked.get(True) and not options.check_external:
        yield f"Did not check {_targets(unchecked[True], external=True)}. --check-external would."
    if unchecked.get(False) and not options.check_resources:
        yield f"Did not check {_targets(unchecked[False], external=False)}, because of --no-check-resources."
    checked_hosts = [
        external for external in (False, True) if (options.check_external if external else options.check_resources)
    ]
    query = "SELECT count(*) FROM resources WHERE verdict = 'unchecked' AND other_size AND external IN $checked"
    if checked_hosts and (sizes := tables.db.value(query, checked=checked_hosts)):
        yield f"Checked one address of each picture and a sample of the other sizes, and so left out {sizes:,}."
    if not options.check_fragments:
        yield "Did not check what follows the # in links. --check-fragments would."
    if not options.near_duplicates:
        yield "Looked only for pages with the very same content. --near-duplicates finds those that are nearly so."
    if not options.renders:
        yield "Did not run scripts, so it saw no link or text that they add. --render would."
    if not orphans_checked:
        yield "Did not look for orphans, since the site has no readable sitemap to compare with."
    if not has_traffic:
        yield "Knows nothing of clicks or of what search engines fetch. --search-console and --access-log add that."


def traffic_notes(tables: Tables, console: ConsoleImport | None, logs: LogImport | None) -> Iterator[str]:
    """The counts are those of the table, which in a migration has the old site's URLs too."""
    if not (console or logs):
        return
    named, hits = tables.db.all("""
        SELECT count(*) FILTER (coalesce(clicks, impressions) IS NOT NULL OR index_status IS NOT NULL), sum(bot_hits)
        FROM traffic
    """)[0]
    if console:
        yield f"Search Console names {counted(named, 'URL')}. For any other, the value is unknown, not zero."
        if console.capped:
            yield "An export has the 1,000 rows at which Search Console stops, so pages are missing from it."
        if console.elsewhere:
            yield f"Left out {counted(console.elsewhere, 'URL')} of other sites in Search Console's export."
    if logs:
        period = f"from {logs.first_day} to {logs.last_day}"
        if hits:
            yield f"The logs have {counted(hits, 'request')} by Googlebot and Bingbot, {period}."
        else:
            yield f"The logs, {period}, have no request to this site by Googlebot or Bingbot."
        yield "Bots are told by their user agent, which anyone can send."
        if logs.bad_lines:
            yield f"Could not read {logs.bad_lines:,} of the logs' {counted(logs.lines, 'line')}."
    for source, unknown in (("Search Console", console and console.unknown), ("the logs", logs and logs.unknown)):
        if unknown:
            yield f"The stored crawl lacks {counted(unknown, 'URL')} from {source}. That takes a new crawl."
