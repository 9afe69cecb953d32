"""hreflang, images, videos and news."""

import json
import os
import re
import time
from pathlib import Path

from lxml import etree

from crawler import api
from loopback import Answer, canonical, hub, page, plain, robots_meta, urlset
from results import xml

# Every picture and video exists.
FILES = {
    "*": lambda request: (
        Answer(b"x", type="image/jpeg") if re.search(r"\.(jpg|webp|mp4)$", request.path) else plain("", 404)
    )
}


def alternates(**versions):
    urls = {code: "{site}" * href.startswith("/") + href for code, href in versions.items()}
    return "".join(f'<link rel="alternate" hreflang="{code}" href="{url}">' for code, url in urls.items())


def linked_data(**thing):
    return f'<script type="application/ld+json">{json.dumps({"@graph": [thing]})}</script>'


def hours_ago(hours):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - hours * 3600))


def written(result, path, name):
    return [result.path(element.text) for element in result.entries[path].iterfind(name)]


def test_only_valid_hreflang_pairs_are_written(crawl):
    outside = "https://shop.example/it"
    header = '<{site}/>; rel=alternate; hreflang=en, <{site}/de>; rel="alternate"; hreflang="de"'
    result = crawl({
        "/": page(head=alternates(en="/", de="/de", fr="/fr", es="/es", it=outside, en_US="/")),
        "/de": page(headers=(("Link", header),)),
        "/fr": page(head=alternates(nl="/a") + alternates(nl="/b")),
        "/es": page(head=alternates(en="/") + robots_meta("noindex")),
    })  # fmt: skip
    pairs = {link.get("hreflang"): result.path(link.get("href")) for link in result.entries["/"].iterfind("{*}link")}
    assert pairs == {"en": "/", "de": "/de", "it": outside}
    assert result.found("hreflang-no-return") == result.found("hreflang-bad-target") == {"/"}
    assert result.found("hreflang-invalid") == {"/"} and result.found("hreflang-conflict") == {"/fr"}


def test_images(serve, publish):
    body = """<img src="/plain.jpg"><img src="data:image/gif;base64,R0" data-src="/lazy.jpg">
    <img srcset="/small.jpg 480w, /large.jpg 1200w"><picture><source srcset="/source.webp"><img></picture>
    <img src="/pixel.gif" width="1" height="1"><img src="/private/x.jpg"><img src="data:,">"""
    site = serve({
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/": page("/shy", "/gallery", body=body),
        "/shy": page(body=body, head=robots_meta("noimageindex")),
        "/gallery": page(body="".join(f'<img src="/{n}.jpg">' for n in range(1100))),
    } | FILES)  # fmt: skip
    assert written(publish(site), "/", "{*}image/{*}loc") == []
    result = publish(site, images=True)
    assert written(result, "/", "{*}image/{*}loc") == ["/plain.jpg", "/lazy.jpg", "/large.jpg", "/source.webp"]
    assert [len(written(result, path, "{*}image/{*}loc")) for path in ("/shy", "/gallery")] == [0, 1000]


def test_videos_are_reported_and_never_made_up(crawl):
    video = {"@type": "VideoObject", "name": "Sowing", "description": "How", "duration": "PT1M5S"}
    described = '<meta name="description" content="A film">'
    result = crawl({
        "/": page("/linked", "/tag", "/embed", "/bare"),
        "/linked": page(head=linked_data(**video, thumbnailUrl=["/t.jpg"], contentUrl="/a.mp4")),
        "/tag": page(head=described, body='<video poster="/t.jpg"><source src="/b.mp4"></video>'),
        "/embed": page(head=described, body='<iframe src="https://www.youtube.com/embed/abc"></iframe>'),
        "/bare": page(body='<video src="/c.mp4"></video>'),
    } | FILES, videos=True)  # fmt: skip
    assert written(result, "/linked", "{*}video/*") == ["/t.jpg", "Sowing", "How", "/a.mp4", "65"]
    assert written(result, "/tag", "{*}video/{*}content_loc") == ["/b.mp4"]
    assert written(result, "/embed", "{*}video/{*}player_loc") == ["https://www.youtube.com/embed/abc"]
    assert written(result, "/bare", "{*}video") == [] and result.found("video-invalid") == {"/bare"}
    assert api.validate(result.folder).findings == []


def test_news_is_the_last_two_days(serve, crawl, days_pass):
    def article(hours):
        thing = {"@type": "NewsArticle", "headline": "Frost", "datePublished": hours_ago(hours), "inLanguage": "en-GB"}
        return page(head=linked_data(**thing))

    site = serve({"/": page("/fresh", "/stale"), "/fresh": article(5), "/stale": article(60)})
    result = crawl(site, news="The Gazette")
    (entry,) = xml(result.folder / "sitemap-google-news.xml")
    assert [entry.findtext(f".//{{*}}{name}") for name in ("loc", "name", "language", "title")] == [
        site.origin + "/fresh", "The Gazette", "en", "Frost",
    ]  # fmt: skip
    assert api.validate(result.folder).findings == []
    days_pass(2)
    assert "/fresh" in crawl(site, news="The Gazette").listed
    assert not (result.folder / "sitemap-google-news.xml").exists()


def test_what_only_the_old_sitemap_held_outlives_it(serve, publish):
    image = "<image:image><image:loc>{site}/old.jpg</image:loc></image:image>"
    site = serve({"/": page(), "/sitemap.xml": urlset(("/", image))} | FILES)
    publish(site)
    del site.routes["/sitemap.xml"]
    assert written(publish(site), "/", "{*}image/{*}loc") == ["/old.jpg"]


