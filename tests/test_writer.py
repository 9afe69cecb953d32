"""What we write reads back equal and validates, for any text."""

import os
import random

from lxml import etree

from crawler import api
from crawler.model.extensions import Article, Field, SitemapExtensions
from crawler.sitemap import protocol, write
from crawler.sitemap.read import open_sitemap
from crawler.web import dates
from crawler.web.urls import normalise

PIECES = [*"&<>\"' \t\r\n\0\x0b\x85\ufffe\uffffé日😀%[]|#?=/\\", "]]>", "&amp;", "<!--", "word", "x" * 90]


def entries(chance):
    def text():
        return "t" + "".join(chance.choices(PIECES, k=chance.randrange(12)))

    def url(name):
        return normalise(f"https://example.org/{name}/{text()}")

    for number in range(400):
        loc, fields = url(number), {"title": text(), "description": text(), "tag": text(), "duration": text()}
        fields |= {"thumbnail_loc": url("thumbnail"), "content_loc": url("film")}
        video = protocol.valid_video(tuple(Field(*pair) for pair in fields.items()), loc)
        article = Article(protocol.plain(text()), "en", 1_700_000_000, protocol.plain(text()))
        extras = SitemapExtensions((("de", url("de")), ("x-default", loc)), (url("image"),), (video,), article)
        yield loc, chance.choice([0, 1_700_006_400, 1_700_000_000 - number * 9999]), chance.choice([None, extras])


def test_round_trip(tmp_path):
    written = list(entries(random.Random(6)))
    rows = (write.url(loc, lastmod, extras=extras) for loc, lastmod, extras in written)
    content = write.urlset_start(True) + b"".join(rows) + write.URLSET_END
    assert [
        (each.loc, dates.parse(each.lastmod or ""), each.extras) for each in open_sitemap(content).entries()
    ] == written
    (tmp_path / "sitemap.xml").write_bytes(content)
    assert [finding.code for finding in api.validate(tmp_path / "sitemap.xml").findings] == ["news-outdated"]
    if schema := os.environ.get("SITEMAP_SCHEMA"):  # the official schemas are not ours to ship
        etree.XMLSchema(file=schema).assertValid(etree.fromstring(content))
