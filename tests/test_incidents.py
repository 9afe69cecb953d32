"""A site that goes down or shuts us out is no result. A site with broken pages is one."""

import asyncio
import itertools
import random
from types import SimpleNamespace

import pytest

from crawler import api, limits
from crawler.crawl.dispatch.canaries import Canaries, Verdict, judge
from crawler.crawl.dispatch.health import HostHealth
from crawler.crawl.dispatch.streaks import StreakWatch
from crawler.crawl.dispatch.symptoms import sighting_of
from crawler.crawl.workers.messages import Job, Result
from crawler.crawl.workers.signs import is_from_cache, outline_of
from crawler.model.pages import ContentKind, PageData, ParseResult
from crawler.store.state import open_store
from extraction import read
from loopback import hub, in_turn, numbered, page, plain, redirect, robots_meta, urlset
from results import contents

SITE = "https://garden.example"
PATHS = numbered("p", 80)


# Streaks and canaries, response by response


def html(outline, title=None, from_cache=False, etag=""):
    data = PageData(200, kind=ContentKind.HTML, title=title or f"Title {outline}", etag=etag)
    return Result(0, ParseResult(data), outline=outline, from_cache=from_cache)


def status(code):
    return Result(0, ParseResult(PageData(code)))


class Bench:
    """A watch whose start page has outline 1. The URL /N has the id N, and is sent after the last one has arrived."""

    def __init__(self):
        self.watch, self.clock, self.requested = StreakWatch(HostHealth()), itertools.count(1), []
        self.canaries = Canaries(self.watch, self._request)
        self.canaries.start_page = sighting_of(Job(0, SITE + "/"), html(1))

    def arrive(self, result, etag=""):
        """Gives the ids that are passed on."""
        now = next(self.clock)
        result = Result(now, result.reading, outline=result.outline, from_cache=result.from_cache)
        released = self.watch.observe(SimpleNamespace(sent=now - 0.5), Job(now, f"{SITE}/{now}", etag), result, now)
        return [each.id for each in released]

    def check(self, respond):
        self.respond = respond
        return asyncio.run(self.canaries.find_incident())

    async def _request(self, job):
        self.requested.append((job.spelling or job.url).removeprefix(SITE))
        assert job.no_cache
        return self.respond(self.requested[-1])

    def withdraw(self, incident):
        return self.watch.withdraw(incident.symptoms, incident.error_page)

    def clear(self):
        return [each.id for each in self.watch.clear(before=next(self.clock))]


@pytest.fixture
def bench():
    return Bench()


def test_a_repeat_is_held_until_a_healthy_page_follows(bench):
    assert [bench.arrive(each) for each in (status(403), status(403), html(7))] == [[1], [], [2, 3]]
    assert not bench.watch.is_check_due


@pytest.mark.parametrize("no_proof", [status(304), html(7, from_cache=True), status(200)], ids=["304", "cache", "file"])
def test_what_outlives_an_outage_clears_nothing(bench, no_proof):
    assert [bench.arrive(each) for each in (status(502), status(500), no_proof)] == [[1], [], [3]]


def test_a_changed_canary_withdraws_what_was_passed_on(bench):
    for result in (html(7), html(8), *[status(403)] * limits.INCIDENT_STREAK):
        bench.arrive(result)
    assert bench.watch.alarm
    incident = bench.check(lambda _: status(403))
    assert (incident.description, bench.requested) == ("HTTP 403", ["/2", "/1"])
    assert bench.withdraw(incident) == [3] and len(bench.watch.take_held()) == limits.INCIDENT_STREAK - 1


def test_one_canary_that_was_deleted_meanwhile_is_no_incident(bench):
    for result in (html(7), html(8), *[status(404)] * 5):
        bench.arrive(result)
    assert bench.check(lambda path: html(7) if path == "/1" else status(404)) is None
    assert bench.clear() == [4, 5, 6, 7]


