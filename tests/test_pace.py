"""The pace: the rule alone, then against simulated servers on a clock that jumps, then on real sockets."""

import asyncio
import math
import random
import threading
from collections import Counter, defaultdict
from itertools import cycle, groupby, pairwise
from statistics import fmean

import pytest
from msgspec import msgpack

from crawler import api, limits
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.dispatch.host_queue import Host, HostDownError, PendingJob, Purpose
from crawler.crawl.dispatch.pace import Throttle
from crawler.crawl.site_hosts import SiteHosts, first_config
from crawler.crawl.workers.messages import FileJob, Job, Result, WorkerCommand, WorkerUpdate
from crawler.crawl.workers.pool import Pool
from crawler.fetch.config import ClientConfig
from crawler.model.pages import ContentKind, Download, PageData, ParseResult
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Site
from crawler.web.urls import origin_of
from loopback import hub, in_turn, numbered, page, plain
from results import sitechart
from simulation import JumpingLoop

ORIGIN, OTHER = "https://garden.example", "https://shop.example"


# The throttle


def answer(throttle, count, latency):
    for _ in range(count):
        throttle.succeeded(seconds := latency(throttle.connections), seconds, now=0)
    return throttle.connections


def test_it_starts_low_and_rises_while_latency_is_flat():
    throttle = Throttle(ORIGIN, 16)
    assert throttle.connections == 2 and answer(throttle, 60, lambda _: 0.05) == 16


def test_it_stays_near_what_a_small_server_can_take():
    throttle = Throttle(ORIGIN, 64)
    limits = [answer(throttle, 20, lambda limit: 0.05 * max(1, limit / 4)) for _ in range(100)]
    assert max(limits[20:]) <= 10


@pytest.mark.parametrize(("lacks_work", "most"), [(False, 4), (True, 32)])
def test_it_does_not_rise_while_two_connections_give_all_the_responses(lacks_work, most):
    """A server that takes its newest request first answers quickly at any pace, and lets the other requests starve."""
    throttle = Throttle(ORIGIN, 32)
    for number in range(400):
        if lacks_work:
            throttle.lacks_work()
        throttle.succeeded(0.04, 0.04, now=number * 0.02)
    assert throttle.connections == most


def test_it_rises_slowly_while_half_of_the_responses_are_slow():
    """They may be slow pages, or be waiting in a queue that the others have jumped."""
    throttle, latencies = Throttle(ORIGIN, 16), cycle([0.03, 0.2])
    assert answer(throttle, 4, lambda _: 0.03) == 4
    assert answer(throttle, 40, lambda _: next(latencies)) <= 8
    assert answer(throttle, 300, lambda _: next(latencies)) == 16


def test_a_slow_part_of_the_site_does_not_lower_it_for_good():
    throttle = Throttle(ORIGIN, 16)
    answer(throttle, 100, lambda _: 0.01)
    assert answer(throttle, 200, lambda _: 0.3) == 16


def test_it_starts_from_half_of_the_last_pace_unless_that_was_throttled():
    throttle, next_night, gentler = Throttle(ORIGIN, 16), Throttle(ORIGIN, 16), Throttle(ORIGIN, 3)
    answer(throttle, 60, lambda _: 0.05)
    next_night.start_from(throttle.proven_connections)
    gentler.start_from(throttle.proven_connections)
    throttle.throttled(now=10, sent=9, retry_after=1)
    assert (next_night.connections, gentler.connections, throttle.proven_connections) == (8, 3, 0)


def test_errors_never_speed_it_up():
    throttle = Throttle(ORIGIN, 16)
    for _ in range(100):
        throttle.failed()
    assert throttle.connections == 1


def test_it_does_not_rise_while_a_quarter_of_the_requests_fail():
    throttle = Throttle(ORIGIN, 16)
    for _ in range(50):
        throttle.failed()
        answer(throttle, 3, lambda _: 0.05)
    assert throttle.connections == 2


def test_files_that_have_no_latency_do_not_make_a_slow_site_look_loaded():
    throttle = Throttle(ORIGIN, 16)
    answer(throttle, 4, lambda _: 0.0)
    assert min(answer(throttle, 1, lambda _: 0.3) for _ in range(3)) == 2
    assert answer(throttle, 30, lambda _: 0.3) == 16


def test_a_slower_part_of_the_site_does_not_end_the_doubling():
    throttle = Throttle(ORIGIN, 64)
    answer(throttle, 4, lambda _: 0.02)
    steps = [answer(throttle, 1, lambda _: 0.2) for _ in range(250)]
    assert [connections for connections, _ in groupby(steps)] == [4, 2, 4, 8, 16, 32, 64]


