"""Reading the sitemaps that sites really serve: every form, and damage that invents no URL."""

import gzip
import json
import os
import random
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from crawler import api
from crawler.sitemap.read import open_sitemap
from loopback import NAMESPACE, urlset

A, B = "https://example.org/a?x=1&y=2", "https://example.org/caf%C3%A9"
CLEAN = urlset(A, B).body
FORMS = {
    "prefix": f'<s:urlset xmlns:s="{NAMESPACE}">'
    + "".join(f"<s:url><s:loc>{escape(url)}</s:loc></s:url>" for url in (A, B))
    + "</s:urlset>",
    "near-miss namespace": CLEAN.replace("http://www.sitemaps", "https://www.sitemaps"),
    "CDATA and padding": CLEAN.replace(escape(A), f"\n <![CDATA[{A}]]> "),
    "space before the declaration": '\n<?xml version="1.0"?>' + CLEAN,
    "PHP warning": "<b>Warning</b>: oops<br>" + CLEAN,
    "bare ampersand": CLEAN.replace("&amp;", "&"),
    "no end": CLEAN.removesuffix("</urlset>") + "<url><loc>https://example.org/cut-of",
    "curly quotes": CLEAN.replace('"', "”"),
    "trailing page": CLEAN + "\n<!-- cached --><p>Warning: headers already sent</p>",
    "undeclared prefix": CLEAN.replace("<urlset", "<sm:urlset").replace("</urlset", "</sm:urlset"),
    "text": f"\ufeff{A}\r\n\r\n{B}\r\n",
    "RSS": f"<rss><channel><link>https://example.org/</link><item><link>{escape(A)}</link></item>"
    f"<item><link>{B}</link></item></channel></rss>",
    "Atom": f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><link rel="edit" href="https://example.org/e"/>'
    f'<link href="{escape(A)}"/></entry><entry><link href="{B}"/></entry></feed>',
}


@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode())], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_judged_by_its_content(tmp_path, form, pack):
    (tmp_path / "map.html").write_bytes(pack(FORMS[form]))
    assert list(api.urls(tmp_path / "map.html")) == [A, B]


def test_damage_never_invents_or_shortens_a_url():
    chance = random.Random(4)
    for _ in range(1500):
        urls = [f"https://example.org/{n}?a={chance.random()}&copy=1&b=é" for n in range(6)]
        blocks = [f"<url><loc>{escape(url)}</loc><lastmod>2024-01-01</lastmod></url>\n" for url in urls]
        victim = chance.randrange(6)
        old, new = chance.choice([
            ("&amp;", "&"), ("</url>", ""), ("<url>", ""), ("</loc>", ""), ("</lastmod>", "</lastmo>"),
            ("<lastmod>", "<x:y><lastmod>"), ("?a", "?\x0ba"), ("?a", "?<a"), ("?a", "?&nothing;a"),
        ])  # fmt: skip
        blocks[victim] = blocks[victim].replace(old, new)
        content = f'<urlset xmlns="{NAMESPACE}">{"".join(blocks)}</urlset>'.encode()
        cut = chance.choice([len(content), chance.randrange(len(content))])
        found = [entry.loc for entry in open_sitemap(content[:cut]).entries() if entry.loc]
        assert set(found) <= set(urls), content[:cut]
        if cut == len(content):
            assert set(urls) - set(found) <= {urls[victim]}, content


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}"><!ENTITY i "inner">]>'
    rows = "".join(f"<url><loc>https://example.org/{end}</loc></url>" for end in ("&e;", "&i;", "plain"))
    (tmp_path / "map.xml").write_text(f'{doctype}<urlset xmlns="{NAMESPACE}">{rows}</urlset>')
    assert list(api.urls(tmp_path / "map.xml")) == ["https://example.org/plain"]


def test_a_named_entity_of_html_is_read_as_a_browser_would(tmp_path):
    (tmp_path / "map.xml").write_text(CLEAN.replace("%C3%A9", "&eacute;"))
    assert list(api.urls(tmp_path / "map.xml")) == [A, "https://example.org/café"]


def test_utf_16(tmp_path):
    (tmp_path / "map.xml").write_bytes(f'<?xml version="1.0" encoding="UTF-16"?>{CLEAN}'.encode("utf-16"))
    assert list(api.urls(tmp_path / "map.xml")) == [A, B]


def test_a_guid_is_a_url_only_if_it_is_a_permalink():
    items = f'<item><guid isPermaLink="false">https://example.org/?p=1</guid></item><item><guid>{B}</guid></item>'
    assert [entry.loc for entry in open_sitemap(f"<rss>{items}</rss>".encode()).entries()] == ["", B]


def test_damage_far_into_a_file_repeats_and_loses_no_entry():
    urls = [f"https://example.org/{n}?a&b" for n in range(5000)]
    content = urlset(*urls).body.replace("3000?a&amp;", "3000?a&").replace("<url>", "<!-- <url> --><url>")
    assert [entry.loc for entry in open_sitemap(content.encode()).entries()] == urls


if SHARED_DATA := os.environ.get("SHARED_DATA"):

    def test_the_public_files_of_crawler_commons():
        folder = Path(SHARED_DATA, "crawler-commons-sitemaps")
        expected = json.loads((folder / "expected.json").read_bytes())
        counts = {name: facts["urls"] for name, facts in expected.items() if facts["format"] != "sitemapindex"}
        assert {name: api.validate(folder / name).urls for name in counts} == counts
