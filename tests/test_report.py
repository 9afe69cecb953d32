"""report/index.html, opened from disk in a real Chromium."""

import pytest

from loopback import hub, numbered, page, urlset

MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture
def report(crawl, chromium):
    from playwright.sync_api import sync_playwright

    routes = hub(numbered("blog", 40), "/missing", "/odd") | {"/sitemap.xml": urlset("/", "/lone"), "/lone": page()}
    result = crawl(routes | {"/odd": page("/", title=MARKUP.replace("<", "&lt;"))})
    address, faults = (result.out / "report" / "index.html").as_uri(), []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        tab = browser.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("request", lambda request: request.url == address or faults.append(request.url))
        tab.goto(address)
        yield tab
    assert faults == []


def urls(report):
    return report.locator("#pages tbody td:first-child").all_inner_texts()


def test_it_leads_with_what_to_fix(report):
    assert report.locator("#first h3").first.inner_text() == "Broken links"
    report.get_by_text("See where").first.click()
    assert "/missing" in report.locator("#broken-link table").inner_text()
    assert "/lone" in report.locator("#orphans").inner_text()


def test_search_filter_and_sort(report):
    report.get_by_label("Search pages").fill("blog/01")
    assert urls(report) == numbered("blog", 20)[10:]
    for _ in range(2):
        report.locator("#pages").get_by_role("button", name="URL").click()
    assert urls(report)[0] == "/blog/019"
    report.get_by_label("Search pages").fill("")
    report.locator("#pages").get_by_label("Verdict").select_option("gone")
    assert urls(report) == ["/missing"]


def test_a_detail_opens_by_keyboard_and_site_text_stays_text(report):
    report.get_by_label("Search pages").fill("/odd")
    report.locator("#pages tbody button").press("Enter")
    assert MARKUP in report.get_by_role("dialog").inner_text() and report.locator("img").count() == 0
    report.keyboard.press("Escape")
    assert not report.get_by_role("dialog").is_visible()


def test_dark_mode_follows_the_system_and_the_button(report):
    def background():
        return report.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    report.emulate_media(color_scheme="dark")
    assert background() != light
    report.get_by_role("button", name="Light or dark").click()
    assert background() == light