def test_the_worked_example():
    throttle = Throttle(ORIGIN, 64)
    steps = [answer(throttle, 1, lambda connections: 0.1 * max(1, connections / 4)) for _ in range(150)]
    assert [connections for connections, _ in groupby(steps)][:8] == [2, 4, 8, 4, 5, 6, 7, 3]


def test_a_learned_rate_limit_recovers():
    throttle = Throttle(ORIGIN, 8)
    throttle.throttled(now=0, sent=0, retry_after=1)
    answer(throttle, 20, lambda _: 0.05)
    throttle.throttled(now=2, sent=2, retry_after=1)
    assert 1 / throttle.delay == pytest.approx(8.5)  # 20 got through in two seconds, less a margin

    seconds = 0
    while throttle.delay and seconds < 600:
        seconds += throttle.delay
        answer(throttle, 1, lambda _: 0.05)
    assert 30 < seconds < 90


def test_a_rate_allows_no_burst_after_a_lull():
    throttle = Throttle(ORIGIN, 8, 2)
    throttle.sent(0)
    throttle.sent(100)
    assert throttle.not_before == pytest.approx(100.5, abs=0.01)


def test_pauses_follow_retry_after_and_else_grow():
    throttle = Throttle(ORIGIN, 8)
    throttle.throttled(now=10, sent=9, retry_after=7)
    assert throttle.not_before == 17
    pauses = []
    for now in (20, 40, 60):
        throttle.throttled(now, sent=now - 1, retry_after=None)
        pauses.append(throttle.not_before - now)
    assert pauses == [2, 4, 8]


# The retry policy, row by row


def review(host, pending, now, status, retry_after=None):
    pending.sent = now - 0.01
    return host.review(pending, Result(1, ParseResult(PageData(status)), retry_after=retry_after), now)


def job_at(host):
    return PendingJob(Job(1, ORIGIN + "/a"), host)


@pytest.fixture
def host():
    host = Host(ORIGIN, 0, Throttle(ORIGIN, 8), retries=2)
    review(host, job_at(host), 0, 200)
    return host


def test_a_rate_limit_pauses_the_host_and_keeps_the_url(host):
    assert (review(host, job_at(host), 10, 429, retry_after=5), host.throttle.not_before) == (0, 15)


def test_a_url_that_is_refused_while_others_succeed_waits_alone(host):
    broken = job_at(host)
    review(host, broken, 10, 503)
    review(host, job_at(host), 12, 200)
    assert [review(host, broken, now, 503) for now in (13, 20, 30)] == [1, 2, None]
    assert review(host, job_at(host), 40, 503) == 1 and host.throttle.not_before == 11


def test_a_host_that_never_stops_throttling_is_given_up(host):
    host.set_essential(True)
    for pause in range(1, limits.THROTTLE_STREAK):
        review(host, job_at(host), pause * 100, 429)
    with pytest.raises(HostDownError, match="keeps answering 429"):
        review(host, job_at(host), 1000, 429)


def test_another_host_may_not_hold_up_the_crawl_for_long(host):
    with pytest.raises(HostDownError, match="pause of 120 s"):
        review(host, job_at(host), 10, 429, retry_after=120)


def test_a_probe_that_fails_costs_nothing(host):
    probe = PendingJob(Job(0, ORIGIN + "/made-up"), host, purpose=Purpose.PROBE)
    assert [review(host, probe, 1, status) for status in (500, 503)] == [None, None] and not host.throttle.not_before


def test_other_failures_use_up_the_retries(host):
    failing = job_at(host)
    assert [review(host, failing, now, 502) for now in (1, 2, 3)] == [0.5, 1, None]


# The dispatcher, with workers that are stand-ins and a clock that jumps


async def steady(url):
    """A server gives a status and a Retry-After."""
    await asyncio.sleep(0.01)
    return 200, None


