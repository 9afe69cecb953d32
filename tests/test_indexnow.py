"""IndexNow, against a local stand-in."""

import json

import pytest

from loopback import hub, page, plain

KEY = "0123456789abcdef"


@pytest.fixture
def engine(serve):
    return serve({"/indexnow": plain("", 202)})


@pytest.fixture
def announce(crawl, engine):
    """Crawls, and gives the paths of each batch that was sent, and the warnings."""

    def run(site, key=KEY, **options):
        engine.requests.clear()
        result = crawl(site, indexnow_key=key, indexnow_endpoint=engine.url + "indexnow", **options)
        bodies = [json.loads(request.body) for request in engine.requests]
        assert all((body["key"], body["host"]) == (KEY, site.origin.removeprefix("http://")) for body in bodies)
        return [[result.path(url) for url in body["urlList"]] for body in bodies], result.summary.warnings

    return run


def test_only_changes_are_sent_and_in_batches(serve, announce, monkeypatch):
    monkeypatch.setattr("crawler.limits.INDEXNOW_BATCH", 2)
    site = serve(hub(["/edited", "/gone", "/same"]))
    assert announce(site, key=None) == announce(site) == ([], [])
    site.routes = hub(["/edited", "/new", "/same"]) | {"/edited": page(text="Changed")}
    assert announce(site) == ([["/edited", "/gone"], ["/new"]], [])


@pytest.mark.parametrize(("status", "kept"), [(403, True), (429, True), (500, True), (400, False), (422, False)])
def test_a_batch_waits_for_the_next_run_if_that_can_help(serve, announce, engine, status, kept):
    site = serve(hub(["/a"]))
    engine.routes["/indexnow"] = plain("", status)
    (warning,) = announce(site)[1]
    assert str(status) in warning and KEY not in warning
    engine.routes["/indexnow"] = plain("")
    assert announce(site) == ([["/", "/a"]] * kept, [])


def test_nothing_is_sent_for_a_set_that_was_not_published(serve, announce):
    assert announce(serve(hub(["/a"], "/broken")), fail_on="error") == ([], [])
