"""lastmod is true or absent: where a first date comes from, and what moves it."""

import random
import time
from email.utils import formatdate

import pytest

from crawler import api
from crawler.audit.edits import Change, edits_among
from crawler.web import dates
from crawler.web.blocks import LONG_BLOCKS
from extraction import read
from loopback import Answer, hub, numbered, page, urlset, word
from offline import OfflineSite

PATHS = numbered("p", 30)
OLD = (("Last-Modified", "Tue, 02 Jan 2024 10:00:00 GMT"),)
NEWER = (("Last-Modified", "Mon, 02 Jun 2025 10:00:00 GMT"),)


def listed(path, date):
    return path, f"<lastmod>{date}</lastmod>"


def modified(date):
    return f'<meta property="article:modified_time" content="{date}">'


def today():
    return time.strftime("%Y-%m-%d", time.gmtime(time.time()))


def test_the_first_date_comes_from_the_best_witness(crawl):
    linked = (
        '<script type="application/ld+json">{"@graph": [{"@type": "Article", "dateModified": "2024-03-04"}]}</script>'
    )
    published = '<meta property="article:published_time" content="2020-05-06">'
    result = crawl({
        "/": page("/own", "/listed", "/header", "/published", "/now", "/future"),
        "/sitemap.xml": urlset(listed("/own", "2023-01-01"), listed("/listed", "2024-02-03")),
        "/own": page(head=linked, headers=OLD),
        "/listed": page(head=published, headers=OLD),
        "/header": page(headers=OLD),
        "/published": page(head=published),
        "/now": lambda _: page(headers=(("Last-Modified", formatdate(usegmt=True)),)),
        "/future": page(head=modified("2099-01-01")),
    })  # fmt: skip
    assert result.lastmods == {
        "/": None, "/own": "2024-03-04", "/listed": "2024-02-03", "/header": "2024-01-02T10:00:00+00:00",
        "/published": "2020-05-06", "/now": None, "/future": None,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<time class=published>2020-01-02</time><time class=updated>2021-03-04</time>', ("2021-03-04", "2020-01-02")),
        ('<span itemprop="dateModified" content="2021-03-04"></span>', ("2021-03-04", None)),
        ('<p>Last updated <time datetime="2021-03-04">in March</time>', ("2021-03-04", None)),
        ("<p>Posted on <time>2020-01-02</time>", (None, "2020-01-02")),
        ('<article><time datetime="2020-01-02"></time></article>', (None, "2020-01-02")),
        ('<h1>News</h1><p><time datetime="2020-01-02">Thursday</time> Our story', (None, "2020-01-02")),
        ('<ul><li><a href="/">Another story</a> <time datetime="2020-01-02">', (None, None)),
        ('<p itemtype=https://schema.org/Book><meta itemprop=datePublished content=2003-06-21>', (None, None)),
        ('<p>The fair opens on <time datetime="2020-01-02">Thursday</time>', (None, None)),
        ('<article><time itemprop=startDate datetime="2020-01-02"></time></article>', (None, None)),
        ('<ol class=comment-list><li><article><time class=published datetime="2020-01-02">', (None, None)),
        ('<time class=published>2020-01-02</time><time class=published>2020-02-03</time>', (None, None)),
    ],
)  # fmt: skip
def test_a_pages_own_dates_in_its_markup(markup, expected):
    data = read(page(text=markup))
    assert tuple(dates.w3c(each) if each else None for each in (data.page_lastmod, data.page_published)) == expected


def test_a_deploy_stamp_is_no_date(out):
    site = OfflineSite(out, {"/": page(*PATHS)} | dict.fromkeys(PATHS, page(headers=OLD)))
    assert set(site.crawl().lastmods.values()) == {None}