def test_two_canaries_that_were_edited_into_one_page_show_an_incident(bench):
    bench.arrive(html(7))
    assert bench.check(lambda path: html(50 + len(path))) is None
    assert bench.check(lambda _: html(50, "Back soon")).description == "a page such as 'Back soon'"


def test_the_page_that_others_redirect_to_is_no_canary(bench):
    moved = Result(0, ParseResult(PageData(302, redirect_to=f"{SITE}/login")))
    for result in (html(7), moved, moved):
        bench.arrive(result)
    bench.watch.observe(SimpleNamespace(sent=9), Job(9, f"{SITE}/login"), html(8), 9)
    bench.clear()
    assert bench.check(lambda path: {"/login": html(8), "/": html(1)}.get(path, moved)) is None
    assert bench.requested[0] == "/1"


def test_a_host_with_no_start_page_has_its_only_page_as_canary(bench):
    bench.canaries.start_page = None
    for result in (html(7), *[status(403)] * 5):
        bench.arrive(result)
    assert bench.check(lambda _: status(403)) and bench.requested == ["/1"]


def test_a_canary_from_a_cache_is_requested_past_it(bench):
    for _ in range(5):
        bench.arrive(status(502))
    assert bench.check(lambda path: status(502) if "?" in path else html(1, from_cache=True))


def test_a_page_that_answered_304_is_a_canary_by_its_validator(bench):
    bench.arrive(status(304), etag='"a"')
    for _ in range(5):
        bench.arrive(html(9))
    assert bench.check(lambda _: html(9, etag='"a"')) is None
    assert bench.check(lambda _: html(9))


def test_a_page_whose_body_was_unchanged_is_no_canary_for_an_error(bench):
    bench.canaries.start_page = None
    for result in (status(304), *[status(403)] * 5):
        bench.arrive(result)
    assert bench.check(lambda _: status(403))


@pytest.mark.parametrize("code", [401, 403])
def test_refusals_between_healthy_pages_are_withdrawn_if_one_has_passed(bench, code):
    answers = {f"/{number}": status(code) if number % 2 else html(number) for number in range(1, 11)}
    for result in answers.values():
        bench.arrive(result)
    assert not bench.watch.is_check_due and bench.check(answers.get) is None
    incident = bench.check((answers | {"/5": html(5)}).get)
    assert bench.requested.count("/5") == 2 and incident.is_past
    assert bench.withdraw(incident) == [1, 3, 5, 7, 9]


def test_a_host_with_no_canary_is_down_only_after_dozens_of_failures(bench):
    bench.canaries.start_page = None
    for _ in range(39):
        bench.arrive(status(502))
    assert bench.check(lambda _: status(502)) is None
    bench.arrive(status(502))
    incident = bench.check(lambda _: status(502))
    assert not incident.is_past and not asyncio.run(bench.canaries.has_ended(incident))
    bench.respond = lambda _: status(404)
    assert asyncio.run(bench.canaries.has_ended(incident))


def test_urls_that_never_give_the_same_response_twice_are_fetched_again_only_three_times(bench):
    for _ in range(5):
        bench.arrive(status(403))
    found = [bench.check(lambda path: html(1) if path == "/" else status(404)) for _ in range(4)]
    assert list(map(bool, found)) == [True, True, True, False]


def test_a_harmless_symptom_costs_ever_fewer_checks_and_is_not_held_again(bench):
    checks = passed = 0
    for _ in range(2000):
        passed += len(bench.arrive(status(404)))
        if bench.watch.is_check_due:
            assert bench.check(lambda path: html(1) if path == "/" else status(404)) is None
            passed += len(bench.clear())
            checks += 1
    assert passed == 2000 and checks <= 20


