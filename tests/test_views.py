"""The views, by whole tasks in a real browser. Each task on `user` is done in the mailed report and in the explorer."""

import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest

import runs
from browser import aside, explorer, launched, section, user_of
from crawler import api, limits
from loopback import Answer, Site, hub, index, numbered, page, plain, redirect, robots_meta, urlset

MARKUP = "</script><img src=x onerror=alert(1)><!--"
BLOG = numbered("blog", 60)
CAFE = "/caf%C3%A9"
GOODS = "/" + quote("商品")
HEBREW = "/" + quote("חנות/ספרים")
LOOK_ALIKES = ["/a%20b", "/a%2Fb", "/a%E2%80%AEb"]
SORTED = [f"/blog/?sort={order}" for order in ("new", "old", "name")]
VIEWS = (
    "overview", "kinds", "findings", "finding?code=broken-link", "pages", "redirects", "links", "outlinks", "resources",
    "sitemaps", "listings", "structure", "traffic", "waste", "history", "changes", "suggestions", "extracted",
)  # fmt: skip
BOT = '192.0.2.7 - - [03/Mar/2026:10:00:00 +0000] "GET {} HTTP/1.1" {} 512 "-" "Googlebot/2.1"\n'


def routes():
    missing = '<a href="/missing">Read part {}</a>'
    return (
        {"/": page("/blog/", CAFE, GOODS, HEBREW, "/odd", "/sum", "/old", "/dropped", "/flaky", *LOOK_ALIKES)}
        | {path: page(*BLOG, *SORTED, title="Blog", text="Posts.") for path in ("/blog/", *SORTED)}
        | {path: page("/", body=missing.format(n) * (n < 12)) for n, path in enumerate(BLOG)}
        | {path: page("/") for path in (CAFE, GOODS, "/dropped", "/flaky", "/lone", *LOOK_ALIKES)}
        | {
            HEBREW: page("/", title="ספרים חדשים (2027) " + "ארוך" * 200),
            "/odd": page("/", title=MARKUP.replace("<", "&lt;"), body='<img src="/lost.png" alt="Lost"><b>9.50</b>'),
            "/sum": page("https://elsewhere.example/", title="=1+1"),
            "/old": redirect("/sum"),
            "/hidden": page("/", head=robots_meta("noindex")),
            "/sitemap.xml": index("/posts.xml", "/other.xml"),
            "/posts.xml": urlset(*BLOG[:50]),
            "/other.xml": urlset("/", "/lone", "/hidden", "/old", "/missing"),
        }
    )


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as browser:
        yield browser


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """A folder with three runs of one site, the last with traffic. Gives the folder and the site's origin."""
    folder = tmp_path_factory.mktemp("audited")
    options = {"out": folder / "out", "extract": ["price=b"]}
    with Site(routes()) as site:
        aside(runs.crawl, site, **options)
        site.routes[CAFE] = page("/", title="A new title")
        aside(runs.crawl, site, **options)
        site.routes |= {"/dropped": plain("gone", 410), "/flaky": Answer("later", 500)}
        clicks = f"Top pages,Clicks,Impressions,CTR,Position\n{site.origin}/missing,3056,9000,1%,2\n"
        (folder / "Pages.csv").write_text(f"{clicks}{site.origin}/blog/001,40,900,1%,2\n")
        hits = [("/", 200), ("/blog/001", 200), ("/old", 301), ("/old", 301)]
        (folder / "access.log").write_text("".join(BOT.format(*hit) for hit in hits))
        traffic = {"search_console": [folder / "Pages.csv"], "access_log": [folder / "access.log"]}
        aside(runs.crawl, site, **options, **traffic)
    return folder / "out", site.origin


@pytest.fixture(scope="module")
def origin(audited):
    return audited[1]


@pytest.fixture(scope="module")
def served(audited):
    with explorer(audited[0]) as address:
        yield address


def mailed(out, folder):
    """The address of the report, with nothing beside it."""
    return Path(shutil.copy(out / "report" / "index.html", folder / "audit.html")).as_uri()


@pytest.fixture(params=["mailed", "explorer"])
def user(request, browser, audited, tmp_path):
    address = mailed(audited[0], tmp_path) if request.param == "mailed" else request.getfixturevalue("served")
    with user_of(browser, address) as user:
        yield user


@pytest.fixture
def exploring(browser, served):
    with user_of(browser, served) as user:
        yield user


@pytest.fixture
def reader(browser, out, tmp_path):
    """Opens the report of `out`, once the test has crawled."""
    return lambda: user_of(browser, mailed(out, tmp_path))


