"""The guard: each rule by itself, and then what it holds back on a site."""

import numpy as np
import pytest

from crawler import api
from crawler.limits import DAY
from crawler.model.verdicts import Reason, code_of
from crawler.publish import guard
from crawler.summary.record import RefusalKind
from loopback import hub, numbered, page, plain, redirect, robots_meta, urlset, word
from offline import ORIGIN, OfflineSite
from results import contents

SIZE = 1000
NO_MOVES = guard.Moves(np.zeros(0, np.uint32), np.zeros(0, np.uint32))
PATHS = numbered("p", 30)
NOINDEX = page(head=robots_meta("noindex"))


def flags(ids):
    marked = np.zeros(SIZE, np.bool_)
    marked[list(ids)] = True
    return marked


def published_on(days):
    """`days` gives the URL ids of each day's sitemaps. Gives the days on which they are published."""
    (first, ids), *later = days.items()
    listed = flags(ids)
    since = np.where(listed, guard.LONG_AGO, 0).astype(np.uint32)
    removed_at = np.zeros(SIZE, np.uint32)
    published = [first]
    for day, ids in later:
        now, new = 1_800_000_000 + int(day * DAY), flags(ids)
        baseline = guard.baseline(since, listed, removed_at, now)
        lost = baseline & ~new
        if not guard.is_collapse(lost.sum(), baseline.sum(), 20):
            since = guard.next_guarded_since(lost, since, new, NO_MOVES, now)
            removed_at[listed & ~new] = now
            listed = new
            published.append(day)
    return published


@pytest.mark.parametrize(
    ("lost", "total", "max_loss", "held"),
    [
        (20, 100, 20, False), (21, 100, 20, True), (21, 100, 25, False), (100, 100, 100, False),
        (10, 30, 20, False), (11, 30, 20, True),
        (4, 8, 20, False), (5, 8, 20, True), (3, 4, 20, True), (2, 3, 20, False), (0, 0, 0, False),
    ],
)  # fmt: skip
def test_what_counts_as_a_collapse(lost, total, max_loss, held):
    assert guard.is_collapse(lost, total, max_loss) == held


def test_new_urls_hide_no_loss():
    assert published_on({0: range(100), 1: range(50, 300)}) == [0]


def test_losses_add_up_for_a_week():
    assert published_on({0: range(100), 1: range(15, 100), 2: range(30, 100), 9: range(30, 100)}) == [0, 1, 9]


def test_a_weekly_run_is_held_against_the_last_one_whatever_the_drift():
    days = {0: range(100), 7: range(15, 100), 13.9: range(30, 100)}
    assert published_on(days) == list(days)


def test_a_night_of_junk_never_becomes_the_baseline():
    days = {day: range(230 if day == 1 else 30) for day in range(20)}
    assert published_on(days) == list(days)


def test_new_urls_are_guarded_once_they_have_stayed_a_week():
    assert published_on({0: range(30), 1: range(80), 9: range(30)}) == [0, 1]


def test_a_url_that_comes_back_is_guarded_at_once():
    assert published_on({0: range(100), 1: range(15, 100), 2: range(100), 3: range(25, 100)}) == [0, 1, 2]


def test_of_many_urls_that_lead_to_one_page_only_one_has_moved():
    successor = np.zeros(SIZE, np.uint32)
    successor[[1, 2, 3, 4, 5, 6, 7, 8]] = [11, 7, 13, 13, 14, 8, 12, 6]  # 2 takes two hops, and 6 is a loop
    moves = guard.find_moves(flags(range(1, 7)), successor, arrivals=flags([11, 12, 13]))
    assert dict(zip(moves.old.tolist(), moves.new.tolist())) == {1: 11, 2: 12, 3: 13}


@pytest.mark.parametrize(("size", "lost", "held"), [(100, 50, True), (100, 49, False), (99, 99, False)])
def test_a_large_section_may_not_lose_half(size, lost, held):
    sections = guard.Groups(["shop", "blog"], flags(range(size)).astype(np.uint32))
    refusal = guard.section_collapse(sections, flags(range(SIZE)), flags(range(lost)), 20)
    assert ("section blog" in refusal.text) if held else refusal is None


def test_each_host_is_guarded_by_itself():
    hosts = guard.Groups(["www.test", "blog.test"], flags(range(20)).astype(np.uint32))
    assert "blog.test" in guard.host_collapse(hosts, flags(range(SIZE)), flags(range(15)), 20).text


@pytest.mark.parametrize(
    ("before", "after", "unlisted", "held"),
    [(31, 631, 600, True), (31, 531, 500, False), (400, 1200, 800, False), (31, 631, 0, False), (0, 900, 900, False)],
)
def test_what_counts_as_an_explosion(before, after, unlisted, held):
    assert bool(guard.explosion(before, after, unlisted)) == held


