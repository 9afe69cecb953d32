"""Whatever the damage to a sitemap, no URL is invented or repeated, and none is lost whose entry is whole."""

import gzip
import random
import re
from xml.sax.saxutils import escape

import pytest

from crawler import api
from crawler.sitemap.protocol import EXTENSIONS, is_absolute
from crawler.sitemap.read import open_sitemap
from loopback import NAMESPACE, urlset

SITE = "https://example.org"
OTHER = f"{SITE}/not-a-page"
DECLARED = f'xmlns="{NAMESPACE}" xmlns:s="{NAMESPACE}" xmlns:image="{EXTENSIONS["image"]}" xmlns:x="urn:x"'
BESIDE_LOC = [
    "<lastmod>2024-01-01</lastmod>",
    f"<image:image><image:loc>{OTHER}</image:loc><image:title><![CDATA[Grün & <b>]]></image:title></image:image>",
    f'<x:link rel="alternate" hreflang="de" href="{OTHER}"/>',
    f"<x:source><x:url>{OTHER}</x:url></x:source>",
    "<!-- a note -->",
]
BESIDE_LINK = [
    "<title>Grün &amp; blau</title>",
    f"<description><![CDATA[<p>See <a href='{OTHER}'>this</a>]]></description>",
    f'<guid isPermaLink="false">{OTHER}</guid>',
    f'<link rel="edit" href="{OTHER}"/>',
]
# The text before and after the entries, the tags of one entry, its address, and what else it may hold.
FORMS = [
    (f"<urlset {DECLARED}>", "</urlset>", "url", "<loc>{}</loc>", BESIDE_LOC),
    (f"<s:urlset {DECLARED}>", "</s:urlset>", "s:url", "<s:loc>{}</s:loc>", BESIDE_LOC),
    (f"<sitemapindex {DECLARED}>", "</sitemapindex>", "sitemap", "<loc>{}</loc>", BESIDE_LOC[:1]),
    (f"<rss><channel><link>{OTHER}</link>", "</channel></rss>", "item", "<link>{}</link>", BESIDE_LINK),
    (f'<feed xmlns="urn:atom"><link href="{OTHER}"/>', "</feed>", "entry", '<link href="{}"/>', BESIDE_LINK),
]
WARNING = b"<br />\n<b>Warning</b>:  Undefined variable $a, or $b in <b>/var/www/map.php</b> on line <b>7</b><br />\n"
STRAYS = [WARNING, b"\xff", b"\xc3", b"\0", b"\x0b\x01", b"\t<\t"]
TAG = re.compile(rb"</?[a-z][^<>]*>|\]\]>|-->")


def harm(chance, part):
    """One fault in a part of a file. Damage that leaves another valid address cannot be seen, and is not made."""
    tags = [tag.span() for tag in TAG.finditer(part)] or [(0, 0)]
    number = chance.randrange(len(tags))
    start, end = tags[number]
    then, after = tags[min(number + 1, len(tags) - 1)]
    anywhere = chance.randrange(len(part) + 1)
    return chance.choice([
        part[:start] + part[end:],
        part[:end] + part[start:],
        part[:start] + part[then:after] + part[end:then] + part[start:end] + part[after:] if then > start else part,
        part[: max(end - 1, 0)] + part[end:],
        part[:anywhere] + chance.choice(STRAYS) + part[anywhere:],
        part[:end] + chance.choice([WARNING, b"\nWarning: no file in /var/www/map.php on line 7\n"]) + part[end:],
        part.replace(b"&amp;", b"&"),
        part.replace("ü".encode(), "ü".encode("cp1252")),
    ])  # fmt: skip


def xml_parts(chance, urls):
    before, after, name, address, extras = chance.choice(FORMS)
    in_cdata = "href" not in address and chance.random() < 0.3
    parts = [chance.choice(["", '<?xml version="1.0" encoding="UTF-8"?>']) + before]
    for url in urls:
        children = [address.format(f"<![CDATA[{url}]]>" if in_cdata else escape(url))]
        children += chance.sample(extras, chance.randint(0, min(2, len(extras))))
        chance.shuffle(children)
        parts.append(f"<{name}>{''.join(children)}</{name}>")
    between = chance.choice(["", "\n", f"\n<!-- <{name}>{address.format(OTHER)}</{name}> -->\n"])
    return [*parts, after], between


