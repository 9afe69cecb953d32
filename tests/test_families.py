"""Each rule for a URL family, on a small likeness of a real engine, and what the crawl spends on a family."""

import itertools
import random

import pytest

from crawler import api, limits
from generated_sites import cards, links, prose
from loopback import Answer, canonical, numbered, page, plain, robots_meta, urlset, word
from offline import OfflineSite

FORM = "<form method=post><input name=to><textarea name=note></textarea></form>"
ITEMS = [f"/item/{word(n)}" for n in range(12)]


def item(path, *more, **parts):
    return page(*more, **{"title": word(path), "text": prose(path)} | parts)


def shop(*suffixes):
    return {"/": page(*ITEMS)} | {path: item(path, *(path + suffix for suffix in suffixes)) for path in ITEMS}


def decided(result, paths):
    """The one verdict of these paths: whether they are listed, and by which rule."""
    verdicts = {(path in result.listed, result.rules[path]) for path in paths}
    assert len(verdicts) == 1, verdicts
    (verdict,) = verdicts
    return verdict


@pytest.mark.parametrize("name", ["action", "sort", "%D1%84", "id"])
def test_the_name_of_a_parameter_decides_nothing(audit, name):
    real = {f"/stay?{name}={word(n)}": page(title="Stay", text=prose(n)) for n in range(4)}
    views = {f"{path}?{name}=wide": item(path, body="<p>Wide") for path in ITEMS}
    routes = shop(f"?{name}=wide") | {"/": page(*ITEMS, "/stay", *real), "/stay": page(title="Stay")}
    result = audit(routes | real | views)
    assert decided(result, real) == (True, "own-content") and not result.listed & views.keys()


def test_a_family_that_the_sites_sitemap_lists_is_content(audit):
    views = {f"{path}?finish=oak": item(path, text=prose(path) + "<p>Oak") for path in ITEMS}
    result = audit(shop("?finish=oak") | views | {"/sitemap.xml": urlset(*list(views)[:8])})
    assert decided(result, views) == (True, "site-sitemap")


def test_forms_to_mail_a_page_are_left_out_however_they_name_it(audit):
    forms = {f"{start}{word(n)}": path for start in ("/mail?page=", "/send/") for n, path in enumerate(ITEMS)}
    routes = {path: item(path, *(form for form in forms if forms[form] == path)) for path in ITEMS}
    routes |= {form: page(title=f"Lähetä {word(path)}", text=FORM) for form, path in forms.items()}
    assert decided(audit({"/": page(*ITEMS)} | routes), forms) == (False, "form")


def test_a_form_stays_out_when_its_product_is_canonicalised(audit):
    forms = {f"{path}/review": item(path, text=f"{prose(path)}<h2>Your review</h2>{FORM}") for path in ITEMS}
    routes = shop("/review") | forms | {ITEMS[0]: item(ITEMS[0], ITEMS[0] + "/review", head=canonical("/"))}
    assert decided(audit(routes), forms) == (False, "form")


def test_a_page_that_only_enlarges_a_picture_is_left_out(audit):
    details = {f"/detail?file={n}.png": page(title=word(n), text=f'<img src="/i?w=900&f={n}.png">') for n in range(12)}
    routes = {
        path: item(path, text=f'{prose(path)}<a href="/detail?file={n}.png"><img src="/i?w=200&f={n}.png"></a>')
        for n, path in enumerate(ITEMS)
    }
    assert decided(audit({"/": page(*ITEMS)} | routes | details), details) == (
        False,
        "attachment",
    )


def test_old_revisions_are_left_out_however_much_they_differ(audit):
    old = {f"{path}?v={n}": item(path, text=prose([path, n])) for path in ITEMS for n in (1, 2)}
    logs = {f"{path}?do=log": item(path, f"{path}?v=1", f"{path}?v=2", text="Two versions") for path in ITEMS}
    result = audit(shop("?do=log") | old | logs)
    assert decided(result, old) == (False, "revision") and not result.listed & logs.keys()