def test_a_relative_hreflang_address_is_reported_and_written_in_full(crawl):
    head = alternates(en="/", de="/de").replace("{site}", "")
    result = crawl({"/": page("/de", head=head), "/de": page(head=head)})
    assert result.found("hreflang-invalid") == {"/", "/de"}
    assert {link.get("href") for link in result.entries["/"].iterfind("{*}link")} == {
        result.origin + "/de",
        result.origin + "/",
    }


def test_omit_hides_no_fault_of_an_extension(crawl):
    result = crawl({"/": page("/de"), "/de": page(head=alternates(en="/", de="/de"))}, omit=["/de"])
    assert result.listed == {"/"} and result.found("hreflang-no-return") == {"/de"}


def test_what_robots_txt_forbids_of_a_video_is_left_out(crawl):
    def showing(**fields):
        video = {"@type": "VideoObject", "name": "N", "description": "D", "thumbnailUrl": "/t.jpg"}
        return page(head=linked_data(**video | fields))

    result = crawl({
        "/robots.txt": plain("User-agent: Googlebot-Video\nUser-agent: Googlebot-Image\nDisallow: /media/"),
        "/": page("/file", "/thumbnail", "/player"),
        "/file": showing(contentUrl="/media/v.mp4"),
        "/thumbnail": showing(contentUrl="/v.mp4", thumbnailUrl="/media/t.jpg"),
        "/player": showing(contentUrl="/media/v.mp4", embedUrl="/embed"),
    } | FILES, videos=True)  # fmt: skip
    assert result.found("video-blocked") == {"/file", "/thumbnail"}
    assert written(result, "/file", "{*}video") == written(result, "/thumbnail", "{*}video") == []
    assert written(result, "/player", "{*}video/*") == ["/t.jpg", "N", "D", "/embed"]


def test_the_news_file_has_bare_headlines_and_no_article_that_is_closed_to_it(publish):
    dated = f'<meta property="article:published_time" content="{hours_ago(2)}">'
    articles = {
        "/open": page(head=dated, title="Bridge opens | The Times"),
        "/meta": page(head=dated + '<meta name="Googlebot-News" content="noindex">'),
        "/header": page(head=dated, headers=(("X-Robots-Tag", "googlebot-news: noindex"),)),
        "/robots": page(head=dated),
    }
    robots = plain("User-agent: Googlebot-News\nDisallow: /robots")
    result = publish({"/": page(*articles), "/robots.txt": robots} | articles, news="The Times")
    (entry,) = xml(result.folder / "sitemap-google-news.xml")
    assert entry.findtext(".//{*}title") == "Bridge opens" and result.listed == {"/", *articles}


def test_staging_is_published_under_the_public_address(publish):
    public = "https://www.example.test"
    result = publish({
        "/": page(public + "/a", head=canonical(public + "/")),
        "/a": page(head=canonical(public + "/a"), body='<img src="/i.jpg">'),
        "/lone": page(),
        "/sitemap.xml": urlset(public + "/", public + "/lone"),
    } | FILES, public_url=public, images=True)  # fmt: skip
    assert result.listed == {"/", "/a", "/lone"} and written(result, "/a", "{*}image/{*}loc") == ["/i.jpg"]


def test_the_sitemaps_can_live_on_another_host(publish):
    result = publish(hub(["/a"]), sitemap_url="https://maps.example.test/shop/")
    assert (
        xml(result.folder / "sitemap.xml").findtext(".//{*}loc") == "https://maps.example.test/shop/sitemap-pages.xml"
    )
    assert result.summary.robots_lines == ["Sitemap: https://maps.example.test/shop/sitemap.xml"]


if SHARED_DATA := os.environ.get("SHARED_DATA"):

    def test_every_extension_fits_the_public_schemas(crawl):
        video = {"@type": "VideoObject", "name": "Tour & talk " * 12, "description": "D", "duration": "PT1M30S"}
        head = alternates(en="/", de="/de") + linked_data(**video, thumbnailUrl="/t.jpg", contentUrl="/v.mp4")
        head += linked_data(**{"@type": "NewsArticle"}, headline="Rain", datePublished=hours_ago(1))
        routes = dict.fromkeys(("/", "/de"), page("/de", head=head, body='<img src="/i.jpg">'))
        folder = crawl(routes | FILES, images=True, videos=True, news="The Gazette").folder
        assert (folder / "sitemap-google-news.xml").exists()
        for file in folder.glob("sitemap*.xml"):
            schema = "siteindex.xsd" if file.name == "sitemap.xml" else "all-urlset.xsd"
            etree.XMLSchema(etree.parse(Path(SHARED_DATA, "xsd", schema))).assertValid(xml(file))


def test_only_the_main_contents_files_that_exist_are_listed(crawl):
    video = {
        "@type": "VideoObject",
        "name": "N",
        "description": "D",
        "thumbnailUrl": "/gone.jpg",
        "contentUrl": "/v.mp4",
    }
    body = '<img src="/rose.jpg"><img src="/gone.png"></main>'
    body += '<footer><img src="/logo.jpg"><video src="/v.mp4" poster="/p.jpg">'
    home = page(head='<meta name="description" content="D">' + linked_data(**video), body=body)
    result = crawl(
        {"/": home, "/gone.jpg": plain("", 404), "/gone.png": plain("", 404)} | FILES, images=True, videos=True
    )
    assert written(result, "/", "{*}image/{*}loc") == ["/rose.jpg"] and written(result, "/", "{*}video") == []
    assert result.found("broken-resource") == {"/gone.jpg", "/gone.png"}
