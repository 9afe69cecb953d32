"""What a browser finds in a page: its links, its title and the meaning of its addresses. No socket is needed."""

import pytest

from crawler.model.pages import ContentKind, PageData, ParseResult
from crawler.web.directives import Directives
from crawler.web.elements import Elements
from crawler.web.links import Addresses, Resolver, anchor_texts
from crawler.web.media import without_site_name
from crawler.web.response import content_kind, with_spelling
from crawler.web.scope import Site
from crawler.web.signals import Signals
from crawler.web.urls import normalise, other_spellings

ROOT = "https://example.org/"


def resolver(encoding="utf-8"):
    return Resolver(Addresses(Site((ROOT,)), normalise), ROOT, encoding)


def links(html, encoding="utf-8"):
    resolve = resolver(encoding)
    found = [url.removeprefix(ROOT) for url in resolve.internal(Elements(html).follow)]
    assert not resolve.notes()
    return found


def shadow(content, mode="open"):
    return f'<x-box><template shadowrootmode="{mode}">{content}</template></x-box>'


@pytest.mark.parametrize(
    ("html", "found"),
    [
        (shadow('<a href="/a">a</a>') + '<a href="/b">b</a>', ["a", "b"]),
        (shadow("<nav>" + shadow('<a href="/a">a</a>', "closed") + "</nav>"), ["a"]),
        (shadow('<template><a href="/no">x</a></template><a href="/a">a</a>'), ["a"]),
        ('<template><a href="/no">x</a>' + shadow('<a href="/nor">x</a>') + "</template>", []),
        (shadow(""), []),
        ('<svg><a href="/a"><text>a</text></a><a xlink:href="/b"><path/></a><use href="/no"/></svg>', ["a", "b"]),
        ('<div hidden id="S:0"><a href="/a">a</a></div></body></html><a href="/b">b</a>', ["a", "b"]),
        ('<script>s = "<a href=/no>"</script><code>&lt;a href="/no"&gt;</code><!-- <a href="/no"> -->', []),
    ],
)
def test_links_are_wherever_a_browser_has_them(html, found):
    assert links(html) == found


@pytest.mark.parametrize(
    "href",
    ["{{hit.url}}", "/p/{{ id }}/", "?q={{q}}", "{{{url}}}", "/${slug}", "<%= url %>", "{% url 'a' %}",
     "/%7B%7Bu%7D%7D", "https://{{host}}/a", "http://{{ host }}/"],
)  # fmt: skip
def test_an_unfilled_template_is_no_link(href):
    assert links(f'<a href="{href}">x</a>') == [] and resolver()(href) is None


def test_braces_alone_make_no_template():
    assert len(links("""<a href='/s?f={"a":{"b":1}}'>x</a><a href="/{guid}">x</a><a href="/a#{{x}}">x</a>""")) == 3


@pytest.mark.parametrize(
    ("encoding", "query"),
    [("utf-8", "%C3%A9%E6%97%A5"), ("cp1252", "%E9%26%2326085%3B"), ("cp932", "%26%23233%3B%93%FA")],
)
def test_a_query_is_sent_in_the_pages_encoding(encoding, query):
    assert links('<a href="/é?q=é日">x</a>', encoding) == [f"%C3%A9?q={query}"]


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("a?AspxAutoDetectCookieSupport=1", "a"),
        ("a?id=1&cookieSet=1", "a?id=1"),
        ("a?error=cookies_not_supported&code=0a1b-2c&id=1", "a?id=1"),
        ("(X(1)S(lit3py55t21z5v55vlm25s55))/a.aspx", "a.aspx"),
        ("a?cookie=chocolate&error=404&code=7", "a?cookie=chocolate&error=404&code=7"),
        ("wiki/(S(x))/Mercury_(planet)", "wiki/(S(x))/Mercury_(planet)"),
    ],
)
def test_parameters_that_only_test_for_cookies_are_dropped(written, normal):
    assert links(f'<a href="/{written}">x</a>') == [normal]


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<body><main>Shoes</main><div hidden><title>Red\n shoes</title></div>", "Red shoes"),
        ("<body><svg><g><title>Icon</title></g></svg><div><title>Page</title></div>", "Page"),
        ("<body><svg><title>Icon</title></svg>", ""),
        ("<body>" + shadow("<title>Widget</title>"), ""),
        ("<title>First</title><body><title>Second</title>", "First"),
    ],
)
def test_the_title(html, title):
    assert Elements(html).title() == title


