"""A clock that is wrong for one run: the rule by itself, and then what such a run leaves behind."""

import time
from datetime import datetime
from email.utils import formatdate

import numpy as np
import pytest

from crawler import api
from crawler.limits import DAY
from crawler.publish.manifest import retimed
from crawler.store.clock import Timeline, time_of_run
from crawler.store.published import PublishManifest
from crawler.tables.archive import runs_to_keep
from loopback import Answer, hub, numbered, page, plain, word
from offline import OfflineSite
from results import xml

START = 1_800_000_000
IN_1970 = -START // DAY
PATHS = numbered("p", 30)
REAL_TIME = time.time


def day(number):
    return START + number * DAY


@pytest.mark.parametrize(
    ("runs", "last_site", "clock", "site", "wanted"),
    [
        pytest.param([0, 1], 1, 2, 2, 2, id="right"),
        pytest.param([0, 1], 1, 2, 900, 2, id="the site is ahead"),
        pytest.param([0, 1], -300, 2, -299, 2, id="the site is behind"),
        pytest.param([0, 1], 1, 400, 400, 400, id="a long pause"),
        pytest.param([0, 1], -300, 400, 99, 99, id="a leap that the site did not make"),
        pytest.param([0, 1], 1, 400, None, 400, id="a leap with no site"),
        pytest.param([0, 1], 1, 90_000, None, 1, id="past the end of the columns"),
        pytest.param([0], 0, -365, 1, 1, id="behind the site and one run"),
        pytest.param([0, 1], 1, -365, -365, 1, id="behind, with the site"),
        pytest.param([-366, -365, -364, 0, 1], 1, -365, None, 1, id="behind, among earlier runs"),
        pytest.param([0], 0, IN_1970, None, 0, id="1970"),
        pytest.param([], 0, IN_1970, 3, 3, id="1970 in the first run"),
        pytest.param([0, 400], 400, 2, 2, 2, id="right again, with the site"),
        pytest.param([0, 400, 401, 402], 0, 4, None, 4, id="right again after three nights"),
        pytest.param([400], 0, 1, None, 1, id="right after a wrong first run"),
        pytest.param([400, 401, 402], 2, 3, 3, 3, id="right for the first time"),
    ],
)
def test_the_time_that_a_run_goes_by(runs, last_site, clock, site, wanted):
    earlier = Timeline(tuple(map(day, runs)), day(last_site))
    assert time_of_run(day(clock), 0 if site is None else day(site), earlier, newest_date=0) == day(wanted)


def test_a_clock_that_stays_behind_outvotes_the_runs_before_it():
    times = (day(400), day(401), day(402))
    found = [time_of_run(day(3), 0, Timeline(times, 0, doubted), newest_date=0) for doubted in range(3)]
    assert found == [day(402), day(402), day(3)]


def test_a_published_date_speaks_for_the_only_earlier_run():
    assert time_of_run(day(-365), 0, Timeline((day(0),)), newest_date=day(-10)) == day(0)


def test_every_time_in_a_manifest_comes_back_from_the_future():
    names = ("lastmod", "missed", "removed", "guarded_since")
    packed = np.array([0, day(-3), day(400)], np.uint32).tobytes()
    mended = retimed(PublishManifest(written=day(400), **dict.fromkeys(names, packed)), day(0))
    assert {tuple(np.frombuffer(getattr(mended, name), np.uint32)) for name in names} == {(0, day(-3), day(0) - 1)}


@pytest.mark.parametrize("error", [5000, -5000])
def test_one_wrong_time_costs_no_kept_run(error):
    def kept(wrong_run):
        ended = {}
        for run in range(1, 300):
            ended[run] = day(run + error * (run == wrong_run))
            ended = {each: ended[each] for each in runs_to_keep(ended, ended[run])}
        return set(ended)

    assert kept(wrong_run=200) == kept(wrong_run=None)


def set_clock(monkeypatch, days):
    monkeypatch.setattr(time, "time", lambda: REAL_TIME() + days * DAY)


@pytest.fixture(params=["another machine", "the same machine"])
def site(request, out):
    """A site on the same machine has our clock, however wrong that is."""
    site = OfflineSite(out, hub(PATHS))
    if request.param == "another machine":
        site.clock = REAL_TIME
    return site


def edited(number):
    return page("/", text=f"A wholly new sentence about the {word(number)} of the north and their old trees.")


def seconds(date):
    return datetime.fromisoformat(date).timestamp()


def all_dates(out):
    dates = (each.text for path in (out / "sitemaps").iterdir() for each in xml(path).iterfind(".//{*}lastmod"))
    return list(map(seconds, dates))


