"""`build` reuses what its options cannot change, and gives what it would have given without that."""

import time
from unittest import mock

import numpy as np
import pytest

from crawler import api
from crawler.audit import responses
from crawler.model import Record
from crawler.stages import stored
from crawler.store.state import open_store
from crawler.tables.reading import open_tables
from crawler.web import dates
from loopback import page
from offline import OfflineSite
from results import Result

ROUTES = {
    "/": page("/a", "/b", "/gone", body='<img src="/missing.png" alt="A rose">'),
    "/a": page("/c"),
    "/b": page("/a"),
    "/c": page(),
}


class Depths(Record, frozen=True):
    depth: np.ndarray


def test_a_result_is_reused_only_for_an_equal_key(out):
    def depths(key, computed):
        return store.reusable.columns("depths", key, Depths, lambda: Depths(np.array(computed))).depth.tolist()

    with open_store(out, create=True) as store:
        store.urls.intern(["/a"])
        assert [depths(1, [0, 5]), depths(1, [0, 6]), depths(2, [0, 7])] == [[0, 5], [0, 5], [0, 7]]
        store.urls.intern(["/b"])
        assert depths(2, [0, 8, 8]) == [0, 7, 0]
        store.reusable.clear()
        assert depths(2, [0, 9, 9]) == [0, 9, 9]


def test_a_later_release_keeps_the_content_verdicts_and_reads_the_responses_again(out, monkeypatch):
    site = OfflineSite(out, ROUTES)
    listed = site.crawl().listed
    monkeypatch.setattr("crawler.store.reuse.__version__", "99")
    monkeypatch.setattr("crawler.audit.content.judge_site", None)
    with mock.patch("crawler.audit.responses._read", wraps=responses._read) as read:
        assert [site.build().listed for _ in range(2)] == [listed, listed]
    assert read.call_count == 1


def links_file(out):
    (path,) = out.glob("state/results/*/links.parquet")
    return path


def pages(out):
    return {url.split("/", 3)[3]: row for url, row in Result(out, "").pages.items()}


def table(out, sql):
    """`api.query` would start a process for each."""
    with open_tables(stored.latest(out)) as tables:
        return tables.db.all(sql)


def test_the_tables_of_links_are_not_written_again(crawl, out):
    crawl(ROUTES)
    links, inode = table(out, "FROM links"), links_file(out).stat().st_ino
    for _ in range(2):  # the second takes them from the first
        api.build(out, omit=["/c$"])
        assert table(out, "FROM links") == links and links_file(out).stat().st_ino == inode
    assert pages(out)["c"]["reason"] == "omitted"


def test_a_damaged_table_of_links_is_written_again(crawl, out):
    crawl(ROUTES)
    links, data = table(out, "FROM links"), links_file(out).read_bytes()
    for damaged in (None, data[:40] + bytes(8) + data[48:]):
        (path := links_file(out)).unlink()
        if damaged:
            path.write_bytes(damaged)
        api.build(out)
        assert table(out, "FROM links") == links


def test_each_build_judges_by_its_own_patterns(out):
    site = OfflineSite(out, ROUTES)
    assert site.crawl().listed == {"/", "/a", "/b", "/c"}
    assert site.build(exclude=["/b$"]).listed == {"/", "/a", "/c"}
    assert site.build().listed == {"/", "/a", "/b", "/c"}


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
    assert len(table(out, "FROM links WHERE target LIKE '%/c'")) == 2


@pytest.mark.parametrize("name", ["pages", "findings", "changes"])
def test_damage_in_the_middle_of_a_table_is_named_and_stops_no_run(crawl, out, name):
    crawl(ROUTES)
    findings = table(out, "FROM findings")
    (path,) = out.glob(f"state/results/*/{name}.parquet")
    data = path.read_bytes()
    footer = int.from_bytes(data[-8:-4], "little") + 8
    path.write_bytes(data[:4] + b"\x15" * (len(data) - footer - 4) + data[-footer:])
    with pytest.raises(api.JobError, match="is damaged"):
        api.query(f"FROM {name}", out)
    assert api.build(out).published and table(out, "FROM findings") == findings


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
