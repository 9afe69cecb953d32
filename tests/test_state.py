"""The state folder: every released format opens, a newer one is refused, and it stays bounded."""

import io
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from crawler import api
from crawler.store.schema import MIGRATIONS
from loopback import hub, numbered
from results import Result, contents, sitechart

SITE = "https://garden.example"


def database(out):
    return closing(sqlite3.connect(out / "state" / "crawl.db"))


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_folder_of_each_version_opens_whole(tmp_path, out, version):
    """tests/states/README.md says how each folder was made."""
    with tarfile.open(Path(__file__).with_name("states") / f"{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored, before = Result(out, SITE), contents(out / "sitemaps")
    assert [each.url for each in api.diff(out).removed] == [SITE + "/about"]
    assert api.explain("/plants/foxglove", out).reach == "orphan"
    assert [each.url for each in api.explain("/team", out, all_links=True).linked_from] == [SITE + "/about"]
    api.export_links(out, links := io.StringIO())
    assert f"{SITE}/about,{SITE}/team,Team,false" in links.getvalue().splitlines()
    assert (api.history(out)[-1].published, api.history(out)[-1].included) == (True, len(stored.listed))
    api.build(out)
    rebuilt = Result(out, SITE).pages
    assert contents(out / "sitemaps") == before and rebuilt.keys() == stored.pages.keys()
    assert [path for path, row in stored.pages.items() if not row.items() <= rebuilt[path].items()] == []
    diff = api.diff(out)
    assert ([each.url for each in diff.removed], diff.new_findings, diff.fixed_findings) == ([SITE + "/about"], [], [])
    api.rollback(out)
    assert "/about" in Result(out, SITE).listed
    api.build(out, force=True)
    done = sitechart("demo", "--out", out)
    assert done.returncode == 0 and Result(out, SITE).lastmods.items() >= stored.lastmods.items()


def test_a_newer_format_is_refused_untouched(serve, crawl, out):
    site = serve(hub(["/a"]))
    crawl(site)
    with database(out) as db:
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = contents(out)
    with pytest.raises(api.JobError, match="newer sitechart"):
        crawl(site)
    with pytest.raises(api.JobError, match="newer sitechart"):
        api.explain("/a", out)
    assert contents(out) == before


def test_a_damaged_database_is_named(serve, crawl, out):
    site = serve(hub(["/a"]))
    before = contents(crawl(site).folder)
    (out / "state" / "crawl.db").write_bytes(b"not a database" * 100)
    with pytest.raises(api.JobError, match="is damaged"):
        crawl(site)
    assert contents(out / "sitemaps") == before
    assert api.history(out)[-1].outcome == "failed" and api.explain("/a", out).included


@pytest.mark.slow
def test_forgotten_urls_make_room_and_leave_no_trace(serve, crawl, out, days_pass):
    site, sizes = serve({}), []
    for quarter in range(16):
        paths = [*numbered("stays", 50), *numbered(f"quarter-{quarter}", 5)]
        site.routes = hub(paths)
        result = crawl(site)
        assert result.listed == {"/", *paths} and set(result.lastmods.values()) == {None}
        assert len(api.diff(out).added) == (5 if quarter else 56)
        with database(out) as db:
            sizes.append(db.execute("SELECT max(id) FROM url").fetchone()[0])
        days_pass(91)
    assert sizes[-1] == sizes[-4]