def test_only_the_main_content_moves_lastmod(serve, crawl, out, days_pass):
    def version(n, text, headers):
        noise = f"<script>build={n}</script><input type=hidden value={n}><footer>{n}</footer><p class=ad>{word(n)}</p>"
        return page("/", text=text, body=noise, headers=headers)

    site = serve({"/": page("/same", "/edited"), "/same": version(1, "Same", OLD), "/edited": version(1, "Old", OLD)})
    site.routes["/sitemap.xml"] = urlset(listed("/same", "2024-01-01"))
    before = crawl(site, ignore_selector=".ad").lastmods
    site.routes |= {"/same": version(2, "Same", NEWER), "/edited": version(2, "New", NEWER)}
    site.routes["/sitemap.xml"] = urlset(listed("/same", "2024-06-01"))
    days_pass(1)
    result = crawl(site, ignore_selector=".ad")
    assert result.lastmods["/same"] == before["/same"] and result.found("lastmod-untrue") == {"/same"}
    assert result.lastmods["/edited"].startswith(today())
    assert api.diff(out).changed == [site.origin + "/edited"]


def test_content_selector_chooses_what_counts(out):
    def night(story, beside):
        return {"/": page(text=f"<div id=story>{story}</div><p>{beside}", headers=OLD)}

    site = OfflineSite(out, night("First", "Rain"))
    first = site.crawl(content_selector="#story").lastmods
    site.routes = night("First", "Sun")
    assert site.crawl(content_selector="#story").lastmods == first
    site.routes = night("Second", "Sun")
    assert site.crawl(content_selector="#story").lastmods["/"].startswith(today())


def test_a_redesign_erases_no_date_and_hides_no_edit(serve, crawl):
    paths = numbered("p", 110)

    def night(theme, edited=None):
        pages = {
            path: page(text=word(path) * 5 + " Corrected." * (path == edited), body=f"<p>{theme}") for path in paths
        }
        sitemap = urlset(*(listed(path, f"2023-{n % 12 + 1:02}-{n % 27 + 1:02}") for n, path in enumerate(paths)))
        return {"/": page(*paths), "/sitemap.xml": sitemap} | pages

    site = serve(night("Thanks for reading"))
    before = crawl(site).lastmods
    site.routes = night("Sign up for our newsletter", edited=paths[3])
    result = crawl(site)
    assert [path for path in paths if result.lastmods[path] != before[path]] == [paths[3]]
    assert result.found("lastmod-churn")


def test_a_refused_night_moves_nothing_and_loses_no_edit(out):
    site = OfflineSite(
        out, hub(PATHS) | {PATHS[0]: page(text="First", headers=OLD), PATHS[1]: page(text="One", headers=OLD)}
    )
    before, routes = site.crawl().lastmods, dict(site.routes)
    site.routes |= {PATHS[0]: page(text="Broken"), PATHS[1]: page(text="Two")}
    site.crawl(dry_run=True)
    site.routes = routes | {PATHS[1]: page(text="Two")}
    after = site.crawl().lastmods
    assert after[PATHS[0]] == before[PATHS[0]] and after[PATHS[1]].startswith(today())


def test_a_section_in_maintenance_stays_and_keeps_its_dates(out):
    shop = numbered("shop", 12)
    routes = hub(PATHS, *shop) | dict.fromkeys(shop, page(head=modified("2023-06-07")))
    site = OfflineSite(out, routes)
    before = site.crawl().lastmods
    site.routes |= dict.fromkeys(shop, page(title="Maintenance", text="Back soon"))
    assert site.crawl().lastmods == before
    site.routes = routes
    assert site.crawl().lastmods == before


def test_a_new_pdf_of_equal_length_moves_lastmod_but_a_deploy_does_not(out):
    def night(pdf_headers, page_headers):
        pdf = Answer(b"%PDF-1.4", type="application/pdf", headers=pdf_headers)
        return {"/": page("/a", "/b", "/prices.pdf"), "/prices.pdf": pdf} | dict.fromkeys(
            ["/a", "/b"], page(headers=page_headers)
        )

    site = OfflineSite(out, night(OLD, OLD))
    site.crawl()
    site.routes = night(NEWER, OLD)
    assert site.crawl().lastmods["/prices.pdf"].startswith("2025-06-02")
    deploy = (("Last-Modified", "Tue, 03 Feb 2026 10:00:00 GMT"),)
    site.routes = night(deploy, deploy)
    assert site.crawl().lastmods["/prices.pdf"].startswith("2025-06-02")


