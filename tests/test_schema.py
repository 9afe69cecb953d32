"""Facts and tables are declared once, and what an earlier release stored is read by today's declarations."""

import json
import tarfile
from pathlib import Path

import duckdb
import pytest
from msgspec.structs import replace

from crawler import api
from crawler.explorer import history
from crawler.model.facts import FACTS, MARKUP
from crawler.model.finding_traits import About, Fixed
from crawler.model.findings import FindingCode
from crawler.store.state import open_store
from crawler.tables import archive, fixed
from crawler.tables.reading import open_tables
from crawler.tables.schema import TABLES, VERSION
from crawler.ui.lists import PAGE_CARD
from loopback import Answer, hub, page, urlset
from results import Result

RELEASED_FACTS = 29


def edit_info(out, **changes):
    path = archive.latest(out / "state").folder / archive.INFO
    info = json.loads(path.read_bytes()) | changes
    path.write_text(json.dumps({key: value for key, value in info.items() if value is not None}))


def as_an_earlier_release(out, *lacking):
    """The last run's tables lose these columns, and its record of them."""
    folder = archive.latest(out / "state").folder
    for name in ("urls", "pages"):
        path = folder / f"{name}.parquet"
        kept = f"SELECT COLUMNS(lambda name: name NOT IN {list(lacking)}) FROM '{path}'"
        duckdb.connect().execute(f"COPY ({kept}) TO '{path}.new' (FORMAT parquet)")
        Path(f"{path}.new").replace(path)
    (folder / "judged.parquet").unlink()
    edit_info(out, version=None, columns=None)


def test_facts_are_numbered_in_turn_and_a_new_one_can_be_null():
    assert [fact.number for fact in FACTS.values()] == list(range(1, len(FACTS) + 1))
    assert [fact.name for fact in FACTS.values() if fact.number > RELEASED_FACTS and not fact.nullable] == []
    assert {fact.name for fact in MARKUP} <= set(PAGE_CARD)


def test_each_rule_for_fixed_findings_has_steps_and_a_finding():
    with_steps = {trait for traits, _, _ in fixed._STEPS for trait in traits}
    assert with_steps == {*Fixed, *About} - {Fixed.AS_USUAL, About.PAGE}
    assert {code.fixed for code in FindingCode} == set(Fixed)


def test_a_released_column_keeps_its_type(tmp_path):
    with tarfile.open(Path(__file__).with_name("states") / "2.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    db = duckdb.connect()
    compared = 0
    for path in tmp_path.glob("**/state/results/*/*.parquet"):
        declared = TABLES[path.stem].columns
        for name, kind, *_ in db.execute(f"DESCRIBE FROM '{path}'").fetchall():
            if name in declared:
                assert db.sqltype(kind) == db.sqltype(declared[name]), (path.stem, name)
                compared += 1
    assert compared > 150


def test_a_column_that_a_run_lacks_is_null_or_worked_out_and_is_no_change(serve, crawl, out):
    site = serve(hub(["/a"]) | {"/lost": page("/"), "/sitemap.xml": urlset("/", "/a", "/lost")})
    crawl(site)
    as_an_earlier_release(out, "h1", "orphaned", "in_own_sitemap")
    assert api.query("SELECT DISTINCT h1 FROM pages", out) == [{"h1": None}]
    assert api.query("SELECT url FROM urls WHERE orphaned", out) == [{"url": site.origin + "/lost"}]
    assert (api.explain("/a", out).h1, api.explain("/a", out).lang) == (None, "en")
    assert api.diff(out, since=1, fields=True).fields == []
    site.routes["/a"] = page("/", title="Another")
    assert crawl(site).pages["/a"]["h1"] == "Heading"
    assert [(each.url, each.field) for each in api.diff(out, fields=True).fields] == [(site.origin + "/a", "title")]


def test_tables_of_a_newer_version_are_refused_and_kept(serve, crawl, out):
    site = serve(hub(["/a"]))
    crawl(site)
    edit_info(out, version=VERSION + 1)
    with pytest.raises(api.JobError, match="newer sitechart"):
        api.query("FROM pages", out)
    crawl(site)
    assert list(archive.kept_runs(out / "state")) == [1, 2]


def test_build_checks_no_fact_that_its_crawl_did_not_read(serve, crawl, out):
    bare = Answer("<title>Bare</title><main>All about nothing.</main>")
    site = serve({"/": page("/bare"), "/bare": bare})
    assert crawl(site).found("h1-missing") == {"/bare"}
    with open_store(out) as store:
        stored = store.crawl.get()
        store.crawl.put(replace(stored, recipe=replace(stored.recipe, last_fact=FACTS["h1"].number - 1)))
        store.commit()
    api.build(out)
    built = Result(out, site.origin)
    assert built.found("h1-missing") == set() and built.found("description-missing") == {"/bare"}
    assert api.diff(out).fixed_findings == []


def test_the_explorer_and_diff_agree_after_a_change_of_host(serve, crawl, out):
    site = serve(hub(["/a", "/b"]))
    crawl(site)
    site.routes |= {"/": page("/a", "/c"), "/a": page("/", title="Another"), "/c": page("/")}
    del site.routes["/b"]
    crawl(site)
    first = archive.kept_runs(out / "state")[1].folder
    (first / archive.INFO).write_text((first / archive.INFO).read_text().replace(site.origin, "http://old.test"))
    moved = f"SELECT * REPLACE (replace(url, '{site.origin}', 'http://old.test') AS url) FROM '{first}/pages.parquet'"
    duckdb.connect().execute(f"COPY ({moved}) TO '{first}/moved' (FORMAT parquet)")
    (first / "moved").replace(first / "pages.parquet")
    diff = api.diff(out, since=1, fields=True)
    assert (diff.added, [each.url for each in diff.removed]) == ([site.origin + "/c"], ["http://old.test/b"])
    with open_tables(archive.latest(out / "state")) as tables:
        rows = tables.db.all(f"SELECT change, url, detail FROM {history.differences(tables, 1, 2).table}")
    assert [url for change, url, _ in rows if change in ("removed", "added")] == ["http://old.test/b", *diff.added]
    fields = {(each.url, each.field) for each in diff.fields if each.field != "included"}
    assert (
        {(url, detail) for change, url, detail in rows if change == "field"} == fields > {(site.origin + "/a", "title")}
    )
