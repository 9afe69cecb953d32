"""The pace, on a clock that the test holds, and throttling on real sockets."""

import threading

import pytest

from crawler import api
from crawler.crawl.workers.throttle import Throttle
from loopback import hub, in_turn, numbered, page, plain


def answer(throttle, count, latency):
    for _ in range(count):
        throttle.succeeded(latency(throttle.connections))
    return throttle.connections


def test_it_starts_low_and_rises_while_latency_is_flat():
    throttle = Throttle("h", 16)
    assert throttle.connections == 2 and answer(throttle, 60, lambda _: 0.05) == 16


def test_it_stays_near_what_a_small_server_can_take():
    throttle = Throttle("h", 64)
    limits = [answer(throttle, 20, lambda limit: 0.05 * max(1, limit / 4)) for _ in range(100)]
    assert max(limits[20:]) <= 10


def test_a_slow_part_of_the_site_does_not_lower_it_for_good():
    throttle = Throttle("h", 16)
    answer(throttle, 100, lambda _: 0.01)
    assert answer(throttle, 200, lambda _: 0.3) == 16


def test_errors_never_speed_it_up():
    throttle = Throttle("h", 16)
    for _ in range(100):
        throttle.failed()
    assert throttle.connections == 1


def test_a_rate_allows_no_burst_after_a_lull():
    throttle = Throttle("h", 8, 2)
    throttle.sent(0)
    throttle.sent(100)
    assert throttle.not_before == pytest.approx(100.5, abs=0.01)


def test_pauses_follow_retry_after_and_else_grow():
    throttle = Throttle("h", 8)
    throttle.throttled(now=10, sent=9, retry_after=7)
    assert throttle.not_before == 17
    pauses = []
    for now in (20, 40, 60):
        throttle.throttled(now, sent=now - 1, retry_after=None)
        pauses.append(throttle.not_before - now)
    assert pauses == [2, 4, 8]


def test_concurrency_is_a_ceiling_for_all_workers_together(serve, crawl):
    lock, under_way, seen = threading.Lock(), [], []

    def slow(request):
        with lock:
            under_way.append(request)
            seen.append(len(under_way))
        site.closing.wait(0.02)
        with lock:
            under_way.pop()
        return page()

    paths = numbered("p", 80)
    site = serve({"/": page(*paths)} | dict.fromkeys(paths, slow))
    assert len(crawl(site, concurrency=5, workers=3).listed) == 81 and 2 <= max(seen) <= 5


def test_crawl_delay_sets_the_pace(serve, out):
    site, said = serve(hub(["/a"]) | {"/robots.txt": plain("User-agent: *\nCrawl-delay: 0.05")}), []
    api.crawl(site.url, api.Options(out=out), on_progress=lambda progress: said.append(progress.message))
    assert "robots.txt asks for 0.05 s between requests." in said


@pytest.mark.parametrize("refusal", [plain("", 429), plain("", 503, (("Retry-After", "1"),))])
def test_throttling_loses_no_page_even_without_retries(crawl, refusal):
    assert crawl(hub(["/a", "/b"]) | {"/a": in_turn(refusal, refusal, page())}).listed == {"/", "/a", "/b"}


def test_one_url_that_keeps_giving_503_is_only_a_broken_page(crawl):
    result = crawl(hub(numbered("p", 20), "/broken") | {"/broken": plain("", 503)})
    assert result.reasons == {"/broken": "unavailable"}


def test_a_host_that_asks_for_an_hour_ends_the_run(crawl):
    paths = numbered("p", 20)
    with pytest.raises(api.JobError, match="asks for a pause of 3,600 s"):
        crawl({"/": page(*paths)} | dict.fromkeys(paths, plain("", 429, (("Retry-After", "3600"),))))


def test_a_streak_of_challenges_names_the_protection(serve, crawl):
    site = serve({"/": page(*numbered("p", 200)), "/robots.txt": plain("")})
    site.routes["*"] = plain("Just a moment", 403, (("cf-mitigated", "challenge"),))
    with pytest.raises(api.JobError, match="Cloudflare"):
        crawl(site)
    assert len(site.requests) < 50
