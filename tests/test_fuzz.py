"""Seeded damage to what our own parsers read. Each may refuse its input, but none may raise anything else."""

import gzip
import json
import random
import time
from contextlib import suppress

import pytest

from crawler import api
from crawler.codec import DECODERS
from crawler.crawl.sources.lists import read_lists
from crawler.crawl.sources.logs.files import blocks
from crawler.crawl.sources.search_console import read_export
from crawler.keys import KeyTable
from crawler.sitemap import protocol
from crawler.sitemap.read import open_sitemap
from crawler.sitemap.validate import Validator
from crawler.web.extract import ExtractionOptions, Extractor
from crawler.web.response import Response
from crawler.web.robots import GoogleRobots, Robots
from crawler.web.scope import Site
from crawler.web.urls import normalise
from loopback import index, urlset
from test_bodies import PACKERS
from test_lists import FORMS
from test_logs import FORMS as LOGS
from test_search_console import FORMS as EXPORTS

ROOT = "https://example.org/"
PIECES = [
    *(bytes([byte]) for byte in b"<>&\"'/:;,=#%*$?{}[]\\\n\r\t\0 \xff\xc3"),
    *(b"<![CDATA[", b"]]>", b"<!--", b"-->", b"&#0;", b"&#xD800;", b"&#" + b"9" * 5000 + b";", b"x:", b"\\ud800"),
    *(
        b"<url>",
        b"</url>",
        b"<template shadowrootmode=open>",
        b"</template>",
        b"<svg>",
        b"http://",
        b"//[",
        b"\xef\xbb\xbf",
    ),
    *(b"9" * 5000, b"0000", b"-", "²٣".encode(), b"nan", b"1e999", b"[" * 2000, b'sep="\n'),
]


def damaged(seed, samples, count):
    chance = random.Random(seed)
    for _ in range(count):
        data = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 4)):
            start = chance.randrange(len(data) + 1)
            other = chance.randrange(len(data) + 1)
            piece = chance.choice([chance.choice(PIECES), chance.choice(PIECES), b"", data[other : other + 30]])
            data[start : start + chance.choice([0, 0, 1, 8])] = piece
        yield bytes(data)


ENTRY = f"""<lastmod>2024-03-05T10:20:00+01:00</lastmod><priority>0.5</priority><changefreq>daily</changefreq>
<xhtml:link rel="alternate" hreflang="de" href="{ROOT}de"/><image:image><image:loc>{ROOT}i.png</image:loc></image:image>
<video:video><video:thumbnail_loc>{ROOT}t.png</video:thumbnail_loc><video:title>T</video:title>
<video:description>D</video:description><video:content_loc>{ROOT}v.mp4</video:content_loc>
<video:duration>60</video:duration><video:rating>4.5</video:rating>
<video:publication_date>2024-03-05</video:publication_date></video:video>
<news:news><news:publication><news:name>N</news:name><news:language>en</news:language></news:publication>
<news:publication_date>2024-03-05</news:publication_date><news:title>T</news:title></news:news>"""
SITEMAPS = [
    '<?xml version="1.0" encoding="UTF-8"?>' + urlset((ROOT, ENTRY), ROOT + "?a=1&b=2").body,
    index(ROOT + "a.xml").body,
    f"<rss><channel><item><link>{ROOT}</link><pubDate>Tue, 05 Mar 2024 10:20:00 GMT</pubDate></item></channel></rss>",
    f"<sm:urlset><url><loc>{ROOT}</loc></url><sm:url><sm:loc>{ROOT}a</sm:loc></sm:url></sm:urlset>",
    f"{ROOT}a\n{ROOT}b\n",
]


def test_sitemaps():
    entries = 0
    for content in damaged(1, [text.encode() for text in SITEMAPS], 3000):
        file = open_sitemap(content)
        validator = Validator(ROOT + "sitemap.xml", KeyTable(), time.time())
        for entry in file.entries(check=True):
            entries += 1
            validator.check(entry, normalise(entry.loc) if protocol.is_absolute(entry.loc) else None, file.form)
            for video in entry.extras.videos if entry.extras else ():
                protocol.valid_video(video, entry.loc)
        assert all(note.message.encode() for note in (*file.faults, *validator.notes(file, 1)))
        assert file.form or file.faults
    assert entries > 2000


def mostly_text(forms):
    """Each workbook costs a process, so archives get fewer turns."""
    samples = [form.encode() if isinstance(form, str) else form for form in forms.values()]
    return [sample for sample in samples for _ in range(1 if sample.startswith(b"PK") else 8)]


