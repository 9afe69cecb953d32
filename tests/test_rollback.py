"""Going back to earlier sitemaps, and staying there."""

import json
from array import array

import pytest

from crawler import api
from crawler.store.runs import read_runs
from crawler.store.state import open_store
from crawler.summary.record import RefusalKind
from loopback import hub, numbered
from offline import ORIGIN, OfflineSite
from results import contents, sitechart

BLOG = numbered("blog", 14)


def published(site, routes):
    site.routes = routes
    site.crawl()
    return contents(site.out / "sitemaps")


def test_rollback_goes_back_and_forth(out):
    site = OfflineSite(out, {})
    first = published(site, hub(BLOG[:5]))
    with pytest.raises(api.JobError, match="no earlier sitemaps"):
        api.rollback(out)
    published(site, hub(BLOG))
    second = published(site, hub(BLOG))
    assert [contents(api.rollback(out)) for _ in range(2)] == [first, second]


def test_a_rollback_holds_until_a_run_is_forced(serve, crawl, out):
    site = serve(hub(BLOG))
    good = contents(crawl(site).folder)
    site.routes = hub(BLOG[2:])
    crawl(site)
    api.rollback(out)
    assert [run.published for run in read_runs(out)] == [True, False]
    status = json.loads((out / "status.json").read_bytes())
    assert (status["outcome"], status["run"], status["included"]) == ("rolled-back", 1, 15)
    held = crawl(site).summary
    assert "rollback" in held.refusal and held.held and contents(out / "sitemaps") == good
    assert api.build(out, force=True).change.removed == 2


def test_the_hold_stops_a_build_too_and_ends_with_force(out):
    site = OfflineSite(out, {})
    published(site, hub(BLOG))
    published(site, hub(BLOG[2:]))
    api.rollback(out)
    assert site.build().refusal.kind is RefusalKind.ROLLBACK
    assert not site.build(force=True).refusal and not site.crawl().refusal


def test_any_of_the_last_ten_can_be_restored(out):
    site = OfflineSite(out, {})
    files = {run: published(site, hub(BLOG[: min(run, 12)])) for run in range(1, 14)}  # the last run changes nothing
    with pytest.raises(api.JobError, match=r"run 1 published. .* runs 2, 3, .*11$"):
        api.rollback(out, to=1)
    for run in (2, 7, 7, 13, 12, 3):
        assert contents(api.rollback(out, to=run)) == files[run], run
    assert len(list((out / "state").glob("set-*"))) == 10


def test_a_runs_number_leads_to_what_it_published_and_not_to_a_later_build(out):
    site = OfflineSite(out, {})
    crawled = published(site, hub(BLOG))
    site.build(gzip=True)
    assert contents(api.rollback(out, to=1)) == crawled


def test_urls_of_old_sitemaps_keep_their_identity(out, days_pass):
    site = OfflineSite(out, {})
    for year in range(4):
        published(site, hub([*BLOG, f"/year-{year}"]))
        days_pass(91)
    api.rollback(out, to=1)
    site.crawl(force=True)
    with open_store(out) as store:
        assert store.urls.texts(array("I", store.changes.get().removed)) == [ORIGIN + "/year-0"]


def test_a_rollback_is_uploaded_by_itself_or_by_the_next_run(out, tmp_path):
    site = OfflineSite(out, {})
    published(site, hub(["/a"]))
    published(site, hub(["/a", "/b"]))
    assert sitechart("rollback", "--out", out, "--to", 1, "--after-publish", "exit 9").returncode == 5
    for _ in range(2):
        assert not api.build(out, after_publish=f"echo up >> {tmp_path / 'log'}").published
    assert (tmp_path / "log").read_text().split() == ["up"]
