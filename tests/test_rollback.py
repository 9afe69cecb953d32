"""Going back to earlier sitemaps, and staying there."""

import json

import pytest

from crawler import api
from crawler.store.runs import read_runs
from loopback import hub, numbered
from results import contents, sitechart

BLOG = numbered("blog", 14)


def test_rollback_goes_back_and_forth(serve, crawl, out):
    site = serve(hub(BLOG[:5]))
    first = contents(crawl(site).folder)
    with pytest.raises(api.JobError, match="no earlier sitemaps"):
        api.rollback(out)
    site.routes |= hub(BLOG)
    crawl(site)
    second = contents(crawl(site).folder)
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
    assert "rollback" in crawl(site).summary.refusal and api.build(out).refusal
    assert contents(out / "sitemaps") == good
    assert api.build(out, force=True).change.removed == 2 and crawl(site).summary.published


@pytest.mark.slow
def test_any_of_the_last_ten_can_be_restored(serve, crawl, out):
    site, published = serve({}), {}
    for run in range(1, 14):
        site.routes = hub(BLOG[: min(run, 12)])  # the last run changes nothing
        published[run] = contents(crawl(site).folder)
    with pytest.raises(api.JobError, match=r"run 1 published. .* runs 2, 3, .*11$"):
        api.rollback(out, to=1)
    for run in (2, 7, 7, 13, 12, 3):
        assert contents(api.rollback(out, to=run)) == published[run], run
    assert len(list((out / "state").glob("set-*"))) == 10


def test_a_runs_number_leads_to_what_it_published_and_not_to_a_later_build(crawl, out):
    crawled = contents(crawl(hub(BLOG)).folder)
    api.build(out, gzip=True)
    assert contents(api.rollback(out, to=1)) == crawled


def test_urls_of_old_sitemaps_keep_their_identity(serve, crawl, out, days_pass):
    site = serve({})
    for year in range(4):
        site.routes = hub([*BLOG, f"/year-{year}"])
        crawl(site)
        days_pass(91)
    api.rollback(out, to=1)
    site.requests.clear()
    assert crawl(site, force=True).summary.change.removed == 1 and site.asked("/year-0")


def test_a_rollback_is_uploaded_by_itself_or_by_the_next_run(serve, crawl, out, tmp_path):
    site = serve(hub(["/a"]))
    crawl(site)
    site.routes = hub(["/a", "/b"])
    crawl(site)
    assert sitechart("rollback", "--out", out, "--to", 1, "--after-publish", "exit 9").returncode == 5
    for _ in range(2):
        assert not crawl(site, after_publish=f"echo up >> {tmp_path / 'log'}").summary.published
    assert (tmp_path / "log").read_text().split() == ["up"]
