"""What the content rule leaves out, what it must keep, and how it says so."""

import itertools

import pytest

from crawler import api
from generated_sites import cards, links, prose
from loopback import Answer, canonical, hub, numbered, page, plain, redirect, urlset, word

FORM = "<form method=post><input name=title><textarea name=body></textarea><button>Save</button></form>"
LOGIN = "<form method=post><input name=user><input type=password></form>"


def search_box(words):
    return f'<form><input name=words value="{words}"></form>'


def site_of(routes):
    return {"/": page(*routes)} | routes


def test_one_page_is_listed_once_but_equal_pages_at_unrelated_addresses_stay(audit):
    same, twin = page(title="Folder", text="Folder"), page(title="Twin", text="Twin")
    routes = dict.fromkeys(["/d/", "/d/index.html", "/d/?page=1", "/d/print"], same) | {"/one": twin, "/two": twin}
    assert audit(site_of(routes)).reasons == dict.fromkeys(["/d/index.html", "/d/?page=1", "/d/print"], "duplicate")


def test_of_many_copies_one_stays(audit):
    result = audit(site_of(dict.fromkeys(numbered("soon", 12), page(title="Soon", text="Coming soon"))))
    assert result.listed == {"/", "/soon/000"} and result.left_out[0].count == 11


def test_versions_joined_by_hreflang_are_no_copies(audit):
    regions = ["us", "gb", "au", "ca", "ie", "nz", "za", "in", "sg", "ph", "ng"]
    head = "".join(f'<link rel=alternate hreflang=en-{each} href="{{site}}/{each}/">' for each in regions)
    routes = {f"/{each}/": page(title="Roses", text="All about roses", head=head) for each in regions}
    assert audit(site_of(routes)).reasons == {}


@pytest.mark.parametrize("spelling", ["/p/{}", "/p{}", "/page/{}", "/page{}.html", "/?page={}"])
def test_a_numbered_page_that_lists_nothing_is_no_later_page(audit, spelling):
    paths = [spelling.format(n) for n in range(2, 14)]
    routes = {path: page("/", paths[0], title=f"Site {path}", text=prose(path, 3)) for path in paths}
    assert audit(routes | {"/": page(*paths, title="Site")}).reasons == {}


@pytest.mark.parametrize("spelling", ["/p/{}", "/p{}", "/page/{}"])
def test_a_numbered_page_with_no_links_is_no_later_page(audit, spelling):
    paths = [spelling.format(n) for n in range(2, 14)]
    routes = {path: page(title=f"Site {path}", text=f"Text of {path}") for path in paths}
    assert audit(routes | {"/": page(*paths, title="Site")}).reasons == {}


@pytest.mark.parametrize(
    "later", ["/blog/page/{}/", "/blog/?page={}", "/blog/?start={}0", "/blog/page-{}.html", "/blog/{}/", "/blog{}/"]
)
def test_later_pages_of_a_listing_are_left_out_without_a_finding(crawl, later):
    posts = numbered("posts", 9)
    paths = ["/blog/", later.format(2), later.format(3)]
    listings = {
        path: page(*paths, title="Blog", text=cards(posts[n * 3 : n * 3 + 3]) + f"<p>{prose(path)}")
        for n, path in enumerate(paths)
    }
    routes = {"/": page("/blog/"), "/sitemap.xml": urlset("/", "/blog/", *posts)}
    routes |= {post: page(text=prose(post)) for post in posts}
    result = crawl(routes | listings)
    assert result.reasons == dict.fromkeys(paths[1:], "pagination") and not result.found("unlisted")


@pytest.mark.parametrize("later", ["/story/?page={}", "/story/page/{}/", "/story/{}/"])
def test_every_page_of_a_long_article_stays(audit, later):
    paths = ["/story/", *map(later.format, range(2, 6))]
    routes = {path: page(*paths, title="The story", text=prose(path)) for path in paths}
    assert audit({"/": page("/story/"), "/sitemap.xml": urlset("/", "/story/")} | routes).listed == {"/", *paths}


