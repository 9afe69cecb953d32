"""After any sequence of changes to a site, a re-crawl gives what a fresh crawl gives, apart from dates and grace."""

import random
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pytest

from crawler import api, limits
from loopback import Answer, canonical, page, plain, redirect, robots_meta, urlset, word

PAGES, NIGHTS = 24, 5
PATHS = [f"/{'docs' if number % 2 else 'blog'}/{word(number)}" for number in range(PAGES)]
ALL = ["/", "/en/", *PATHS]
COMPARED = ("status", "error", "included", "reason", "noindex", "canonical", "redirect_to", "title", "depth")


@dataclass
class Document:
    """A file, whose ETag changes with it, and what the server's configuration adds, which changes no ETag."""

    links: list
    text: str = "first"
    head: str = ""
    headers: dict = field(default_factory=dict)
    instead: Answer | None = None


class ChangingSite:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.documents = {path: Document(chance.sample(PATHS, 3)) for path in ALL}
        self.documents["/"].links += ["/en/"]
        self.sitemap, self.disallowed = chance.sample(PATHS, 8), []
        self.shut_out, self.requests_left = None, 0

    def respond(self, request):
        self.requests_left -= 1
        if self.shut_out and self.requests_left < 0:
            return self.shut_out
        if request.path == "/robots.txt":
            return plain("User-agent: *\n" + "".join(f"Disallow: {path}\n" for path in self.disallowed))
        if request.path == "/sitemap.xml":
            return urlset("/", *self.sitemap)
        if not (document := self.documents.get(request.path)):
            return plain("", 404)
        answer = page(*document.links, text=f"{{word}} {word(request.path + document.text)}", head=document.head)
        return document.instead or answer._replace(
            headers=(("ETag", f'"{word(answer.body)}"'), *document.headers.items())
        )

    def change(self):
        chance = self.chance
        path, other = chance.sample(PATHS, 2)
        before = self.documents[path]
        header = chance.choice([
            ("X-Robots-Tag", "noindex"), ("X-Robots-Tag", "nofollow"), ("Refresh", f"0;url={other}"),
            ("Link", f'<{{site}}{other}>; rel="canonical"'),
        ])  # fmt: skip
        refresh = f'<meta http-equiv="refresh" content="0;url={other}">'
        edits = {
            "text": replace(before, text=str(chance.random())),
            "links": replace(before, links=chance.sample(PATHS, chance.randrange(5))),
            "head": replace(
                before, head=chance.choice([robots_meta("noindex"), robots_meta("nofollow"), canonical(other), refresh])
            ),
            "header": replace(before, headers=dict([header])),
            "another header": replace(before, headers=before.headers | dict([header])),
            "redirect": replace(before, instead=redirect(other, chance.choice([301, 302]))),
            "gone": replace(before, instead=plain("", chance.choice([404, 410]))),
        }
        kind = chance.choice([*edits, "undo", "undo", "undo", "sitemap", "robots", "start"])
        if kind in edits:
            self.documents[path] = edits[kind]
        elif kind == "undo":
            odd = [
                each
                for each in PATHS
                if self.documents[each] != Document(self.documents[each].links, self.documents[each].text)
            ]
            path = chance.choice(odd or PATHS)
            self.documents[path] = Document(self.documents[path].links, self.documents[path].text)
        elif kind == "sitemap":
            self.sitemap = chance.sample(PATHS, 8)
        elif kind == "robots":
            self.disallowed = [path] * (not self.disallowed)
        else:
            home = self.documents["/"]
            home.head, home.headers = chance.choice([
                ("", {}), ('<meta http-equiv="refresh" content="0;url=/en/">', {}), ("", {"Refresh": "0;url=/en/"}),
                ("", {"X-Robots-Tag": "noindex"}),
            ])  # fmt: skip
        print(kind, path, header if "header" in kind else "")


def outcome(result, urls, keys):
    """What a crawl says about these URLs, as a set, so that a failure shows only the differences."""
    values = {(url, key, result.pages.get(url, {}).get(key)) for url in urls for key in keys}
    return values | {(url, each["code"]) for each in result.findings if (url := result.path(each["url"])) in urls}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_a_recrawl_gives_what_a_fresh_crawl_gives(serve, crawl, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(limits, "INCIDENT_SECONDS", 0)
    model = ChangingSite(seed)
    chance, site = model.chance, serve({"*": model.respond})
    options = {"force": True} | ({"include": ["/docs/"]} if seed % 3 == 2 else {})
    for night in range(NIGHTS):
        # Some nights have a run before the one that is compared: with failing pages, or shut out on the way.
        trouble = chance.choice(["none", "failing pages", "shut out"]) if night else "none"
        if trouble == "failing pages":
            site.routes |= dict.fromkeys(chance.sample(PATHS, 3), plain("", chance.choice([403, 500])))
        elif trouble == "shut out":
            model.shut_out = chance.choice(
                [plain("", 403), plain("", 404), plain("", 502), page(title="Wait", text="")]
            )
            model.requests_left = chance.randrange(3, 15)
        if trouble != "none":
            print(trouble, model.shut_out and model.shut_out.status, model.requests_left)
            with suppress(api.JobError):
                crawl(site, **options)
            site.routes, model.shut_out = {"*": model.respond}, None
        again = crawl(site, **options)
        fresh = crawl(site, out=tmp_path / f"fresh-{night}", **options)
        # What nothing names any more is in its grace: a fresh crawl cannot know of it.
        in_grace = set(again.pages) - set(fresh.pages)
        keys = COMPARED if in_grace else (*COMPARED, "inlinks")
        assert outcome(again, fresh.pages, keys) == outcome(fresh, fresh.pages, keys)
        assert {url for url in in_grace if again.pages[url]["reach"] == "linked"} == set()
        print("night", night, "agrees")
        for _ in range(6):
            model.change()
