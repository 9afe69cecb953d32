"""Search Console's exports and the server's logs, joined to the crawl."""

import gzip

import pytest

from crawler import api
from crawler.crawl.sources import traffic_import
from crawler.crawl.sources.logs import files
from crawler.store.state import open_store
from loopback import canonical, hub, numbered, page, redirect
from results import Result, contents
from test_lists import archive
from test_logs import BINGBOT, PERSON, line


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def performance(origin, *rows):
    return "Top pages,Clicks,Impressions,CTR,Position\n" + "".join(
        f"{origin}{path},{clicks},{impressions},4.2%,3.1\n" for path, clicks, impressions in rows
    )


def test_a_performance_export(serve, crawl, saved):
    site = serve(hub(["/a", "/b"]) | {"/sale": page("/")})
    rows = [("/a", 3, 40), ("/a#use", 1, 10), ("/a?utm_source=x", 2, 5), ("/sale", 950, 20000), ("/best", 2100, 50000)]
    exports = [saved("all.csv", performance(site.origin, *rows)), saved("a.csv", performance(site.origin, *rows[:3]))]
    result = crawl(site, search_console=exports)
    assert [result.pages[path]["clicks"] for path in ("/a", "/b", "/sale")] == [6, None, 950]
    assert (result.found("orphan"), result.found("traffic-broken")) == ({"/sale"}, {"/best"})
    assert result.pages["/sale"]["sources"] == ["search-console"] and "/sale" in result.listed


def test_build_joins_an_export_and_fetches_nothing(serve, crawl, saved, out):
    blog = numbered("blog", 3)
    site = serve(hub(blog))
    crawl(site)
    site.requests.clear()
    table = "URL,Last crawled\n" + "".join(f"{site.origin}{path},2026-03-01\n" for path in [*blog[:2], "/unknown"])
    metadata = "Property,Value\nSitemap,All known pages\nIssue,Soft 404\n"
    api.build(out=out, search_console=[saved("coverage.zip", archive({"Table.csv": table, "Metadata.csv": metadata}))])
    api.build(out=out)
    pages = Result(out, site.origin).pages
    assert [pages[path]["index_status"] for path in blog] == ["Soft 404", "Soft 404", None] and not site.requests
    with open_store(out) as store:
        assert store.traffic.console.get().unknown == 1 and "/unknown" not in pages


def test_access_logs(serve, crawl, saved, tmp_path, out, monkeypatch):
    monkeypatch.setattr(traffic_import, "_MOST_TARGETS", 1)
    site = serve(hub(["/a", "/unseen"]) | {"/forgotten": page()})
    ignored = [line("/unseen", PERSON), line("/wp-login.php", status=404), line("/app.js"), "half a li\n"]
    ignored.append(line("/unseen", before="other.example:443 192.0.2.77 - -"))
    saved("access.log", "".join([line("/"), line("/a?utm_source=x", BINGBOT, day=5), *ignored]))
    saved("access.log.1", "")
    saved("access.log.2.gz", gzip.compress((line("/a", status=304) + line("/forgotten")).encode()))
    result = crawl(site, access_log=[tmp_path / "access.log*", tmp_path / "access.log"])
    assert (result.pages["/a"]["bot_hits"], result.pages["/a"]["last_bot_visit"][:19]) == (2, "2026-03-05T10:00:07")
    assert (result.found("orphan"), result.found("never-crawled")) == ({"/forgotten"}, {"/unseen"})
    assert result.listed == {"/", "/a", "/unseen"} and not site.asked("/wp-login.php") and not site.asked("/app.js")
    with open_store(out) as store:
        logs = store.traffic.logs.get()
    assert (logs.lines, logs.bad_lines, logs.hits, logs.first_day, logs.last_day) == (
        9,
        1,
        6,
        "2026-03-03",
        "2026-03-05",
    )


ONE, TWO = line("/"), line("/", day=4)


