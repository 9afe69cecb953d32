"""hreflang, images, videos and news."""

import json
import time

from crawler import api
from loopback import page, plain, robots_meta, urlset
from results import xml


def alternates(**versions):
    return "".join(f'<link rel="alternate" hreflang="{code}" href="{href}">' for code, href in versions.items())


def linked_data(**thing):
    return f'<script type="application/ld+json">{json.dumps({"@graph": [thing]})}</script>'


def hours_ago(hours):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - hours * 3600))


def written(result, path, name):
    return [result.path(element.text) for element in result.entries[path].iterfind(name)]


def test_only_sound_hreflang_pairs_are_written(crawl):
    outside = "https://shop.example/it"
    result = crawl({
        "/": page(head=alternates(en="/", de="/de", fr="/fr", es="/es", it=outside, en_US="/")),
        "/de": page(headers=(("Link", '</>; rel=alternate; hreflang=en, </de>; rel="alternate"; hreflang="de"'),)),
        "/fr": page(head=alternates(nl="/a") + alternates(nl="/b")),
        "/es": page(head=alternates(en="/") + robots_meta("noindex")),
    })  # fmt: skip
    pairs = {link.get("hreflang"): result.path(link.get("href")) for link in result.entries["/"].iterfind("{*}link")}
    assert pairs == {"en": "/", "de": "/de", "it": outside}
    assert result.found("hreflang-no-return") == result.found("hreflang-bad-target") == {"/"}
    assert result.found("hreflang-invalid") == {"/"} and result.found("hreflang-conflict") == {"/fr"}


def test_images(serve, crawl):
    body = """<img src="/plain.jpg"><img src="data:image/gif;base64,R0" data-src="/lazy.jpg">
    <img srcset="/small.jpg 480w, /large.jpg 1200w"><picture><source srcset="/source.webp"><img></picture>
    <img src="/pixel.gif" width="1" height="1"><img src="/private/x.jpg"><img src="data:,">"""
    site = serve({
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/": page("/shy", "/gallery", body=body),
        "/shy": page(body=body, head=robots_meta("noimageindex")),
        "/gallery": page(body="".join(f'<img src="/{n}.jpg">' for n in range(1100))),
    })  # fmt: skip
    assert written(crawl(site), "/", "{*}image/{*}loc") == []
    result = crawl(site, images=True)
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
    }, videos=True)  # fmt: skip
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


def test_what_only_the_old_sitemap_held_outlives_it(serve, crawl):
    image = "<image:image><image:loc>{site}/old.jpg</image:loc></image:image>"
    site = serve({"/": page(), "/sitemap.xml": urlset(("/", image))})
    crawl(site)
    del site.routes["/sitemap.xml"]
    assert written(crawl(site), "/", "{*}image/{*}loc") == ["/old.jpg"]
