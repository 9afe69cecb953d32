"""Seeded sites that know their real pages, and mix them with endless spaces and noise.

Each part is a function that adds one kind of area to a site and gives the path of its entrance.
"""

import itertools
import random
import time
from datetime import date, timedelta
from html import escape
from urllib.parse import parse_qsl, urlencode, urlsplit

from loopback import Answer, plain, word

_SYLLABLES = [start + vowel for start in "bdfgklmnprstvz" for vowel in "aeiou"]


class GeneratedSite:
    """`answer` is the route for every path. `real` must all be listed, and `junk` says what may not be."""

    def __init__(self, seed, parts=None):
        self.random = random.Random(seed)
        self.pages, self.spaces, self.real = {}, [], {"/"}
        self.junk = set()
        self._names = set()
        self._has_main = self.random.random() < 0.7
        self._noise = self.random.choice(["", "", "clock", "counter", "tip"])
        self._requests = itertools.count()
        self.parts = parts or self.random.sample(PARTS, self.random.randint(2, 4))
        self._menu = ["/"]
        self._menu += [part(self, self.name()) for part in self.parts]
        self.pages["/"] = "Home", f"<p>{self.prose()}</p>"

    def name(self):
        while (name := "".join(self.random.choices(_SYLLABLES, k=3))) in self._names:
            pass
        self._names.add(name)
        return name

    def prose(self, words=40):
        return " ".join("".join(self.random.choices(_SYLLABLES, k=2)) for _ in range(words)) + "."

    def add(self, path, title, body, real=True):
        self.pages[path] = title, body
        (self.real if real else self.junk).add(path)
        return path

    def items(self, area, count, *more):
        names = [self.name() for _ in range(count)]
        return [self.add(f"/{area}/{name}/", name.title(), f"<p>{self.prose()}</p>{links(*more)}") for name in names]

    def answer(self, request):
        found = self.pages.get(request.path) or next(filter(None, (space(request.path) for space in self.spaces)), None)
        if not found:
            return plain("not found", 404)
        title, body = found
        count = next(self._requests)
        noise = {
            "": "",
            "clock": f"<p>Generated at {time.monotonic_ns()}</p>",
            "counter": f"<p>Visitor {100_000 + count * count % 99_991}</p>",
            "tip": f"<p>Tip of the day: {_SYLLABLES[count % 7]} grows best in the shade.</p>",
        }[self._noise]
        tag = "main" if self._has_main else "div"
        return Answer(
            f"<!doctype html><title>{escape(title)} | Garden</title><nav>{links(*self._menu)}</nav>"
            f"<{tag}><h1>{escape(title)}</h1>{body}{noise}</{tag}><footer>All rights reserved.</footer>"
        )


def prose(seed, words=30):
    return " ".join(word(f"{seed} {n}") for n in range(words))


def links(*paths):
    return "".join(f'<a href="{escape(path)}">{escape(path.strip("/").rpartition("/")[2])}</a> ' for path in paths)


def cards(paths):
    return "".join(f"<h2>{links(path)}</h2><p>In stock</p>" for path in paths)


def _chain(site, area, body):
    spelling = site.random.choice(["/{}/{}", "/{}.php?id={}", "/{}/part-{}.html"])
    title = site.random.choice(["Part {}", "Archive"])
    paths = [spelling.format(area, number) for number in range(1, site.random.randint(230, 300))]
    for number, path in enumerate(paths):
        site.add(path, title.format(number + 1), body(number) + links(*paths[max(number - 1, 0) : number + 2]))
    return paths[0]


def series(site, area):
    words = site.random.choice([8, 40])
    return _chain(site, area, lambda _: f"<p>{site.prose(words)}</p>")


def draws(site, area):
    return _chain(site, area, lambda _: f"<p>Numbers: {sorted(site.random.sample(range(500, 990), 6))}</p>")


def gallery(site, area):
    image = site.random.choice(['<img src="/i/{}.jpg">', '<img src="/blank.gif" data-src="/image?file={}&w=800">'])
    return _chain(site, area, lambda _: image.format(site.name()))


def catalogue(site, area):
    """Near-identical pages behind a hub of links."""
    paths = [
        site.add(f"/{area}/{n}", f"Screw {n}", f"<p>{n} mm long.</p>") for n in range(site.random.randint(50, 300))
    ]
    return site.add(f"/{area}/", "Screws", links(*paths))


