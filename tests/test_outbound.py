"""What a page loads, its links to other sites, and its fragments. No socket is needed."""

import random

import pytest

from crawler.model.extensions import Field
from crawler.model.pages import LinkKind
from crawler.web import media
from crawler.web.css import addresses_in
from crawler.web.elements import Elements
from crawler.web.fragments import fragments_of, resolves
from crawler.web.landmarks import Landmarks
from crawler.web.links import Addresses, Resolver
from crawler.web.outbound import out_links, with_videos
from crawler.web.scope import Site
from crawler.web.urls import Normaliser

ROOT = "https://example.org"


def read(html, path="/d/page", addresses=None, nofollow=False):
    resolve = Resolver(addresses or Addresses(Site((ROOT + "/",)), Normaliser(["id"])), ROOT + path)
    page = Elements(html)
    resolve.internal(page.follow)
    resolve.internal(page.nofollow)
    return out_links(page, Landmarks(page), resolve, nofollow), {note.code: note.message for note in resolve.notes()}


def kinds(links):
    return {url.removeprefix(ROOT): LinkKind(kind).name.lower() for url, kind in zip(links.urls, links.kinds)}


def test_every_way_to_load_something():
    links, notes = read("""<link rel="Alternate StyleSheet" href="a.css"><link rel="shortcut icon" href="/i.ico">
    <link rel=preconnect href="https://cdn.example"><script src="//cdn.example/a.js"></script><script>inline()</script>
    <img alt="" src="data:image/gif;base64,R0" data-src="lazy.jpg" data-srcset="w_1,h_2/a.jpg 1x,b.jpg 2x, c.jpg">
    <picture><source srcset="s.webp 480w"></picture><video src="v.mp4" poster="p.jpg"><track src="t.vtt"></video>
    <audio><source src="a.ogg"></audio><object data="o.pdf"></object>
    <img alt="" src=""><img alt="" src="#"><img alt="" src="{{url}}"><img alt="" data-src="p_{width}x.jpg">""")
    images = ["/i.ico", "/d/lazy.jpg", "/d/w_1,h_2/a.jpg", "/d/b.jpg", "/d/c.jpg", "/d/s.webp", "/d/p.jpg"]
    assert not notes and kinds(links) == {
        "/d/a.css": "style",
        "https://cdn.example/a.js": "script",
        **dict.fromkeys(images, "image"),
        **dict.fromkeys(["/d/v.mp4", "/d/t.vtt", "/d/a.ogg", "/d/o.pdf"], "media"),
    }


def test_rarer_ways_to_load_something():
    links, notes = read("""<html amp><meta property="og:image" content="http://example.org/og.png">
    <link rel=preload as=font href=/f.woff2><link rel=preload as=fetch href=/api>
    <style>.x{background:url(/bg.png)}</style>
    <svg><use href="/icons.svg#a"/><use href="#local"/><image xlink:href="/in.png"/></svg>
    <amp-img src=/amp.jpg></amp-img>
    <input type=image src=/go.png><p style="background: url( '/a (1).png' ), url(/b.png); fill: url(#shade)">""")
    images = ["http://example.org/og.png", "/icons.svg", "/in.png", "/amp.jpg", "/go.png", "/a%20(1).png", "/b.png"]
    images.append("/bg.png")
    assert not notes and kinds(links) == {"/f.woff2": "style", **dict.fromkeys(images, "image")}


def test_a_picture_has_one_main_address():
    links, _ = read("""<img alt="" src="/wait.gif" data-src="/a.jpg" data-srcset="/a-1.jpg 1x, /a.jpg 2x, /a-3.jpg 3x">
    <picture><source srcset="/b.avif"><source srcset="/b.webp"><img alt="" src="/b.jpg"></picture>
    <img alt="" srcset="/c-1.jpg 1x, /c-2.jpg 2x"><img alt="" src="/c-2.jpg"><script src="/d.js"></script>""")
    main = [url.removeprefix(ROOT) for url, is_size in zip(links.urls, links.other_sizes, strict=True) if not is_size]
    assert main == ["/d.js", "/a.jpg", "/b.jpg", "/c-1.jpg", "/c-2.jpg"] and len(links.urls) == 10


def test_a_symbol_of_the_page_itself_is_no_file():
    assert read('<svg><use href="/d/page#icon"/></svg><p style="fill:url(/d/page#shade)">') == (None, {})


def test_what_css_loads():
    css = r"""@import "a.css" screen; @IMPORT url(b.css); @namespace svg url(http://www.w3.org/2000/svg);
    /* .old { background: url(comment.png) } */ .quote::before { content: "url(string.png)" }
    @supports (mask-image: url(x)) { .b { color: red } }
    @font-face { src: url(f.eot); src: url(f.eot?#iefix), url(f.woff), url('f.woff2') format("woff2") }
    .a { background: URL( "c d.png" ), url(e\(1\).png), url(data:image/png;base64,AA); behavior: url(old.htc) }"""
    assert [(href, kind.name) for href, kind in addresses_in(css) if "data:" not in href] == [
        ("a.css", "STYLE"), ("b.css", "STYLE"), ("f.woff2", "STYLE"), ("c d.png", "IMAGE"), ("e(1).png", "IMAGE"),
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(5))
def test_css_gives_the_addresses_that_are_written_whatever_stands_between(seed):
    chance = random.Random(seed)
    others = ["/* url(no.png) ' */", 'a{content:"/* url(no.png)"}', "b{content:'\\''}", "@media print{", "}", "\n"]
    names = [f"p{number}.png" for number in range(50)]
    css = "".join(
        "".join(chance.choices(others, k=3)) + f"i{{background:url({quote}{name}{quote})}}"
        for name, quote in zip(names, chance.choices(["", "'", '"'], k=50))
    )
    assert [href for href, _ in addresses_in(css)] == names
    assert {href for href, _ in addresses_in(css[: chance.randrange(len(css))])} - {"no.png"} <= set(names)


