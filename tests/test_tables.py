"""A run's results as tables: `query`, the manual's queries, `explain --all`, broken-links.csv and the workbook."""

import csv
import io
import json
import re
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from crawler import api
from crawler.cli.main import main
from crawler.tables.database import Database, connect
from crawler.tables.writing.link_tables import first_few
from loopback import hub, numbered, page, plain, redirect, urlset
from loopback import index as sitemap_index
from results import ROOT, contents, sitechart

POSTS = numbered("post", 12)
PRICES = '<a href="/prices"> Our\n prices</a>'


def rows(out, sql):
    return [tuple(row.values()) for row in api.query(sql, out)]


@pytest.fixture
def shop(crawl):
    """Twelve posts link to a missing page, and two sitemaps list one orphan."""
    sitemaps = {
        "/sitemap.xml": sitemap_index("/a.xml", "/b.xml"),
        "/a.xml": urlset("/", "/lone"),
        "/b.xml": urlset("/lone"),
    }
    return crawl({"/": page(*POSTS), "/lone": page("/")} | dict.fromkeys(POSTS, page(body=PRICES)) | sitemaps)


def test_each_table_can_be_queried(shop, out):
    site = shop.origin
    assert api.query("FROM pages", out) == list(shop.pages.values())
    assert rows(out, "SELECT url, status, inlinks FROM pages WHERE NOT included") == [(site + "/prices", 404, 12)]
    links = api.query("FROM links WHERE target = ? ORDER BY source", out, [site + "/prices"])
    link = {"target": site + "/prices", "anchor": "Our prices", "nofollow": False, "kind": "page"}
    assert links == [{"source": site + post, **link, "position": "nav"} for post in POSTS]
    assert rows(out, "SELECT url FROM findings WHERE code = 'orphan'") == [(site + "/lone",)]
    assert rows(out, "SELECT sitemap FROM listings WHERE url LIKE '%/lone'") == [(site + "/a.xml",), (site + "/b.xml",)]
    assert rows(out, "SELECT run, outcome, included FROM runs") == [(1, "published", 14)]


def test_other_programs_can_read_the_parquet_files(shop, out):
    data = out / "report" / "data"
    joined = (
        f"SELECT count(*) FROM '{data}/links.parquet' JOIN '{data}/urls.parquet' ON id = target_id WHERE status = 404"
    )
    assert duckdb.sql(joined).fetchall() == [(12,)]
    assert duckdb.sql(f"SELECT url FROM '{data}/pages.parquet'").fetchall() == rows(out, "SELECT url FROM pages")
    assert duckdb.sql(f"SELECT run, outcome FROM '{data}/runs.parquet'").fetchall() == [(1, "published")]


def test_a_url_in_two_sitemaps_counts_for_both(shop):
    assert [(shop.path(file.name), file.orphans) for file in shop.summary.sitemaps] == [("/a.xml", 1), ("/b.xml", 1)]
    finding = shop.finding("orphan", "/lone")
    assert finding["sources"] == [{"url": shop.origin + name} for name in ("/a.xml", "/b.xml")]
    assert (finding["source_count"], shop.summary.orphans) == (2, 1)


def test_every_page_with_a_broken_link_is_named(shop, out, capsys):
    link = {"anchor": "Our prices", "target": shop.origin + "/prices", "status": "404", "kind": "page"}
    assert shop.table("broken-links.csv") == [{"source": shop.origin + post, **link} for post in POSTS]
    assert len(api.explain("/prices", out).linked_from) == 5
    assert main(["explain", "/prices", "--all", "--json", "--out", str(out)]) == 0
    assert [shop.path(each["url"]) for each in json.loads(capsys.readouterr().out)["linked_from"]] == POSTS


def test_a_link_to_a_redirect_that_never_arrives_is_broken(crawl):
    routes = {
        "/lost": redirect("/nowhere"),
        "/loop": redirect("/loop"),
        "/fine": redirect("/"),
        "/shut": plain("", 403),
    }
    result = crawl({"/": page(*routes)} | routes)
    broken = {result.path(row["target"]): row["status"] for row in result.table("broken-links.csv")}
    assert broken == {"/loop": "redirect-loop", "/lost": "404"}


