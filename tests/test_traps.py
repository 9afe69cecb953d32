"""Endless spaces end by themselves, however they are spelt, and the real pages beside them are all reached."""

import random
import re
import secrets
import time
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from crawler import limits
from generated_sites import PARTS, GeneratedSite, links
from loopback import Answer, canonical, hub, page, plain, robots_meta, word

REAL = ["/about", "/contact"]
FINNISH = ["tammi", "helmi", "maalis", "huhti", "touko", "kesä", "heinä", "elo", "syys", "loka", "marras", "joulu"]
TAGS = ["red", "blue", "green", "black", "wool", "cotton", "silk", "linen", "small", "large", "new", "sale", "eco"]


def below(prefix, view):
    """A route that shows `view` of the rest of the path. What the view cannot read is not found."""

    def route(request):
        try:
            return view(request.path.removeprefix(prefix)) if request.path.startswith(prefix) else plain("", 404)
        except (ValueError, KeyError):
            return plain("", 404)

    return route


def days(rest):
    day = date.fromisoformat(rest)
    near = (f"/events/{day + timedelta(step)}" for step in (-1, 1))
    return page(*near, "/", title=f"Events on {day}", text=f"Nothing is planned for {day}.")


def months(more=lambda month: [], text=lambda: "No events."):
    def view(rest):
        year, month, *day = map(int, rest.split("/"))
        if day:
            return page(title="Day", text=f"Nothing on {rest}")
        near = (date(year, month, 15) + timedelta(step) for step in (-30, 30))
        onward = [f"/events/{each.year}/{each.month}" for each in near]
        return page(*onward, *more(rest), title=f"{date(year, month, 1):%B %Y}", text=text())

    return view