def test_lists(tmp_path):
    samples = mostly_text(FORMS)
    samples.append(f'Old;New\r\n"https://old.example/a";{ROOT}a\r\n/b;/c\r\n'.encode())
    options = api.Options(seed=[tmp_path / "list.csv"], moved_from="https://old.example/")
    read = 0
    for content in damaged(2, samples, 1200):
        (tmp_path / "list.csv").write_bytes(content)
        with suppress(api.UsageError):
            read += bool(read_lists(ROOT, options))
    assert read > 200


def test_search_console_exports(tmp_path):
    samples = mostly_text(EXPORTS)
    rows = []
    for content in damaged(7, samples, 1200):
        (tmp_path / "export.csv").write_bytes(content)
        with suppress(api.UsageError):
            rows += read_export(str(tmp_path / "export.csv")).rows
    assert len(rows) > 300 and all(0 <= (row.clicks or 0) < 2**63 for row in rows)


def test_access_logs(tmp_path):
    samples = [content.encode() * 2 for content, _ in LOGS.values() if isinstance(content, str)]
    (tmp_path / "access.log").write_bytes(b"\n".join(damaged(8, samples, 3000)))
    times = [time for block in blocks(str(tmp_path / "access.log")) for time in block.good.hits.times]
    assert len(times) > 1000 and min(times) > 0


VIDEO = {
    "@type": "VideoObject",
    "name": "N &amp; M",
    "thumbnailUrl": ["/t.jpg"],
    "contentUrl": "/v",
    "duration": "P1D",
}
ARTICLE = {"@type": "NewsArticle", "headline": "H", "datePublished": "2024-03-05T10:00Z"}
PAGE = f"""<html lang=en><head><meta charset=utf-8><base href="/d/"><title>T</title><link rel=canonical href="/a?x=1">
<link rel=alternate hreflang=de href="{ROOT}de">
<link rel=sitemap href=/s.xml><meta http-equiv=refresh content="90;url=/b">
<meta name=robots content="max-snippet:5, unavailable_after: 2099-01-01">
<script type="application/ld+json">{json.dumps([VIDEO, ARTICLE])}</script></head><body><main>Text
<a href="/é?q=é#x" rel=nofollow>a</a><a href="//user@other.example:80/%41;jsessionid=1">b</a><a href="#/view">c</a>
<x-a><template shadowrootmode=open><title>t</title><a href=s>s</a></template></x-a>
<time datetime="2024-03-05">then</time>
<img srcset="a.png 1x, b.png 2.5x"><video poster=p src=v></video><iframe src="https://www.youtube.com/embed/a"></iframe>"""
HEADERS = {
    "content-type": b"text/html; charset=windows-1252",
    "link": b'</a>; rel="canonical", </de>; rel=alternate; hreflang=de',
    "x-robots-tag": b"googlebot: noarchive, unavailable_after: Friday, 25-Jun-99 15:00:00 GMT",
    "refresh": b"90; url='/b'",
    "last-modified": b"Tue, 05 Mar 2024 10:20:00 GMT",
    "content-disposition": b'attachment; filename="a.pdf"',
    "location": b"/caf\xe9?a=1",
}


@pytest.fixture
def extractor():
    return Extractor(Site((ROOT,)), ExtractionOptions(images=True, videos=True, news=True))


def test_pages(extractor):
    for body in damaged(3, [PAGE.encode()], 2000):
        result = extractor.read(ROOT + "p", Response(200, [("content-type", "text/html")], body), time.time())
        assert all(normalise(url) == url for url in (*result.follow, *result.nofollow, *result.hints)), body


@pytest.mark.parametrize("name", HEADERS)
def test_headers(extractor, name):
    for value in damaged(4, [HEADERS[name]], 300):
        headers = [(name, value.decode(errors="surrogateescape"))]
        result = extractor.read(ROOT, Response(301 if name == "location" else 200, headers, PAGE.encode()), time.time())
        assert all(normalise(url) == url for url in (*result.follow, *result.hints)), value


@pytest.mark.parametrize("reading", [Robots, GoogleRobots])
def test_robots_txt(reading):
    sample = b"User-agent: *\nCrawl-delay: 2\nDisallow: /a*b$\nAllow: /d/index.html\nDisallow /%e9\nSitemap: /s.xml\n"
    for content in damaged(5, [sample], 2000):
        group = reading(content).group("sitechart")
        assert 0 <= group.delay < float("inf") and (group.forbids("/a-b") or "").encode() is not None


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_compressed_data(coding, pack):
    for data in damaged(6, [pack(PAGE.encode()), gzip.compress(b"")], 300):
        assert len(DECODERS[coding](data, 5000)[0]) < 200_000