def test_query_prints_three_formats_in_which_text_stays_text(crawl, out, capsys):
    crawl({"/": page(title="=1+1\x9b")})

    def printed(*flags):
        assert (
            main(["query", "SELECT title, -1 AS n, noindex, error, 2.5 AS n FROM pages", "--out", str(out), *flags])
            == 0
        )
        return capsys.readouterr().out

    assert printed().split() == ["title", "n", "noindex", "error", "n_1", r"=1+1\x9b", "-1", "false", "2.5"]
    assert printed("--format", "csv") == "title,n,noindex,error,n_1\n'=1+1\\x9b,-1,false,,2.5\n"
    assert printed("--format", "jsonl") == '{"title":"=1+1\\u009b","n":-1,"noindex":false,"error":null,"n_1":2.5}\n'


def test_query_only_reads_the_tables(crawl, out, tmp_path, capsys):
    crawl(hub(["/a"]))
    (tmp_path / "other.csv").write_text("a\n1\n")
    before = contents(tmp_path)
    (table,) = (out / "state").rglob("pages.parquet")
    for sql in (
        f"COPY pages TO '{tmp_path}/copy.csv'",
        f"COPY (SELECT 1) TO '{table}'",
        f"EXPLAIN ANALYZE COPY (SELECT 1) TO '{table}'",
        f"SELECT 1; COPY (SELECT 1) TO '{table}'",
        f"COPY (PIVOT pages ON status USING count(*)) TO '{table}'",
        f"ATTACH '{tmp_path}/new.db'",
        f"FROM '{tmp_path}/other.csv'",
        "DROP VIEW pages",
        "SET enable_external_access = true",
        "SELECT title::INTEGER FROM pages",
        "",
    ):
        with pytest.raises(api.UsageError):
            api.query(sql, out)
    assert contents(tmp_path) == before
    assert api.query("PIVOT pages ON status USING count(*) GROUP BY reach;", out) == [{"reach": "linked", "200": 2}]
    assert api.query("EXPLAIN FROM pages", out)
    assert main(["query", "SELECT titel FROM pages", "--out", str(out)]) == 2 and "titel" in capsys.readouterr().err


def test_the_last_results_can_be_read_while_a_crawl_runs(serve, crawl, out):
    site = serve(hub(POSTS))
    crawl(site)
    seen = []

    def read_meanwhile(_):
        seen.append((rows(out, "SELECT count(*) FROM pages WHERE status = 200"), api.explain(POSTS[0], out).status))
        return page("/")

    site.routes |= {POSTS[0]: plain("", 404), POSTS[-1]: read_meanwhile}
    crawl(site)
    assert seen[0] == ([(13,)], 200) and api.explain(POSTS[0], out).status == 404


def test_the_runs_can_be_queried_before_any_has_finished(crawl, out):
    with pytest.raises(api.JobError):
        crawl({"/": plain("", 500)})
    assert rows(out, "SELECT outcome FROM runs") == [("failed",)]
    with pytest.raises(api.JobError, match="has finished yet"):
        api.query("FROM pages", out)


def test_a_folder_may_have_any_name_and_a_relative_path(crawl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "below").mkdir()
    out = Path("below", "..", "it's [a] site", "env=test*")
    for _ in range(2):
        result = crawl(hub(["/a"], "/missing"), out=out, force=True, public_url="https://shop.example")
    assert api.query("FROM pages", out) == list(result.pages.values()) and api.diff(out, out).added == []


def test_the_queries_of_the_manual_answer_on_the_demo(out):
    for _ in range(2):
        assert sitechart("demo", "--out", out).returncode == 0
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "queries.md").read_text(encoding="utf-8"), re.S)
    assert len(queries) == 10
    assert [sql for sql in queries if not api.query(sql, out)] == []


def test_the_manual_has_every_column(shop, out):
    manual = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("queries.md", "output.md"))
    tables = ("pages", "links", "findings", "listings", "redirects", "changes", "runs", "resources", "extracted")
    tables += ("suggestions", "broken_fragments", "traffic")
    columns = [(table, row["column_name"]) for table in tables for row in api.query(f"DESCRIBE {table}", out)]
    assert [column for column in columns if f"`{column[1]}`" not in manual] == []


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}