def test_from_the_verdict_to_every_link_that_needs_fixing(user, origin):
    assert "The sitemaps were published" in user.text(".verdict")
    user.tab.locator(".card", has=user.tab.get_by_role("heading", name="Broken links")).get_by_text("See where").click()
    (finding,) = [row for row in user.settled().csv() if row["url"].endswith("/missing")]
    assert finding["sources"].endswith('"Read part 4" | and 7 more') and "source_count" not in finding
    user.follow("All 12, with anchors")
    assert [row[:3] for row in user.rows()] == [[BLOG[n], f"Read part {n}", "/missing"] for n in range(12)]
    saved = user.csv()
    assert len(saved) == 12 and saved[0] == {
        "source": origin + BLOG[0], "anchor": "Read part 0", "target": f"{origin}/missing", "response": "404",
    }  # fmt: skip


def test_one_url(user, origin, audited):
    user.go("pages").search("/blog/001").follow("/blog/001")
    assert api.explain("/blog/001", audited[0]).rule[1:] in user.text(".verdict")
    assert user.text(".steps").split() == ["/", "/blog/", "/blog/001"]
    assert re.search(r"Clicks\s+40\s", user.text()) and re.search(r"Listed in\s+/posts.xml", user.text())
    assert "/blog/" in user.first_cells(section("Links in"))
    assert ["Read part 1", "/missing", "404", "No"] in user.rows(section("Links out"))
    user.follow("/missing")
    assert "Left out: Gone or refused" in user.text(".verdict") and "Broken links" in user.text(section("Findings"))
    assert len(user.rows(section("Links in"))) == 12


def test_a_broken_image_and_an_external_link(user):
    user.go("finding?code=broken-resource").follow("/lost.png")
    assert "Broken" in user.text(".verdict") and user.rows(section("Used by")) == [["/odd", "Lost", "Image"]]
    assert user.go("resources?external=true").rows()[0][:4] == [
        "https://elsewhere.example/", "External link", "not fetched", "Not checked",
    ]  # fmt: skip
    assert "--check-external" in user.go("overview").text(section("What was not checked"))


def test_filter_sort_and_choose_columns_then_reload_and_go_back(user):
    user.go("pages").press("Filter")
    user.tab.get_by_label("Column to filter by").select_option("section")
    user.press(re.compile(r"^blog \d+")).press("URL").press("URL").press("Columns")
    user.tab.get_by_label("Words").check()
    chosen = user.settled().rows()
    assert chosen[0][0] == "/blog/?sort=old" and len(chosen) == 50 and "Words" in user.text("thead")
    assert user.press("Next").first_cells()[-1] == "/blog/"
    assert user.back().rows() == chosen
    user.tab.reload()
    assert user.settled().rows() == chosen
    user.follow("/blog/059")
    assert user.back().rows() == chosen
    assert len(user.csv()) == 64


@pytest.mark.parametrize("view", ["overview", "sitemaps", "structure", "traffic"])
@pytest.mark.slow
def test_every_count_opens_a_list_of_that_many(user, view):
    counts = user.go(view).tab.evaluate("""() => [...document.querySelectorAll("main a[href^='#']")]
        .filter((link) => !link.hash.includes("sort=-clicks"))
        .map((link) => [link.hash.slice(2), (link.querySelector("b, .count") ?? link).innerText])
        .filter(([, text]) => /^[\\d,]+$/.test(text))""")
    assert len(counts) > 5
    for address, count in dict(counts).items():
        shown = user.go(address).text("[role=status]")
        assert re.search(rf"(^|of ){count} ", shown) or (count, shown) == ("0", "Nothing matches."), address


def test_counts_agree_and_traps_stay_out_of_the_charts(user):
    orphans = user.tab.locator(".group", has_text="Listed orphans").locator("b").inner_text()
    assert user.figure("Orphans").inner_text() == orphans == "2"  # one of them is noindex
    assert re.search(r"2 clicks\s+60\s", user.text()) and "Without 3 URLs of low value" in user.text()
    user.go("structure")
    heads = user.tab.locator(f"{section('Sections')} th").all_inner_texts()
    rest = next(row for row in user.rows(section("Sections")) if row[0] == "pages")
    assert rest[heads.index("Broken")] == "3"  # only one of them is listed


def test_a_pattern_that_was_left_out_has_its_option(user):
    (row,) = user.go("sitemaps").rows(section("Left out by pattern"))
    assert row[:3] == ["*?sort=*", "3", "Copy of another page"] and row[-1] == "--keep '[?&]sort='"


def test_grace_is_told(user):
    assert "In grace now: 1 URL" in user.text(".verdict")
    assert user.follow("See which").first_cells() == ["/flaky"]


def test_search_reads_urls_as_people_do(user, origin):
    user.go("pages")
    for typed, found in {
        "café": "/café",
        "CAFÉ": "/café",
        "商品": "/商品",
        f"{origin}{GOODS}?utm_source=mail&gclid=1#reviews": "/商品",
        f"{origin}/café#menu".replace("http:", "https:"): "/café",
        "title new": "/café",
    }.items():
        assert user.search(typed).first_cells() == [found], typed
    assert user.search("100%'\\").text("[role=status]") == "Nothing matches."


