"""The frontier and the audit on a site in memory: no socket, no worker and no report."""

import random
import time
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from msgspec.structs import replace

from crawler import limits
from crawler.audit.audit import audit
from crawler.audit.result import REACHES
from crawler.config import Options
from crawler.crawl.frontier.frontier import Frontier
from crawler.crawl.frontier.queue import Queue
from crawler.crawl.workers.messages import Result
from crawler.model.states import UrlState
from crawler.model.verdicts import REASONS
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.state import open_store
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules, Scope, Site
from extraction import ORIGIN, parse
from generated_sites import GeneratedSite, filters, pagination
from loopback import Answer, Request, canonical, page, plain, redirect, robots_meta, word


class Walked:
    """A site walked to its end. With a seed, the responses come in a shuffled order."""

    def __init__(self, store, routes, seed=None, sketches=False, start="/", **settings):
        options = Options(**settings)
        rules = Rules(Site((ORIGIN + "/",)), (ORIGIN + start,))
        start = store.urls.intern([ORIGIN + start])[0]
        crawl = Crawl(1, "", 0, 0, rules, ExtractionOptions(sketches=sketches), {}, start=start)
        frontier = Frontier(store, Scope(rules), options, crawl, Queue())
        frontier.seed([start])
        self.requested, out = [], []
        while frontier.has_more or out:
            out += frontier.take(8)
            if out:
                job = out.pop(0 if seed is None else random.Random(seed + len(self.requested)).randrange(len(out)))
                path = job.url.removeprefix(ORIGIN)
                answer = routes.get(path) or routes.get("*", plain("", 404))
                answer = answer(Request(path, {}, b"", 0, None)) if callable(answer) else answer
                self.requested.append(path)
                frontier.record_result(Result(job.id, parse(answer, path, sketches=sketches)))
        frontier.close()
        crawl = replace(crawl, ended=int(time.time()))
        store.states.put(bytes(frontier.states[: store.urls.size]))
        self.ids = {url.removeprefix(ORIGIN): url_id for url_id, url in store.urls.all()}
        self.states = {path: UrlState(frontier.states[url_id]) for path, url_id in self.ids.items()}
        self.audit = audit(store, crawl, PublishManifest(), options, crawl.ended)

    def column(self, name, names=None):
        values = getattr(self.audit.columns, name).tolist()
        return {path: names[values[url_id]] if names else values[url_id] for path, url_id in self.ids.items()}

    def paths(self, ids):
        return [path for url_id in ids for path, each in self.ids.items() if each == url_id]