def test_a_workbook_has_a_sheet_for_each_kind_of_finding_and_no_formula(crawl, out, tmp_path):
    markup = "<r><t>a</t></r></is></c><c><f>1+1</f></c><c><is><r></r>"
    result = crawl({"/": page("/gone", "/a", title="=1+1"), "/a": page("/", title=markup.replace("<", "&lt;"))})
    assert main(["export", "xlsx", "--out", str(out), "--to", str(tmp_path / "audit.xlsx")]) == 0
    book = sheets(tmp_path / "audit.xlsx")
    assert list(book) == ["Summary", "Pages", "Every broken link", "broken-link"]
    assert [row[6].strip() for row in book["Pages"]] == ["title", "=1+1", markup, ""]
    assert book["broken-link"][1][0] == result.origin + "/gone" and ["URLs found", 3] in [
        r[:2] for r in book["Summary"]
    ]
    with zipfile.ZipFile(tmp_path / "audit.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_a_workbook_says_what_does_not_fit(shop, out, tmp_path, monkeypatch):
    monkeypatch.setattr("crawler.limits.SHEET_ROWS", 14)
    (note,) = api.export_xlsx(out, tmp_path / "audit.xlsx")
    book = sheets(tmp_path / "audit.xlsx")
    assert "13 of its 15 rows" in note and len(book["Pages"]) == 14 and note in [row[1] for row in book["Summary"]]
    with pytest.raises(api.JobError, match="cannot write"):
        api.export_xlsx(out, tmp_path / "no such folder" / "audit.xlsx")


def test_exported_links_are_csv_whatever_their_text(crawl, out, tmp_path):
    result = crawl({"/": page(body='<a href="/a,b">say "hi", \x1b[2J</a><a href="/c"></a>'), "*": page()})
    api.export_links(out, file := io.StringIO())
    home = result.origin + "/"
    wanted = [[home, home + "a,b", r'say "hi", \x1b[2J', "false"], [home, home + "c", "", "false"]]
    assert list(csv.reader(file.getvalue().splitlines()))[1:] == wanted
    assert main(["export", "links", "--out", str(out), "--to", str(tmp_path / "links.csv")]) == 0
    assert (tmp_path / "links.csv").read_text(encoding="utf-8-sig") == file.getvalue()


def test_chunks_change_no_result(serve, crawl, out, monkeypatch):
    site = serve(
        {"/": page(*POSTS), "/sitemap.xml": urlset(*POSTS)} | {post: page(post + "/x", "/y") for post in POSTS}
    )
    crawl(site)
    names = ("pages.jsonl", "findings.jsonl", "broken-links.csv", "data/links.parquet", "data/listings.parquet")
    whole = [(out / "report" / name).read_bytes() for name in names]
    for name in ("url_table.CHUNK_ROWS", "link_tables._CHUNK_LINKS", "finding_table._IDS_AT_ONCE"):
        monkeypatch.setattr(f"crawler.tables.writing.{name}", 3)
    monkeypatch.setattr("crawler.tables.database.CHUNK_ROWS", 3)
    monkeypatch.setattr("crawler.tables.writing._reuse_link_tables", lambda *_: 0)
    api.build(out)
    assert [(out / "report" / name).read_bytes() for name in names] == whole
    assert not list(out.rglob("*.part"))


def test_a_job_on_the_second_connection_gives_its_result_or_its_error(tmp_path):
    with connect(tmp_path, megabytes=16, threads=1) as db:
        squares = [db.later(Database.value, f"SELECT {number} ** 2") for number in range(20)]
        db.wait()
        assert [square.result(0) for square in squares] == [number**2 for number in range(20)]
        db.later(Database.run, "FROM missing")
        with pytest.raises(duckdb.CatalogException):
            db.wait()


def test_an_error_ends_the_jobs_on_the_second_connection(tmp_path):
    with pytest.raises(ZeroDivisionError), connect(tmp_path, megabytes=16, threads=1) as db:
        begun = threading.Event()
        endless = db.later(
            lambda second: begun.set() or second.run("SELECT sum(hash(range)) FROM range(10000000000000)")
        )
        unwanted = db.later(Database.run, "SELECT 1")
        begun.wait()
        raise ZeroDivisionError
    assert isinstance(endless.exception(0), duckdb.InterruptException) and not unwanted.done()


def test_the_first_five_links_to_each_url_are_marked_across_chunks():
    targets = np.random.default_rng(7).integers(0, 40, 300).astype(np.uint32)
    named = np.zeros(40, np.uint8)
    marks = np.concatenate([first_few(chunk, named) for chunk in np.split(targets, [10, 11, 150])])
    assert marks.tolist() == [(targets[:index] == target).sum() < 5 for index, target in enumerate(targets)]


def test_a_query_that_cannot_spill_gets_more_memory(tmp_path):
    with connect(tmp_path, megabytes=16, threads=1) as db:
        assert db.value("SELECT len(list(range)) FROM range(4000000)") == 4_000_000
        assert db.value("SELECT current_setting('memory_limit')") == "15.2 MiB"
        assert not db.value("SELECT current_setting('autoinstall_known_extensions')")


def test_neither_help_nor_a_worker_imports_the_heavy_libraries():

    script = (
        "import sys, crawler.cli.main, crawler.crawl.workers.process; print({'duckdb', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
