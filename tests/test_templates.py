"""What is learned of a site: its page types, its frame with the positions of links, and its sections."""

import random

import pytest

from crawler import api
from crawler.model.pages import Position
from extraction import parse, read
from generated_sites import links, prose
from loopback import Answer, hub, numbered, page, word
from offline import OfflineSite


def marked(path, classes, body=""):
    parts = "".join(f'<div class="{name} is-{word(path)}">{prose([path, name], 8)}</div>' for name in classes.split())
    return Answer(f'<title>{word(path)}</title><div class="page">{parts}{body}</div>')


def two_templates(posts=12, goods=10):
    routes = {f"/{word(n)}-notes/": "post byline entry tags share" for n in range(posts)}
    routes |= {f"/{word(n)}-box/": "product price buy gallery stock" for n in range(goods)}
    return {"/": page(*routes)} | {path: marked(path, classes) for path, classes in routes.items()}


def types_of(result):
    return {path: row["page_type"] for path, row in result.pages.items()}


def test_types_are_told_by_class_names_and_are_shown_everywhere(web, out, cli):
    result = web.crawl(two_templates())
    types = types_of(result)
    assert {types[path] for path in types if "-notes" in path} == {"/*/"}
    assert {types[path] for path in types if "-box" in path} == {"/*/ (2)"}
    assert result.summary.page_types == {"/*/": 12, "/*/ (2)": 10, "/": 1}
    assert [row["indexable"] for row in api.query("FROM page_types", out)] == [12, 10, 1]
    assert "Page type    /*/ (2)" in cli("explain", f"/{word(1)}-box/", "--out", out).stdout


def test_a_type_keeps_its_name_when_another_outgrows_it(web):
    site = web.serve(two_templates())
    before = types_of(web.crawl(site))
    site.routes = two_templates(goods=20)
    assert before.items() <= types_of(web.crawl(site)).items()


def test_a_badge_makes_no_type_and_paths_decide_where_classes_say_nothing(web):
    goods = {path: marked(path, "product price" + " sale" * (n % 2)) for n, path in enumerate(numbered("shop", 12))}
    others = dict.fromkeys([*numbered("docs", 6), *numbered("news", 6)], page())
    result = web.crawl({"/": page(*goods, *others)} | goods | others)
    assert result.summary.page_types == {"/shop/*": 12, "/docs/*": 6, "/news/*": 6, "/": 1}


@pytest.mark.parametrize(
    ("markup", "position"),
    [
        ("<header>{}</header>", Position.HEADER),
        ("<header><nav>{}</nav></header>", Position.NAV),
        ("<footer><nav>{}</nav></footer>", Position.FOOTER),
        ("<aside>{}</aside>", Position.SIDEBAR),
        ("<div role=contentinfo>{}</div>", Position.FOOTER),
        ("<div id=sidebar>{}</div>", Position.SIDEBAR),
        ("<main><p>{}</main>", Position.CONTENT),
        ("<article><footer>{}</footer></article>", Position.CONTENT),
    ],
)
def test_the_markup_gives_a_link_its_position(markup, position):
    reading = parse(Answer(markup.format('<a href="/a">a</a><a href="https://other.example/">b</a>')))
    assert reading.positions == reading.outbound.positions == bytes([position])


def test_what_most_pages_repeat_is_frame(web, out):
    posts = numbered("posts", 8)
    routes = {
        post: Answer(f"<title>{post}</title>{links('/menu')}<p>{prose(post)}{links(f'/{word(post)}/more', '/legal')}")
        for post in posts
    }
    web.crawl({"/": page(*posts), "/menu": page(), "/legal": page()} | routes)
    rows = api.query("SELECT parse_filename(target) AS name, position FROM links WHERE source ~ '.*/[0-9]+'", out)
    assert {row["name"]: row["position"] for row in rows} == {"menu": "nav", "more": "content", "legal": "footer"}