class FakeWorker:
    """Answers with `robots`, or as `server` says with a page of its own. Like the real one, it keeps to its quotas."""

    def __init__(self, log, robots, server=steady):
        self.log, self.robots, self.server, self.updates = log, robots, server, asyncio.Queue()
        self.quotas, self.waiting, self.running = {}, defaultdict(list), defaultdict(set)
        self.report()

    def report(self, results=(), returned=()):
        self.updates.put_nowait(msgpack.encode(WorkerUpdate(list(results), [serial for serial, _ in returned])))

    def send(self, data):
        command = msgpack.decode(data, type=WorkerCommand)
        self.quotas |= command.quotas
        for serial, job in command.jobs:
            self.waiting[origin_of(job.url)].append((serial, job))
        for origin in list(self.waiting):
            if origin in command.paused or not self.quotas[origin].connections:
                self.report(returned=self.waiting.pop(origin))
            self.begin(origin)

    def begin(self, origin):
        while self.waiting.get(origin) and len(self.running[origin]) < self.quotas[origin].connections:
            self.running[origin].add(asyncio.create_task(self.work(origin, *self.waiting[origin].pop(0))))

    async def work(self, origin, serial, job):
        if isinstance(job, FileJob):
            await steady(job.url)
            result = Result(0, ParseResult(PageData(200)), download=Download(job.url, PageData(200), self.robots))
        else:
            self.log.append((sent := now(), job.url, self))
            status, wait = await self.server(job.url)
            reading = ParseResult(PageData(status, kind=ContentKind.HTML))
            result = Result(job.id, reading, now() - sent, wait, outline=job.id, seconds=now() - sent)
        self.running[origin].remove(asyncio.current_task())
        self.report([(serial, result)], self.waiting.pop(origin, ()) if result.reading.facts.throttled else ())
        self.begin(origin)

    async def receive(self):
        return await self.updates.get()

    async def close(self):
        pass


def now():
    return asyncio.get_running_loop().time()


def simulate(script, robots="", server=steady, statuses=None, **options):
    """Runs `script(dispatcher)` once robots.txt has been read. Gives the time, URL and worker of each page request.

    `statuses` gets the final status of each job, by its id.
    """
    log, settings, statuses = [], api.Options(**options), {} if statuses is None else statuses

    async def open_worker():
        return FakeWorker(log, robots.encode(), server)

    async def main():
        async with Dispatcher(Pool(open_worker, 2, 2), settings, print) as dispatcher:
            config = first_config(Site((ORIGIN + "/",)), ClientConfig("test", 5), ExtractionOptions(), settings)
            await SiteHosts(dispatcher, settings, config, ORIGIN + "/").enter(ORIGIN + "/")
            script(dispatcher)
            while not dispatcher.idle:
                await dispatcher.wait()
                statuses.update((result.id, result.reading.facts.status) for result in dispatcher.finished())

    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        runner.run(main())
    return log


def jobs(origin, count, first=1):
    return [Job(number, f"{origin}/{number}") for number in range(first, first + count)]


@pytest.mark.parametrize(
    ("rate", "crawl_delay", "delay"), [(None, 0, 0), (2, 0, 0.5), (None, 3, 3), (2, 3, 3), (0.1, 3, 10)]
)
def test_the_slower_of_rate_and_crawl_delay_spaces_the_requests(rate, crawl_delay, delay):
    robots = f"User-agent: *\nCrawl-delay: {crawl_delay}"
    log = simulate(lambda dispatcher: dispatcher.submit(jobs(ORIGIN, 20)), robots, rate=rate)
    gaps = [later[0] - earlier[0] for earlier, later in pairwise(log)]
    assert gaps == pytest.approx([delay] * 19, abs=0.011)


def test_a_slow_host_does_not_slow_another():
    log = simulate(
        lambda dispatcher: dispatcher.submit(jobs(ORIGIN, 5) + jobs(OTHER, 50, first=6)),
        "User-agent: *\nCrawl-delay: 9",
    )
    assert max(moment for moment, url, _ in log if url.startswith(OTHER)) < 1 < 36 <= log[-1][0]


def test_a_host_with_no_work_does_not_draw_more_from_the_frontier():
    def script(dispatcher):
        dispatcher.submit(jobs(ORIGIN, 100))
        assert dispatcher.room([ORIGIN, OTHER]) == 0

    simulate(script)


def test_many_hosts_with_one_connection_each_use_every_worker():
    def script(dispatcher):
        dispatcher.submit([Job(number, f"https://host{number}.example/") for number in range(1, 41)])

    assert sorted(Counter(worker for _, _, worker in simulate(script, concurrency=1)).values()) == [20, 20]


def request_all(server, pages, **options):
    """Gives the seconds until the last request, and the status of each page that failed."""

    def script(dispatcher):
        dispatcher.require(ORIGIN)
        dispatcher.submit(jobs(ORIGIN, pages))

    statuses = {}
    log = simulate(script, server=server, statuses=statuses, retries=0, **options)
    assert len(statuses) == pages
    return log[-1][0], {number: status for number, status in statuses.items() if status != 200}


class RateLimited:
    """Takes 40 requests in any second, until `lifted`."""

    def __init__(self, lifted=math.inf):
        self.lifted, self.served, self.refused = lifted, [], 0

    async def __call__(self, url):
        if now() < self.lifted and sum(moment > now() - 1 for moment in self.served[-40:]) >= 40:
            self.refused += 1
            await asyncio.sleep(0.001)
            return 429, None
        self.served.append(now())
        return await steady(url)


