"""Bot protection is told from the site, and what only passes it is no login."""

import json
import time

import pytest

from crawler import api
from crawler.fetch.credentials import credentials_of, signature_warning
from crawler.limits import DAY
from crawler.web.challenges import COOKIE_GATE, PROTECTIONS, protection_of
from loopback import Answer, hub, numbered, page, plain, redirect, robots_meta

ANUBIS = '<title>Not a bot?</title><script id="anubis_challenge" type="application/json">{}</script>'
GATE = '<script>document.cookie = "humans_21909=1"; document.location.reload(true)</script>'
CHALLENGES = [
    ("Cloudflare", 403, {"cf-mitigated": "challenge"}, ""),
    ("Cloudflare", 503, {}, "<script>window._cf_chl_opt={cType: 'managed'}</script>"),
    ("AWS WAF", 202, {"x-amzn-waf-action": "challenge"}, ""),
    ("Vercel", 429, {"x-vercel-mitigated": "challenge"}, ""),
    ("SiteGround", 202, {}, '<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">'),
    ("Anubis", 200, {}, ANUBIS),
    ("DataDome", 403, {"x-dd-b": "1"}, ""),
    ("DataDome", 403, {}, '<script data-cfasync="false" src="https://ct.captcha-delivery.com/c.js"></script>'),
    ("Akamai", 403, {"server": "AkamaiGHost"}, "<h1>Access Denied</h1>"),
    ("PerimeterX", 403, {}, '<div id="px-captcha"></div>'),
    ("Imperva", 200, {}, '<iframe id="main-iframe" src="/_Incapsula_Resource?CWUDNSAI=9"></iframe>'),
    ("Imperva", 200, {}, '<META NAME="robots" CONTENT="noindex,nofollow">\n<script src="/_Incapsula_Resource?S=5">'),
    ("Kasada", 429, {"x-kpsdk-ct": "0a"}, ""),
    ("Sucuri", 307, {}, "<script>var s={},sucuri_cloudproxy_js='',S='';</script>"),
    ("DDoS-Guard", 403, {}, '<script src="/.well-known/ddos-guard/js-challenge/index.js"></script>'),
    ("Imunify360", 200, {}, '<form id="wsidchk-form" action="/z0f"></form>'),
    ("Fastly", 200, {}, "<title>Client Challenge</title>"),
    ("Anubis", 200, {}, '<title>Oh noes!</title><img src="/.within.website/x/cmd/anubis/static/img/reject.webp">'),
    ("F5", 200, {}, "<title>Request Rejected</title>"),
    ("nginx testcookie", 200, {}, '<script>document.cookie = "__test=" + toHex(slowAES.decrypt(c,2,a,b))</script>'),
    ("F5", 200, {}, "<noscript>Please enable JavaScript.<br/>Your support ID is: 1.</noscript>"),
    ("Imunify360", 200, {}, "<title>One moment, please...</title>"),
    (COOKIE_GATE, 200, {}, "<script>function set() { document.cookie = 'a=1' } set(); location.reload()</script>"),
    (COOKIE_GATE, 409, {}, GATE),
]
THE_SITES_OWN = [
    (403, {"x-datadome": "protected", "set-cookie": "datadome=1", "x-iinfo": "9", "server": "cloudflare"}, "<h1>No"),
    (404, {"server": "AkamaiGHost"}, "<h1>Not found</h1>"),
    (200, {"x-kpsdk-ct": "0a", "x-vercel-mitigated": "log"}, "<h1>Roses</h1>"),
    (200, {}, '<div id="root"></div><script src="/_Incapsula_Resource?SWJIYLWA=7"></script>'),
    (200, {}, f"<h1>Challenges</h1><pre>{(ANUBIS + GATE).replace('<', '&lt;')}</pre>" + "An article. " * 20),
    (200, {}, f'<a href="/">Home</a><p>We use cookies.</p>{GATE}'),
    (200, {}, '<title>Client Challenge</title><a href="/">Home</a><p>What our client had to solve.'),
    (404, {}, "<h1>Not found</h1><script>function speak(l) { document.cookie = l; location.reload() }</script>"),
    (200, {}, "<p>Why do I get <code>window._cf_chl_opt</code>?"),
    (200, {}, '<title>px-captcha</title><meta name="description" content="px-captcha"><a href="/px-captcha">More</a>'),
    (200, {}, """<button onclick="document.cookie='l=de';location.reload()">Deutsch</button>"""),
    (
        200,
        {},
        '<script>document.cookie="tz=1"; addEventListener("vite:preloadError", () => location.reload())</script>',
    ),
]


def test_each_protection_is_told_by_its_marks():
    assert [protection_of(status, headers, body.encode()) for _, status, headers, body in CHALLENGES] == [
        name for name, *_ in CHALLENGES
    ]
    assert {each.name for each in PROTECTIONS} <= {name for name, *_ in CHALLENGES}


@pytest.mark.parametrize(("status", "headers", "body"), THE_SITES_OWN)
def test_what_only_came_through_a_protection_is_the_sites_own(status, headers, body):
    assert protection_of(status, headers, body.encode()) is None