@pytest.fixture
def walk(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda *site, **settings: Walked(
            stack.enter_context(open_store(tmp_path_factory.mktemp("out"), create=True)), *site, **settings
        )


def test_each_url_ends_in_the_state_that_says_why(walk):
    routes = {"/": page("/a", body='<a rel=nofollow href="/cart">cart</a>'), "/a": page("/", "/b"), "/b": page("/c")}
    assert walk(routes, max_depth=2).states == {
        "/": UrlState.FETCHED, "/a": UrlState.FETCHED, "/b": UrlState.FETCHED, "/c": UrlState.LIMIT,
        "/cart": UrlState.NOFOLLOW,
    }  # fmt: skip


@pytest.mark.parametrize("part", [filters, pagination])
def test_the_order_of_arrival_decides_nothing(walk, part):
    runs = [walk({"*": GeneratedSite(6, [part]).answer}, seed) for seed in (None, 1, 2)]
    assert UrlState.TRAP in runs[0].states.values() or part is pagination
    assert all(run.column("reason") == runs[0].column("reason") for run in runs)


def test_responses_past_the_memory_limit_are_read_back(walk, monkeypatch):
    expected = walk({"*": GeneratedSite(6, [filters]).answer}).column("reason")
    monkeypatch.setattr("crawler.crawl.frontier.frontier._MOST_IN_MEMORY", 0)
    assert walk({"*": GeneratedSite(6, [filters]).answer}, 1).column("reason") == expected


def test_a_series_that_reveals_nothing_is_sampled_and_tested_once_far_along(walk):
    def empty(request):
        return page(f"/n/{int(request.path[3:]) + 1}", title="Nothing", text="Nothing here.")

    walked = walk({"/": page("/n/0"), "*": empty})
    far = [path for path in walked.requested if path != "/" and int(path[3:]) > limits.TRAP_ALLOWANCE]
    assert len(far) == 1 and limits.FAMILY_SAMPLE < len(walked.requested) < 5 * limits.FAMILY_SAMPLE


def test_a_shorter_way_through_a_redirect_lifts_the_depth_limit(walk):
    routes = {"/": page("/a", "/old"), "/a": page("/t"), "/old": redirect("/older"), "/older": redirect("/t")}
    assert walk(routes | {"/t": page("/deep"), "/deep": page()}, max_depth=2).column("depth")["/deep"] == 2


def test_depth_inlinks_and_reach(walk):
    walked = walk({
        "/": page("/a", "/old", "/hidden"),
        "/a": page("/b", head=canonical("/hinted")),
        "/old": redirect("/b"),
        "/hidden": page("/b", head=robots_meta("noindex")),
        "/b": page(body='<a rel=nofollow href="/a">back</a>'),
        "/hinted": page("/b"),
    })  # fmt: skip
    assert walked.column("depth") == {"/": 0, "/a": 1, "/old": 1, "/hidden": 1, "/b": 1, "/hinted": -1}
    assert walked.paths([walked.column("parent")["/b"]]) == ["/old"]
    assert [walked.column(name)["/b"] for name in ("inlinks", "noindex_inlinks")] == [3, 1]
    assert [walked.column(name)["/a"] for name in ("inlinks", "nofollow_inlinks")] == [2, 1]
    assert walked.column("reach", REACHES)["/hinted"] == "indirect"
    assert walked.column("reason", REASONS)["/a"] == "canonicalised"


def test_link_score_passes_through_redirects_and_canonicals(walk):
    spokes = [f"/{word(n)}" for n in range(6)]
    routes = {"/": page(*spokes, "/weak"), "/weak": page(body='<a rel=nofollow href="/hub">hub</a>'), "/hub": page("/")}
    scores = [
        walk(
            routes
            | dict.fromkeys(spokes, page(target))
            | {"/old": redirect("/hub"), "/copy": page(head=canonical("/hub"))}
        ).column("link_score")
        for target in ("/hub", "/old", "/copy")
    ]
    for score in scores:
        assert 100 >= score["/hub"] > 80 > score[spokes[0]] == score[spokes[5]] == score["/weak"]
    assert scores[1]["/old"] == scores[2]["/copy"] == 0


def test_near_duplicates_are_paired_and_stay_listed(walk):
    shared = " ".join(word(n) for n in range(200))
    routes = {f"/{town}": page(text=f"Gardeners in {town}. {shared}") for town in ("leeds", "york")}
    routes["/half"] = page(text=shared[:1100] + " ".join(word(-n) for n in range(100)))
    walked = walk({"/": page(*routes)} | routes, sketches=True)
    pairs = {path: walked.paths([other]) for path, other in walked.column("near_duplicate_of").items() if other}
    assert pairs == {"/leeds": ["/york"], "/york": ["/leeds"]}
    assert walked.column("similarity")["/york"] >= 95 and not any(walked.column("reason").values())


def test_a_weakly_linked_page_is_offered_related_and_well_linked_pages(walk):
    topics = ["roses", "ferns", "ponds", "tools", "seeds", "lawns", "trees"]
    routes = {f"/{topic}": page(*(f"/{each}" for each in topics), title=f"{topic} | Garden") for topic in topics}
    routes |= {"/": page(*routes, "/pruning"), "/pruning": page(title="Pruning roses | Garden")}
    walked = walk(routes)
    assert {tuple(walked.paths([page_id, *ids])) for page_id, ids in walked.audit.suggestions.items()} == {
        ("/pruning", "/roses")
    }


@pytest.mark.parametrize("seed", range(12))
def test_no_shape_of_url_ends_a_walk_through_pages_of_links(walk, seed):
    chance = random.Random(seed)
    shapes = [
        "/?a",
        "/?=",
        "//",
        "/-",
        "/_/",
        "/1",
        "/2026/1",
        "/%C3%A9",
        "/%E2%80%94",
        "/a.html",
        "/a/",
        "/a/b/",
        "/~",
    ]
    paths = [*chance.sample(shapes, 8), "/"]
    routes = {
        path: Answer("<title>Acme</title>" + "".join(f'<a href="{ORIGIN}{link}">{link}</a>' for link in links))
        for path, links in zip(["/start", *paths], ([each, *chance.sample(paths[:4], 1)] for each in [*paths, "/end"]))
    }
    walked = walk(routes | {"*": routes["/"]}, start="/start")
    assert UrlState.QUEUED not in walked.states.values() and walked.states["/"] is UrlState.FETCHED


def odd_path(chance):
    """Most have no word in them."""
    segments = [
        "",
        "",
        "-",
        "_",
        "~",
        "0",
        "007",
        "2026",
        "9" * 40,
        "%20",
        "%2F",
        "%FF",
        "%00",
        "%",
        "é",
        "日本",
        "a.b",
        "a",
    ]
    queries = ["", "", "", "?", "?=", "?&&", "?1", "?a=1&a=1", "?%FF=%", "?page=" + "9" * 30, "?2026-13-45", ";x=1"]
    depth = chance.choice([0, 0, 1, 1, 1, 2, 3, 60, 700])
    return "/" + "/".join(chance.choices(segments, k=depth)) + chance.choice(queries)


@pytest.mark.parametrize("seed", range(20))
def test_no_shape_of_url_crashes_the_frontier(walk, monkeypatch, seed):
    monkeypatch.setattr(limits, "FAMILY_SAMPLE", 10)
    title = ["", "<title>Acme</title>", "<title>2026</title>", "<title>—</title>"][seed % 4]

    def only_links(request):
        chance = random.Random(f"{seed} {request.path}")
        paths = [odd_path(chance), odd_path(chance), request.path.partition("?")[0].rstrip("/") + odd_path(chance)]
        if request.path != "/start" and chance.random() < 0.1:
            return redirect(ORIGIN + quote(paths[0], safe="/?%=&;"))
        return Answer(title + "".join(f'<a href="{ORIGIN}{path}">more</a>' for path in paths))

    walked = walk({"*": only_links}, seed, start="/start", max_pages=60)
    assert len(walked.requested) > 3
    assert set(walked.states.values()) <= {UrlState.FETCHED, UrlState.REFUSED, UrlState.TRAP, UrlState.LIMIT}
