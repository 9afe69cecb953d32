"""The guard on the night of an upgrade: what a release judges better leaves, and a real collapse is still refused."""

import random
import secrets
from unittest import mock

import pytest
from msgspec.structs import replace

from crawler import api
from crawler.audit.unchanged import is_same_response
from crawler.model.pages import PageData
from crawler.store.pages import Stamp
from crawler.store.state import open_store
from crawler.summary.record import RefusalKind
from crawler.web import extract
from loopback import Answer, hub, numbered, page, plain, robots_meta, word
from offline import ORIGIN, OfflineSite

PATHS = numbered("p", 30)
FORMS = [f"/reviews/add{path}" for path in PATHS]
COLLAPSES = {
    "soft 404": page("/", title="Product not found", text="Product not found"),
    "empty": page(text=""),
    "identical": page("/", title="Shop", text="Something went wrong on our side, and we are looking into it."),
    "noindex": page("/", head=robots_meta("noindex")),
    "login form": page("/", title="Sign in", text='<form><input type="password"></form>'),
    "gone": plain("", 404),
}


def as_if_by_an_earlier_release(out, *, other_main_content, without_traits=False):
    """One that found the main content in another way stored other fingerprints for the same responses."""
    with open_store(out) as store:
        manifest = store.manifest.get()
        manifest = replace(manifest, rules_version=manifest.rules_version - 1)
        versions = memoryview(bytearray(manifest.content)).cast("Q")
        for url_id, _, stored in store.pages.stored(range(len(versions))):
            data = stored and stored.facts
            if data and other_main_content and versions[url_id]:
                prints = replace(data.prints, content=data.prints.content ^ 1, exact=data.prints.exact ^ 1)
                data = replace(data, prints=prints)
                versions[url_id] = data.version
            if data:
                data = replace(data, traits=None) if without_traits else data
                store.pages.save_data(url_id, Stamp(stored.crawl_id, stored.checked, 0), data)
        key = manifest.content_key ^ other_main_content
        store.manifest.put(replace(manifest, content=versions.tobytes(), content_key=key))
        store.commit()


def review_form(_):
    token = f'<input type="hidden" value="{secrets.token_hex(8)}">'
    return page(title="Review {word}", text=f"<form>{token}<textarea></textarea>Your review</form>")


def site_with_junk():
    return hub(PATHS) | {path: page(form) for path, form in zip(PATHS, FORMS)} | dict.fromkeys(FORMS, review_form)


def upgrade(kind, out, monkeypatch):
    if kind == "a raised version":
        monkeypatch.setattr(extract, "VERSION", extract.VERSION + 1)
    else:
        as_if_by_an_earlier_release(out, other_main_content=True)


def test_pages_that_an_earlier_release_read_as_shells_keep_their_dates_and_lose_their_views(out, days_pass):
    def streamed(path):
        late = f'<div hidden id="S:0">{word(path) * 9}<a href="?finish=oak">oak</a></div><!--{secrets.token_hex(9)}-->'
        return Answer(f'<title>{path}</title><main><template id="B:0"></template>Loading</main><script></script>{late}')

    routes = {path + view: streamed(path) for path in PATHS for view in ("", "?finish=oak")}
    site = OfflineSite(out, hub(PATHS) | routes)
    with mock.patch("crawler.web.elements.place_streamed_content", return_value=False):
        assert len(site.crawl().listed) == 61
    as_if_by_an_earlier_release(out, other_main_content=False, without_traits=True)
    days_pass(1)
    night = site.crawl()
    assert not night.refusal and night.lastmods == dict.fromkeys(["/", *PATHS])


UPGRADES = pytest.mark.parametrize("kind", ["a raised version", "other main content"])