@pytest.mark.parametrize(
    ("href", "is_route"),
    [("#/about", True), ("/#!/blog/1", True), ("#!about", True), ("#top", False), ("#!", False), ("#/", False),
     ("https://other.example/#/app", False)],
)  # fmt: skip
def test_hash_routes(href, is_route):
    assert Elements(f'<a href="{href}">x</a>').has_hash_routes() is is_route


@pytest.mark.parametrize(
    ("path", "headers", "kind"),
    [
        ("a", {"content-type": "application/epub+zip"}, ContentKind.DOCUMENT),
        ("a", {"content-type": "application/postscript"}, ContentKind.DOCUMENT),
        ("a.PDF?v=2", {"content-type": "application/octet-stream"}, ContentKind.DOCUMENT),
        ("a.docx", {}, ContentKind.DOCUMENT),
        ("get", {"content-type": "application/download", "content-disposition": 'name="a.ps"'}, ContentKind.DOCUMENT),
        ("a.pdf", {"content-type": "text/html"}, ContentKind.HTML),
        ("a.zip", {"content-type": "application/octet-stream"}, ContentKind.OTHER),
        ("a.pdf", {"content-type": "image/png"}, ContentKind.OTHER),
    ],
)  # fmt: skip
def test_a_files_name_stands_in_for_a_type_that_says_nothing(path, headers, kind):
    assert content_kind(ROOT + path, headers) is kind


@pytest.mark.parametrize(
    ("path", "requested", "is_listed_so"),
    [("%D1%87", "%d1%87", True), ("~a", "%7Ea", True), ("a", "a?utm_source=x", False), ("a%5B", "a[", False)],
)
def test_only_a_spelling_of_the_escapes_is_listed(path, requested, is_listed_so):
    result = with_spelling(ParseResult(PageData(200, kind=ContentKind.HTML)), ROOT + path, ROOT + requested)
    assert (result.extras and result.extras.spelling) == (ROOT + requested if is_listed_so else None)


def test_the_spellings_that_a_raw_path_may_have():
    assert other_spellings(ROOT + "a%20b") == []
    assert other_spellings(ROOT + "~Caf%C3%A9") == [ROOT + "~Caf%c3%a9", ROOT + "%7ECaf%C3%A9"]


def test_a_link_without_text_takes_that_of_a_later_one():
    page = Elements('<a href="/a"><img alt=""></a><a href="/b"></a><a href="/a#x"> </a><a href="/a">Roses</a>')
    assert anchor_texts(list(page.follow.values()), page) == "Roses\0"


def test_hreflang_links():
    signals = Signals(resolver())
    for code, more in {
        "en": {"href": ROOT + "en", "type": "text/html"},
        "de": {"href": "/de"},
        "fr": {"href": ROOT + "fr.xml", "type": "application/rss+xml"},
        "it": {"href": ROOT + "m/it", "media": "handheld"},
    }.items():
        signals.add_link({"rel": "alternate", "hreflang": code, **more}, "the HTML")
    assert list(signals.alternates) == [("en", ROOT + "en"), ("de", ROOT + "de")]
    assert [(note.code, note.message) for note in signals.all_notes()] == [
        ("hreflang-invalid", "relative addresses: '/de'")
    ]


@pytest.mark.parametrize(
    ("value", "closed"),
    [
        ("googlebot-news: noindex", True),
        ("Googlebot-News: nosnippet, none", True),
        ("googlebot-news: nosnippet", False),
    ],
)
def test_a_directive_for_google_news_binds_only_that(value, closed):
    directives = Directives()
    directives.add(value, "a header")
    assert directives.closed_to_news is closed and not directives.saying("noindex")


@pytest.mark.parametrize(
    ("title", "headline"),
    [("Rain | The Times", "Rain"), ("THE TIMES – Rain", "Rain"), ("The Times turns 100", "The Times turns 100")],
)
def test_a_headline_loses_the_publications_name(title, headline):
    assert without_site_name(title, "The Times") == headline
