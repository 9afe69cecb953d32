"""noindex, nofollow and canonicals in all their forms."""

from loopback import Answer, canonical, page, robots_meta, urlset


def tagged(*values):
    return page(headers=tuple(("X-Robots-Tag", value) for value in values))


def site_of(routes):
    return {"/": page(*routes), "/main": page(), "/other": page()} | routes


def test_noindex_in_all_its_forms(crawl):
    hidden = {
        "/upper": page(head='<META NAME="ROBOTS" CONTENT="NOINDEX">'),
        "/none": page(head=robots_meta("none")),
        "/in-body": page(body=robots_meta("noindex")),
        "/bing": page(head='<meta name="bingbot" content="noindex">'),
        "/both": page(head=robots_meta("index") + robots_meta("noindex")),
        "/second-header": tagged("noarchive", "noindex"),
        "/prefixed": tagged("googlebot: nofollow, noindex"),
        "/expired": tagged("unavailable_after: Friday, 25-Jun-10 15:00:00 GMT"),
        "/file.pdf": Answer(b"%PDF", type="application/pdf", headers=(("X-Robots-Tag", "noindex"),)),
    }
    shown = {
        "/preview": page(head=robots_meta("max-image-preview:none")),
        "/other-bot": tagged("otherbot: nofollow, noindex"),
        "/news-only": page(head='<meta name="googlebot-news" content="noindex">'),
        "/not-yet": tagged("unavailable_after: 2099-01-01"),
        "/bad-date": tagged("unavailable_after: soon"),
    }
    result = crawl(site_of(hidden | shown))
    assert result.reasons == dict.fromkeys(hidden, "noindex")
    assert result.found("directive-conflict") == {"/both"}


def test_nofollow_is_not_followed_unless_asked(serve, crawl):
    site = serve(site_of({
        "/page": page("/main", head=robots_meta("nofollow")),
        "/link": page(body='<a rel="ugc,NoFollow" href="/other">x</a>'),
    }))  # fmt: skip
    assert crawl(site).reasons == {"/main": "nofollow", "/other": "nofollow"}
    assert crawl(site, follow_nofollow=True).found("only-nofollow") == {"/main", "/other"}


def test_canonicals_that_count(crawl):
    link = (("Link", '</s.css>; rel=preload, <{site}/main>; rel="canonical"'),)
    routes = {
        "/relative": page(head=canonical("main#top")),
        "/header": page(headers=link),
        "/file.pdf": Answer(b"%PDF", type="application/pdf", headers=link),
        "/twice": page(head=canonical("/main") * 2),
        "/after-pixel": page(head='<noscript><img src="/p.gif"></noscript>' + canonical("/main")),
    }
    result = crawl(site_of(routes))
    assert result.reasons == dict.fromkeys(routes, "canonicalised")
    assert result.pages["/main"]["reach"] == "indirect" and result.pages["/main"]["inlinks"] == 0


def test_canonicals_that_cannot_be_used_are_ignored_and_reported(crawl):
    result = crawl(site_of({
        "/two": page(head=canonical("/main") + canonical("/other")),
        "/header": page(head=canonical("/main"), headers=(("Link", "</other>; rel=canonical"),)),
        "/body": page(body=canonical("/main")),
        "/ftp": page(head=canonical("ftp://example.org/")),
        "/media": page(head='<link rel="canonical" media="print" href="/main">'),
    }))  # fmt: skip
    assert result.reasons == {}
    assert result.found("canonical-conflict") == {"/two", "/header"}
    assert result.found("canonical-outside-head") == {"/body"}
    assert result.found("canonical-invalid") == {"/ftp", "/media"}


def test_a_nofollow_link_is_still_a_link(crawl):
    home = page(body='<a rel="noopener NOFOLLOW" href="/terms">x</a>')
    result = crawl({"/": home, "/terms": page(), "/sitemap.xml": urlset("/", "/terms")})
    assert result.pages["/terms"]["reach"] == "linked" and not result.found("orphan")