def thread(counter=lambda: 7):
    routes = {"/": page("/topic/", "/topic/?post=517")}
    for number, posts in {1: range(501, 516), 2: range(516, 518)}.items():
        text = "".join(f"<h4>Re {links(f'/topic/?post={n}')}</h4><p>{prose(n, 8)}</p>" for n in posts)

        def answer(_, text=text):
            return page("?page=1", "?page=2", title="Frost", text=f"{text}<p>{counter()} views")

        routes |= dict.fromkeys([f"/topic/?page={number}", *(f"/topic/?post={n}" for n in posts)], answer)
    return routes | {"/topic/": routes["/topic/?page=1"]}


@pytest.mark.parametrize("counter", [lambda: 7, itertools.count().__next__])
def test_of_two_families_that_show_the_same_the_smaller_is_listed(audit, counter):
    assert audit(thread(counter)).listed == {"/", "/topic/", "/topic/?page=2"}


def test_numbered_permalinks_of_one_page_are_copies(audit):
    same = page("/post/1", "/post/2", title="Frost", text=prose(1))
    routes = {"/": page("/topic/frost")} | dict.fromkeys(["/topic/frost", "/post/1", "/post/2"], same)
    assert decided(audit(routes), ["/post/1", "/post/2"]) == (False, "copy")


def test_a_copy_of_the_start_page_is_left_out(audit):
    home = page("/wiki/Start", title="Wiki", text=prose(1))
    assert decided(audit({"/": home, "/wiki/Start": home}), ["/wiki/Start"]) == (False, "copy")


def test_items_win_over_a_listing_of_their_full_texts(audit):
    posts = {f"/?p={n}": page(title=word(n), text=prose(n)) for n in range(11, 23)}

    def listing(number):
        shown = "".join(f"{links(f'/?p={n}')}<p>{prose(n)}</p>" for n in range(7 + 4 * number, 11 + 4 * number))
        return page("/?paged=2", "/?paged=3", title="Blog", text=shown)

    result = audit({"/": listing(1), "/?paged=2": listing(2), "/?paged=3": listing(3)} | posts)
    assert result.listed == {"/", *posts}


def test_a_short_last_page_goes_on_with_its_thread(audit):
    routes = {"/": page("/t/"), "/t/": page("?page=2", title="Frost", text=prose(1))}
    result = audit(routes | {"/t/?page=2": page("/t/", title="Frost", text="Thanks!")})
    assert decided(result, ["/t/?page=2"]) == (True, "continuation")


def test_categories_with_titles_of_their_own_stay(audit):
    groups = {f"/?cat={n}": page(title=word(["cat", n]), text=cards(ITEMS[n::3])) for n in range(3)}
    routes = {path: item(path, f"/?cat={n % 3}") for n, path in enumerate(ITEMS)}
    assert decided(audit({"/": page(*ITEMS)} | routes | groups), groups) == (True, "own-title")


def test_bare_titles_that_only_views_lead_to_are_left_out(audit):
    stubs = {f"/w?title={word(n)}&follow=no": page(title=word(["old", n]), text="Moved.") for n in range(5)}
    routes = {"/": page("/links"), "/links": page(*stubs, head=robots_meta("noindex"))}
    assert decided(audit(routes | stubs), stubs) == (False, "nothing-new")


def test_categories_in_the_menu_stay_where_all_pages_have_one_title(audit):
    groups = {f"/list?kind={kind}": ITEMS[n::2] for n, kind in enumerate(["hats", "boots"])}
    routes = {path: page(*groups, title="Acme", text=links(*shown)) for path, shown in groups.items()}
    routes |= {"/list": page(*groups, title="Acme", text=links(*ITEMS)), "/": page("/list", *groups, title="Acme")}
    assert decided(audit(routes | dict.fromkeys(ITEMS, page(*groups))), groups) == (True, "menu")