@pytest.mark.parametrize(
    ("logs", "hits"),
    [
        ((ONE + TWO, gzip.compress((ONE + TWO).encode())), 2),
        ((ONE + TWO, ONE), 2),
        ((ONE, ONE + TWO + TWO, ONE + TWO), 3),
        ((ONE + TWO, ONE + line("/", day=5)), 4),
    ],
    ids=["gzip copy", "earlier copy", "later copy", "two servers"],
)
def test_a_copy_of_a_log_counts_once(crawl, saved, monkeypatch, logs, hits):
    monkeypatch.setattr(files, "_BLOCK", 50)
    paths = [saved(f"access.log.{number}", log) for number, log in enumerate(logs)]
    assert crawl(hub([]), access_log=paths).pages["/"]["bot_hits"] == hits


def test_what_people_requested_stays_private(serve, crawl, saved, out):
    site = serve({"*": page()} | hub([]))
    log = line("/", referrer="https://mail.example/s3cret") + line("/reset/s3cret", PERSON)
    assert set(crawl(site, access_log=[saved("access.log", log)]).pages) == {"/"} and not site.asked("/reset/s3cret")
    assert not [name for name, data in contents(out).items() if b"s3cret" in data or b"192.0.2.77" in data]


@pytest.mark.parametrize(
    ("option", "content", "named"),
    [
        ("access_log", "[Tue Mar 03 10:00:00 2026] [core:notice] Command line\n", "given.txt"),
        ("access_log", "", "empty"),
        ("access_log", line(before="other.example 192.0.2.77 - -"), "other.example"),
        ("search_console", performance("https://other.example", ("/", 1, 2)), "other.example"),
    ],
    ids=["errors", "empty", "log", "export"],
)
def test_a_file_of_another_kind_or_site_is_named(publish, saved, option, content, named):
    with pytest.raises(api.UsageError, match=named):
        publish(hub([]), **{option: [saved("given.txt", content)]})


def test_in_a_migration_what_had_traffic_is_checked(serve, crawl, saved):
    new = serve(hub(["/a"]))
    old = serve({"/a": redirect(new.origin + "/a")})
    export = saved("Pages.csv", performance(old.origin, ("/a", 1, 2), ("/best", 90, 900)))
    log = saved("access.log", line("/crawled") + line("/never-was", status=404))
    result = crawl(new, moved_from=old.url, search_console=[export], access_log=[log])
    assert result.found("moved-broken") == {old.origin + "/best", old.origin + "/crawled"}
    assert not result.found("never-crawled") and not new.asked("/crawled")


def test_traffic_that_now_ends_on_the_home_page(serve, crawl, saved):
    routes = {
        "/sale": redirect("/step"),
        "/step": redirect("/"),
        "/logged": redirect("/?from=old"),
        "/idle": redirect("/"),
    }
    routes |= {"/index.html": redirect("/"), "/moved": redirect("/a"), "/post": redirect("/?p=7")}
    site = serve(hub(["/a", "/idle"]) | routes | {"/?p=7": page("/", text="A post of its own")})
    site.routes["/?from=old"] = page(head=canonical("/"))
    rows = [(path, 9, 90) for path in ("/sale", "/step", "/index.html", "/moved", "/post")]
    export = saved("Pages.csv", performance(site.origin, *rows))
    result = crawl(site, search_console=[export], access_log=[saved("access.log", line("/logged"))])
    assert result.found("traffic-to-home") == {"/sale", "/step", "/logged"}
    assert "clicks: 9" in result.finding("traffic-to-home", "/sale")["message"]


@pytest.mark.parametrize("same_site", [True, False])
def test_a_file_of_old_urls_makes_its_sites_traffic_old_too(serve, crawl, saved, same_site):
    new = serve(hub(["/a"]))
    old = new if same_site else serve({})
    old.routes |= {"/was": redirect(new.origin + "/a"), "/best": redirect(new.url), "/crawled": redirect(new.url)}
    result = crawl(
        new,
        moved_from=str(saved("map.csv", f"old,new\n{old.origin}/was,/a\n")),
        search_console=[saved("Pages.csv", performance(old.origin, ("/best", 90, 900)))],
        access_log=[saved("access.log", line("/crawled"))],
    )
    assert result.found("moved-to-home") == {result.path(old.origin + path) for path in ("/best", "/crawled")}