def test_an_outline_disregards_echoes_and_tokens():
    def outline(path, title, *links):
        return outline_of(SITE + path, ParseResult(PageData(title=title), [SITE + link for link in links]))

    menu = ("/a", "/b", "/c", "/d")
    assert outline("/x", "Verify /x (#8f3a)", "/v/k1") == outline("/y%20z", "Verify /y z (#77b0)", "/v/k2")
    assert outline("/x", "Wait", *menu, "/in/x") == outline("/y", "Wait", *menu, "/in/y")
    assert outline("/x", "Roses", *menu) != outline("/y", "Tulips", *menu) != outline("/y", "Tulips", *menu, "/e")


def test_cache_headers():
    assert all(
        is_from_cache([each]) for each in [("age", "12"), ("x-cache", "MISS, HIT"), ("cf-cache-status", "STALE")]
    )
    assert not is_from_cache([("age", "0"), ("x-cache", "MISS"), ("server", "whitenoise")])


# Whole crawls, on a clock that jumps

TOKENS = itertools.count()
SHUT_OUT = {
    "401": plain("", 401),
    "403": plain("Forbidden", 403),
    "404": plain("", 404),
    "502": plain("Bad gateway", 502),
    "no response": lambda request: None,
    "login": lambda request: redirect(f"/login?next={request.path}", 302),
    "waiting room": lambda request: (
        page(title="Please wait") if request.path.startswith("/queue/") else redirect(f"/queue/{next(TOKENS):x}9", 302)
    ),
    "captcha": page(title="Are you human?", text="Solve this."),
    "captcha with a token": lambda request: page(
        f"/verify/{next(TOKENS)}", title=f"Checking {request.path} #{next(TOKENS)}", text=f"Ray {next(TOKENS):x}"
    ),
}


@pytest.fixture
def failing(web):
    """A site that gives one response to everything but `spared`, from its `after`th request while `site.is_down()`."""

    def start(routes, response, after, spared=("/login",), serve=web.serve):
        def route(request):
            is_down = len(site.requests) > after and site.is_down() and request.path not in spared
            answer = response if is_down else routes.get(request.path.partition("?_=")[0], plain("", 404))
            return answer(request) if callable(answer) else answer

        site = serve({"*": route})
        site.is_down = lambda: True
        return site

    return start


TWO_LEVELS = hub(PATHS) | {path: page(path + "/more") for path in PATHS} | {f"{path}/more": page() for path in PATHS}


def test_on_real_sockets_a_crawl_that_is_shut_out_publishes_nothing_until_it_is_resumed(
    failing, serve, crawl, out, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "INCIDENT_SECONDS", 0)
    site = failing(TWO_LEVELS, SHUT_OUT["no response"], after=50, serve=serve)
    with pytest.raises(api.JobError, match=r"pages that worked earlier.*resume"):
        crawl(site)
    assert not (out / "sitemaps").exists()
    site.is_down = lambda: False
    assert contents(crawl(site).folder) == contents(crawl(site, out=tmp_path / "unbroken").folder)


@pytest.mark.parametrize("kind", SHUT_OUT)
def test_a_crawl_that_is_shut_out_fails_and_resumes_right(web, failing, kind):
    site = failing(TWO_LEVELS | {"/login": page(title="Log in")}, SHUT_OUT[kind], after=50)
    with pytest.raises(api.JobError, match=r"pages that worked earlier.*resume"):
        web.audit(site)
    site.is_down = lambda: False
    resumed = web.audit(site)
    assert len(site.asked(PATHS[5])) == 1 and resumed.listed == set(TWO_LEVELS) and not resumed.reasons


@pytest.mark.parametrize("kind", ["403", "502", "login", "captcha"])
def test_an_incident_that_passes_leaves_no_trace(web, failing, kind):
    site = failing(TWO_LEVELS, SHUT_OUT[kind], after=50)
    site.is_down = lambda: site.requests[-1].time < site.requests[50].time + 20
    result = web.audit(site)
    assert result.listed == set(TWO_LEVELS) and not result.reasons and result.complete
    assert web.said[-1] == f"{site.origin} works again."