def test_variants_that_differ_only_in_price_stay_but_not_a_choice_of_currency(audit):
    def priced(path, price):
        return item(path, f"{path}?size=l", f"{path}?in=eur", text=f"{prose(path)}<p>{price}")

    routes = {"/": page(*ITEMS, "/?in=eur"), "/?in=eur": page(*ITEMS, head=canonical("/"))}
    for query, price in {"": "$10", "?size=l": "$14", "?in=eur": "€9"}.items():
        routes |= {path + query: priced(path, price) for path in ITEMS}
    result = audit(routes)
    assert decided(result, [f"{path}?size=l" for path in ITEMS]) == (True, "product-variant")
    assert not any("eur" in path for path in result.listed)


@pytest.mark.parametrize("address", ["/results/{}", "/results.php?day={}"])
@pytest.mark.parametrize(
    "content",
    [
        lambda n: "".join(f"<td>{word(each)}<td>{each % 4}" for each in random.Random(n).sample(range(12), 4)),
        lambda n: f"Seven times {n} is {7 * n}",
        lambda n: "".join(f"<p>{prose(each)}" for each in range(70)) + f"<p>{word(n)}",
    ],
    ids=["common cells", "rising numbers", "under shared paragraphs"],
)
def test_a_chain_that_ends_is_listed_whole(audit, address, content):
    paths = [address.format(n) for n in range(1, 161)]
    routes = {
        path: page(*paths[n + 1 : n + 2], title=f"Round {n}", text=f"<table>{content(n)}</table>")
        for n, path in enumerate(paths)
    }
    assert audit({"/": page(paths[0])} | routes).listed == {"/", *paths}


def test_subcategories_stay_amid_filters_that_are_written_as_folders(audit):
    shelves, tags = ["shop", "shop/hats", "shop/hats/wool", "shop/hats/wool/kids"], [word(n) for n in range(9)]

    def shelf(request):
        names = request.path.strip("/").split("/")
        path, chosen = "/".join(name for name in names if name not in tags), [name for name in names if name in tags]
        if path not in shelves:
            return plain("", 404)
        below = [f"/{each}/" for each in shelves if each.rpartition("/")[0] == path and not chosen]
        more = [f"/{path}/{'/'.join(sorted({*chosen, tag}))}/" for tag in tags]
        return page(
            *below, *more, title=path.rpartition("/")[2], text=links(*random.Random(request.path).sample(ITEMS, 3))
        )

    result = audit({"/": page("/shop/"), "*": shelf} | {path: item(path) for path in ITEMS})
    assert result.complete and result.listed == {"/", *ITEMS, *(f"/{each}/" for each in shelves)}


def test_an_article_stays_in_a_family_of_listings(audit):
    posts = numbered("posts", 12)
    routes = {post: item(post) for post in posts} | {"/tag/story": item("/tag/story", "?page=2")}
    for n in range(3):
        for query, shown in {"": posts[n::6], "?page=2": posts[n + 3 :: 6]}.items():
            routes[f"/tag/{word(n)}{query}"] = page("?page=2", title=word(n), text=links(*shown))
    routes |= {"/tag/story?page=2": item("/tag/story", text=prose(2)), "/tag/more": page()}
    result = audit({"/": page(*(path for path in routes if "?" not in path))} | routes)
    assert [path for path in result.listed if "?" in path] == ["/tag/story?page=2"]


def test_pages_for_a_password_and_for_settings_are_told_in_any_language(audit):
    menu = ["/kirjaudu", "/asetukset", "/yhteys", "/kysely"]
    field = "<form method=post><input name=a></form>"
    options = "<form method=post><select name=a><option>1</select></form>"
    texts = {
        "/kirjaudu": f"<form><input type=password></form>{links('/unohtui')}",
        "/unohtui": field,
        "/asetukset": field + links("/asetukset/kieli"),
        "/asetukset/kieli": options,
        "/yhteys": FORM + options,
        "/kysely": links("/kysely/1"),
        "/kysely/1": options,
    }
    result = audit({path: page(*menu, text=text) for path, text in texts.items()} | {"/": page(*menu)})
    assert {path: result.rules[path] for path in result.reasons} == {
        "/kirjaudu": "login", "/unohtui": "password-reset", "/asetukset": "settings", "/asetukset/kieli": "settings",
    }  # fmt: skip


