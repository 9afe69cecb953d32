"""`validate`: each fault of a sitemap has its own finding, and what the protocol allows has none."""

import gzip
import time
import tracemalloc

import pytest

from crawler import api, limits
from crawler.sitemap.read import open_sitemap
from loopback import NAMESPACE, Answer, index, page, plain, redirect, urlset

A = "https://example.org/a"
CLEAN = urlset(A).body


def hours_ago(hours, form="%Y-%m-%dT%H:%M:%SZ"):
    return time.strftime(form, time.gmtime(time.time() - hours * 3600))


def news(date):
    publication = "<news:publication><news:name>N</news:name><news:language>en</news:language></news:publication>"
    dated = f"<news:publication_date>{date}</news:publication_date>"
    return f"<news:news>{publication}{dated}<news:title>T</news:title></news:news>"


def video(more=""):
    fields = {"thumbnail_loc": f"{A}.jpg", "title": "T", "description": "D", "content_loc": f"{A}.mp4"}
    elements = "".join(f"<video:{name}>{text}</video:{name}>" for name, text in fields.items())
    return f"<video:video>{more}{elements}</video:video>"


def one(more):
    return urlset((A, more)).body


IMAGE = f"<image:image><image:loc>{A}.png</image:loc></image:image>"
ALTERNATE = f'<xhtml:link rel="alternate" hreflang="en" href="{A}"/>'


@pytest.fixture
def findings_of(tmp_path):
    def validate(content):
        (tmp_path / "map.xml").write_bytes(content.encode() if isinstance(content, str) else content)
        return api.validate(tmp_path / "map.xml").findings

    return validate


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (urlset(A + "&b").body.replace("&amp;", "&"), "sitemap-malformed", "line 2, column"),
        (b"PK\x03\x04" + bytes(40), "sitemap-malformed", "--seed"),
        (urlset().body, "sitemap-empty", ""),
        ("<!DOCTYPE urlset>" + CLEAN, "sitemap-doctype", ""),
        (CLEAN.replace("http://www.sitemaps", "https://www.sitemaps"), "sitemap-namespace", "https://"),
        (one(IMAGE).replace("sitemap-image/1.1", "sitemap-image/1.0"), "sitemap-namespace", "image/1.1"),
        (one(IMAGE.replace("image:loc", "loc")), "sitemap-namespace", "<loc>"),
        (one(video()).replace("http://www.google", "https://www.google"), "sitemap-namespace", "<video>"),
        (one(ALTERNATE).replace("http://www.w3", "https://www.w3"), "sitemap-namespace", "1999/xhtml"),
        (one(f"<loc>{A}b</loc>"), "sitemap-element", "<loc> is repeated"),
        (one("<lastMod>2024-03-05</lastMod>"), "sitemap-element", "<lastMod>"),
        (one(news(hours_ago(1)) * 2), "sitemap-element", "<news> is repeated"),
        (one(video("<video:length>5</video:length>")), "sitemap-element", "<length>"),
        (
            one(IMAGE.replace("</image:image>", f"<image:loc>{A}</image:loc></image:image>")),
            "sitemap-element",
            "<image>",
        ),
        (CLEAN.replace("<url>", f"<sitemap><loc>{A}.xml</loc></sitemap><url>"), "sitemap-element", "<sitemap>"),
        (('<?xml version="1.0" encoding="UTF-16"?>' + CLEAN).encode("utf-16"), "sitemap-encoding", "UTF-16"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + CLEAN, "sitemap-encoding", "ISO-8859-1"),
        (f"{A}\n{A}é\n".encode("cp1252"), "sitemap-encoding", "line 2"),
        (urlset(A, A).body, "loc-duplicate", "line 3"),
        (urlset("d/a").body, "loc-invalid", ""),
        (one("<lastmod>2024-13-01</lastmod>"), "lastmod-invalid", ""),
        (one("<lastmod>0000-00-00</lastmod>"), "lastmod-invalid", ""),
        (one("<lastmod>2024-03-05T10:20:00</lastmod>"), "lastmod-invalid", ""),
        (one("<lastmod>2099-01-01</lastmod>"), "lastmod-future", ""),
        (one("<priority>2</priority>"), "priority-invalid", ""),
        (one("<changefreq>often</changefreq>"), "changefreq-invalid", ""),
        (one(IMAGE.replace(A, "a")), "image-invalid", ""),
        (one("<video:video><video:title>T</video:title></video:video>"), "video-invalid", "no thumbnail_loc"),
        (one(video("<video:publication_date>2024-03-05 10:20</video:publication_date>")), "video-invalid", "W3C"),
        (one("<news:news><news:title>T</news:title></news:news>"), "news-invalid", "no language"),
        (one(news(hours_ago(1, "%a, %d %b %Y %H:%M:%S GMT"))), "news-invalid", "W3C"),
        (one(news("2099-01-01")), "news-invalid", "future"),
        (one(news(hours_ago(50))), "news-outdated", ""),
        (one(ALTERNATE.replace('"en"', '"en-UK"')), "hreflang-invalid", "en-UK"),
        (one(ALTERNATE.replace('rel="alternate"', "")), "hreflang-invalid", "rel="),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_one_fault_gives_one_finding(findings_of, content, code, words):
    (finding,) = findings_of(content)
    assert finding.code == code and words in finding.message


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff<?xml version="1.0" encoding="utf-8"?>' + CLEAN,
        one(IMAGE * 20 + ALTERNATE + video("<video:tag>a</video:tag>" * 2) + news(hours_ago(47))),
        one(news(hours_ago(47, "%Y-%m-%d"))),
        one("<priority>1.0</priority><lastmod>2024-03-05T10:20+01:00</lastmod>"),
        one('<m:mobile xmlns:m="http://www.google.com/schemas/sitemap-mobile/1.0"/>'),
        one(IMAGE.replace("</image:image>", "<image:caption>Retired</image:caption></image:image>")),
        f'<urlset xmlns="{NAMESPACE}" xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"/>',
    ],
    ids=lambda _: "",
)
def test_what_is_allowed_gives_none(findings_of, content):
    assert findings_of(content) == []