def test_filtered_sorted_and_searched_views_are_left_out(audit):
    views = {
        "/shop/?facet=pot": page(title="All products", text="Rose"),
        "/shop/?facet=seed": page(title="All products", text="No products found."),
        "/shop/?sort=price": page(title="All products, cheapest first", text="Fern Rose"),
        "/shop/?tags=red,wool": page(title="All products: red, woollen", text="Fern"),
        "/etsi?sana=hattu": page(title="Tulokset", text="Kolme hattua", body=search_box("hattu")),
        "/?s=red+boots": page(title="What we found", text="Two boots", body=search_box("red boots")),
    }
    result = audit(site_of({"/shop/": page(title="All products", text="Rose Fern")} | views))
    assert result.reasons == dict.fromkeys(views, "variant")


@pytest.mark.parametrize(("title", "more"), [("Hat", '<img src="/hat-{}.jpg">'), ("Hat in {}", "")])
def test_product_variants_with_a_picture_or_title_of_their_own_stay(audit, title, more):
    routes = {
        f"/hat?colour={colour}": page(title=title.format(colour), text=prose(1) + more.format(colour))
        for colour in ("red", "blue", "green", "black")
    }
    assert audit(site_of({"/hat": page(title="Hat", text=prose(1))} | routes)).reasons == {}


@pytest.mark.parametrize("address", ["/index.php?id={}", "/?p={}", "/index.php?page={}"])
@pytest.mark.parametrize("title", ["Note {}", "Acme"])
def test_short_and_long_pages_by_id_stay(audit, address, title):
    routes = {address.format(n): page(title=title.format(n), text=prose(n, 30 if n % 2 else 2)) for n in range(20)}
    assert (
        audit(
            site_of({"/index.php": page(title="Acme", text="Notes")} | routes)
            | {"/": page("/index.php", *routes, title="Acme")}
        ).reasons
        == {}
    )


def test_pages_that_differ_in_their_video_stay(audit):
    routes = {f"/watch?v={n}": page(title="Video", text=f'<video src="/v/{n}.mp4"></video>') for n in range(12)}
    assert audit(site_of(routes)).reasons == {}


@pytest.mark.parametrize("tag", ["/tags/{}/", "/tags/?tag={}"])
def test_tags_that_are_only_links_stay(audit, tag):
    items = numbered("items", 40)
    tags = {tag.format(word(n)): page(title=f"{word(n)} | Shop", text=links(*items[n : n + 3])) for n in range(37)}
    routes = {"/": page("/tags/"), "/tags/": page(title="Tags | Shop", text=links(*tags))}
    assert audit(routes | tags | dict.fromkeys(items, page())).reasons == {}


def shop_with(suffix, below_each_item):
    items = [f"/item/{word(n)}/" for n in range(12)]
    routes = {item: page(item + suffix, title=word(item), text=prose(item)) for item in items}
    return site_of(routes) | {item + suffix: below_each_item(item) for item in items}


@pytest.mark.parametrize("title", ["{}", "Write a review of {}"])
def test_a_form_under_every_item_is_left_out_and_keep_restores_it(crawl, out, title):
    result = crawl(shop_with("reviews/add/", lambda item: page(title=title.format(word(item)), text=FORM)))
    (pattern,) = result.summary.left_out
    assert (pattern.reason, pattern.pattern, pattern.count) == ("repeated-form", "*/reviews/add/", 12)
    assert api.build(out, keep=[pattern.keep]).included == result.summary.included + 12


def test_a_form_that_takes_the_item_as_a_parameter_is_left_out(audit):
    forms = {f"/review/add?item={n}": page(title=f"Review {word(n)}", text=FORM) for n in range(12)}
    items = {f"/item/{n}": page(form, title=word(n), text=prose(n)) for n, form in enumerate(forms)}
    assert audit(site_of(items) | forms).reasons == dict.fromkeys(forms, "repeated-form")


