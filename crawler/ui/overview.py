"""What every view may need of a run, whichever source its rows come from: the verdict, the counts and the words.

Each chart and each table of counts is summed from `counts`, and opens its list with the filters that it was summed
by. So two counts on a page cannot disagree, nor a count and its list.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from crawler import __version__, limits
from crawler.model.runs import Run
from crawler.summary import wording
from crawler.summary.record import Summary
from crawler.tables.database import Database, Row
from crawler.tables.reading import Tables
from crawler.tables.reasons import HEALTHY
from crawler.ui.headline import grace, verdict_of
from crawler.ui.lists import DEEPEST, PAGE_CARD, Column, List, Lists, list_of_places, lists_of
from crawler.ui.selection import Choices, Selection
from crawler.ui.words import WORDS
from crawler.web.urls import Normaliser, origin_of

_SUMMED = ("pages", "findings", "listings", "changes")  # the lists whose totals follow from their counts
_MOST_GROUPS = 1_000  # sections or sitemap files that are counted one by one; the smaller ones are counted together


class Counts(NamedTuple):
    """A row for each combination of the columns' values: those values, the number of rows, and their clicks."""

    columns: list[str]
    rows: list[Row]


class Results(NamedTuple):
    """One run, ready to be shown."""

    tables: Tables
    summary: Summary
    lists: Lists
    ignored: Mapping[str, int]  # what --ignore-finding hides, by code
    totals: Mapping[str, int]  # the rows of each list
    counts: Mapping[str, Counts]


def results_of(tables: Tables, summary: Summary) -> Results:
    db = tables.db
    ignored = db.mapping(f"SELECT code, count(*) FROM {tables.read('ignored')} GROUP BY 1")
    lists = lists_of(tables, summary, ignored)
    totals = _totals(db, [each for name, each in lists.items() if name not in _SUMMED])
    counts = {
        "pages": _counts(db, lists, "pages", "section"),
        "findings": Counts(["severity", "code"], [(c.severity, c, n, None) for c, n in summary.findings.items()]),
        "listings": _counts(db, lists, "listings", "sitemap") if tables.info.sitemaps else Counts([], []),
        "resources": _counts(db, lists, "resources") if totals["resources"] else Counts([], []),
        "changes": Counts(["change"], _change_rows(summary)),
    }
    totals |= {name: sum(row[-2] for row in each.rows) for name, each in counts.items()}
    return Results(tables, summary, lists, ignored, totals, counts)


def _totals(db: Database, lists: Sequence[List]) -> dict[str, int]:
    return db.mapping(
        " UNION ALL ".join(f"SELECT '{each.name}', count(*) FROM {each.table} WHERE {each.condition}" for each in lists)
    )


def _counts(db: Database, lists: Lists, name: str, grouping: str = "") -> Counts:
    """`grouping` is the column that may have thousands of values."""
    columns = [column for column in lists[name].columns if column.counted]
    names = [column.name for column in columns]
    clicks = lists[name].column("clicks")
    totals = f"count(*), {'sum(clicks)' if clicks else 'NULL'}"
    rows = db.all(Selection(lists, name, Choices()).grouped([*columns, clicks] if clicks else columns, totals))
    return Counts(names, _without_smallest(rows, names.index(grouping)) if grouping else rows)


def _without_smallest(rows: list[Row], position: int) -> list[Row]:
    """Beyond the largest groups, the value at this position becomes None."""
    sizes = Counter[str]()
    for row in rows:
        sizes[row[position]] += row[-2]
    if len(sizes) <= _MOST_GROUPS:
        return rows
    largest = dict(sizes.most_common(_MOST_GROUPS))
    counts = Counter[Row]()
    clicks = Counter[Row]()
    for *values, count, clicked in rows:
        if values[position] not in largest:
            values[position] = None
        counts[tuple(values)] += count
        clicks[tuple(values)] += clicked or 0
    return [(*values, count, clicks[values] or None) for values, count in counts.items()]


def _change_rows(summary: Summary) -> list[Row]:
    change = summary.change
    counts = {
        "added": change.added,
        "changed": change.changed,
        "removed": change.removed,
        "new": change.new_findings,
        "fixed": change.fixed_findings,
    }
    return [] if change.first else [(name, count, None) for name, count in counts.items()]


def overview(results: Results, runs: Sequence[Run]) -> dict[str, Any]:
    """It names no folder of this machine, since the report is sent to other people."""
    summary = results.summary
    most = limits.REPORT_ROWS
    return {
        "version": __version__,
        "number": summary.run,
        "site": summary.site,
        "hosts": list(dict.fromkeys(map(origin_of, results.tables.info.rules.site.roots))),
        "crawled": summary.crawled,
        "complete": summary.complete,
        "published": summary.published,
        "verdict": verdict_of(summary, runs)._asdict(),
        "grace": grace(summary),
        "healthy": HEALTHY,
        "orphansChecked": summary.orphans_checked,
        "notChecked": [*summary.not_checked, *_ignored(results.ignored)],
        "trafficNotes": summary.traffic_notes,
        "kinds": _kinds(summary),
        "fixFirst": summary.fix_first,
        "leftOut": [to_builtins(each) | {"option": wording.keep_option(each)} for each in summary.left_out[:most]],
        "botWaste": summary.bot_waste[:most],
        "files": list(summary.files.items())[:most],
        "robotsLines": summary.robots_lines,
        "sitemaps": results.tables.info.sitemaps[:_MOST_GROUPS],
        "first": summary.change.first,
        "baseline": results.tables.info.baseline,
        "runs": [replace(run, message="") for run in runs[-most:]],
        "lists": {name: describe(each) | {"total": results.totals[name]} for name, each in results.lists.items()},
        "counts": {name: each._asdict() for name, each in results.counts.items()},
        "words": WORDS,
        "pageCard": PAGE_CARD,
        "deepest": DEEPEST,
        "droppedParams": Normaliser(results.tables.info.drop_params).dropped_params,
    }


def describe(listed: List) -> dict[str, Any]:
    """A list as the views know it, without its SQL."""

    def described(column: Column) -> dict[str, Any]:
        fields = column._asdict() | {"lookup": column.lookup and column.lookup._asdict(), "sql": ""}
        return {key: value for key, value in fields.items() if value}

    words = {"name": listed.name, "noun": listed.noun, "title": listed.title, "lead": listed.lead}
    return {**words, "columns": list(map(described, listed.columns))}


def _kinds(summary: Summary) -> list[dict[str, Any]]:
    return [
        {
            "code": code,
            "severity": code.severity,
            "label": code.label,
            "meaning": code.meaning,
            "fix": code.fix,
            "count": count,
            "clicks": summary.clicks_at_stake.get(code),
            "places": list_of_places(code),
        }
        for code, count in summary.findings.items()
    ]


def _ignored(ignored: Mapping[str, int]) -> list[str]:
    if not ignored:
        return []
    kinds = ", ".join(f"{WORDS['code'][code][0].lower()} ({count:,})" for code, count in sorted(ignored.items()))
    return [f"--ignore-finding hides these, and no count of findings includes them: {kinds}."]