@UPGRADES
@pytest.mark.parametrize("collapse", COLLAPSES)
def test_an_upgrade_still_refuses_a_real_collapse(out, days_pass, monkeypatch, collapse, kind):
    site = OfflineSite(out, site_with_junk())
    site.crawl(keep="/reviews/")
    upgrade(kind, out, monkeypatch)
    chance = random.Random(f"{collapse} {kind}")
    site.routes |= dict.fromkeys(chance.sample(PATHS, chance.randint(14, 20)), COLLAPSES[collapse])
    for _ in range(2):  # identical pages first have their week of grace
        night = site.crawl()
        assert night.listed >= set(PATHS)
        days_pass(8)
    assert night.refusal.kind is RefusalKind.LOSS


@UPGRADES
def test_unchanged_junk_leaves_without_force_and_unannounced(out, monkeypatch, kind):
    copies = numbered("copy", 20)
    routes = site_with_junk() | {"/": page(*PATHS, *copies)} | dict.fromkeys(copies, COLLAPSES["identical"])
    site = OfflineSite(out, routes)
    assert len(site.crawl(keep=["/reviews/", "/copy/"]).listed) == 81
    assert site.crawl().refusal  # the same release has not come to judge it better
    with open_store(out) as store:
        store.unsent.remove(store.unsent.below(ORIGIN, 81))
        store.commit()
    upgrade(kind, out, monkeypatch)
    night = site.crawl()
    assert night.listed == {"/", *PATHS, copies[0]} and not night.unsent


def test_a_wrong_selector_on_the_night_of_an_upgrade_is_refused(out):
    site = OfflineSite(out, hub(PATHS) | dict.fromkeys(PATHS, page(body="<p class=blank></p>")))
    site.crawl()
    as_if_by_an_earlier_release(out, other_main_content=False)
    assert site.crawl(content_selector=".blank").refusal.kind is RefusalKind.LOSS


@pytest.mark.parametrize("loss", ["pages", "menu"])
def test_what_visitors_lose_on_the_night_of_an_upgrade_is_a_loss(serve, crawl, out, loss):
    site = serve(hub(PATHS))
    crawl(site, header="Cookie: session=1")
    as_if_by_an_earlier_release(out, other_main_content=False)
    if loss == "menu":
        site.routes["/"] = lambda request: page(*(PATHS if request.headers["Cookie"] else PATHS[::2]))
    else:
        site.routes |= dict.fromkeys(PATHS[::2], lambda asked: page("/") if asked.headers["Cookie"] else plain("", 403))
    assert "15 private" in crawl(site, header="Cookie: session=1").summary.refusal


@pytest.mark.parametrize(("address", "leaves"), [("/posts/{}/delete", True), ("/services/trash/{}", False)])
def test_only_urls_that_surely_act_leave_without_force(serve, crawl, out, address, leaves):
    actions = [address.format(number) for number in range(20)]
    site = serve(hub(PATHS, *actions))
    crawl(site, header="Cookie: session=1")
    with open_store(out) as store:  # as the release listed them that took them for pages
        manifest = store.manifest.get()
        columns = {
            name: memoryview(bytearray(getattr(manifest, name))).cast("I") for name in ("placement", "guarded_since")
        }
        for action in actions:
            for column in columns.values():
                column[store.urls.find(site.origin + action)] = 1
        store.manifest.put(replace(manifest, **{name: column.tobytes() for name, column in columns.items()}))
        store.commit()
    assert "20 action" in api.build(out).refusal
    as_if_by_an_earlier_release(out, other_main_content=False)
    assert api.build(out).published == leaves


@pytest.mark.parametrize(
    ("changes", "same_extraction", "same"),
    [
        ({}, True, True),
        ({"body_hash": 2}, True, False),
        ({"body_hash": 2, "size": 9_050}, False, True),
        ({"body_hash": 2, "size": 8_400}, False, False),
        ({"body_hash": 2, "title": "Not found"}, False, False),
        ({"body_hash": 0}, False, False),
    ],
)
def test_what_shows_that_a_response_is_the_same(changes, same_extraction, same):
    before = PageData(200, title="Foxglove", words=100, size=9_000, body_hash=1)
    assert is_same_response(before, replace(before, **changes), same_extraction=same_extraction) == same
