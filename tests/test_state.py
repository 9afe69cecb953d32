"""The state folder: every released format opens, a newer one is refused, and it stays bounded."""

import io
import json
import shutil
import sqlite3
import tarfile
from array import array
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from crawler import api, demo, migrations
from crawler.migrations import steps
from crawler.publish import swap
from crawler.reporting.history import history
from crawler.stages.stored import latest, summary_of
from crawler.store.schema import VERSION
from crawler.store.slot import Slot
from crawler.store.state import ids_in_use, locked, open_store
from crawler.summary.wording import force_advice
from loopback import hub, numbered
from offline import OfflineSite
from results import Result, contents

SITE = "https://garden.example"


def database(out):
    return closing(sqlite3.connect(out / "state" / "crawl.db"))


def unpack(version, out):
    """tests/states/README.md says how each folder was made."""
    with tarfile.open(Path(__file__).with_name("states") / f"{version}.tar.xz") as archive:
        archive.extractall(out.parent, filter="data")


def shape(out):
    with database(out) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = {table: db.execute(f"PRAGMA table_info({table})").fetchall() for table in tables}
        return db.execute("PRAGMA user_version").fetchone(), columns


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_folder_of_each_version_opens_whole(tmp_path, out, version):
    unpack(version, out)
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
    with demo.served() as url:
        summary = api.crawl(url, api.Options(out=out, public_url=demo.PUBLIC, workers=1))
    assert summary.published and Result(out, SITE).lastmods.items() >= stored.lastmods.items()
    with open_store(tmp_path / "new", create=True):
        assert shape(out) == shape(tmp_path / "new")


def test_a_reader_leaves_format_2_to_the_crawl_that_holds_it(out):
    unpack(2, out)
    with locked(out, create=False):
        assert api.diff(out).published and api.history(out)[-1].published
    assert shape(out)[0] == (2,)


def test_the_store_refuses_a_format_that_has_not_been_converted(out):
    unpack(2, out)
    with pytest.raises(api.JobError, match="state format 2"), open_store(out):
        pass


def test_a_step_that_fails_changes_nothing(out, monkeypatch):
    unpack(2, out)
    with database(out) as db:
        before = db.execute("SELECT * FROM record").fetchall()
    monkeypatch.setattr(steps, "drop_format_1_audit", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt), migrations.migrated(out):
        pass
    with database(out) as db:
        assert db.execute("SELECT * FROM record").fetchall() == before and shape(out)[0] == (2,)


@pytest.mark.parametrize("opened_by_format_2", [False, True])
def test_a_swap_that_format_1_had_begun_is_finished(out, opened_by_format_2):
    unpack(1, out)
    www, files = out.parent / "www", contents(out / "sitemaps")
    shutil.copytree(out / "sitemaps", out / "state" / "staged")
    with database(out) as db, db:  # as format 1 left it when it was killed on its way to `--publish-dir www`
        crawl, manifest, earlier = (Slot(db, name, dict).get() for name in ("pass", "ledger", "snapshot"))
        Slot(db, "pass", dict).put(crawl | {"options": crawl["options"] | {"publish_dir": "www"}})
        Slot(db, "next ledger", dict).put(manifest | {"folder": str(www)})
        snapshot = {"place": "set-a" if earlier["place"] == "set-b" else "set-b", "folder": str(www), "names": []}
        journal = {"folder": str(www), "source": "staged", "writes": list(files), "deletes": [], "snapshot": snapshot}
        Slot(db, "journal", dict).put(journal | {"announce": True})
        if opened_by_format_2:
            steps.to_format_2(db)
            db.execute("PRAGMA user_version = 2")
    with migrations.migrated(out) as store:
        assert swap.recover(store) and contents(www) == files
        assert store.unsent.below(SITE, 9) == [SITE + "/about"]
        assert store.crawl.get().options["publish_dir"] == str(www)
        assert store.manifest.get().runs == (1,) and any(store.manifest.get().guarded_since)
        for snapshot in store.kept_snapshots():
            assert snapshot.url_ids == ids_in_use(store.manifest_of(snapshot).get())
    assert [run.outcome for run in api.history(out)] == ["published"]


@pytest.mark.parametrize(("refusal", "advises"), [("they lack 20 of the 31 URLs", True), ("they grew", False)])
def test_a_refusal_that_format_2_stored_keeps_its_advice(out, refusal, advises):
    unpack(2, out)
    path = latest(out).folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"refusal": refusal, "forceable": True}))
    assert ("--max-loss" in force_advice(summary_of(latest(out)))) == advises


def test_a_deleted_history_starts_again_from_the_last_run(out):
    site = OfflineSite(out, hub(["/a"]))
    site.crawl()
    site.crawl()
    (out / "state" / "runs.jsonl").unlink()
    with open_store(out) as store:
        assert [(run.run, run.published) for run in history(store)] == [(1, True)]
        assert store.manifest.get().runs == (1,)


def test_a_newer_format_is_refused_untouched(crawl, out):
    OfflineSite(out, hub(["/a"])).crawl()
    with database(out) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")
    before = contents(out)
    with pytest.raises(api.JobError, match="newer sitechart"):
        crawl({})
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


def test_forgotten_urls_make_room_and_leave_no_trace(out, days_pass):
    site, sizes = OfflineSite(out, {}), []
    for quarter in range(16):
        paths = [*numbered("stays", 25), *numbered(f"quarter-{quarter}", 5)]
        site.routes = hub(paths)
        assert site.crawl().lastmods == dict.fromkeys(["/", *paths])
        with open_store(out) as store:
            assert len(array("I", store.changes.get().added)) == (5 if quarter else 31)
            sizes.append(store.urls.size)
        days_pass(91)
    assert sizes[-1] == sizes[-4]


def test_ids_stay_unique_when_their_table_is_read_again(out):
    with open_store(out, create=True) as store:
        first, gap, last = store.urls.intern(["a", "b", "c"])
        store.pages.forget([], [gap])
        store.commit()
    with open_store(out, create=True) as store:
        assert store.urls.find("a") == first
        store.urls.unload()
        assert store.urls.intern(["d", "e", "c"]) == [gap, last + 1, last]
