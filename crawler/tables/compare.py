"""The comparison of two runs. `diff`, the explorer's history and the table `changes` of a `build` all use it.

URLs are matched as text. If the site has changed its host, the earlier run is read as if it had the new one: after a
move from http://example.com to https://example.com, /about is the same page, and not one removed and one added.

| Change         | For                                             | `detail`      |
|----------------|-------------------------------------------------|---------------|
| added, removed | A URL that only one run's sitemaps list         | Why it left   |
| changed        | A URL that both list, and whose page was edited |               |
| field          | A fact that differs, if both runs know it       | Its name      |
| new, fixed     | A finding; see `fixed.py`                       | Its code      |
| gone           | A finding that is absent, and cannot be judged  | Its code      |
"""

from collections.abc import Sequence

from crawler.model.facts import FACTS, Change, Fact, Form
from crawler.tables.database import literal
from crawler.tables.fixed import compare_findings, findings_in, open_findings_in
from crawler.tables.reading import Tables
from crawler.web.urls import origin_of

# Two ways to tell an edit. Within one folder, lastmod knows a real change from a view counter. `content_hash` also
# covers pictures and the page's own date, but that of a page with no stored media type cannot be compared.
TEXT_DIFFERS = "before.text_hash <> after.text_hash"
LASTMOD_MOVED = f"""
    before.lastmod IS DISTINCT FROM after.lastmod
    AND ({TEXT_DIFFERS} OR before.content_hash <> after.content_hash AND before.content_type IS NOT NULL)
"""
_COMPARABLE = {
    Change.IF_FETCHED: " AND ".join(f"({run}.status NOT NULL OR {run}.error NOT NULL)" for run in ("before", "after")),
    Change.IF_PARSED: "before.content_type NOT NULL AND after.content_type NOT NULL",
    Change.ALWAYS: "true",
}
_URL_FACTS = [name for name, fact in FACTS.items() if fact.form is Form.URL]


def page_changes(before: str, after: str, edited: str, facts: Sequence[Fact] = ()) -> str:
    """SQL for the rows (change, url, detail, before, after, position), from two relations of pages.

    `edited` is a condition on the rows `before` and `after`. The values of a fact are JSON, and `position` is its place
    in `facts`. `before` also has each URL as its own run spelt it, such as `own_url`.
    """
    conditions = [f"coalesce(before.included, false) <> coalesce(after.included, false) OR after.included AND {edited}"]
    rows = [
        _row(
            "CASE WHEN before.included IS NOT TRUE THEN 'added' WHEN after.included THEN 'changed' ELSE 'removed' END",
            url="if(after.included, after.url, before.own_url)",
            detail="if(after.included, NULL, coalesce(after.reason, 'not-found'))",
        )
    ]
    for position, fact in enumerate(facts, 1):
        name = fact.name
        differs = f'before."{name}" IS DISTINCT FROM after."{name}"'
        conditions.append(f"before.url = after.url AND {differs} AND {_COMPARABLE[fact.change]}")
        values = f'to_json(before."{"own_" * (name in _URL_FACTS)}{name}")', f'to_json(after."{name}")'
        rows.append(_row("'field'", "after.url", literal(name), *values, position))
    if facts:
        before, after = _unmatched(before, after, facts), _unmatched(after, before, facts)
    each = ", ".join(f"if({condition}, {row}, NULL)" for condition, row in zip(conditions, rows))
    return f"""
        SELECT unnest(list_filter([{each}], lambda found: found IS NOT NULL), recursive := true)
        FROM {before} before FULL JOIN {after} after ON after.url = before.url
        WHERE {" OR ".join(f"({condition})" for condition in conditions)}
    """


def _row(change: str, url: str, detail: str, before: str = "NULL", after: str = "NULL", position: int = 0) -> str:
    return f"""struct_pack(
        change := {change}, url := {url}, detail := {detail}, before := {before}::JSON, after := {after}::JSON,
        position := {position}
    )"""


def _unmatched(pages: str, others: str, facts: Sequence[Fact]) -> str:
    """The pages that have no equal among the others, told by a hash, so that only those are joined with their texts.

    On a million pages of which 1% differ, the comparison takes 1.5 s of CPU with this, and 3.3 s without.
    """
    names = ("url", "included", "lastmod", "text_hash", *(fact.name for fact in facts))
    whole = f"""hash({", ".join(f'"{name}"' for name in names)})"""
    return f"(FROM {pages} WHERE {whole} NOT IN (SELECT {whole} FROM {others}))"


class Comparison:
    """From an earlier run to a later one."""

    def __init__(self, earlier: Tables, later: Tables) -> None:
        self._earlier = earlier
        self._later = later
        before, after = ([origin_of(root) + "/" for root in run.info.rules.site.roots] for run in (earlier, later))
        self._hosts = list(
            zip((old for old in before if old not in after), (new for new in after if new not in before))
        )

    def pages(self, edited: str = LASTMOD_MOVED, *, fields: bool) -> str:
        """SQL as `page_changes` gives it."""
        moved = ", ".join(f"{self._moved(name)} AS {name}" for name in _URL_FACTS)
        own = ", ".join(f"page.{name} AS own_{name}" for name in _URL_FACTS)
        before = f"(SELECT * REPLACE ({moved}), {own} FROM {self._earlier.read('pages')} page)"
        return page_changes(before, self._later.read("pages"), edited, self._facts() if fields else ())

    def findings(self, *, to_latest: bool) -> str:
        """SQL for the rows (change, url, detail). Only the latest run keeps the tables that prove a finding fixed."""
        before = f"""
            SELECT * REPLACE ({self._moved("url")} AS url, {self._moved("source")} AS source)
            FROM ({open_findings_in(self._earlier)})
        """
        if to_latest:
            compared = compare_findings(self._later, before)
            return f"SELECT DISTINCT change, url, detail FROM ({compared}) WHERE change <> 'unchecked'"
        return f"""
            SELECT DISTINCT 'new' AS change, url, code AS detail
            FROM ({findings_in(self._later)}) ANTI JOIN ({before}) USING (code, url)
            UNION ALL SELECT DISTINCT 'gone', url, code
            FROM ({before}) ANTI JOIN ({open_findings_in(self._later)}) USING (code, url)
        """

    def _facts(self) -> list[Fact]:
        known = set(self._earlier.filled("pages")) & set(self._later.filled("pages"))
        compared = (fact for fact in FACTS.values() if fact.change is not Change.NEVER and fact.name in known)
        return sorted(compared, key=lambda fact: fact.change)

    def _moved(self, column: str) -> str:
        cases = "".join(
            f"WHEN starts_with({column}, {literal(old)}) THEN {literal(new)} || {column}[{len(old) + 1}:] "
            for old, new in self._hosts
        )
        return f"CASE {cases} ELSE {column} END" if cases else column
