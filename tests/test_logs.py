"""Access logs in each format that we read."""

import gzip
import json
from datetime import UTC, date, datetime

import pytest

from crawler import api
from crawler.crawl.sources.logs import files
from crawler.crawl.sources.logs.hits import Bot

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1)"
BINGBOT = "Mozilla/5.0 (compatible; bingbot/2.0)"
PERSON = "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"
TEN = int(datetime(2026, 3, 3, 10, 0, 7, tzinfo=UTC).timestamp())


def line(path="/a?b=1", agent=GOOGLEBOT, status=200, day=3, before="192.0.2.77 - -", referrer="-", method="GET"):
    return (
        f'{before} [{day:02}/Mar/2026:11:00:07 +0100] "{method} {path} HTTP/1.1" {status} 512 "{referrer}" "{agent}"\n'
    )


def as_json(**fields):
    return json.dumps(fields) + "\n"


def hits(blocks):
    return [hit for block in blocks for hit in zip(*block.good.hits)]


@pytest.fixture
def read(tmp_path):
    def blocks_of(content):
        (tmp_path / "access.log").write_bytes(content.encode() if isinstance(content, str) else content)
        return list(files.blocks(str(tmp_path / "access.log")))

    return blocks_of


FORMS = {
    "combined": (line(), ""),
    "with a host": (line(before="www.example.org:443 2001:db8::1 - bob"), "www.example.org:443"),
    "behind proxies": (line(before="192.0.2.1, 192.0.2.2 - -"), ""),
    "more fields": (line().replace("\n", ' "192.0.2.9" rt=0.004\n'), ""),
    "an escaped quote": (line(referrer='https://x.example/\\"q\\"'), ""),
    "gzip": (gzip.compress(line().encode()), ""),
    "Windows": (line().replace("\n", "\r\n").encode("utf-16"), ""),
    "nginx JSON": (
        as_json(time_local="03/Mar/2026:11:00:07 +0100", request="GET /a?b=1 HTTP/2.0", status="200",
                http_user_agent=GOOGLEBOT),
        "",
    ),
    "nginx JSON by parts": (
        as_json(time="2026-03-03T11:00:07+01:00", method="GET", host="example.org", uri="/a", args="b=1", status=200,
                user_agent=GOOGLEBOT, referrer=None),
        "example.org",
    ),
    "Caddy": (
        as_json(level="info", ts=TEN + 0.5, status=200,
                request={"method": "GET", "host": "example.org", "uri": "/a?b=1",
                         "headers": {"User-Agent": [GOOGLEBOT]}}),
        "example.org",
    ),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_each_format(read, form):
    content, host = FORMS[form]
    (block,) = read(content)
    assert (block.lines, block.good.number, block.good.days) == (1, 1, {date(2026, 3, 3)})
    assert hits([block]) == [((host, "/a?b=1"), 200, Bot.GOOGLE, TEN)]


def test_a_last_line_may_be_cut_anywhere(read):
    whole = line().rstrip()
    assert [len(hits(read(line() + whole[:length]))) for length in range(len(whole))] == [1] * len(whole)


def test_a_file_can_change_its_format(read):
    assert len(hits(read(line() + FORMS["Caddy"][0] + line()))) == len(hits(read(FORMS["Caddy"][0] * 2 + line()))) == 3


def test_only_the_two_crawlers_count(read):
    others = [
        line(agent=PERSON, referrer="https://example.org/googlebot"),
        line("/bingbot", PERSON),
        line(agent="FeedReader (like Googlebot)"),
        line(agent="AdsBot-Google"),
        line(method="POST"),
    ]
    (block,) = read(
        "".join([*others, line(agent=BINGBOT, method="HEAD"), line(r"/caf\xC3\xA9", "Googlebot-Image/1.0")])
    )
    assert [(target, bot) for (_, target), _, bot, _ in hits([block])] == [
        ("/a?b=1", Bot.BING),
        ("/caf%C3%A9", Bot.GOOGLE),
    ]


def test_bad_lines_are_counted_across_blocks(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 1000)
    blocks = read((line() + line()[:60] + "\n\n" + line(agent=PERSON, day=9) + '{"level": "info"}\n') * 50)
    assert len(blocks) > 10 and len(hits(blocks)) == 50
    assert (sum(block.lines for block in blocks), sum(block.good.number for block in blocks)) == (200, 100)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[Tue Mar 03 10:00:00 2026] [core:notice] Command line\n", "combined"),
        (line().partition(' "-"')[0] + "\n", "user agent"),
        (gzip.compress(line().encode())[:-12], "ends early"),
    ],
    ids=["errors", "common", "cut"],
)
def test_an_unusable_log_is_named(read, content, cause):
    with pytest.raises(api.UsageError, match=rf"access\.log.*{cause}"):
        read(content)