def wiki(request):
    path, _, query = request.path.partition("?")
    if "probe" in path or not path.startswith("/wiki/"):
        return plain("", 404)
    if path.endswith(".json"):
        return Answer("{}", type="application/json")
    return item(path, f"{path}?view=print", f"{path}.json", body=f"<p>{query}")


def test_views_and_exports_are_sampled_counted_and_explained(web, out, cli):
    pages = [f"/wiki/{word(n)}" for n in range(150)]
    site = web.serve({"/": page(*pages), "*": wiki})
    result = web.crawl(site)
    assert result.listed == {"/", *pages} and len(site.crawled) < len(pages) + 4 * limits.FAMILY_SAMPLE
    families = {row["family"]: row for row in api.query("FROM url_families", out)}
    assert families.keys() == {"/wiki/*?view", "*.json"}
    assert {(row["verdict"], row["fetched"] + row["unfetched"]) for row in families.values()} == {("view", 150)}
    assert result.summary.url_families.unfetched == sum(row["unfetched"] for row in families.values()) > 200
    assert not result.found("trap") and result.summary.complete
    last = api.explain(pages[-1] + "?view=print", out)
    assert (last.reason, last.rule_name, last.indexable) == ("variant", "nothing-new", None)
    assert "not fetched" in last.rule and last.evidence == families["/wiki/*?view"]["evidence"]
    assert last.evidence in cli("explain", last.url, "--out", out).stdout
    assert api.explain(pages[0] + "?view=print", out).indexable


def test_every_broken_link_of_a_family_is_requested(audit):
    routes = {path: item(path, f"/ical?post={n}") for n, path in enumerate(numbered("posts", 60))}
    assert list(audit({"/": page(*routes)} | routes).reasons.values()) == ["gone"] * 60


def test_unlisted_never_names_what_we_leave_out(web):
    routes = shop("?print=1") | {f"{path}?print=1": item(path) for path in ITEMS} | {"/sitemap.xml": urlset("/")}
    assert web.crawl(routes, omit=[ITEMS[0]]).found("unlisted") == set(ITEMS[1:])


def test_a_page_that_leaves_in_a_cut_run_gets_its_true_reason(web):
    site = web.serve({"/": page("/a", "/b", "/cart"), "*": page()})
    assert "/cart" in web.publish(site, keep=["/cart"]).listed
    result = web.publish(site, max_pages=2, force=True)
    assert result.listed == {"/", "/a", "/b"} and result.reasons["/cart"] == "utility"


@pytest.mark.parametrize("seed", range(3))
def test_neither_timing_nor_the_order_of_links_changes_a_verdict(web, tmp_path, seed):
    chance = random.Random(seed)
    routes = thread() | shop("?print=1") | {f"{path}?print=1": item(path) for path in ITEMS}
    entrances = [*ITEMS, "/topic/", "/topic/?post=517"]
    expected = web.audit(routes | {"/": page(*entrances)}, out=tmp_path / "first")
    web.latency = chance.random
    shuffled = web.audit(routes | {"/": page(*chance.sample(entrances, len(entrances)))})
    assert (shuffled.listed, shuffled.rules) == (expected.listed, expected.rules)


def bare(title, text):
    """A page of a site with no landmarks, whose menu and footer are plain text."""
    return Answer(f"<title>{title}</title>{links('/', '/about')}<div>{text}</div><small>{prose('footer')}</small>")


def records(address, record, count=40, title="Acme"):
    pages = {address.format(n): record(n) for n in range(count)}
    return {"/": bare(title, links(*pages)), "/about": bare(title, prose("about"))} | pages


@pytest.mark.parametrize(
    "record",
    [
        lambda n: bare("Acme", f"<table><td>Length<td>{n + 4} mm</table>"),
        lambda n: bare(word(n), f"<table><td>Rooms<td>{n % 5}</table>{FORM}"),
        lambda n: bare(word(n), f"<form><input type=password></form><p>{prose(n, 6)}"),
        lambda n: bare("Acme", f'<img src="/photo?id={n}">'),
    ],
    ids=["figures under one title", "an enquiry form", "a login box", "a picture under one title"],
)
def test_short_records_of_one_script_stay(audit, record):
    routes = records("/show.php?id={}", record)
    assert audit(routes, check_resources=False).listed == routes.keys()