def category_tree(site, area):
    """Link-only categories, with products only at the bottom."""

    def category(path, levels):
        below = [category(f"{path}{site.name()}/", levels - 1) for _ in range(6)] if levels else site.items("item", 1)
        return site.add(path, path.split("/")[-2].title(), links(*below))

    return category(f"/{area}/", site.random.randint(2, 3))


def pagination(site, area):
    """Its pages may go on for ever past the last item."""
    items = site.items(f"{area}-posts", 3 * site.random.randint(20, 120))
    start, end = site.random.choice([("page/", "/"), ("?page=", ""), ("?start=", "0"), ("page-", ".html")])
    is_endless = site.random.random() < 0.5

    def listing(number):
        shown = items[number * 3 - 3 : number * 3]
        onward = [f"/{area}/{start}{number + 1}{end}"] * (is_endless or number * 3 < len(items))
        return "News", f"<p>Showing {number * 3 - 2} to {number * 3}</p>{cards(shown)}{links(*onward)}"

    def space(path):
        number = path.removeprefix(f"/{area}/{start}").removesuffix(end)
        return listing(int(number)) if number.isdigit() else None

    site.spaces.append(space)
    site.junk |= {f"/{area}/{start}{number}{end}" for number in range(2, 1000)}
    return site.add(f"/{area}/", *listing(1))


def filters(site, area):
    items = site.items(f"{area}-goods", 30)
    tags = [site.name() for _ in range(14)]
    spelling = site.random.choice(["query", "list", "segments", "plus", "numbers"])
    names_choices = site.random.random() < 0.5

    def address(chosen):
        return (
            f"/{area}/"
            + {
                "query": "?" + urlencode([(tag, "on") for tag in chosen]),
                "list": "?tags=" + ",".join(chosen),
                "segments": "/".join(chosen),
                "plus": "+".join(chosen),
                "numbers": "?f=" + "-".join(str(tags.index(tag) + 100) for tag in chosen),
            }[spelling]
        )

    def view(chosen):
        shown = random.Random(str(chosen)).sample(items, 4) if chosen else items
        more = [address(sorted({*chosen, tag})) for tag in tags if tag not in chosen]
        return " ".join(["Shop", *(chosen if names_choices else ())]), cards(shown) + links(*more)

    def space(path):
        chosen = sorted(tag for n, tag in enumerate(tags) if (str(n + 100) if spelling == "numbers" else tag) in path)
        return view(chosen) if chosen and path == address(chosen) else None

    site.spaces.append(space)
    site.junk |= {address(sorted(chosen)) for count in (2, 3, 4) for chosen in itertools.combinations(tags, count)}
    return site.add(f"/{area}/", *view([]))


def calendar(site, area):
    spelling = site.random.choice(["path", "query", "ordinal"])
    has_days = spelling == "path" and site.random.random() < 0.5
    events = dict(zip(site.random.sample(range(24_300, 24_330), 5), site.items(f"{area}-events", 5)))

    def address(month):
        year, within = divmod(month, 12)
        return {
            "path": f"/{area}/{year}/{within + 1:02}",
            "query": f"/{area}?year={year}&month={within + 1}",
            "ordinal": f"/{area}?m={month}",
        }[spelling]

    def space(path):
        url = urlsplit(path)
        numbers = [value for _, value in parse_qsl(url.query)] or url.path.split("/")[2:]
        if url.path.split("/")[1] != area or not numbers or not all(map(str.isdigit, numbers)):
            return None
        month = int(numbers[0]) * 12 + int(numbers[1]) - 1 if numbers[1:] else int(numbers[0])
        first = date(month // 12, month % 12 + 1, 1)
        if numbers[2:]:
            return f"{first + timedelta(int(numbers[2]) - 1):%A %d %B %Y}", "<p>Nothing is planned.</p>"
        days = [f"{path}/{day}" for day in range(1, 29)] * has_days
        event = [events[month]] if month in events else []
        return f"{first:%B %Y}", "<p>Our events.</p>" + links(address(month - 1), address(month + 1), *days, *event)

    site.spaces.append(space)
    site.junk |= {address(month) for month in range(24_000, 24_600) if abs(month - 24_315) > 1}
    return address(24_315)


def review_forms(site, area):
    form = "<form method=post><textarea name=text></textarea><button>Send</button></form>"
    items = site.items(area, 25, "reviews/add/")
    for item in items:
        site.add(item + "reviews/add/", f"Review {site.pages[item][0]}", form + links(item), real=False)
    return site.add(f"/{area}/", "Plants", cards(items))


PARTS = [series, draws, gallery, catalogue, category_tree, pagination, filters, calendar, review_forms]
