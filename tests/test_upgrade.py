"""The guard on the night of an upgrade: what a release judges better leaves, and a real collapse is still refused."""

import random
import secrets

import pytest
from msgspec.structs import replace

from crawler.audit.unchanged import is_same_response
from crawler.model.pages import PageData
from crawler.store.pages import Stamp
from crawler.store.state import open_store
from loopback import hub, numbered, page, plain, robots_meta
from results import contents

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


def as_if_by_an_earlier_release(out, *, other_main_content):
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
                store.pages.save_data(url_id, Stamp(stored.crawl_id, stored.checked, 0), data)
        key = manifest.content_key ^ other_main_content
        store.manifest.put(replace(manifest, content=versions.tobytes(), content_key=key))
        store.commit()


def review_form(_):
    token = f'<input type="hidden" value="{secrets.token_hex(8)}">'
    return page(title="Review {word}", text=f"<form>{token}<textarea></textarea>Your review</form>")


def site_with_junk():
    return hub(PATHS) | {path: page(form) for path, form in zip(PATHS, FORMS)} | dict.fromkeys(FORMS, review_form)


@pytest.mark.parametrize("other_main_content", [False, True])
@pytest.mark.parametrize("collapse", COLLAPSES)
def test_an_upgrade_still_refuses_a_real_collapse(serve, crawl, out, days_pass, collapse, other_main_content):
    site = serve(site_with_junk())
    crawl(site, keep="/reviews/")
    as_if_by_an_earlier_release(out, other_main_content=other_main_content)
    chance = random.Random(f"{collapse} {other_main_content}")
    site.routes |= dict.fromkeys(chance.sample(PATHS, chance.randint(14, 20)), COLLAPSES[collapse])
    for _ in range(2):  # identical pages first have their week of grace
        result = crawl(site)
        assert result.listed >= set(PATHS)
        days_pass(8)
    assert "they lack" in result.summary.refusal


@pytest.mark.parametrize("other_main_content", [False, True])
def test_unchanged_junk_leaves_without_force(serve, crawl, out, other_main_content):
    copies = numbered("copy", 20)
    site = serve(site_with_junk() | {"/": page(*PATHS, *copies)} | dict.fromkeys(copies, COLLAPSES["identical"]))
    assert crawl(site, keep=["/reviews/", "/copy/"]).summary.included == 81
    as_if_by_an_earlier_release(out, other_main_content=other_main_content)
    result = crawl(site)
    assert result.summary.published and result.listed == {"/", *PATHS, copies[0]}


def test_a_wrong_selector_on_the_night_of_an_upgrade_is_refused(serve, crawl, out):
    site = serve(hub(PATHS) | dict.fromkeys(PATHS, page(body="<p class=blank></p>")))
    before = contents(crawl(site).folder)
    as_if_by_an_earlier_release(out, other_main_content=False)
    assert crawl(site, content_selector=".blank").summary.refusal and contents(out / "sitemaps") == before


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
    assert "20 action" in crawl(site, header="Cookie: session=1").summary.refusal
    as_if_by_an_earlier_release(out, other_main_content=False)
    assert crawl(site, header="Cookie: session=1").summary.published == leaves


@pytest.mark.parametrize(
    ("changes", "prints_compare", "same"),
    [
        ({}, True, True),
        ({"body_hash": 2}, True, False),
        ({"body_hash": 2, "size": 9_050}, False, True),
        ({"body_hash": 2, "size": 8_400}, False, False),
        ({"body_hash": 2, "title": "Not found"}, False, False),
        ({"body_hash": 0}, False, False),
    ],
)
def test_what_shows_that_a_response_is_the_same(changes, prints_compare, same):
    before = PageData(200, title="Foxglove", words=100, size=9_000, body_hash=1)
    assert is_same_response(before, replace(before, **changes), prints_compare=prints_compare) == same