def test_external_links_keep_their_text_nofollow_and_parameters():
    html = """<a href="https://a.example/?id=1&utm_source=x#top">First</a><a href="https://a.example/?id=1">Again</a>
    <a rel="nofollow" href="https://b.example/"><img alt="Second" src="/b.png"></a>
    <a href="/own">x</a><a href="http://www.example.org/own">x</a><a href="mailto:a@b.example">x</a>"""
    links, _ = read(html)
    assert links.urls == ["https://a.example/?id=1", "https://b.example/", ROOT + "/b.png"]
    assert (links.texts.split("\0"), links.nofollow) == (["First", "Second", "Second"], (1,))
    assert read(html, nofollow=True)[0].nofollow == (0, 1)


def test_a_page_that_loads_nothing_has_no_record():
    assert read('<a href="/a">a</a>') == (None, {})


def test_what_is_remembered_gives_each_page_its_own_urls_and_notes():
    addresses = Addresses(Site((ROOT + "/",)), Normaliser())
    html = '<script src="a.js"></script><script src="?js"></script><script src="http://localhost:3000/dev.js"></script>'
    for path in ("/x/1", "/x/2", "/y/1"):
        links, notes = read(html, path, addresses)
        assert links.urls[:2] == [f"{ROOT}{path[:3]}a.js", f"{ROOT}{path}?js"] and set(notes) == {"staging-leak"}


@pytest.mark.parametrize(
    ("html", "is_mixed"),
    [
        ('<script src="http://cdn.example/a.js"></script>', True),
        ('<img alt="" srcset="http://example.org/a.png 2x">', True),
        ('<iframe src="http://maps.example/"></iframe>', True),
        ('<a href="http://old.example/">a link loads nothing</a>', False),
        ('<img alt="" src="//cdn.example/a.png">', False),
    ],
)
def test_mixed_content(html, is_mixed):
    assert ("mixed-content" in read(html)[1]) is is_mixed


def test_only_an_image_that_says_nothing_lacks_its_alt():
    html = """<img src="bare.jpg"><img src="a.jpg" alt=""><img src="b.jpg" alt><img src="c.jpg" role="presentation">
    <img src="d.jpg" aria-label="D"><img src="p.gif" width="1" height="1"><noscript><img src="n.gif"></noscript>"""
    assert read(html)[1] == {"alt-missing": "bare.jpg"}


def test_the_files_of_a_declared_video_are_added_once():
    video = (Field("title", "T"), Field("thumbnail_loc", ROOT + "/t.jpg"), Field("content_loc", ROOT + "/v.mp4"))
    for links in (None, read('<video src="/v.mp4">')[0]):
        links = with_videos(links, [video])
        assert kinds(links) == {"/t.jpg": "image", "/v.mp4": "media"} and links.texts == "\0"


def test_fragments_as_a_browser_resolves_them():
    hrefs = ["#there", "/a#caf%C3%A9", "/a#café", "/a#x:~:text=y", "/a#a b", "/a#top", "/a#", "#:~:text=y", "#/route"]
    html = "".join(f'<a href="{href}">x</a>' for href in [*hrefs, "https://other.example/#x", "#{{id}}"])
    page = Elements(html + '<h2 id="there"></h2><a name="named"></a><input name="field"><p id="café">')
    found = fragments_of(page, Resolver(Addresses(Site((ROOT + "/",)), Normaliser()), ROOT + "/p?q"))
    assert found.anchors == ["there", "named", "café"]
    assert [url.removeprefix(ROOT) + "#" + name for url, name in found.links] == [
        "/p?q#there", "/a#caf%C3%A9", "/a#x", "/a#a%20b",
    ]  # fmt: skip
    assert [resolves(name, found.anchors) for name in ("caf%C3%A9", "named", "There")] == [True, True, False]


@pytest.mark.parametrize(
    ("script", "count", "is_fault"),
    [
        ('{"name": "two\nlines"}', 1, True),
        ('{"name": "cut \\ud83d"}', 1, False),
        ('//<![CDATA[\n{"a": 1}\n//]]>', 1, False),
        ('/*<![CDATA[*/{"a": 1}/*]]>*/', 1, False),
        ('<!-- {"a": 1} -->', 1, False),
        (" \n", 0, False),
        ('{"a": 1,}', 0, True),
    ],
)
def test_json_ld_that_does_not_parse_is_noted(script, count, is_fault):
    notes = []
    found = media.things(Elements(f'<script type="application/ld+json">{script}</script>').named["script"], notes)
    assert (len(found), [note.code for note in notes]) == (count, ["structured-data-invalid"] * is_fault)