def timestamps(rest):
    """The address does not spell the date, and the month is in a language that we do not know."""
    year, month = divmod(int(rest) // 1000, 12)
    name = FINNISH[month]
    return page(f"/cal?t={int(rest) + 1000}", title=f"{name}kuu {year}", text="Ei tapahtumia.")


def offsets(rest):
    start = int(rest)
    return page(f"/list?o={start + 20}", title="List", text=f"Rows {start + 1} to {start + 20}<p>No rows.")


def query_filters(rest):
    chosen = dict(parse_qsl(rest.removeprefix("?")))
    options = [(name, value) for name in "abcdefgh" for value in TAGS[:3] if name not in chosen]
    more = ("/shop?" + urlencode(sorted([*chosen.items(), option])) for option in options)
    return page(*more, title="Shop", text="Hats, coats and boots.")


def joined_filters(prefix, mark):
    def view(rest):
        chosen = set(filter(None, rest.split(mark)))
        more = [prefix + mark.join(sorted(chosen ^ {tag})) for tag in TAGS]
        return page(*more, title="Shop", text=f"Filters: {' '.join(sorted(chosen))}. No products.")

    return prefix, below(prefix, view)


def searches(rest):
    more = (f"/search?q={rest}+{tag}" for tag in TAGS[:3])
    return page(*more, title="Search", text=f"No results for “{rest.replace('+', ' ')}”")


def tokens(_):
    return page(*(f"/s/{secrets.token_hex(12)}/view" for _ in range(2)), title="Welcome", text="Hello again.")


MONTH = "/events/2026/1"
TRAPS = {
    "days": ("/events/2024-01-01", below("/events/", days)),
    "months": (MONTH, below("/events/", months())),
    "a blocked link each month": (MONTH, below("/events/", months(lambda month: [f"/login?next={month}"]))),
    "a file each month": (MONTH, below("/events/", months(lambda month: [f"/ical?month={month}"]))),
    "a page each day": (MONTH, below("/events/", months(lambda month: [f"/events/{month}/{n}" for n in range(1, 29)]))),
    "a clock": (MONTH, below("/events/", months(text=lambda: f"No events.<p>Made in {time.monotonic_ns()} ns"))),
    "timestamps": ("/cal?t=24312000", below("/cal?t=", timestamps)),
    "offsets": ("/list?o=0", below("/list?o=", offsets)),
    "query filters": ("/shop", below("/shop", query_filters)),
    "comma filters": joined_filters("/shop?tags=", ","),
    "path filters": joined_filters("/shop/all/", "+"),
    "searches": ("/search?q=hat", below("/search?q=", searches)),
    "multiplying path": ("/loop/", below("/loop/", lambda _: page("more/", title="Loop", text="Again."))),
    "tokens": ("/s/0123456789abcdef01234567/view", below("/s/", tokens)),
}


def has_trap(result):
    return any(group.reason == "trap" for group in result.left_out)


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_ends_and_stays_out_of_the_sitemaps(web, audit, name):
    entrance, trap = TRAPS[name]
    site = web.serve(hub(REAL, entrance) | {"*": trap, "/robots.txt": plain("User-agent: *\nDisallow: /login")})
    result = audit(site, max_pages=3000)
    assert result.complete and has_trap(result)
    assert len(site.requests) < 500
    assert result.listed == {"/", *REAL, entrance}


def test_a_trap_is_reported(crawl):
    result = crawl(hub(REAL, MONTH) | {"*": below("/events/", months())})
    assert len(result.found("trap")) == 1 and result.listed == {"/", *REAL, MONTH}


@pytest.mark.slow
def test_a_trap_is_the_same_whatever_the_timing(serve, crawl, tmp_path):
    site = serve(hub(REAL, "/shop") | {"*": below("/shop", query_filters)})
    one = crawl(site, out=tmp_path / "one", concurrency=1)
    many = crawl(site, out=tmp_path / "many", concurrency=16, workers=2)
    assert one.steady_pages == many.steady_pages


@pytest.mark.slow
def test_keep_buys_a_trap_more_requests_and_lists_its_pages(serve, crawl, monkeypatch):
    monkeypatch.setattr(limits, "TRAP_ALLOWANCE", 50)
    site = serve(hub(REAL, MONTH) | {"*": below("/events/", months())})
    plain_run = crawl(site)
    (pattern,) = plain_run.summary.left_out
    kept = crawl(site, keep=[pattern.keep], force=True)
    assert kept.summary.complete and len(kept.listed) > plain_run.summary.fetched + 40


def test_our_own_sitemap_does_not_vouch_for_a_trap(serve, publish, tmp_path):
    site = serve(hub(REAL, MONTH) | {"*": below("/events/", months())})
    trial = publish(site, max_pages=100)
    site.routes |= {f"/{path.name}": Answer(path.read_bytes(), type="text/xml") for path in trial.folder.iterdir()}
    assert len(trial.listed) > 90 and len(publish(site, force=True).listed) < 10


@pytest.mark.parametrize(
    "content",
    [
        lambda n: f"All about {word(n)}.",
        lambda n: f'<img src="/_next/image?url=%2Fphotos%2F{word(n)}.jpg&w=1080">',
        lambda n: f'<img src="/blank.gif" data-src="/photos/{n}.jpg">',
        lambda n: "Winning numbers: " + " ".join(map(str, random.Random(n).sample(range(1, 50), 6))),
        lambda n: "".join(f"<li>{each}</li>" for each in random.Random(n).sample(range(1, 50), 6)),
        lambda n: "".join(f'<img src="/icon{each}.gif">' for each in range(30)) + f'<img src="/photos/{n}.jpg">',
        lambda n: f'<div style="background-image: url(/photos/{n}.jpg)"></div>',
        lambda n: f"Dear {word(n)}<p>Made in {time.monotonic_ns()} ns",
        lambda n: "".join(f"<div>Department of {word(k)}</div>" for k in range(600)) + f"<p>{word(n) * 5}",
    ],
    ids=["text", "next-image", "lazy-image", "numbers", "cells", "icons", "background", "clock", "huge-menu"],
)
def test_a_long_series_is_crawled_whole(audit, content):
    def item(rest):
        number = int(rest)
        return page(f"/item/{min(number + 1, 259)}", title=f"No. {number}", text=content(number))

    result = audit({"/": page("/item/0"), "*": below("/item/", item)}, check_resources=False)
    assert len(result.listed) == 261 and not has_trap(result)


def test_near_identical_pages_behind_a_hub_of_links_stay(audit):
    screws = {f"/screws/{n}": page(title=f"Screw {n}", text=f"{n} mm long.") for n in range(600)}
    result = audit({"/": page("/screws/"), "/screws/": page(title="Screws", text=links(*screws))} | screws)
    assert len(result.listed) == 602 and not has_trap(result)


@pytest.mark.slow
def test_noindex_pagination_in_one_script_leads_to_every_product(audit):
    routes = {"/": page("/index.php?route=list&page=0")}
    for n in range(300):
        product, onward = f"/index.php?route=product&id={n}", f"/index.php?route=list&page={min(n + 1, 299)}"
        listing = page(onward, product, title="List", text="Our range", head=robots_meta("noindex"))
        routes |= {f"/index.php?route=list&page={n}": listing, product: page()}
    assert sum("product" in path for path in audit(routes).listed) == 300


@pytest.mark.slow
def test_sort_orders_do_not_hide_products(audit):
    orders = {name: random.Random(name).sample(range(600), 600) for name in ("name", "price", "new", "rating")}

    def view(query):
        sort, number = dict(parse_qsl(query))["sort"], int(dict(parse_qsl(query))["page"])
        products = (f"/product/{n}" for n in orders[sort][number * 3 : number * 3 + 3])
        onward = f"/shop?sort={sort}&page={min(number + 1, 199)}"
        return page(*products, onward, title="Shop", text="Our range", head=canonical("/"))

    routes = {f"/product/{n}": page() for n in range(600)}
    routes |= {"/": page(*(f"/shop?sort={name}&page=0" for name in orders)), "*": below("/shop?", view)}
    assert len(audit(routes).listed) == 601


@pytest.mark.slow
def test_filters_do_not_starve_the_pagination_beside_them(audit):
    items = [f"/product/{word(n)}" for n in range(750)]

    def shop(rest):
        chosen = dict(parse_qsl(rest.removeprefix("?")))
        number = int(chosen.pop("page", 0))
        shown = random.Random(rest).sample(items[:30], 3) if chosen else items[number * 3 : number * 3 + 3]
        more = [sorted({**chosen, f"f{n}": "on"}.items()) for n in range(25)]
        more += [[*chosen.items(), ("page", number + 1)]] * (number < 249)
        return page(*("/shop?" + urlencode(each) for each in more), title="Shop", text=links(*shown))

    result = audit({"/": page("/shop"), "*": below("/shop", shop)} | dict.fromkeys(items, page()), max_pages=8000)
    assert result.complete and result.listed == {"/", "/shop", *items}


def test_link_only_categories_stay_beside_their_endless_filters(audit):
    items = [f"/product/{word(n)}" for n in range(30)]
    shelves = ["/shop/", "/shop/hats/", "/shop/hats/wool/", "/shop/boots/", "/shop/boots/kids/"]

    def shelf(request):
        path, chosen = urlsplit(request.path).path, dict(parse_qsl(urlsplit(request.path).query))
        if path not in shelves:
            return plain("", 404)
        inner = [each for each in shelves if re.fullmatch(rf"{path}\w+/", each)]
        more = [f"{path}?{urlencode(sorted({**chosen, name: 'on'}.items()))}" for name in "abcdefghijklmn"]
        shown = random.Random(request.path).sample(items, 20)
        return page(*inner, *more, title=f"{path.split('/')[-2]} | Shop", text=links(*shown))

    result = audit({"/": page("/shop/"), "*": shelf} | dict.fromkeys(items, page()), max_pages=5000)
    assert result.listed == {"/", *shelves, *items}


@pytest.mark.parametrize("seed", range(len(PARTS)))
def test_a_generated_site_ends_and_loses_no_real_page(audit, seed):
    """`scripts/drill sites` does this for 200 mixed sites."""
    generated = GeneratedSite(seed, [PARTS[seed]])
    result = audit({"*": generated.answer}, max_pages=5000, check_resources=False)
    assert result.complete and generated.real <= result.listed and not result.listed & generated.junk


def test_pagination_past_the_last_item_ends_beside_a_tip_of_the_day(audit):
    def listing(request):
        number = int(request.path.partition("=")[2] or 1)
        text = f"<p>Showing {number * 3 - 2} to {number * 3}<p>Tip: {FINNISH[number % 7]} grows best in the shade"
        return page(f"/news?page={number + 1}", title="News", text=text)

    result = audit(
        {
            "/": page("/news?page=1"),
            "*": lambda request: listing(request) if "/news" in request.path else plain("", 404),
        },
        max_pages=1000,
    )
    assert result.complete and result.fetched < 200


def test_filters_that_name_their_listing_as_canonical_are_a_trap_too(audit):
    def shop(rest):
        chosen = dict(parse_qsl(rest.removeprefix("?")))
        more = ("/shop?" + urlencode(sorted({**chosen, f"f{n}": "on"}.items())) for n in range(20))
        return page(*more, head=canonical("/shop"))

    result = audit({"/": page("/shop"), "*": below("/shop", shop)})
    assert result.listed == {"/", "/shop"} and has_trap(result)