@pytest.mark.parametrize(("count", "code"), [(49_000, "sitemap-near-limit"), (50_001, "sitemap-too-many-urls")])
def test_the_number_of_entries(findings_of, count, code):
    assert [finding.code for finding in findings_of(urlset(*(f"{A}{n}" for n in range(count))).body)] == [code]


def test_the_size_of_a_file(findings_of):
    padding = f"<!--{' ' * limits.MIB}-->" * 51
    assert [finding.code for finding in findings_of(CLEAN + padding)] == ["sitemap-too-large"]


def test_dates_that_are_all_now(findings_of):
    entries = ((f"{A}{n}", f"<lastmod>{hours_ago(0)}</lastmod>") for n in range(50))
    assert [finding.code for finding in findings_of(urlset(*entries).body)] == ["lastmod-uniform"]


def cut_off(request):
    request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + CLEAN[:300].encode())


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (plain("", 500), "sitemap-http-error", "HTTP 500"),
        (cut_off, "sitemap-truncated", "300 bytes"),
        (page(title="Log in"), "sitemap-is-html", "Log in"),
        (index("/d/map.xml", "/d/map.xml#again", "/d/leaf.xml"), "sitemap-cycle", ""),
        (index("/d/inner.xml"), "sitemap-nested-index", ""),
        (urlset("/outside"), "loc-out-of-scope", "own folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_layer_that_failed_is_named(serve, answer, code, words):
    site = serve({"/d/map.xml": answer, "/d/inner.xml": index("/d/leaf.xml"), "/d/leaf.xml": urlset("/d/a")})
    findings = [each for each in api.validate(site.origin + "/d/map.xml").findings if each.code != "loc-duplicate"]
    assert [(finding.code, words in finding.message) for finding in findings] == [(code, True)]
    assert len(site.asked("/d/map.xml")) == 1


def test_a_clean_tree_is_valid_and_each_file_is_read_once(serve):
    site = serve({
        "/robots.txt": plain("Sitemap: {site}/i.xml\nSitemap: {site}/alias.xml"),
        "/i.xml": index("/m.xml?k=post&n=1", "/m.xml?k=post&n=2"),
        "/m.xml?k=post&n=1": urlset("/a"),
        "/m.xml?k=post&n=2": urlset("/b"),
        "/alias.xml": redirect("/m.xml?k=post&n=2"),
    })  # fmt: skip
    result = api.validate(site.url)
    assert (result.urls, result.findings) == (2, [])


@pytest.mark.parametrize(
    "routes",
    [
        {"/sitemap-index.xml": urlset("/a")},
        {"/": page(head='<link rel="sitemap" href="/all.xml">'), "/all.xml": urlset("/a")},
        {"/": page(head='<link rel="sitemap" href="/map.html">'), "/sitemap.xml": urlset("/a")},
        {"/robots.txt": plain("Site-map: {site}/all.xml"), "/all.xml": urlset("/a")},
    ],
)
def test_a_sites_sitemap_is_found(serve, routes):
    result = api.validate(serve({"*": page()} | routes).url)
    assert (result.urls, result.findings) == (1, [])


@pytest.mark.parametrize("start", ["/", "/i.xml"])
def test_a_sitemap_that_robots_txt_forbids(serve, start):
    robots = plain("User-agent: Googlebot\nDisallow: /maps\nSitemap: {site}/i.xml")
    site = serve({"/robots.txt": robots, "/i.xml": index("/maps.xml"), "/maps.xml": urlset("/")})
    (finding,) = api.validate(site.origin + start).findings
    assert (finding.code, finding.url) == ("sitemap-blocked", site.origin + "/maps.xml") and "line 2" in finding.message


def test_another_host_is_in_scope_if_its_robots_txt_names_the_file(serve):
    shop = serve({})
    store = serve({"/map.xml": urlset(shop.url)})
    assert [finding.code for finding in api.validate(store.origin + "/map.xml").findings] == ["loc-out-of-scope"]
    shop.routes["/robots.txt"] = plain(f"Sitemap: {store.origin}/map.xml")
    assert api.validate(shop.url).findings == []


def test_a_local_index_fetches_nothing(serve, tmp_path):
    site = serve({"*": urlset("/a")})
    for name, answer in {"sitemap-index.xml": index("/here.xml", "/absent.xml"), "here.xml": urlset("/a")}.items():
        (tmp_path / name).write_text(answer.body.replace("{site}", site.origin))
    result = api.validate(tmp_path)
    assert result.urls == 1 and "not beside" in result.findings[0].message and not site.requests


def test_a_child_whose_name_no_file_can_have_is_missing(tmp_path):
    child = f"<sitemap><loc>https://garden.example/{'%E5%95%86' * 100}.xml</loc></sitemap>"
    (tmp_path / "sitemap.xml").write_text(f'<sitemapindex xmlns="{NAMESPACE}">{child}</sitemapindex>')
    assert [finding.code for finding in api.validate(tmp_path).findings] == ["sitemap-http-error"]


def test_our_own_limits_are_not_called_invalid(serve):
    bomb = gzip.compress(CLEAN.encode().ljust(limits.SITEMAP_BYTES + 1), 1)
    site = serve({"/bomb.xml": Answer(bomb), "*": lambda request: index(request.path + "x")})
    assert [finding.code for finding in api.validate(site.origin + "/bomb.xml").findings] == ["sitemap-past-our-limit"]
    assert "sitemap-past-our-limit" in [finding.code for finding in api.validate(site.origin + "/deep").findings]
    assert sum(request.path.startswith("/deep") for request in site.requests) == limits.SITEMAP_DEPTH + 1


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("\n<?xml version='1.0'?><urlset>", "<url>"),
        ("<urlset>", "<url/>"),
        ("<urlset>", "<a/>"),
        ("<urlset><url>", "<loc/>"),
        (A, "\n"),
        (A, "\nx"),
    ],
)
def test_a_file_of_endless_small_parts_is_given_up(monkeypatch, start, piece):
    for name in ("SITEMAP_ENTRIES", "SITEMAP_LOST_ENTRIES"):
        monkeypatch.setattr(limits, name, 1000)
    content = (start + piece * 2_000_000).encode()
    file = open_sitemap(content)
    tracemalloc.start()
    try:
        assert sum(1 for _ in file.entries(check=True)) <= 1000
        assert tracemalloc.get_traced_memory()[1] < 4 * len(content)
    finally:
        tracemalloc.stop()
    assert file.faults[-1].code == "sitemap-past-our-limit" and not file.whole