def test_a_host_that_is_down_gets_only_canaries_at_growing_intervals_for_a_minute(web, failing):
    site = failing(hub(PATHS), SHUT_OUT["502"], after=30)
    with pytest.raises(api.JobError, match="It is down"):
        web.audit(site)
    pauses = [round(later.time - earlier.time) for earlier, later in itertools.pairwise(site.requests)]
    assert list(filter(None, pauses)) == [1, 2, 4, 8, 16, 29]
    assert site.crawled[-1].time < site.requests[30].time + 1


def test_an_alarm_during_a_routine_check_gets_a_check_of_its_own(web, failing):
    """The routine check's canary is answered before the outage, and arrives after the alarm."""
    paths = numbered("p", 200)
    site = failing({path: page(title=f"Issue {path[3:]}") for path in paths} | {"/": page(*paths)}, plain("", 403), 0)
    site.is_down = lambda: site.canaries > 0 and site.requests[-1] is not first_canary()
    web.latency = lambda: 0.2 if site.requests[-1] is first_canary() else 0.01

    def first_canary():
        return next((each for each in site.requests if each.headers["Pragma"]), None)

    with pytest.raises(api.JobError, match="HTTP 403"):
        web.audit(site)
    assert site.crawled[-1].time < first_canary().time + 0.2  # its good news did not end the pause


def test_what_an_incident_gave_leaves_the_store_before_the_pause(web, failing, out):
    """A run that is killed in the pause must not resume with it."""
    site, stored = failing(hub(PATHS), SHUT_OUT["403"], after=30), set()

    def is_down():
        if site.requests[-1].time > site.requests[30].time + 1:
            with open_store(out, write=False) as store:
                stored.update(row.facts.status for *_, row in store.pages.stored(range(store.urls.size)) if row)
        return not stored

    site.is_down = is_down
    assert web.audit(site).listed == {"/", *PATHS} and stored == {200}


def test_a_slow_response_from_an_incident_is_not_believed_after_its_end(web, failing):
    """The 502s are still being retried, so nothing is withdrawn, and the walk goes on with the slow request."""
    site = failing(hub(PATHS), in_turn(plain("", 403), plain("", 502)), after=30)
    site.is_down = lambda: site.requests[-1].time < site.requests[30].time + 2
    web.latency = lambda: 20 if len(site.requests) == 31 else 0.01
    assert web.audit(site, retries=2).listed == {"/", *PATHS} and "works again" in web.said[-1]


def test_an_incident_that_is_over_before_the_canary_is_noticed(web):
    refusals = iter(range(12))
    routes = {path: lambda _: page() if next(refusals, None) is None else plain("", 403) for path in PATHS[40:]}
    assert web.audit(hub(PATHS) | routes).listed == {"/", *PATHS}


def test_scattered_refusals_that_pass_leave_no_trace(web):
    refusals = {path: [plain("", 403)] for path in PATHS[4::8]}
    routes = dict.fromkeys(refusals, lambda request: left.pop() if (left := refusals[request.path]) else page())
    assert web.audit(hub(PATHS) | routes).listed == {"/", *PATHS}


@pytest.mark.parametrize("kind", ["403", "login", "captcha"])
def test_an_incident_on_the_very_last_page_is_caught_at_the_end(web, failing, kind):
    routes = {"/": page("/a"), "/a": page("/b"), "/b": page("/c"), "/c": page(), "/login": page(title="Log in")}
    site = failing(routes, SHUT_OUT[kind], after=0)
    site.is_down = lambda: bool(site.asked("/b"))
    with pytest.raises(api.JobError, match="resume"):
        web.audit(site)
    site.is_down = lambda: False
    assert web.audit(site).listed == {"/", "/a", "/b", "/c"}