def damaged_file(chance):
    """The file, all its URLs, and those whose entries are whole."""
    urls = [f"{SITE}/{chance.choice(['a', 'grün', 'a,b'])}/{n}{chance.choice(['', '?a&copy=1'])}" for n in range(6)]
    is_text = chance.random() < 0.15
    texts, between = (["", *urls, ""], "\n") if is_text else xml_parts(chance, urls)
    sound = [text.encode() for text in texts]
    parts = list(sound)
    for victim in chance.sample(range(len(parts)), chance.randint(1, 4)):
        if is_text:
            stray = chance.choice([*STRAYS[1:-1], b"<", WARNING])
            place = chance.randrange(len(parts[victim]) + 1)
            parts[victim] = chance.choice([parts[victim][:place] + stray + parts[victim][place:], b'"' + parts[victim]])
        else:
            parts[victim] = harm(chance, parts[victim])
    content = between.encode().join(parts)
    cut = chance.choice([len(content), len(content), chance.randrange(len(content))])
    whole = [
        url
        for n, url in enumerate(urls, 1)
        if parts[n] == sound[n] and len(between.encode().join(parts[: n + 1])) + is_text <= cut
    ]
    return open_sitemap(content[:cut], cut=is_text and cut < len(content)), urls, whole


def check(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        file, urls, whole = damaged_file(chance)
        found = [entry.loc for entry in file.entries(check=chance.random() < 0.5) if is_absolute(entry.loc)]
        assert set(found) <= set(urls), file.content
        assert len(found) == len(set(found)), file.content
        assert set(whole) <= set(found), file.content


@pytest.mark.parametrize("seed", range(3))
def test_any_damage(seed):
    check(seed, 600)


def read(content):
    file = open_sitemap(content.encode() if isinstance(content, str) else content)
    return [entry.loc.removeprefix(SITE) for entry in file.entries() if entry.loc], file.faults


FOUR = urlset(*(SITE + path for path in ("/a", "/b", "/c", "/d"))).body


@pytest.mark.parametrize("last_end", ["</url>", "</url></url>"], ids=["malformed", "well-formed"])
def test_a_missing_end_tag_is_named_and_costs_nothing(last_end):
    paths, faults = read(FOUR.replace("/b</loc></url>", "/b</loc>").replace("/d</loc></url>", "/d</loc>" + last_end))
    assert paths == ["/a", "/b", "/c", "/d"] and "<url> does not end" in faults[0].message


@pytest.mark.parametrize("prolog", ["", '<?xml version="1.0" encoding="UTF-8"?>', '<?xml version="1.0" encoding="x"?>'])
def test_an_address_that_is_not_in_the_files_encoding_is_reported(tmp_path, prolog):
    (tmp_path / "map.xml").write_bytes((prolog + FOUR.replace("/b", "/grün")).encode("cp1252"))
    damage = []
    assert list(api.urls(tmp_path / "map.xml", on_damage=damage.append)) == [f"{SITE}/{name}" for name in "acd"]
    assert any("broken character" in finding.message and "/gr" in finding.message for finding in damage)


def test_a_damaged_file_is_read_in_the_encoding_that_it_declares():
    text = '\n<?xml version="1.0" encoding="ISO-8859-2"?>' + FOUR.replace("/b", "/łódź")
    assert read(text.encode("iso-8859-2"))[0] == ["/a", "/łódź", "/c", "/d"]


def test_a_broken_character_invents_no_image():
    image = f"<image:image><image:loc>{SITE}/grün.png</image:loc></image:image>"
    entries = open_sitemap(urlset((SITE + "/a", image)).body.encode("cp1252")).entries()
    assert [entry.extras.images for entry in entries] == [("",)]


def test_a_comment_that_never_ends_hides_no_entry_of_a_large_file(monkeypatch):
    monkeypatch.setattr("crawler.limits.SITEMAP_ENTRY_MARKUP", 1000)
    paths = [f"/{n}" for n in range(3000)]
    found, faults = read(urlset(*(SITE + path for path in paths)).body.replace("<url>", "<!-- pages <url>", 1))
    assert found == paths and [fault.code for fault in faults] == ["sitemap-malformed"]


@pytest.mark.parametrize("stray", [b"\n", b"\xef\xbb\xbf", WARNING])
def test_what_a_script_wrote_before_gzip_data_costs_no_entry(stray):
    file = open_sitemap(stray + gzip.compress(urlset(f"{SITE}/a").body.encode()))
    assert [entry.loc for entry in file.entries()] == [f"{SITE}/a"]
    assert "before its gzip data" in file.faults[0].message
