"""--check-external. Every host is in memory, a server on loopback, or a name that only a fake resolver knows."""

import asyncio
import socket
from itertools import pairwise

import aiohttp
import pytest
from aiohttp.abc import AbstractResolver

from crawler.crawl.linkcheck import other_hosts
from crawler.crawl.linkcheck.checker import LinkChecker
from crawler.crawl.linkcheck.other_hosts import OtherHosts
from crawler.fetch import guard
from crawler.fetch.config import ClientConfig
from crawler.model.pages import LinkKind
from loopback import in_turn, numbered, page, plain, redirect
from simulation import SILENCE
from test_resources import broken_urls, checks, healths

CHECK = {"check_external": True}


@pytest.fixture
def resolver(monkeypatch):
    """Every name is 127.0.0.1, but for those that begin with `no-such` or `unanswered`."""

    class FakeResolver(AbstractResolver):
        async def resolve(self, host, port=0, family=socket.AF_INET):
            if host.startswith("no-such"):
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
            if host.startswith("unanswered"):
                raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
            return [
                {"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
            ]

        async def close(self):
            pass

    monkeypatch.setattr(aiohttp, "ThreadedResolver", FakeResolver)


@pytest.fixture(autouse=True)
def _no_pause_on_real_sockets(request, monkeypatch):
    if "web" not in request.fixturenames:
        monkeypatch.setattr(other_hosts, "_DELAY", 0)


def test_they_are_checked_only_on_request_and_get_no_credentials(serve, crawl, out):
    other = serve({"/ok": page("/further"), "/moved": redirect("/dead"), "/wary": plain("", 403)})
    paths = ("/ok", "/moved", "/dead", "/wary", "/unsubscribe?id=7", "/?add-to-cart=7")
    site = serve({"/": page(*(other.origin + path for path in paths))})
    login = {"header": ["Cookie: session=1", "Accept-Language: de"], "basic_auth": "ann:hunter2"}
    crawl(site, **login)
    assert not other.requests
    crawl(site, **login, **CHECK)
    assert healths(out, other.origin) == {"/ok": "ok", "/moved": "broken", "/dead": "broken", "/wary": "unknown"}
    assert {request.path for request in other.requests} == set(paths[:4])
    assert not any(
        each.headers[name] for each in other.requests for name in ("Cookie", "Authorization", "Accept-Language")
    )


def test_a_good_response_is_kept_for_a_week(web, out, days_pass):
    other = web.serve({"/ok": page()})
    site = web.serve({"/": page(other.url + "ok", other.url + "dead")})

    def requested(**options):
        other.requests.clear()
        web.audit(site, **CHECK, **options)
        return {request.path for request in other.requests}

    assert requested() == {"/ok", "/dead"}
    first = checks(out, other.origin)["/ok"]
    days_pass(6)
    assert requested() == {"/dead"} and checks(out, other.origin)["/ok"] == first
    days_pass(2)
    assert requested() == requested(restart=True) == {"/ok", "/dead"}
    web.audit(site)
    assert not checks(out)


@pytest.mark.parametrize("trouble", ["429", "silent", "challenge"])
def test_a_stubborn_host_costs_only_its_own_links(web, out, trouble):
    fine, stubborn = web.serve({}), web.serve({})
    stubborn.routes["*"] = {
        "429": plain("", 429, (("Retry-After", "120"),)),
        "silent": SILENCE,
        "challenge": plain("", 403, (("cf-mitigated", "challenge"),)),
    }[trouble]
    links = [stubborn.origin + path for path in numbered("p", 50)]
    assert web.audit({"/": page(*links, fine.url + "dead")}, **CHECK).complete
    assert (
        healths(out) == dict.fromkeys(links, "unknown") | {fine.url + "dead": "broken"} and len(stubborn.requests) < 6
    )


def test_a_passing_failure_is_tried_again(web, out):
    other = web.serve({"/": in_turn(plain("", 502), plain("", 502), page())})
    web.audit({"/": page(other.url)}, retries=2, **CHECK)
    assert healths(out) == {other.url: "ok"}


def test_a_host_that_stops_taking_connections_has_no_broken_link(web, out):
    def refuse(request):
        raise ConnectionRefusedError

    other = web.serve(dict.fromkeys(numbered("p", 3), page()) | {"*": refuse})
    links = [other.origin + path for path in numbered("p", 20)]
    web.audit({"/": page(*links)}, **CHECK)
    assert healths(out) == dict.fromkeys(links[:3], "ok") | dict.fromkeys(links[3:], "unknown")


def test_a_restart_is_waited_for(web, out):
    other = web.serve({"*": in_turn(page(), None, plain("", 502), plain("", 503), plain("", 502), page())})
    links = [other.origin + path for path in numbered("p", 4)]
    web.audit({"/": page(*links)}, retries=2, **CHECK)
    assert healths(out) == dict.fromkeys(links, "ok")
    times = [request.time for request in other.asked("/p/001") if request.method == "GET"]
    assert [round(later - earlier) for earlier, later in pairwise(times)] == [1, 2, 4]


def test_a_resolver_that_fails_does_not_make_a_host_unknown(web, out):
    fine = web.serve({"/": page()})
    links = [f"http://{name}.example/{path}" for name in ("unanswered", "no-such") for path in "ab"]
    web.audit({"/": page(fine.url, *links)}, **CHECK)
    assert [healths(out)[link] for link in links] == ["unknown", "unknown", "broken", "broken"]


def test_slow_links_do_not_hide_the_others_for_good(web, out):
    other = web.serve({"/dead": plain("", 404)})
    other.routes["*"] = SILENCE
    site = web.serve({"/": page(other.url + "slow/a", other.url + "dead", other.url + "slow/b")})
    web.audit(site, **CHECK)
    assert not broken_urls(out, other.origin)
    web.audit(site, **CHECK)
    assert broken_urls(out, other.origin) == {"/dead"}


def test_a_link_is_requested_as_a_click_and_a_picture_as_a_browser_loads_it(web):
    other = web.serve({"*": plain("")})
    summary = web.crawl(
        site := web.serve({"/": page(other.url + "a", body=f'<img alt="" src="{other.url}b">')}), **CHECK
    ).summary
    assert [other.asked(path)[0].headers["Accept"].partition(",")[0] for path in ("/a", "/b")] == [
        "text/html",
        "image/*",
    ]
    assert summary.requests == len(site.requests) + 2


def test_hosts_go_side_by_side_and_each_gets_one_request_at_a_time(web, out):
    hosts = [web.serve({"*": page()}) for _ in range(40)]
    links = [host.url + path for host in hosts for path in "ab"]
    web.latency = lambda: 1
    web.audit({"/": page(*links, "http://no-such.example/")}, **CHECK)
    assert healths(out) == dict.fromkeys(links, "ok") | {"http://no-such.example/": "broken"}
    (times,) = {tuple(request.time for request in host.requests) for host in hosts}
    assert times[1] - times[0] == pytest.approx(1.1)


def test_when_no_host_at_all_responds_the_fault_is_ours(web, out):
    links = [f"http://no-such-{number}.example/" for number in range(5)]
    web.audit({"/": page(*links)}, **CHECK)
    assert healths(out) == dict.fromkeys(links, "unknown")


def check(url, **config):
    """One link, on real sockets."""

    async def run():
        hosts = OtherHosts(ClientConfig("test", 5, **config), retries=0)
        try:
            return (await LinkChecker(hosts.request, lambda url: False).check(url, LinkKind.EXTERNAL)).check
        finally:
            await hosts.close()

    return asyncio.run(run())


def test_the_resolvers_answer_tells_an_unknown_name_from_its_own_failure(resolver):
    assert [check(f"http://{name}.example/").error for name in ("no-such", "unanswered")] == ["dns", "dns-temporary"]


def test_a_public_site_cannot_link_us_to_a_private_address(serve, resolver):
    private = serve({"/": page()})
    for url in (private.url, private.url.replace("127.0.0.1", "inside.example")):
        assert (check(url).health, check(url).error) == ("unknown", "private-address")
    assert not private.requests and check(private.url, allow_private=True).health == "ok"


def test_a_public_host_cannot_redirect_there_even_from_a_private_site(serve, resolver, monkeypatch):
    """Here the name stands for a public host, and the literal address for a private one."""
    private = serve({"/": page()})
    public = serve({"/": redirect(private.url)})
    monkeypatch.setattr(guard.Guard, "resolve", lambda self, *words, **more: self._resolver.resolve(*words, **more))
    assert check(public.url.replace("127.0.0.1", "public.example"), allow_private=True).error == "private-address"
    assert public.requests and not private.requests