STORY = "The story of {word}, told at a length that no counter or label has."


def edited(before, after, changed=1, pages=30):
    """How many of the changed pages count as edited. The two versions are texts, or a text and a head."""

    def version(path, markup):
        text, head = (markup, "") if isinstance(markup, str) else markup
        return read(page(text=text, head=head), path)

    changes = [Change(n, 0, version(f"/{word(n)}", before), version(f"/{word(n)}", after)) for n in range(changed)]
    return len(edits_among(lambda: changes, lambda _: pages, pages).ids)


@pytest.mark.parametrize(
    ("before", "after", "alone", "on_all"),
    [
        (STORY, STORY + " And more.", 1, 30),
        (STORY + "<p>10 views", STORY + "<p>11 views", 0, 0),
        ("{word} has been read 10 times since we wrote it", "{word} has been read 11 times since we wrote it", 1, 0),
        (STORY + "<p>€ 10", STORY + "<p>€ 12", 1, 0),
        (STORY + "<b>$</b>10", STORY + "<b>$</b>12", 1, 0),
        (STORY + "<p>Tip: water", STORY + "<p>Tip: prune", 1, 0),
        (STORY + '<img src="/{word}-1.jpg">', STORY + '<img src="/{word}-2.jpg">', 1, 0),
        (STORY + '<img src="/{word}.jpg?v=1">', STORY + '<img src="/{word}.jpg?v=2">', 0, 0),
        (STORY + "<p>Posted 6 days ago", STORY + "<p>Posted a week ago", 0, 0),
        ((STORY, modified("2023-06-07")), (STORY, modified("2025-01-02")), 1, 0),
    ],
    ids=["prose", "counter", "digits", "price", "split price", "tip", "picture", "deploy", "relative date", "own date"],
)  # fmt: skip
def test_which_changes_are_edits(before, after, alone, on_all):
    assert (edited(before, after), edited(before, after, changed=30)) == (alone, on_all)


def test_a_page_that_dates_its_own_change_gets_that_date(out):
    site = OfflineSite(out, {"/": page(head=modified("2023-06-07"), text='<a href="/v1.zip">Download</a>')})
    site.crawl()
    site.routes["/"] = page(head=modified("2025-01-02"), text='<a href="/v2.zip">Download</a>')
    assert site.crawl().lastmods["/"] == "2025-01-02"


def test_a_text_that_a_banner_pushes_out_of_the_sample_is_no_edit():
    """Each page has more texts than its sample holds, so a new long one takes the place of the shortest."""

    def version(n, more=""):
        texts = "".join(f"<p>{word((n, place)) * 8}{'a' * place}" for place in range(LONG_BLOCKS + 4))
        return read(page(text=texts + more), f"/{word(n)}")

    banner, addition = "<p>" + "Sign up for our newsletter. " * 10, "<p>" + "A correction to this story. " * 10
    changes = [Change(n, 0, version(n), version(n, banner + addition * (n == 7))) for n in range(30)]
    assert list(edits_among(lambda: changes, lambda _: 30, 30).ids) == [7]


def test_quotes_that_rotate_among_the_pages_are_no_edits():
    def version(n, night, more=""):
        quote = word(random.Random(f"{n} {night}").randrange(40)) * 4
        return read(page(text=f"{STORY}{more}<p>{quote}"), f"/{word(n)}")

    changes = [Change(n, 0, version(n, 0), version(n, 1, " Corrected." * (n == 7))) for n in range(30)]
    assert list(edits_among(lambda: changes, lambda _: 30, 30).ids) == [7]


def test_a_page_dated_at_the_time_of_the_request_is_read_again_next_time():
    """It may have been edited a moment before the crawl, and a 304 would then hide its date for a week."""
    now = int(time.time())
    fresh, older = (read(page(head=modified(dates.w3c(at)), headers=(("ETag", '"1"'), *OLD))) for at in (now, now - 99))
    assert (fresh.page_lastmod, fresh.etag, fresh.last_modified, fresh.body_hash) == (0, "", "", 0)
    assert older.page_lastmod == now - 99 and older.etag and older.last_modified and older.body_hash