@pytest.mark.parametrize(
    ("failing", "checked", "published", "held"),
    [(30, 31, 31, True), (15, 31, 31, False), (2, 3, 3, True), (2, 3, 900, False), (60, 100, 900, True)],
)
def test_what_counts_as_an_outage(failing, checked, published, held):
    assert bool(guard.outage(failing, checked, published)) == held


def test_the_main_reasons_come_first():
    codes = np.array([code_of(Reason.GONE), code_of(None), *[code_of(Reason.NOINDEX)] * 3], np.uint8)
    assert (
        guard.with_main_reasons(guard.Refusal(RefusalKind.LOSS, "lost"), codes).text
        == "lost (left out: 3 noindex, 1 gone)"
    )


def test_a_collapse_is_refused_until_forced(serve, crawl, out):
    site = serve(hub(PATHS))
    before = contents(crawl(site).folder)
    site.routes |= dict.fromkeys(PATHS[:20], NOINDEX)
    summary = crawl(site).summary
    assert "20 noindex" in summary.refusal and summary.refusal_kind == "loss" and contents(out / "sitemaps") == before
    assert not api.diff(out).published
    assert api.build(out, force=True).included == 11


def test_a_refusal_lasts_and_forced_sitemaps_are_the_new_baseline(out):
    site = OfflineSite(out, hub(PATHS))
    site.crawl()
    site.routes |= dict.fromkeys(PATHS[:20], NOINDEX)
    assert [site.crawl().refusal.kind for _ in range(2)] == [RefusalKind.LOSS] * 2
    assert len(site.build(force=True).listed) == 11 and not site.crawl().refusal


def test_max_loss_sets_how_much_may_go(out):
    site = OfflineSite(out, hub(PATHS))
    site.crawl()
    site.routes = hub(PATHS[:15])
    assert [not site.crawl(max_loss=most).refusal for most in (45, 50)] == [False, True]


def test_slow_decay_is_measured_against_the_start_of_the_week(out, days_pass):
    paths = numbered("p", 100)
    site, published = OfflineSite(out, hub(paths)), []
    for lost in (0, 15, 30):
        site.routes = hub(paths[lost:])
        published.append(not site.crawl().refusal)
        days_pass(1)
    days_pass(7)
    assert published == [True, True, False] and not site.crawl().refusal


def test_a_section_that_vanishes_is_a_collapse(out):
    site = OfflineSite(out, hub([*numbered("shop", 400), *numbered("blog", 100)]))
    site.crawl()
    site.routes = hub(numbered("shop", 400))
    assert "section blog" in site.crawl().refusal.text


def test_empty_sitemaps_are_never_published(out):
    assert OfflineSite(out, {"/": NOINDEX}).crawl(force=True).refusal.kind is RefusalKind.EMPTY
    assert not (out / "sitemaps").exists()


def test_new_addresses_pass_only_with_redirects_from_the_old(out):
    site = OfflineSite(out, hub(PATHS))
    site.crawl()
    site.routes = hub([f"/new{path}" for path in PATHS])
    assert "lack 30 of the 31" in site.crawl().refusal.text
    site.routes |= {path: redirect(f"/new{path}") for path in PATHS}
    assert not site.crawl().refusal
    site.routes = hub([])
    assert "lack 30 of the 31" in site.crawl().refusal.text


def test_spam_is_held_back_unless_the_sites_own_sitemap_lists_it(out):
    site = OfflineSite(out, hub(PATHS))
    site.crawl()
    more = [f"/{word(number)}" for number in range(510)]
    site.routes = hub([*PATHS, *more])
    assert "grew from 31 to 541" in site.crawl().refusal.text
    site.sitemap = more
    assert not site.crawl().refusal


def test_a_full_crawl_after_a_trial_run_is_no_explosion(out):
    site = OfflineSite(out, hub([f"/{word(number)}" for number in range(530)]))
    assert [not site.crawl(max_pages=most).refusal for most in (10, 1000)] == [True, True]


def test_a_run_in_which_most_published_pages_fail_is_refused(out):
    site = OfflineSite(out, hub(PATHS))
    site.crawl()
    site.routes |= dict.fromkeys(PATHS, plain("No database", 500))
    assert "30 of the 31 published pages" in site.crawl().refusal.text


def test_a_sitemap_that_the_cms_serves_is_the_first_baseline_in_a_web_root(out, tmp_path):
    site = OfflineSite(out, hub(PATHS) | dict.fromkeys(PATHS, NOINDEX), sitemap=["/", *PATHS])
    assert not site.crawl().refusal  # an audit replaces nothing
    assert "30 of the 31" in site.crawl(publish_dir=tmp_path / "www").refusal.text


def test_the_file_being_replaced_is_the_first_baseline(out, tmp_path):
    site = OfflineSite(out, hub(["/a"]))
    (root := tmp_path / "www").mkdir()
    (root / "sitemap.xml").write_text(urlset(*(ORIGIN + path for path in numbered("p", 50))).body)
    assert "50 of the 50" in site.crawl(publish_dir=root).refusal.text
