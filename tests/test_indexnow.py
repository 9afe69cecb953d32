"""IndexNow, against a local stand-in."""

import json

import pytest

from loopback import hub, page, plain, urlset

KEY = "0123456789abcdef"
KEY_FILE = {f"/{KEY}.txt": plain(f"\ufeff{KEY}\r\n")}


@pytest.fixture
def engine(serve):
    return serve({"/indexnow": plain("", 202)})


@pytest.fixture
def announce(publish, engine):
    """Crawls, and gives the paths of each batch that was sent, and the warnings."""

    def run(site, key=KEY, job=publish, **options):
        engine.requests.clear()
        result = job(site, indexnow_key=key, indexnow_endpoint=engine.url + "indexnow", **options)
        bodies = [json.loads(request.body) for request in engine.requests]
        assert all((body["key"], body["host"]) == (KEY, site.origin.removeprefix("http://")) for body in bodies)
        return [[result.path(url) for url in body["urlList"]] for body in bodies], result.summary.warnings

    return run


def test_only_changes_are_sent_and_in_batches(serve, announce, monkeypatch):
    monkeypatch.setattr("crawler.limits.INDEXNOW_BATCH", 2)
    site = serve(hub(["/edited", "/gone", "/same"]) | KEY_FILE)
    assert announce(site, key=None) == announce(site) == ([], [])
    site.routes = hub(["/edited", "/new", "/same"]) | {"/edited": page(text="Changed")} | KEY_FILE
    assert announce(site) == ([["/edited", "/gone"], ["/new"]], [])


@pytest.mark.parametrize(("status", "kept"), [(403, True), (429, True), (500, True), (400, False), (422, False)])
def test_a_batch_waits_for_the_next_run_if_that_can_help(serve, announce, engine, status, kept):
    site = serve(hub(["/a"]) | KEY_FILE)
    engine.routes["/indexnow"] = plain("", status)
    (warning,) = announce(site)[1]
    assert str(status) in warning and KEY not in warning
    engine.routes["/indexnow"] = plain("")
    assert announce(site) == ([["/", "/a"]] * kept, [])


def test_nothing_is_sent_for_sitemaps_that_were_not_published(serve, crawl, announce):
    assert announce(serve(hub(["/a"], "/broken")), job=crawl, fail_on="error") == ([], [])


def test_a_first_run_announces_only_what_the_sites_sitemap_lacked(serve, crawl, announce):
    site = serve(hub(["/known", "/missed"]) | KEY_FILE | {"/sitemap.xml": urlset("/", "/known")})
    assert announce(site, job=crawl) == ([["/missed"]], [])


def test_urls_wait_for_the_key_file(serve, announce):
    site = serve(hub(["/a"]) | {f"/{KEY}.txt": page()})
    warnings = announce(site)[1]
    assert "/<key>.txt" in warnings[0] and KEY not in " ".join(warnings)
    site.routes |= KEY_FILE
    assert [announce(site), announce(site)] == [([["/", "/a"]], []), ([], [])]


@pytest.mark.parametrize("folder", ["/", "/docs/"])
def test_a_folder_crawl_names_the_key_file_only_if_it_lies_in_the_folder(serve, announce, engine, folder):
    site = serve({"/docs/": page(), f"{folder}{KEY}.txt": plain(KEY)})
    assert announce(site, start="/docs/") == ([["/docs/"]], [])
    location = json.loads(engine.requests[0].body).get("keyLocation")
    assert location == (None if folder == "/" else f"{site.origin}/docs/{KEY}.txt")


def test_a_staging_crawl_announces_nothing_then_or_later(serve, announce):
    site = serve(hub(["/unreleased"]) | KEY_FILE)
    assert announce(site, staging=True)[0] == announce(site)[0] == []


def test_a_dry_run_leaves_its_changes_for_the_real_one(serve, announce):
    site = serve(hub(["/a"]) | KEY_FILE)
    assert [announce(site, dry_run=True), announce(site)] == [([], []), ([["/", "/a"]], [])]


def test_nothing_is_announced_until_the_upload_has_succeeded(serve, announce):
    site = serve(hub(["/a"]) | KEY_FILE)
    assert [announce(site, after_publish=f"exit {code}")[0] for code in (1, 0)] == [[], [["/", "/a"]]]


def test_a_built_folder_is_announced_only_once_it_is_deployed(serve, announce, tmp_path):
    site, built = serve(KEY_FILE), tmp_path / "public"
    built.mkdir()
    (built / "index.html").write_text("<title>Home</title>Welcome")
    assert announce(site, folder=built, publish_dir=built)[0] == [] and not site.requests
    (built / "index.html").write_text("<title>Home</title>Welcome to the garden")
    assert announce(site, folder=built, publish_dir=built, after_publish="exit 0")[0] == [["/"]]


def test_a_site_that_is_wholly_behind_a_login_is_not_announced(serve, announce):
    site = serve({"/": lambda request: page() if request.headers["Authorization"] else plain("", 401)} | KEY_FILE)
    batches, warnings = announce(site, basic_auth="staff:secret")
    assert batches == [] and any("not public" in warning for warning in warnings)
