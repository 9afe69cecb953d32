"""Compressed bodies, what we ask for, and responses with sloppy headers."""

import asyncio
import gzip
import random
import sys
import zlib

import brotli
import pytest

from crawler import api
from crawler.codec import DECODERS, Inflation
from crawler.fetch.client import Client, pages
from crawler.fetch.config import ClientConfig
from loopback import Answer, page, urlset

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HTML = b'<title>Packed</title><main>Some text</main><a href="/a">a</a>'
NOISE = random.Random(1).randbytes(150_000).hex().encode()


def bare_deflate(data):
    return zlib.compress(data)[2:-4]


def quick_brotli(data):
    return brotli.compress(data, quality=1)


PACKERS = [
    ("gzip", gzip.compress),
    ("x-gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", bare_deflate),
    ("br", quick_brotli),
    ("zstd", zstd.compress),
]


def request(url):
    async def send():
        async with Client(ClientConfig("test", 10, allow_private=True)) as client:
            return await client.request(url, pages)

    return asyncio.run(send())


def coded(body, *codings):
    return Answer(body, headers=tuple(("Content-Encoding", coding) for coding in codings))


def raw(data):
    return lambda request: request.stream.write(data) and None


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_each_decoder_tells_how_its_data_ended(coding, pack):
    decode = DECODERS[coding]
    assert decode(pack(NOISE), len(NOISE)) == (NOISE, Inflation.WHOLE)
    assert decode(pack(NOISE), len(NOISE) - 1)[1] is Inflation.TOO_LARGE
    part, end = decode(pack(NOISE)[:-20], len(NOISE))
    assert end is Inflation.CUT and NOISE.startswith(part)
    part, end = decode(pack(bytes(30_000_000)), 1000)
    assert end is Inflation.TOO_LARGE and len(part) < 1_000_000
    assert decode(b"\xff\xfe not packed at all", 1000)[1] is Inflation.CORRUPT


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_members_and_frames_are_joined(coding, pack):
    assert DECODERS[coding](pack(NOISE) + pack(b"end"), 1_000_000) == (NOISE + b"end", Inflation.WHOLE)
    assert DECODERS[coding](pack(b"start") + pack(NOISE)[:-20], 1_000_000)[1] is Inflation.CUT


@pytest.mark.parametrize(
    "answer",
    [
        *(coded(pack(HTML), coding) for coding, pack in PACKERS),
        coded(gzip.compress(HTML) + b"\0\0\n", "GZIP"),
        coded(gzip.compress(HTML)[:-8], "gzip"),
        coded(gzip.compress(HTML)[:-8] + bytes(8), "gzip"),
        coded(b"\x1f\x8b\x08\x08" + bytes(6) + b"page.html\0" + bare_deflate(HTML), "gzip"),
        coded(zlib.compress(HTML)[:-4], "deflate"),
        coded(quick_brotli(gzip.compress(HTML)), "gzip, br"),
        coded(gzip.compress(gzip.compress(HTML)), "gzip", "gzip"),
        coded(gzip.compress(HTML), "aws-chunked,gzip"),
        *(coded(HTML, coding) for coding in ("aws-chunked", "identity", "UTF-8", "binary", "")),
    ],
)
def test_known_codings_are_undone_and_others_leave_the_bytes_alone(serve, answer):
    response = request(serve({"/": answer}).url)
    assert (response.body, response.error) == (HTML, None)


def test_too_many_codings_are_refused(serve):
    assert request(serve({"/": coded(HTML, "gzip," * 5)}).url).error == "bad-encoding"


def test_brotli_and_zstd_are_asked_for_and_crawled(serve, crawl):
    routes = {"/br": coded(quick_brotli(HTML), "br"), "/zstd": coded(zstd.compress(HTML + b"more"), "zstd")}
    site = serve({"/": page(*routes), "/a": page(), **routes})
    assert crawl(site).listed == {"/", "/br", "/zstd", "/a"}
    assert {"gzip", "br", "zstd"} <= set(site.asked("/a")[0].headers["Accept-Encoding"].split(", "))


def test_a_sitemap_is_not_asked_for_as_html(serve):
    site = serve({"/sitemap.xml": lambda request: page() if "html" in request.headers["Accept"] else urlset("/a")})
    assert api.validate(site.url).urls == 1


def with_header(header):
    return raw(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 16\r\n%b\r\n\r\n<title>T</title>" % header
    )


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (with_header(b"Content-Length: 16"), "Content-Length"),
        (with_header(b"X-Frame-Options : deny"), "X-Frame-Options"),
        (with_header(b"Set Cookie: secret"), "Set Cookie"),
        (with_header(b"no colon"), "no colon"),
        (with_header(b"Transfer-Encoding: identity"), "Transfer-Encoding"),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 2, 2\r\n\r\nhi"), "Content-Length"),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi</p></html>"), "Content-Length"),
        (raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n<p>text"), "Transfer-Encoding"),
        (raw(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi there"), "Content-Length"),
        (with_header(b": value"), "no name"),
        (raw(b"HTTP/1.1  200 OK\r\n\r\nhi"), "status line"),
    ],
)
def test_a_header_that_the_parser_refuses_is_named(serve, answer, named):
    response = request(serve({"/": answer}).url)
    assert response.error == "bad-header" and named in response.detail and "secret" not in response.detail


def test_a_sloppy_header_is_no_broken_link(crawl):
    result = crawl({"/": page("/a"), "/a": with_header(b"X-Frame-Options : deny")})
    assert not result.found("broken-link")
    assert "X-Frame-Options" in result.finding("page-unreadable", "/a")["message"]