@pytest.mark.parametrize("caption", ["", "Suggested:", "Readers of this page have also looked at these"])
def test_a_bar_of_links_that_comes_and_goes_moves_no_date_but_an_edit_does(out, days_pass, caption):
    paths = numbered("posts", 12)

    def night(with_bar, edited=None):
        def post(path):
            bar = f"<div>{caption} {links(*random.Random(path).sample(paths, 3))}</div>" * (path in with_bar)
            return page(title=path, text=f"{prose(path)}<p>Open on {'Sundays' if path == edited else 'Mondays'}{bar}")

        return {"/": page(*paths)} | {path: post(path) for path in paths}

    site = OfflineSite(out, night(paths[:9]))
    site.crawl()
    days_pass(1)
    site.routes = night(paths[1:10], edited=paths[11])
    assert [path for path, date in site.crawl().lastmods.items() if date] == [paths[11]]


@pytest.mark.parametrize(("link", "is_edit"), [("https://other.example/report", True), ("?sort=name", False)])
def test_a_link_that_one_page_gains_is_an_edit_unless_it_leads_to_a_view(out, days_pass, link, is_edit):
    site = OfflineSite(out, {"/": page("/a"), "/a": page(text=prose(1))})
    site.crawl()
    days_pass(1)
    site.routes["/a"] = page(text=f'{prose(1)}<a href="{link}">More</a>')
    assert bool(site.crawl().lastmods["/a"]) is is_edit


def test_a_listing_that_gains_an_item_is_edited(out, days_pass):
    def night(count):
        posts = [f"/posts/{word(n)}" for n in range(count)]
        return {"/": page("/blog"), "/blog": page(title="Blog", text=links(*posts))} | dict.fromkeys(posts, page())

    site = OfflineSite(out, night(5))
    site.crawl()
    days_pass(1)
    site.routes = night(6)
    assert [path for path, date in site.crawl().lastmods.items() if date] == ["/blog"]


BOUNDARY = '<!--$?--><template id="{}"></template>{}<!--/$-->'


@pytest.mark.parametrize(
    "streamed",
    [
        f'<main>{BOUNDARY.format("B:0", "<p>Wait</p>")}</main><div hidden id="S:0"><h1>Lamp</h1><p>Brass</p></div>',
        f'<main>{BOUNDARY.format("appB:a", "<!--$-->Wait<!--/$-->more")}</main><div hidden id="appS:a"><h1>Lamp</h1>'
        '<template id="appP:b"></template></div><div hidden id="appS:b"><p>Brass</p></div>',
        f'<main><h1>Lamp</h1><p>Brass</p></main><div hidden id="S:0">{BOUNDARY.format("B:0", "Itself")}</div>',
    ],
    ids=["one boundary", "nested, with a prefix", "a segment that holds its own place"],
)
def test_streamed_content_reads_like_content_in_its_place(streamed):
    assert read(Answer(streamed)).prints == read(Answer("<main><h1>Lamp</h1><p>Brass</p></main>")).prints


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_streamed_parts_is_read(seed):
    pieces = ["<!--$?-->", "<!--/$-->", "</div>", "<main>", "text ", '<a href="/a">']
    pieces += [f'<template id="{kind}:{n}"></template>' for kind in "BP" for n in range(3)]
    pieces += [f'<div hidden id="S:{n}">' for n in range(3)]
    chance = random.Random(seed)
    for _ in range(100):
        assert read(Answer("".join(chance.choices(pieces, k=25)))).status == 200


FORUM = [*numbered("forum/topic", 20), *numbered("forum/member", 20)]


def test_a_site_in_one_folder_gets_sections_below_it(web):
    files = set(web.publish(hub(FORUM)).files.values())
    assert files == {"sitemap-topic.xml", "sitemap-member.xml", "sitemap-pages.xml"}


def test_a_folder_with_no_folders_in_it_stays_one_section(web):
    assert set(web.publish(hub(numbered("blog", 30))).files.values()) == {"sitemap-blog.xml", "sitemap-pages.xml"}


def test_published_sections_stay_when_the_site_comes_to_lie_in_one_folder(web):
    site = web.serve(hub([*FORUM, *numbered("blog", 8)]))
    web.publish(site)
    site.routes = hub(FORUM)
    assert set(web.publish(site, force=True).files.values()) == {"sitemap-forum.xml", "sitemap-pages.xml"}