@pytest.mark.parametrize("challenge", [Answer(robots_meta("noindex") + ANUBIS), Answer(GATE, 409), Answer(ANUBIS, 404)])
def test_a_challenge_is_no_noindex_and_no_404(web, challenge):
    site = web.serve(hub(numbered("p", 5)) | {"/p/000": challenge})
    assert web.audit(site).reasons == {"/p/000": "unavailable"}
    site.routes["/"] = challenge
    with pytest.raises(api.JobError, match=r"bot protection .* --pass-header"):
        web.audit(site)


def test_a_published_page_that_gives_a_challenge_or_redirects_to_one_stays(web):
    site = web.serve(hub(numbered("p", 9)) | {"/p/004": page(body='<img alt="" src="/p/003">')})
    published = web.crawl(site).listed
    site.routes |= {"/p/000": redirect("/check", 307), "/check": Answer(ANUBIS), "/p/001": redirect("/p/002", 307)}
    site.routes["/p/003"] = Answer(ANUBIS, 404)
    result = web.crawl(site)
    assert result.listed == published - {"/p/001"} and result.pages["/p/003"]["error"] == "challenge"
    assert not result.found("broken-link") | result.found("broken-resource")


def test_what_is_a_login_and_what_is_a_pass():
    given = ["cookie: cf_clearance=1; session=2", "X-Api-Key: 3", "Accept-Language: de", "Signature-Input: 4"]
    options = api.Options(header=given, pass_header=["X-Pass: 5", "Cookie: let-in=6"])
    credentials = credentials_of("garden.example", options)
    assert credentials.login == {"Cookie": "session=2", "X-Api-Key": "3"}
    assert credentials.passes == {
        "Cookie": "let-in=6; cf_clearance=1", "Accept-Language": "de", "Signature-Input": "4", "X-Pass": "5",
    }  # fmt: skip


def behind(routes, refusal):
    def route(request):
        answer = routes.get(request.path, plain("", 404)) if request.headers["X-Pass"] else refusal
        return answer(request) if callable(answer) else answer

    return {"*": route}


def test_a_pass_goes_with_every_request_to_the_site_and_with_no_other(serve, crawl, tmp_path):
    key, other = "0123456789abcdef", serve({"*": plain("")})
    routes = hub(["/a", "/account/delete"], other.url + "linked") | {f"/{key}.txt": plain(key)}
    routes["/a"] = page(body='<img alt="" src="/rose.png">')
    site = serve(behind(routes, plain("", 403)))
    told = {"indexnow_key": key, "indexnow_endpoint": other.url + "now", "notify": other.url + "hook"}
    result = crawl(site, pass_header=["X-Pass: sesame"], check_external=True, publish_dir=tmp_path / "www", **told)
    assert result.listed == {"/", "/a", "/account/delete"} and len(site.asked("/a")) == 1
    assert {request.headers["X-Pass"] for request in site.requests} == {"sesame"}
    assert {(each.path, each.headers["X-Pass"]) for each in other.requests} == {
        ("/linked", None), ("/now", None), ("/hook", None),
    }  # fmt: skip
    assert not [path for path in result.out.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()]


def test_a_visitor_keeps_the_pass_and_loses_the_login(web):
    routes = hub(["/a"], "/desk") | {"/desk": lambda request: page() if request.headers["Cookie"] else plain("", 403)}
    result = web.audit(behind(routes, plain("", 429)), pass_header=["X-Pass: 1"], header=["Cookie: session=1"])
    assert (result.listed, result.reasons) == ({"/", "/a"}, {"/desk": "private"})


def test_a_header_that_gets_past_a_challenge_is_a_pass(web):
    site = web.serve(behind(hub(["/a"]), Answer(ANUBIS)))
    assert web.audit(site, header=["X-Pass: 1"]).listed == {"/", "/a"} and len(site.asked("/a")) == 1


def test_a_login_is_not_published_because_visitors_are_challenged(web):
    routes = hub(["/desk"]) | {"/robots.txt": plain("")}
    site = web.serve(
        {"*": lambda each: routes.get(each.path, plain("", 404)) if each.headers["Cookie"] else Answer(ANUBIS)}
    )
    with pytest.raises(api.JobError, match="private pages cannot be told"):
        web.audit(site, header=["Cookie: session=1"])
    assert web.audit(site, header=["Cookie: session=1"], force=True).listed == {"/", "/desk"}
    assert web.audit(site, header=["Cookie: session=1"]).listed == {"/", "/desk"}


def test_a_rate_limit_on_visitors_ends_the_run_and_names_the_remedy(web):
    routes = hub(numbered("p", 20))
    limited = plain("", 429, (("Retry-After", "0"),))
    with pytest.raises(api.JobError, match="--pass-header"):
        web.audit(behind(routes, lambda request: routes["/"] if request.path == "/" else limited), header=["X-Pass: 1"])


def signed(days):
    return [
        f'Signature-Input: sig1=("@authority");created=1;expires={int(time.time() + days * DAY)};tag="web-bot-auth"'
    ]


def test_a_signature_is_warned_of_two_weeks_before_it_expires():
    warnings = [signature_warning(api.Options(header=signed(days)), time.time()) for days in (15, 13, -1)]
    assert warnings[0] is None and "expires on" in warnings[1] and "expired on" in warnings[2]


def test_the_operator_is_told_of_it(serve, crawl):
    hook = serve({"/": plain("")})
    assert "Signature-Input expires" in crawl(hub([]), pass_header=signed(3), notify=hook.url).summary.warnings[0]
    assert "Signature-Input expires" in json.loads(hook.requests[0].body)["problems"][0]
