"""robots.txt by RFC 9309, and as Google reads it."""

import random
import re

import pytest

from crawler import api, limits
from crawler.web.robots import GoogleRobots, Robots
from loopback import hub, page, plain, redirect, urlset


def allows(text, path):
    return Robots(text.encode()).group("sitechart").forbids(path) is None


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("\ufeffUser-agent: *\rDisallow: /", "/a", False),
        ("Disallow: /\nUser-agent: *\nDisallow:", "/a", True),
        ("User-agent: *\nDisallow: /\nUser-agent: SiteChart/1.0\nDisallow: /b", "/a", True),
        ("User-agent: site\nDisallow: /", "/a", True),
        ("User-agent: sitechart\nCrawl-delay: 1\nUser-agent: other\nDisallow: /a", "/a", False),
        ("User-agent: sitechart\nDisallow: /b\n\nUser-agent: sitechart\nDisallow: /a # merged", "/a", False),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", False),
        ("User-agent: *\nDisallow: /%61", "/a", False),
        ("User-agent: *\nDisallow: /a%2A", "/ab", True),
        ("User-agent: *\nDisallow: /", "/robots.txt", True),
    ],
)
def test_rules(text, path, allowed):
    assert allows(text, path) == allowed


def test_the_matcher_agrees_with_regular_expressions():
    chance = random.Random(2)

    def some(letters):
        return "/" + "".join(chance.choices(letters, k=chance.randrange(6)))

    for _ in range(3000):
        rules = [(some("ab/*") + chance.choice(["", "$"]), chance.random() < 0.4) for _ in range(4)]
        text = "User-agent: *\n" + "".join(f"{'Allow' if allow else 'Disallow'}: {rule}\n" for rule, allow in rules)
        path = some("ab/")
        matching = [(len(rule), allow) for rule, allow in rules if re.match(rule.replace("*", ".*"), path)]
        assert allows(text, path) == max(matching, default=(0, True))[1], (text, path)


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        ("User-agent: bingbot\nCrawl-delay: 1\n\nUser-agent: *\nDisallow: /admin", 0),
        ("User-agent: *\nCrawl-delay: 2\nUser-agent: bingbot\nCrawl-delay: 30", 2),
        ("User-agent: bingbot\nUser-agent: *\nDisallow: /a\nCrawl-delay: 0.5", 0.5),
        ("User-agent: *\nCrawl-delay: 9\nUser-agent: sitechart\nDisallow:", 0),
        ("User-agent: *\nCrawl-delay: soon\nCrawl-delay: -1\nCrawl-delay: inf", 0),
    ],
)
def test_a_crawl_delay_binds_the_agents_right_above_it(text, delay):
    assert Robots(text.encode()).group("sitechart").delay == delay


@pytest.mark.parametrize(
    ("text", "path", "by_rfc", "by_google"),
    [
        ("User-agent: *\nDissallow: /a", "/a", True, False),
        ("User-agent: *\nDisallow /a", "/a", True, False),
        ("User-agent: *\nDisallowed: /a", "/a", True, False),
        ("User agent: *\nDisallow: /a", "/a", True, False),
        ("useragent *\nDisallow: /a", "/a", True, False),
        ("User-agent: *\nDisallow /a /b", "/a", True, True),
        ("User-agent: *\nDisallow: /d/\nAllow: /d/index.html", "/d/", False, True),
        ("User-agent: *\nDisallow: /d/\nAllow: /d/index.html", "/d/a", False, False),
        ("User-agent: *\nDisallow: /%61", "/a", False, True),
        ("User-agent: *\nDisallow: /é%e9", "/%C3%A9%E9", False, False),
    ],
)
def test_googles_reading_differs(text, path, by_rfc, by_google):
    assert allows(text, path) == by_rfc
    assert (GoogleRobots(text.encode()).group("googlebot").forbids(path) is None) == by_google


def test_a_line_cut_by_the_size_limit_says_nothing():
    text = "User-agent: *\nDisallow: /a\n#".ljust(limits.ROBOTS_BYTES - len("\nDisallow: /")) + "\nDisallow: /b\n"
    assert not allows(text, "/a") and allows(text, "/c")


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_client_error_allows_everything(audit, status):
    assert audit(hub(["/a"]) | {"/robots.txt": plain("User-agent: *\nDisallow: /", status)}).listed == {"/", "/a"}


def test_a_server_error_ends_the_run(web, audit):
    site = web.serve({"/": page(), "/robots.txt": plain("", 500)})
    with pytest.raises(api.JobError, match=r"robots\.txt answers HTTP 500"):
        audit(site)
    assert not site.asked("/")


def test_redirects_are_followed_across_hosts(serve, publish):
    other = serve({"/rules": plain("User-agent: *\nDisallow: /a")})
    assert publish(hub(["/a"]) | {"/robots.txt": redirect(other.origin + "/rules")}).reasons == {"/a": "blocked"}


@pytest.mark.parametrize("text", ["User-agent: googlebot\nDisallow: /a", "User-agent: *\nDisalow: /a"])
def test_what_googlebot_may_not_fetch_is_crawled_but_not_listed(audit, text):
    result = audit({"/robots.txt": plain(text), "/": page("/a"), "/a": page("/b"), "/b": page()})
    assert result.listed == {"/", "/b"}


def test_a_file_as_windows_saves_it(audit):
    text = (
        "\ufeffUser-agent: *\r\nDisallow: /staff/\r\nAllow: /staff/open\r\nDisallow: /*.bak$\r\nSITEMAP: {site}/All.xml"
    )
    routes = hub(["/staff/x", "/staff/open", "/doc.bak"]) | {"/All.xml": urlset("/lone"), "/lone": page()}
    assert audit(routes | {"/robots.txt": plain(text)}).listed == {"/", "/staff/open", "/lone"}


def test_a_forbidden_start_names_the_line(audit):
    with pytest.raises(api.JobError, match="line 2, Disallow: /"):
        audit({"/": page(), "/robots.txt": plain("User-agent: *\nDisallow: /")})