def test_a_url_opens_as_it_was_pasted(user, origin):
    user.go(f"url?u={quote(origin + '/café?utm_source=mail#menu')}")
    assert user.text(".verdict h2") == "In the generated sitemaps"


def test_urls_that_differ_look_different(user):
    assert user.go("pages?q=/a").first_cells() == LOOK_ALIKES


def test_a_sites_text_stays_text(user):
    assert user.go("pages?q=/odd").rows()[0][1] == MARKUP
    assert MARKUP in user.follow("/odd").text() and user.tab.locator("img").count() == 0
    assert user.go("pages?q=/sum").csv()[0]["title"] == "'=1+1"
    assert user.go("url?u=javascript:alert(1)").tab.locator("a[href^=javascript]").count() == 0


def test_the_folder_tree_opens_and_stays_open(user):
    user.go("structure").press("blog/")
    user.tab.get_by_role("link", name="000", exact=True).wait_for()
    user.follow("000")
    assert user.text("h1").endswith("/blog/000")
    user.back().press("Show more (49 URLs)").tab.get_by_role("link", name="059", exact=True).wait_for()
    assert user.follow("1 URL of the folder itself").first_cells() == ["/blog/"]


def test_traffic(user):
    assert user.text(f"{section('Fix first')} .card").count("3,056 clicks at stake") == 1
    user.follow("Traffic")
    assert "user agent" in user.text() and user.first_cells(section("Pages with clicks")) == ["/missing", "/blog/001"]
    assert user.rows(section("Coverage by section"))[0] == ["blog", "61", "1", "60", "40"]
    assert user.follow("/old", section("Where bots waste requests")).first_cells() == ["/old"]


def test_coverage_by_file_counts_bots_only_for_indexable_urls(user):
    rows = user.go("traffic").rows(section("Coverage by existing sitemap file"))
    assert next(row for row in rows if row[0] == "/other.xml")[1:4] == ["5", "1", "1"]


def test_trends_and_the_last_changes(user):
    user.follow("History")
    assert user.first_cells(section("Runs")) == ["3", "2", "1"] and user.tab.locator(".trend").count() == 4
    user.figure("Removed").click()
    assert user.settled().rows() == [["/dropped", "Removed", "Gone or refused"]]


def test_the_difference_between_any_two_runs(exploring):
    exploring.follow("History").follow("Compare runs")
    assert ["/dropped", "Removed", "Gone or refused", "–", "–"] in exploring.rows()
    assert ["/dropped", "Different value", "Why it is left out", "–", "Gone or refused"] in exploring.rows()
    exploring.tab.get_by_label("From", exact=True).select_option("1")
    exploring.settled().tab.get_by_label("To", exact=True).select_option("2")
    (row,) = [row for row in exploring.settled().rows() if row[1] == "Different value"]
    assert (row[0], row[2], row[4]) == ("/café", "Title", "A new title")
    exploring.follow("/café").tab.locator(f"{section('History')} table").wait_for()
    assert [row[4] == "A new title" for row in exploring.rows(section("History"))] == [True, True, False]


def test_lists_and_tables_of_counts_download_as_workbooks(exploring, origin):
    for view, within, text in (("pages?verdict=gone", "main", "/missing"), ("sitemaps", "main .list", "/posts.xml")):
        with zipfile.ZipFile(exploring.go(view).download("Workbook", within)) as book:
            assert origin + text in book.read("xl/worksheets/sheet1.xml").decode()


def test_nothing_is_off_a_narrow_screen(user, origin):
    user.tab.set_viewport_size({"width": 390, "height": 800})
    for view in (*VIEWS, f"url?u={quote(origin + HEBREW)}"):
        assert user.go(view).overflow() == [] and user.tab.locator("[role=alert]").count() == 0, view
    assert user.go(f"pages?q={HEBREW}").tab.locator("tbody tr").bounding_box()["height"] < 160


def test_paper_has_every_row_and_column(user):
    user.tab.set_viewport_size({"width": 703, "height": 1000})  # A4 within its margins
    user.tab.evaluate("() => { window.print = () => {}; }")
    user.press("Print").tab.locator(".paper").wait_for(state="attached")
    assert user.tab.locator(f".paper {section('Pages that no search engine fetched')} tbody tr").count() > 60
    assert "Read part 11" in user.tab.locator(f".paper {section('Broken links')}").text_content()
    user.go("pages").press("Print").tab.locator(".paper").wait_for(state="attached")
    assert user.tab.locator(".paper tbody tr").count() > 70
    assert user.tab.locator(".paper th button").count() == 0  # a head with a button is not repeated on each sheet
    if user.tab.context.browser.browser_type.name == "chromium":
        user.tab.emulate_media(media="print")
        assert user.overflow() == [] and not user.tab.locator("main").is_visible()


