"""`urls` and `validate`: read what sites really serve, and name the layer that failed."""

import gzip
import random
from xml.sax.saxutils import escape

import pytest

from crawler import api, limits
from crawler.crawl.sources import seeds
from crawler.sitemap.read import open_sitemap
from loopback import NAMESPACE, Answer, index, page, plain, urlset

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


def test_a_list_reads_the_same_however_a_spreadsheet_saved_it(tmp_path):
    chance = random.Random(5)
    for _ in range(300):
        urls = [f"https://example.org/{chance.choice(['a', 'é', 'a,b', 'a;b'])}/{n}" for n in range(4)]
        mark, column = chance.choice(",;\t"), chance.randrange(3)
        rows = [["Clicks", "Title"], *([str(n), f"Page{mark} {n}"] for n in range(4))]
        for row, cell in zip(rows, ["Top pages", *urls]):
            row.insert(column, cell)
        lines = [mark.join(f'"{cell}"' if mark in cell else cell for cell in row) for row in rows]
        lines = chance.choice([[], ["Export of 1 May", ""], [f"sep={mark}"]]) + lines + chance.choice([[], [mark * 2]])
        text = chance.choice(["\n", "\r\n", "\r"]).join(lines)
        (tmp_path / "list.csv").write_bytes(text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"])))
        assert seeds.read([str(tmp_path / "list.csv")]) == urls, text


@pytest.mark.parametrize(("content", "cause"), [(b"PK\x03\x04", "workbook"), (b"Clicks\n12\n", "holds no URL")])
def test_an_unusable_list_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(api.UsageError, match=cause):
        seeds.read([str(tmp_path / "list.csv")])


def cut_off(request):
    request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + CLEAN[:300].encode())


def one(more):
    return urlset(("/a", more))


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (plain("", 500), "sitemap-http-error", "HTTP 500"),
        (cut_off, "sitemap-truncated", "300 bytes"),
        (page(title="Log in"), "sitemap-is-html", "Log in"),
        (Answer(urlset("/a&b").body.replace("&amp;", "&")), "sitemap-malformed", "line 2, column"),
        (urlset(), "sitemap-empty", ""),
        (index("/d/map.xml"), "sitemap-cycle", ""),
        (index("/d/inner.xml"), "sitemap-nested-index", ""),
        (urlset("/d/a", "/d/a"), "loc-duplicate", "line 3"),
        (urlset("d/a"), "loc-invalid", ""),
        (urlset("/outside"), "loc-out-of-scope", "own folder"),
        (one("<lastmod>2024-13-01</lastmod>"), "lastmod-invalid", ""),
        (one("<lastmod>2099-01-01</lastmod>"), "lastmod-future", ""),
        (one("<priority>2</priority>"), "priority-invalid", ""),
        (one("<changefreq>often</changefreq>"), "changefreq-invalid", ""),
        (one("<image:image><image:loc>a.png</image:loc></image:image>"), "image-invalid", ""),
        (one("<video:video><video:title>T</video:title></video:video>"), "video-invalid", "no thumbnail_loc"),
        (one("<news:news><news:title>T</news:title></news:news>"), "news-invalid", "no language"),
        (one('<xhtml:link rel="alternate" hreflang="en-UK" href="{site}/a"/>'), "hreflang-invalid", "en-UK"),
        (urlset(*(f"/d/{n}" for n in range(49_000))), "sitemap-near-limit", ""),
        (urlset(*(f"/d/{n}" for n in range(50_001))), "sitemap-too-many-urls", ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_validate_names_the_fault(serve, answer, code, words):
    site = serve({"/d/map.xml": answer, "/d/inner.xml": index("/d/leaf.xml"), "/d/leaf.xml": urlset("/d/a")})
    findings = api.validate(site.origin + "/d/map.xml").findings
    assert any(finding.code == code and words in finding.message for finding in findings), findings


def test_another_host_is_in_scope_if_its_robots_txt_names_the_file(serve):
    shop = serve({})
    store = serve({"/map.xml": urlset(shop.url)})
    assert [finding.code for finding in api.validate(store.origin + "/map.xml").findings] == ["loc-out-of-scope"]
    shop.routes["/robots.txt"] = plain(f"Sitemap: {store.origin}/map.xml")
    assert api.validate(shop.url).findings == []


def test_a_local_index_fetches_nothing(serve, tmp_path):
    site = serve({"*": urlset("/a")})
    for name, answer in {"sitemap.xml": index("/here.xml", "/absent.xml"), "here.xml": urlset("/a")}.items():
        (tmp_path / name).write_text(answer.body.replace("{site}", site.origin))
    result = api.validate(tmp_path / "sitemap.xml")
    assert result.urls == 1 and "not beside" in result.findings[0].message and not site.requests


def test_our_own_limits_are_not_called_invalid(serve):
    bomb = gzip.compress(CLEAN.encode().ljust(limits.SITEMAP_BYTES + 1), 1)
    site = serve({"/bomb.xml": Answer(bomb), "*": lambda request: index(request.path + "x")})
    assert [finding.code for finding in api.validate(site.origin + "/bomb.xml").findings] == ["sitemap-past-our-limit"]
    assert "sitemap-past-our-limit" in [finding.code for finding in api.validate(site.origin + "/deep").findings]
    assert len(site.requests) <= limits.SITEMAP_DEPTH + 3
