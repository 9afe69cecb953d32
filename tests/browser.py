"""A real browser that is kept off the network, and a user's steps through the report and the explorer.

Chromium is used unless TEST_FIREFOX names a Firefox, which needs a Playwright of about the same age.
"""

import csv
import io
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

_CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-gpu",
    # A process or a frame host for each navigation, and a web page behind the address bar, are only cost here.
    "--disable-features=RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "BackForwardCache,PaintHolding,AimEnabled,LensOverlay,MediaRouter,OptimizationHints,Translate",
]


@contextmanager
def launched(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, tempfile.TemporaryDirectory() as downloads:
        if firefox := os.environ.get("TEST_FIREFOX"):
            offline = {"network.dns.disabled": True, "network.proxy.type": 0}
            saving = {"browser.download.folderList": 2, "browser.download.dir": downloads}
            launch = partial(driver.firefox.launch, channel="moz-firefox", firefox_user_prefs=offline | saving)
        else:
            launch = partial(driver.chromium.launch, args=_CHROMIUM_FLAGS)
        browser = launch(executable_path=firefox or chromium, downloads_path=downloads)
        browser.downloads = Path(downloads)
        browser.tab = browser.new_page()  # one for all tests, since opening it costs more than most of them
        browser.tab.set_default_timeout(20_000)
        yield browser
        browser.close()


def aside(crawl, *arguments, **options):
    """Playwright keeps an event loop running in this thread, so a crawl needs another."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(crawl, *arguments, **options).result()


@contextmanager
def explorer(out, *arguments):
    """Runs `sitechart open`, and gives the address that it prints."""
    command = [sys.executable, "-m", "crawler", "open", "--no-browser", "--out", str(out), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


@contextmanager
def user_of(browser, address, expected=()):
    """The page must log nothing but what is `expected`, and request nothing from anywhere else."""
    tab = browser.tab
    tab.set_viewport_size({"width": 1280, "height": 800})
    own = (address.partition("?")[0], "blob:", "data:")
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url.startswith(own) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    try:
        yield User(tab, address, browser.downloads)
    finally:
        for event, listener in listeners.items():
            tab.remove_listener(event, listener)
        tab.goto("about:blank")
        if browser.browser_type.name == "chromium":
            tab.emulate_media(media="null")
    assert [fault for fault in faults if not any(text in fault for text in expected)] == []


class User:
    def __init__(self, tab, address, downloads):
        self.tab = tab
        self.downloads = downloads
        tab.goto(address)
        self.settled()

    def settled(self):
        """Wait until the view of the present address is drawn, with all its counts."""
        self.tab.evaluate("() => new Promise((resolve) => setTimeout(resolve, 20))")
        self.tab.locator("main:not([aria-busy]):has(h1):not(:has([aria-busy]))").wait_for()
        return self

    def go(self, view):
        self.tab.evaluate("(view) => { location.hash = `#/${view}`; }", view)
        return self.settled()

    def follow(self, name, within="body"):
        self.tab.locator(within).get_by_role("link", name=name, exact=isinstance(name, str)).first.click()
        return self.settled()

    def press(self, name, within="body"):
        self.tab.locator(within).get_by_role("button", name=name, exact=isinstance(name, str)).first.click()
        return self.settled()

    def search(self, text):
        before = self.tab.evaluate("() => location.href")
        self.tab.get_by_label("Search").first.fill(text)
        while self.tab.evaluate("() => location.href") == before:
            self.tab.wait_for_timeout(30)
        return self.settled()

    def back(self):
        self.tab.evaluate("() => new Promise((resolve) => { onpopstate = () => resolve(); history.back(); })")
        return self.settled()

    def text(self, within="main"):
        return self.tab.locator(within).first.inner_text()

    def rows(self, within="main"):
        """The cells of the first list there."""
        cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText.trim()))"
        return self.tab.locator(f"{within} .list").first.locator("tbody tr").evaluate_all(cells)

    def first_cells(self, within="main"):
        return [row[0] for row in self.rows(within)]

    def figure(self, label):
        return self.tab.locator(".figures > *").filter(has=self.tab.get_by_text(label, exact=True)).locator("b")

    def download(self, label, within="main"):
        """The file is looked for on disk, since Firefox does not tell Playwright of every download."""
        before = set(self.downloads.iterdir())
        self.press(label, within)
        for _ in range(1000):
            new = set(self.downloads.iterdir()) - before
            if len(new) == 1 and (path := new.pop()).suffix not in (".part", ".crdownload") and path.stat().st_size:
                return path
            self.tab.wait_for_timeout(20)
        raise AssertionError("nothing was downloaded")

    def csv(self, within="main"):
        content = self.download("CSV", within).read_bytes()
        assert content.startswith(b"\xef\xbb\xbf")
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))

    def overflow(self):
        """The elements that reach past the right edge, or that cut off a number."""
        return self.tab.evaluate("""() => [...document.querySelectorAll(".view *")].filter((node) => {
            const isCut = node.matches(".figures b, .group b, .count") && node.scrollWidth > node.clientWidth + 1;
            return isCut || node.getBoundingClientRect().right > document.documentElement.clientWidth + 1;
        }).map((node) => node.outerHTML.slice(0, 120))""")


def section(title):
    return f'section[aria-label="{title}"]'