def test_a_rate_limit_is_learnt_and_loses_no_page():
    seconds, failed = request_all(server := RateLimited(), 600)
    assert not failed and 0 < server.refused < 60 and seconds < 600 / 40 * 1.5


def test_a_rate_limit_that_is_lifted_does_not_slow_the_rest_of_the_crawl():
    seconds, failed = request_all(server := RateLimited(lifted=5), 2000)
    assert not failed and server.refused and seconds < 2000 / 40 * 0.75


@pytest.mark.parametrize("refusal", [(429, None), (503, 1)])
def test_throttling_loses_no_page_even_without_retries(refusal):
    refusals = [refusal] * 2

    async def server(url):
        answer = await steady(url)
        return refusals.pop() if url.endswith("/2") and refusals else answer

    assert not request_all(server, 3)[1] and not refusals


def test_one_url_that_keeps_giving_503_is_only_a_broken_page():
    async def server(url):
        answer = await steady(url)
        return (503, None) if url.endswith("/21") else answer

    assert request_all(server, 21)[1] == {21: 503}


def test_a_host_that_asks_for_an_hour_ends_the_run():
    async def server(url):
        await steady(url)
        return 429, 3600

    with pytest.raises(api.JobError, match="asks for a pause of 3,600 s"):
        request_all(server, 20)


class TwoWorkers:
    """Each takes 30 ms for a page. `lengths` has the number of requests at the server as each arrives."""

    def __init__(self, pick):
        self.pick, self.queue, self.free, self.lengths = pick, [], 2, []

    async def __call__(self, url):
        self.queue.append(turn := asyncio.Event())
        self.lengths.append(len(self.queue) + 2 - self.free)
        self.admit()
        await turn.wait()
        await asyncio.sleep(0.03)
        self.free += 1
        asyncio.get_running_loop().call_later(0.001, self.admit)  # a new request may get in first
        return 200, None

    def admit(self):
        if self.free and self.queue:
            self.free -= 1
            self.queue.pop(self.pick(len(self.queue))).set()


@pytest.mark.parametrize(
    ("pick", "most"),
    [(lambda _: 0, 4), (lambda _: -1, 6), (random.Random(1).randrange, 6)],
    ids=["oldest first", "newest first", "any first"],
)
def test_a_weak_server_is_kept_busy_and_is_not_flooded(pick, most):
    seconds, failed = request_all(server := TwoWorkers(pick), 200, concurrency=32)
    assert not failed and fmean(server.lengths) < most and seconds < 200 * 0.03 / 2 * 1.1


SPEEDS = {
    "one in 50 is ten times slower": lambda number: 0.5 if number % 50 == 49 else 0.05,
    "every fourth is slow": lambda number: 0.2 if number % 4 == 3 else 0.02,
    "the third quarter is slow": lambda number: 0.2 if 500 < number <= 750 else 0.01,
}


@pytest.mark.parametrize("shape", SPEEDS)
def test_slow_pages_are_not_taken_for_a_queue(shape):
    async def server(url):
        await asyncio.sleep(SPEEDS[shape](int(url.rpartition("/")[2])))
        return 200, None

    ideal = sum(map(SPEEDS[shape], range(1, 1001))) / 8
    assert ideal / request_all(server, 1000, concurrency=8)[0] > 0.9


# On sockets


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

    paths = numbered("p", 40)
    site = serve({"/": page(*paths)} | dict.fromkeys(paths, slow))
    assert len(crawl(site, concurrency=5, workers=3).listed) == 41 and 2 <= max(seen) <= 5


def test_crawl_delay_reaches_the_server(serve, out):
    paths, said = numbered("p", 8), []
    site = serve(hub(paths) | {"/robots.txt": plain("User-agent: *\nCrawl-delay: 0.03")})
    api.crawl(site.url, api.Options(out=out), on_progress=lambda progress: said.append(progress.message))
    assert site.requests[-1].time - site.requests[1].time > 0.03 * len(paths)
    assert "robots.txt asks for 0.03 s between requests." in said


def test_the_log_has_each_request_and_change_of_pace_and_no_secret(serve, out):
    site = serve(hub(["/a", "/b"]) | {"/b": in_turn(plain("", 429, (("Retry-After", "0"),)), page())})
    url = site.url.replace("//", "//ann:hunter2@")
    log = sitechart("crawl", url, "--out", out, "--verbose", "--header", "X-Key: sesame").stderr
    assert all(f"GET {site.origin}{path}: HTTP 200" in log for path in ("/", "/a", "/b"))
    assert "/robots.txt: HTTP 404" in log and "/b: HTTP 429" in log and "pausing for" in log
    assert "hunter2" not in log and "sesame" not in log