def changing_site(chance):
    """Every response is made anew: other related links, other counters, and perhaps another title.

    The start page keeps its title. One that changes it and loses most of its links at once is taken for an error page.
    """
    items = numbered("item", chance.randint(20, 90))
    gone = set(chance.sample(items, chance.choice([0, len(items) // 10, len(items) // 4])))
    title = chance.choice(["Item {number}", "Shop", "Page {word}", "({counter}) Page {word}", "{offer}: {word}"])
    most_related, in_main = chance.choice([3, 8, 12]), chance.random() < 0.5
    steady = {"counter": 1, "offer": "New"}

    def respond(request):
        related, is_inner = chance.sample(items, chance.randint(0, most_related)), request.path != "/"
        changing = {"counter": chance.randint(1, 99), "offer": chance.choice(["New", "Sale", "Last few"])}
        own = {
            "title": title.format(number=request.path[6:], word="{word}", **(changing if is_inner else steady)),
            "text": f"<p>All that there is to say about {{word}}.</p><p>{changing['counter']} people are looking.</p>",
        }
        anchors = "".join(f'<a href="{path}">See {path[1:]}</a>' for path in related)
        return page("/all", body=anchors, **own) if in_main else page("/all", *related, **own)

    return dict.fromkeys({"/", *items} - gone, respond) | {"/all": page(*items)}, gone


@pytest.mark.parametrize("seed", range(20))
def test_a_healthy_site_with_changing_pages_never_has_an_incident(web, caplog, seed):
    chance = random.Random(seed)
    routes, gone = changing_site(chance)
    site, web.latency = web.serve(routes), lambda: chance.uniform(0.005, 0.05)
    with caplog.at_level("INFO", "crawler"):
        result = web.audit(site)
    assert "pausing" not in caplog.text and "fetched again" not in caplog.text
    assert (result.listed, result.reasons) == (set(routes), dict.fromkeys(gone, "gone"))
    assert all(len(site.asked(path)) == 1 for path in routes)


@pytest.mark.parametrize(("text", "verdict"), [("Roses", Verdict.UNCHANGED), ("Down", Verdict.COLLAPSED)])
def test_a_canary_with_its_title_and_a_text_of_its_own_is_healthy(text, verdict):
    def seen(path, links, text):
        data = read(page(title="Shop", text=f"<p>{text} is all that there is to say today.</p>"), path)
        result = Result(0, ParseResult(data, numbered("p", links)), outline=links)
        return sighting_of(Job(0, SITE + path), result), data

    canary, other = seen("/a", 20, "Ferns")[0], seen("/b", 2, "Down")[0]
    assert judge(canary, *seen("/a", 2, text), [canary, other]) is verdict


def test_a_cached_home_page_does_not_hide_an_outage(web, failing):
    with pytest.raises(api.JobError, match="HTTP 500"):
        web.audit(failing(hub(PATHS), plain("No database", 500), after=40, spared=["/"]))


@pytest.mark.parametrize("last", [3, 10, 30])
@pytest.mark.parametrize("response", [plain("", 404), redirect("/login", 302)], ids=["404", "302"])
def test_nor_does_it_hide_a_late_one_among_pages_that_are_much_alike(web, failing, response, last):
    routes = {path: page(title=f"Issue {path[3:]}") for path in PATHS} | {"/": page(*PATHS), "/login": page("/")}
    site = failing(routes, response, after=0, spared=["/", "/login"])
    site.is_down = lambda: len({each.path for each in site.requests}.intersection(PATHS)) > len(PATHS) - last
    with pytest.raises(api.JobError, match="resume"):
        web.audit(site)


@pytest.mark.parametrize("head", ["", robots_meta("noindex")], ids=["plain", "noindex"])
def test_an_error_page_with_a_title_for_each_url_shows_in_the_start_page(web, failing, head):
    site = failing(hub(PATHS), page("/", title="Shop - {word}", text="Sorry.", head=head), after=75)
    with pytest.raises(api.JobError, match="resume"):
        web.crawl(site)
    site.is_down = lambda: False
    assert not any(row["title"].startswith("Shop") for row in web.crawl(site).pages.values())


def test_a_firewall_that_refuses_any_parameter_makes_no_incident_of_steady_403s(web):
    cached = (("Age", "300"), ("X-Cache", "HIT"))
    routes = dict.fromkeys(PATHS, page(headers=cached)) | {"/": page(*PATHS, *numbered("closed", 9), headers=cached)}
    assert web.audit(routes | {"/robots.txt": plain(""), "*": plain("", 403)}).listed == {"/", *PATHS}


def test_a_fallen_server_is_left_alone(web, failing):
    site = failing(hub(numbered("p", 900)), SHUT_OUT["502"], after=60)
    with pytest.raises(api.JobError, match="502"):
        web.audit(site, retries=2)
    assert len(site.requests) < 400


def test_an_outage_removes_no_published_url(web, failing, out):
    routes = {path: page("/", headers=(("ETag", '"1"'),)) for path in PATHS} | {"/": page(*PATHS)}
    site = failing(routes, redirect("/maintenance", 302), after=0)
    site.is_down = lambda: False
    before = contents(web.crawl(site).folder)
    site.requests.clear()
    site.is_down = lambda: len(site.requests) > 70
    with pytest.raises(api.JobError, match=r"a redirect to .*/maintenance"):
        web.crawl(site)
    assert contents(out / "sitemaps") == before


def test_sitemaps_that_an_incident_hid_are_read_on_resuming(web, failing):
    routes = hub(PATHS) | {"/sitemap.xml": urlset("/", "/lone"), "/lone": page()}
    site = failing(routes, SHUT_OUT["403"], after=2)
    with pytest.raises(api.JobError):
        web.crawl(site)
    site.is_down = lambda: False
    assert web.crawl(site).found("orphan") == {"/lone"}


def test_running_out_of_time_in_an_incident_publishes_nothing(web, failing):
    with pytest.raises(api.JobError, match="had not recovered when --max-time"):
        web.audit(failing(hub(PATHS), SHUT_OUT["403"], after=20), max_time=30)


def test_a_url_that_gets_us_banned_each_time_is_named(web, failing):
    site = failing({"/": page("/a"), "/a": page("/honeypot")}, SHUT_OUT["403"], after=0)
    site.is_down = lambda: any(request.path == "/honeypot" for request in site.requests[-3:])
    with pytest.raises(api.JobError, match=r"/honeypot\. Try --exclude"):
        web.audit(site)


@pytest.mark.parametrize("kind", ["403", "404", "502", "login", "captcha"])
def test_many_urls_that_always_give_one_response_are_no_incident_and_cost_little(web, kind):
    dead = numbered("dead", 300)
    site = web.serve(hub(PATHS, *dead) | dict.fromkeys(dead, SHUT_OUT[kind]))
    result = web.audit(site, exclude="/login")
    assert result.listed >= {"/", *PATHS} and set(dead) <= {*result.listed, *result.reasons}
    assert site.canaries <= 16 and not web.said


def test_scattered_404s_cost_next_to_nothing(web):
    site = web.serve(hub(PATHS) | dict.fromkeys(PATHS[::8], plain("", 404)))
    assert len(web.audit(site).reasons) == 10
    assert site.canaries <= 2


@pytest.mark.parametrize(
    ("protection", "code", "header"),
    [
        ("Cloudflare", 403, ("cf-mitigated", "challenge")),
        ("Vercel", 403, ("x-vercel-mitigated", "challenge")),
        ("SiteGround", 202, ("sg-captcha", "challenge")),
    ],
)
def test_a_streak_of_challenges_names_the_protection(web, protection, code, header):
    site = web.serve(hub(numbered("p", 200)) | dict.fromkeys(numbered("p", 200)[3:], plain("Wait", code, (header,))))
    with pytest.raises(api.JobError, match=protection):
        web.audit(site)
    assert len(site.requests) < 60
