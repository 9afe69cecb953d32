"""`build` reuses what its options cannot change, and gives what it would have given without that."""

import time

import pytest

from crawler import api
from crawler.web import dates
from loopback import page

ROUTES = {
    "/": page("/a", "/b", "/gone", body='<img src="/missing.png" alt="A rose">'),
    "/a": page("/c"),
    "/b": page("/a"),
    "/c": page(),
}


def links_file(out):
    (path,) = out.glob("state/results/*/links.parquet")
    return path


def pages(out):
    return {row["url"].split("/", 3)[3]: row for row in api.query("FROM pages", out)}


def test_the_tables_of_links_are_not_written_again(crawl, out):
    crawl(ROUTES)
    links, inode = api.query("FROM links", out), links_file(out).stat().st_ino
    for _ in range(2):
        api.build(out, omit=["/c$"])
        assert api.query("FROM links", out) == links and links_file(out).stat().st_ino == inode
    assert pages(out)["c"]["reason"] == "omitted"


@pytest.mark.parametrize("damage", ["removed", "emptied", "altered"])
def test_a_damaged_table_of_links_is_written_again(crawl, out, damage):
    crawl(ROUTES)
    links, path = api.query("FROM links", out), links_file(out)
    data = path.read_bytes()
    path.unlink()
    if damage != "removed":
        path.write_bytes(b"" if damage == "emptied" else data[:40] + bytes(8) + data[48:])
    api.build(out)
    assert api.query("FROM links", out) == links


def test_each_build_judges_by_its_own_patterns(crawl, out):
    crawl(ROUTES)
    crawled = pages(out)
    api.build(out, exclude=["/b$"], force=True)
    assert pages(out)["b"]["reason"] == "excluded"
    api.build(out, exclude=[], force=True)
    assert pages(out) == crawled


def test_a_page_can_expire_between_the_crawl_and_a_build(crawl, out, days_pass):
    expiry = f'<meta name="robots" content="unavailable_after: {dates.w3c(int(time.time()) + 86_400)}">'
    crawl(ROUTES | {"/a": page("/c", head=expiry)})
    assert pages(out)["a"]["included"]
    days_pass(2)
    summary = api.build(out, force=True)
    assert pages(out)["a"]["reason"] == "noindex" and pages(out)["a"]["noindex"]
    assert "only-from-noindex" in summary.findings


def test_a_build_after_a_second_crawl_has_that_crawls_links(serve, crawl, out):
    site = serve(dict(ROUTES))
    crawl(site)
    site.routes["/b"] = page("/c")
    crawl(site)
    api.build(out)
    assert [pages(out)[path]["inlinks"] for path in "ac"] == [1, 2]
    assert len(api.query("FROM links WHERE target LIKE '%/c'", out)) == 2


@pytest.mark.parametrize("table", ["pages", "findings", "changes"])
def test_damage_in_the_middle_of_a_table_is_named_and_stops_no_run(crawl, out, table):
    crawl(ROUTES)
    findings = api.query("FROM findings", out)
    (path,) = out.glob(f"state/results/*/{table}.parquet")
    data = path.read_bytes()
    footer = int.from_bytes(data[-8:-4], "little") + 8
    path.write_bytes(data[:4] + b"\x15" * (len(data) - footer - 4) + data[-footer:])
    with pytest.raises(api.JobError, match="is damaged"):
        api.query(f"FROM {table}", out)
    assert api.build(out).published and api.query("FROM findings", out) == findings


def test_traffic_can_be_taken_out_again(crawl, out, tmp_path):
    result = crawl(ROUTES)
    log, export = tmp_path / "access.log", tmp_path / "Pages.csv"
    log.write_text('192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "Googlebot/2.1"\n')
    export.write_text(f"Top pages,Clicks,Impressions\n{result.origin}/a,3,40\n")
    kept = []
    for changes in ({"access_log": [log], "search_console": [export]}, {}, {"access_log": []}, {"search_console": []}):
        api.build(out, **changes)
        kept.append((pages(out)["a"]["bot_hits"], pages(out)["a"]["clicks"]))
    assert kept == [(1, 3), (1, 3), (None, 3), (None, None)]