def test_printing_from_the_browsers_menu_says_what_it_lacks(exploring):
    note = exploring.tab.get_by_text("This is only what was on the screen")
    assert not note.is_visible()
    if exploring.tab.context.browser.browser_type.name == "chromium":
        exploring.tab.emulate_media(media="print")
        assert note.is_visible()


def test_light_and_dark(user):
    def background():
        return user.tab.evaluate("() => getComputedStyle(document.documentElement).backgroundColor")

    light = background()
    assert user.press("Light or dark") and background() != light
    assert user.press("Light or dark") and background() == light


def test_an_address_that_does_not_fit_still_shows_something(user):
    assert len(user.go("pages?page=99&sort=nonsense&columns=id,nothing&shoe=9").rows()) == 50
    assert user.go("constructor").text("h1") == "No such view"


def test_a_refusal_leads_with_its_cause_and_says_what_stays_live(serve, crawl, reader):
    site = serve(hub(BLOG))
    aside(crawl, site)
    site.routes = hub(BLOG[:5])
    refusal = aside(crawl, site).summary.refusal
    with reader() as user:
        assert user.text(".verdict h2").startswith("The sitemaps were not published: " + refusal[:20])
        assert "published before stay live" in user.text(".verdict")
        assert "the live sitemaps have none of these changes" in user.text(section("Since the last run"))
        assert "the live sitemaps have none of these changes" in user.go("changes").text("header")
        assert "what it would have changed" in user.go("history").text(section("Runs"))


def test_a_trend_leaves_out_the_runs_that_could_not_count_orphans(serve, crawl, reader):
    site = serve(hub(BLOG[:9]) | {"/sitemap.xml": urlset("/")})
    for options in ({"max_pages": 3}, {}, {}):
        aside(crawl, site, **options)
    with reader() as user:
        trends = user.go("history").tab.locator(f"{section('Trends')} .card")
        assert [trends.filter(has_text=title).locator(".dot").count() for title in ("Errors", "Orphans")] == [3, 2]


def test_ignored_orphans_are_counted_as_such(crawl, reader):
    aside(crawl, hub(["/a"]) | {"/sitemap.xml": urlset("/", "/lone"), "/lone": page()}, ignore_finding=["orphan"])
    with reader() as user:
        assert user.figure("Orphans, ignored").inner_text() == "1" and "Listed orphans" not in user.text()
        assert "orphan pages (1)" in user.text(section("What was not checked"))


def test_what_a_limit_left_unfetched_is_not_called_a_fault(crawl, reader):
    aside(crawl, hub(BLOG[:9]) | {"/sitemap.xml": urlset("/", *BLOG[:9])}, max_pages=3)
    with reader() as user:
        assert re.search(r"7\s+Listed, not fetched", user.text()) and "not indexable" not in user.text()


def test_a_cut_report_keeps_some_of_everything_and_says_what_it_lacks(crawl, reader, monkeypatch):
    for name, most in {"REPORT_PAGES": 40, "REPORT_FINDINGS": 20, "REPORT_LINKS": 30, "REPORT_ROWS": 10}.items():
        monkeypatch.setattr(limits, name, most)
    paths = [*numbered("aaa", 120), *numbered("zzz", 30), "/zoo"]
    site = hub(paths, "/zzz/missing") | {path: page("/", "/zzz/missing") for path in paths[:12]}
    aside(crawl, site | {"/sitemap.xml": urlset(*paths[:120])})
    with reader() as user:
        assert user.figure("URLs found").inner_text() == "153"
        assert user.go("pages?q=zoo").first_cells() == ["/zoo"] and "There may be more" in user.text(".note:visible")
        user.go("structure").follow(re.compile("^zzz: 31 URLs"))
        assert 10 < len(user.rows()) < 31 and f"{len(user.rows())} of these 31 URLs" in user.text(".note:visible")
        assert user.tab.locator(".note:visible").bounding_box()["y"] < user.tab.locator("table").bounding_box()["y"]
        user.tab.evaluate("() => { saveFile = (name) => { window.saved = name; }; }")
        assert user.press("CSV").tab.evaluate("() => window.saved") == f"pages-{len(user.rows())}-of-31.csv"
        assert user.go("structure").tab.locator(".branch", has_text="aaa/").inner_text().split()[1] == "120"
        user.go("finding?code=broken-link").follow("All 13, with anchors")
        assert len(user.rows()) == 13 and user.tab.locator(".note:visible").count() == 0
        assert "There may be more" in user.go("pages").follow("/zoo").text(section("Findings"))
        assert "of these 120 listed URLs" in user.go("sitemaps").follow("120", section("Existing sitemap files")).text(
            ".note:visible"
        )
