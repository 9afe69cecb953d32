"""Traps end by themselves, and real series are crawled whole."""

import re
import secrets
from datetime import date, timedelta
from urllib.parse import parse_qsl

import pytest

from crawler import limits
from loopback import hub, page, plain, word

REAL = ["/about", "/contact"]


def calendar(request):
    if found := re.fullmatch(r"/events/(\d{4}-\d\d-\d\d)", request.path):
        day = date.fromisoformat(found[1])
        links = (f"/events/{day + timedelta(step)}" for step in (-1, 1))
        return page(*links, "/", title=f"Events on {day}", text=f"Nothing is planned for {day}.")
    return plain("", 404)


def named_months(request):
    if found := re.fullmatch(r"/calendar\?year=(\d+)&month=(\d+)", request.path):
        day = date(int(found[1]), int(found[2]), 15)
        links = (f"/calendar?year={each.year}&month={each.month}" for each in (day + timedelta(n) for n in (-30, 30)))
        return page(*links, title=f"{day:%B %Y}", text=f"No events in {day:%B %Y}.")
    return plain("", 404)


def filters(request):
    if not request.path.startswith("/shop"):
        return plain("", 404)
    chosen = dict(parse_qsl(request.path.partition("?")[2]))
    options = [(name, value) for name in "abcdefgh" for value in ("red", "blue", "green") if name not in chosen]
    links = ("/shop?" + "&".join(f"{k}={v}" for k, v in sorted([*chosen.items(), option])) for option in options)
    return page(*links, title="Shop", text="Hats, coats and boots.")


def multiplying(request):
    return page("more/", title="Loop", text="Again.") if request.path.startswith("/loop/") else plain("", 404)


def tokens(request):
    if not request.path.startswith("/s/"):
        return plain("", 404)
    return page(*(f"/s/{secrets.token_hex(12)}/view" for _ in range(2)), title="Welcome", text="Hello again.")


@pytest.mark.parametrize(
    ("entrance", "trap"),
    [
        ("/events/2024-01-01", calendar),
        ("/calendar?year=2024&month=1", named_months),
        ("/shop", filters),
        ("/loop/", multiplying),
        ("/s/0123456789abcdef01234567/view", tokens),
    ],
)
def test_a_trap_ends_and_stays_out_of_the_set(serve, crawl, entrance, trap):
    site = serve(hub(REAL, entrance) | {"*": trap})
    result = crawl(site)
    assert len(site.requests) < 5 * limits.TRAP_REQUESTS  # workers hold some jobs ready
    assert {"/", *REAL} <= result.listed <= {"/", *REAL, entrance}
    assert result.found("trap") and result.summary.complete


def test_a_long_series_is_crawled_whole(crawl):
    routes = {f"/chapter/{n}": page(f"/chapter/{n + 1}") for n in range(500)}
    assert len(crawl({"/": page("/chapter/0"), "/chapter/500": page()} | routes).listed) == 502


def test_pagination_that_repeats_its_text_but_reveals_items(crawl):
    routes = {"/": page("/list?page=0")}
    for n in range(400):
        routes[f"/list?page={n}"] = page(f"/list?page={(n + 1) % 400}", f"/{word(n)}", title="List", text=f"Page {n}")
        routes[f"/{word(n)}"] = page()
    assert crawl(routes).listed == set(routes)


def test_a_catalogue_of_near_identical_pages(crawl):
    paths = [f"/screw/{n}" for n in range(600)]
    screws = {path: page(paths[n - 1], title=f"Screw {n}", text=f"{n} mm long.") for n, path in enumerate(paths)}
    result = crawl({"/": page(*paths)} | screws)
    assert len(result.listed) == 601 and not result.found("trap")