WRONG = pytest.mark.parametrize("error", [400, -365, -int(REAL_TIME()) // DAY + 2], ids=["ahead", "behind", "1970"])


@WRONG
def test_dates_outlast_a_wrong_night(site, monkeypatch, error):
    yesterday = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(REAL_TIME() - DAY))
    dated = page("/", head=f'<meta property="article:modified_time" content="{yesterday}">')
    site.routes[PATHS[2]], began = dated, int(REAL_TIME()) - 1
    site.crawl()
    site.crawl()
    site.routes |= {PATHS[0]: edited(0), PATHS[1]: edited(1)}
    set_clock(monkeypatch, error)
    wrong = site.crawl()
    if error < 0 or site.clock is REAL_TIME:
        assert max(all_dates(site.out)) < REAL_TIME() + 5 and "clock" in wrong.problems[0]
    set_clock(monkeypatch, 0)
    site.routes[PATHS[1]] = edited(2)
    result = site.crawl()
    dates = result.lastmods
    assert max(all_dates(site.out)) < REAL_TIME() + 5 and dates[PATHS[2]] == yesterday and not result.problems
    assert began <= seconds(dates[PATHS[0]]) < seconds(dates[PATHS[1]])


@WRONG
def test_grace_and_the_dates_of_removed_urls_outlast_a_wrong_night(site, monkeypatch, error):
    early, late, removed = PATHS[:3]
    site.crawl()
    site.routes[removed] = edited(0)
    date = site.crawl().lastmods[removed]
    site.routes |= {early: plain("", 500), removed: plain("", 404)}
    site.crawl()
    site.routes[late] = plain("", 500)
    for days in (error, 0, 6):
        set_clock(monkeypatch, days)
        assert site.crawl().listed >= {early, late}
    site.routes[removed] = edited(0)
    set_clock(monkeypatch, 8)
    result = site.crawl()
    assert not result.listed & {early, late} and result.lastmods[removed] == date


@WRONG
def test_urls_that_came_on_a_wrong_night_are_guarded_after_a_week(site, monkeypatch, error):
    site.routes = hub(PATHS[:10])
    site.crawl()
    site.crawl()
    site.routes = hub(PATHS)
    for days in (error, 0):
        set_clock(monkeypatch, days)
        site.crawl()
    site.routes = hub(PATHS[:10])
    assert not site.crawl(dry_run=True).refusal
    set_clock(monkeypatch, 8)
    assert "lack 20 of the 31" in site.crawl().refusal.text


@WRONG
def test_the_indexnow_queue_outlasts_a_wrong_night(site, monkeypatch, error):
    site.routes = hub(PATHS[:2])
    site.crawl()
    site.crawl()
    site.routes = hub(PATHS[:3])
    set_clock(monkeypatch, error)
    site.crawl()
    set_clock(monkeypatch, 0)
    assert site.crawl().unsent == {"/", *PATHS[:3]}


def test_a_crawl_goes_by_the_sites_date_header_when_the_clock_has_leapt(serve, crawl, out, monkeypatch):
    monkeypatch.setattr("loopback._Handler.date_time_string", lambda _: formatdate(REAL_TIME(), usegmt=True))
    site = serve(hub(["/a"]))
    crawl(site)
    site.routes["/a"] = edited(0)
    set_clock(monkeypatch, 400)
    assert "clock" in crawl(site).summary.warnings[0] and max(all_dates(out)) < REAL_TIME() + 5


def test_a_download_from_the_future_stands_in_for_no_304(serve, crawl, monkeypatch):
    site = serve(hub([], "/a") | {"/a": Answer("<title>A</title>Text", headers=(("ETag", '"1"'),))})
    crawl(site)
    monkeypatch.setattr(time, "time", lambda: REAL_TIME() - 30 * DAY)  # the worker's clock stays as it is
    crawl(site)
    assert [request.headers["If-None-Match"] for request in site.asked("/a")] == [None, None]


def test_a_build_brings_dates_back_from_the_future(site, monkeypatch):
    site.crawl()
    site.routes[PATHS[0]] = edited(0)
    set_clock(monkeypatch, 30)
    site.crawl()
    assert max(all_dates(site.out)) > REAL_TIME() + DAY
    set_clock(monkeypatch, 0)
    site.build()
    assert max(all_dates(site.out)) <= REAL_TIME()


def test_a_crawl_that_was_interrupted_in_the_future_is_not_resumed(serve, out, monkeypatch):
    def interrupt(progress):
        if progress.stage == "auditing":
            raise KeyboardInterrupt

    site = serve(hub(["/a"]))
    for days in (30, 0):
        set_clock(monkeypatch, days)
        with pytest.raises(KeyboardInterrupt):
            api.crawl(site.url, api.Options(out=out, retries=0, workers=1), on_progress=interrupt)
    assert len(site.asked("/a")) == 2