def test_live_ids_are_found_behind_many_deleted_ones(audit):
    def advert(n):
        return bare(word(n), prose(n)) if n >= 120 else bare("Ошибка", f"Объявление {n} не найдено или было удалено.")

    result = audit(records("/ad.php?id={}", advert, count=180))
    assert result.listed == {"/", "/about", *(f"/ad.php?id={n}" for n in range(120, 180))}


@pytest.mark.parametrize(
    ("later", "permalink"),
    [("/t.php?id={}&pg={}", "/p.php?id={1}"), ("/t.php?id={}.{}0", "/t.php?id={}.m{}"), ("/t{}/pg-{}", "/t{}/m-{}")],
)
def test_the_pages_of_threads_win_over_permalinks_and_print_views(audit, later, permalink):
    real, views = {}, {}
    for topic in range(6):
        first = f"/t{topic}/" if "?" not in later else later.format(topic, 1)
        paths, whole = [first, later.format(topic, 2)], f"/print.php?id={topic}"
        posts = [range(100 + 10 * topic + 3 * number, 103 + 10 * topic + 3 * number) for number in (0, 1)]
        for path, shown in zip(paths, posts):
            marks = [permalink.format(topic, post) for post in shown]
            real[path] = page(*paths, *marks, whole, title=word(topic), text="<p>".join(map(prose, shown)))
            views |= dict.fromkeys(marks, real[path])
        views[whole] = page(title=word(topic), text="<p>".join(map(prose, itertools.chain(*posts))))
    assert audit({"/": page(*list(real)[::2])} | real | views).listed == {"/", *real}


def test_products_stay_beside_variants_that_repeat_them(audit):
    products = {f"/p.php?id={n}": n for n in range(12)}
    routes = {
        path + variant: page(*(f"{path}&v={k}" for k in (7, 8, 9)), title=word(n), text=f"{prose(n)}<p>${n + price}")
        for path, n in products.items()
        for price, variant in enumerate(["", "&v=7", "&v=8", "&v=9"])
    }
    assert products.keys() <= audit({"/": page(*products)} | routes).listed


def test_a_second_address_that_a_template_gives_every_page_is_a_copy(audit):
    routes = {path: item(path, path.replace("item", "p")) for path in ITEMS}
    copies = {path.replace("item", "p"): answer for path, answer in routes.items()}
    assert decided(audit({"/": page(*ITEMS)} | routes | copies), copies) == (False, "copy")


def test_numbered_items_that_link_to_each_other_are_no_pagination(audit):
    paths = ["/", *(f"/{word(n % 3)}/item-{n}" for n in range(1, 60))]
    routes = {path: page(*random.Random(n).sample(paths, 12), title=f"Item {n}") for n, path in enumerate(paths)}
    assert audit(routes).listed == set(paths)


def test_pages_by_id_keep_their_place_while_they_give_a_maintenance_page(out):
    routes = records("/show.php?id={}", lambda n: bare(word(n), prose(n)), count=100)
    site = OfflineSite(out, routes)
    site.crawl()
    site.routes |= {f"/show.php?id={n}": bare("Maintenance", "Back soon") for n in range(15)}
    assert site.crawl().listed == routes.keys()


def test_a_tip_that_other_families_show_too_makes_no_record_a_repeat(audit):
    def tipped(path, n, text):
        onward = path.format(n + 1) if n < 40 else "/"
        return path.format(n), page(onward, title="Archive", text=f"{text}<p>{prose(['tip', n % 3], 5)}")

    routes = dict(tipped("/draw.php?id={}", n, f"Drawn: {n * 37 % 101 + 100}") for n in range(1, 41))
    routes |= dict(tipped("/part-{}", n, prose(n)) for n in range(1, 41))
    routes["/"] = page("/draw.php?id=1", "/part-1", text=prose(["tip", 1], 5))
    assert audit(routes).listed == routes.keys()