@pytest.mark.parametrize(
    "specs",
    [
        lambda item: page(title=word(item), text=prose([item])),
        lambda item: page(title=f"{word(item)} specs", text="2 kg"),
    ],
)
def test_a_page_with_text_or_a_title_of_its_own_under_every_item_stays(audit, specs):
    assert audit(shop_with("specs/", specs)).reasons == {}


def test_pages_for_logging_in_and_paying_are_left_out(audit):
    utility = {
        "/accounts/login/": page(title="Log in", text=LOGIN),
        "/basket/": page(title="Basket", text="Your basket is empty."),
        "/index.php?route=checkout/cart": page(title="Cart", text="Nothing here."),
        "/door": page(title="Sign in", text=LOGIN),
    }
    real = {
        "/contact/": page(title="Contact", text=FORM),
        "/about/contact/": page(title="Contact", text=FORM),
        "/help/basket/": page(title="Weaving a basket", text=prose(1, 100)),
        "/products/basket/": page(title="Wicker basket", text="Hand made."),
        "/news": page(title="News", text=prose(2, 100) + LOGIN),
    }
    assert audit(site_of(utility | real)).reasons == dict.fromkeys(utility, "utility")


def test_an_empty_response_is_left_out(audit):
    routes = {"/blank": Answer(""), "/picture": Answer('<img src="/a.png" alt="">')}
    assert audit(site_of(routes)).reasons == {"/blank": "empty"}


def test_the_sites_sitemap_a_seed_and_keep_overrule_the_rule(web, audit):
    routes = {path: page(title=path, text="Empty.") for path in ("/cart", "/checkout", "/basket", "/wishlist")}
    site = web.serve(site_of(routes) | {"/sitemap.xml": urlset("/cart")})
    assert audit(site, seed=[site.origin + "/checkout"], keep=["basket"]).reasons == {"/wishlist": "utility"}


def test_every_pattern_names_a_keep_that_restores_it(crawl, out):
    routes = shop_with("print/", lambda item: page(title=word(item), text="Printed from our site."))
    more = {"/login": page(text=LOGIN), "/blank": Answer(""), "/a": page(title="A"), "/a?sort=up": page(title="A")}
    routes |= more | {"/": page(*more, *(path for path in routes if path.endswith("/")))}
    summary = crawl(routes).summary
    assert {each.reason for each in summary.left_out} == {"variant", "utility", "empty"}
    for each in summary.left_out:
        assert api.build(out, keep=[each.keep], force=True).included == summary.included + each.count


def test_a_soft_404_matches_nearly_and_for_each_folder(crawl):
    references = itertools.count(7)

    def missing(request):
        if request.path.startswith("/plants/"):
            return page("/", title="No such plant", text=f"We do not grow {request.path}.")
        return page("/", title="Page not found", text=f"Sorry.<p>Reference {next(references)}")

    routes = hub(["/a", "/plants/rose"], "/gone", "/old-page", "/plants/withdrawn") | {"*": missing}
    result = crawl(routes)
    assert result.found("soft-404") == {"/gone", "/old-page", "/plants/withdrawn"} and len(result.listed) == 3


def test_a_redirect_to_an_error_page_marks_that_page(audit):
    routes = hub(["/a"], "/gone") | {"*": redirect("/404.html", 302), "/404.html": page(title="Oops")}
    assert audit(routes).reasons == {"/gone": "redirect", "/404.html": "soft-404"}


def test_tag_pages_are_no_soft_404s_where_any_tag_answers(audit):
    items = numbered("items", 9)
    tags = {f"/tag/{word(n)}": items[n : n + 3] for n in range(6)}

    def tag(request):
        shown = links(*tags.get(request.path, []))
        return page(title=f"{request.path[5:]} | Shop", text=shown) if "/tag/" in request.path else plain("", 404)

    assert audit({"/": page(*tags), "*": tag} | dict.fromkeys(items, page())).reasons == {}


def test_a_post_that_answers_under_any_name_is_no_soft_404(audit):
    post = page(title="A post", text=prose(1, 100))
    routes = {"/": page("/12/a-post", "/12/comments"), "/12/comments": page()}
    assert audit(routes | {"*": lambda request: post if request.path[:4] == "/12/" else plain("", 404)}).reasons == {}


def test_a_canonical_that_redirects_straight_back_keeps_the_page(crawl):
    result = crawl({"/": page("/intro"), "/intro": redirect("/intro/"), "/intro/": page(head=canonical("/intro"))})
    assert (result.listed, result.found("canonical-bad-target")) == ({"/", "/intro/"}, {"/intro/"})


def test_only_a_quick_refresh_is_a_redirect(audit):
    def refreshing(seconds):
        return page(head=f'<meta http-equiv="refresh" content="{seconds};url=/">')

    assert audit(site_of({"/moved": refreshing(5), "/story": refreshing(600)})).reasons == {"/moved": "redirect"}


def test_a_scripts_name_is_no_section(publish):
    paths = [*(f"/doku.php?id={word(n)}" for n in range(10)), *numbered("index.php/blog", 10)]
    assert set(publish(hub(paths)).files.values()) == {"sitemap-pages.xml", "sitemap-blog.xml"}


def test_a_count_line_does_not_keep_a_later_page(audit):
    items = numbered("items", 9)
    paths = ["/shoes", "/shoes/page2/", "/shoes?pn=3"]
    routes = {
        path: page(
            *paths,
            title="Shoes" + f" - Page {n + 1}" * bool(n),
            text=f"<p>Showing {n * 3}-{n * 3 + 3} of 9</p>{links(*items[n::3])}",
        )
        for n, path in enumerate(paths)
    }
    assert audit({"/": page("/shoes")} | routes | dict.fromkeys(items, page())).reasons == dict.fromkeys(
        paths[1:], "pagination"
    )


def test_later_pages_with_authors_or_related_teasers_are_no_listings(audit):
    authors, related = cards(numbered("members", 3)), cards(numbered("related", 3))
    routes = {
        path.format(n): page(title="Title", text=body.format(prose([path, n])))
        for path, body in (("/thread/?page={}", authors + "<p>{}"), ("/story/?page={}", "<p>{}</p>" + related))
        for n in (2, 3)
    }
    bases = {path: page(title="Title", text=prose(path)) for path in ("/thread/", "/story/")}
    assert set(routes) <= audit(site_of(bases | routes)).listed


def test_year_archives_stay(audit):
    years = {
        f"/minutes?year={year}": page(title=f"Minutes {year}", text=links(f"/m/{year}")) for year in range(2015, 2020)
    }
    assert set(years) <= audit(site_of({"/minutes": page(title="Minutes")} | years)).listed


def test_searches_by_path_and_not_found_items_are_left_out(audit):
    routes = {
        "/search/hats": page(title="Search results for hats", text="Three hats", body=search_box("hats")),
        "/product.php?id=91": page(title="Product not found | Shop", text="Sorry."),
        "/search/tips": page(title="How to search", text="Use quotes."),
        "/404-explained": page(title="Page not found: what it means", text=prose(2, 100)),
    }
    assert audit(site_of(routes)).reasons == dict(zip(routes, ["variant", "soft-404"]))


def test_the_copy_that_is_nearest_to_the_start_is_listed(audit):
    topic = page("/topic.php?p=3", title="Topic", text="Posts")
    assert audit({"/": page("/topic.php?t=7"), "/topic.php?t=7": topic, "/topic.php?p=3": topic}).listed == {
        "/",
        "/topic.php?t=7",
    }


def test_short_pages_are_no_soft_404s_for_sharing_the_sites_one_title(audit):
    errors = itertools.count(10**12, 7919)
    team = {path: page(title="Acme", text="{word}, tel. 123") for path in numbered("team", 3)}
    missing = lambda _: page(title="Acme", text=f"That page is unknown. Id {next(errors):x}")  # noqa: E731
    assert audit(site_of(team) | {"*": missing}).reasons == {}
