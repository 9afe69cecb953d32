"""A login is for auditing, never for publishing, and no link may use it to change anything."""

import pytest

from crawler import api, limits
from crawler.web.actions import action_of, is_login_header, is_unsafe_with_login
from loopback import Answer, canonical, hub, numbered, page, plain, redirect, robots_meta

SITE = "https://garden.example"
COOKIE = {"header": ["Cookie: session=abc"]}
ETAG = (("ETag", '"1"'),)
FORM = '<form><input type="password"></form>'

ACTS = """/?add-to-cart=7 /shop/?a=1&add_to_wishlist=7 /cart/add?id=3 /cart/add/7 /basket/remove/2/ /cart?add=1
/checkout/cart/add/uenc/aHR0/product/7/ /index.php?route=checkout/cart/add /add-to-cart/7 /products/7/add_to_basket
/cart/?remove_item=ab12 /p?_wpnonce=1a2b3c /vote?up=3&csrf_token=f00 /x?nonce=1 /wishlist/index/add/product/3"""
CHANGES_ACCOUNT = """/logout /logout/ /user/logout?destination=x /Account/LogOff /users/sign_out /logout.php /?logout
/wp-login.php?action=logout /index.php?title=Special:UserLogout /my-account/customer-logout/ /posts/7/delete
/admin/shop/item/7/delete/ /delete/7 /delete.php?id=7 /post.php?post=7&action=trash /edit?delete=7 /de/abmelden
/files/3f2a9c1e-77b0/remove /comments/delete-comment?comment_id=4"""
NAMED_SO = "/sql/delete /docs/delete.html /account/delete-account /api/deletePost /posts/hello/destroy /logout/all"
PAGES = """/ /blog/how-to-delete-a-branch /cart /shopping-cart-software /blog/add-to-cart-button-design
/docs/add-to-cart /deleted-scenes /model /blog/logout-best-practices-for-apps /glossary/nonce
/announce?x=1 /?annonce=7 /handbag/added"""


@pytest.mark.parametrize(
    ("paths", "expected"),
    [(ACTS, (True, True)), (CHANGES_ACCOUNT, (False, True)), (NAMED_SO, (False, False)), (PAGES, (False, False))],
)
def test_which_urls_are_never_requested(paths, expected):
    for path in paths.split():
        assert tuple(bool(action_of(SITE + path, logged_in=each)) for each in (False, True)) == expected, path


def test_which_urls_never_get_the_login():
    assert [path for path in f"{CHANGES_ACCOUNT} {NAMED_SO}".split() if not is_unsafe_with_login(SITE + path)] == []
    assert [path for path in PAGES.split() if is_unsafe_with_login(SITE + path)] == []


def test_a_header_that_chooses_a_language_is_no_login():
    assert list(map(is_login_header, ["Cookie", "X-Api-Key", "Accept-Language"])) == [True, True, False]


def by_login(member, visitor):
    return lambda request: member if "session=abc" in (request.headers["Cookie"] or "") else visitor


def test_a_logged_in_crawl_does_not_log_out_or_delete(serve, crawl):
    actions = ["/logout", "/wp-login.php?action=logout&_wpnonce=1a2b3c", "/posts/7/delete", "/?add-to-cart=7"]
    site = serve({"/": page(*actions, "/bye", "/sql/delete", "/account/delete"), "/bye": redirect("/user/logout")})
    site.routes |= {"/sql/delete": page(), "/account/delete": plain("", 403)}
    site.routes |= {"/sitemap.xml": redirect("/signout")}
    result = crawl(site, **COOKIE)
    assert not [path for path in (*actions, "/user/logout") if site.asked(path)]
    assert not [
        each
        for path in ("/sql/delete", "/account/delete", "/signout")
        for each in site.asked(path)
        if each.headers["Cookie"]
    ]
    assert result.listed == {"/", "/sql/delete"} and not result.found("broken-link")
    assert result.reasons == dict.fromkeys([*actions, "/user/logout"], "action") | {
        "/bye": "redirect",
        "/account/delete": "private",
    }


def test_without_a_login_only_links_that_act_for_anybody_are_spared(serve, crawl):
    site = serve(hub(["/docs/logout", "/sql/delete", "/cart/add/7"]))
    assert crawl(site).reasons == {"/cart/add/7": "action"} and not site.asked("/cart/add/7")


def test_a_page_that_only_the_login_gets_is_audited_but_not_listed(crawl):
    refusals = {
        "/403": plain("", 403),
        "/404": plain("", 404),
        "/redirected": redirect("/login", 302),
        "/form": page(text="Log in to read this.", body=FORM),
        "/denied": page(title="Members only", text="Sorry."),
        "/canonical": page(title="Log in", text="", head=canonical("/canonical")),
        "/site-name": page(title="Page", text="Members only."),
        "/blank": Answer(""),
        "/script": Answer('<script>location = "/login"</script>'),
        "/noindex": page(text="Sorry.", head=robots_meta("noindex")),
    }
    routes = {path: by_login(page("/gone"), refusal) for path, refusal in refusals.items()}
    routes["/plan.pdf"] = by_login(Answer(b"%PDF", type="application/pdf"), page(title="Log in"))
    public = {
        "/": by_login(page(*routes, "/same", "/greets"), page("/same")),
        "/same": page(),
        "/greets": by_login(page(title="(3) Shop", text="Hello Ann"), page(title="Shop", text="Hello")),
    }
    result = crawl(routes | public, **COOKIE)
    assert result.listed == set(public) and result.reasons == dict.fromkeys(routes, "private") | {"/gone": "gone"}


def test_privacy_is_judged_anew_although_the_page_would_answer_304(serve, crawl):
    site = serve(hub(numbered("p", 10), "/post") | {"/post": page(headers=ETAG)})
    assert "/post" in crawl(site).listed
    site.routes["/post"] = by_login(page(headers=ETAG), plain("", 404))
    assert crawl(site, **COOKIE).reasons == crawl(site, **COOKIE).reasons == {"/post": "private"}
    site.routes["/post"] = page(headers=ETAG)
    assert "/post" in crawl(site).listed


def test_a_private_start_page_does_not_make_the_site_closed(crawl):
    routes = {"/": page("/a"), "/a": page(), "/desk": by_login(page("/"), redirect("/login", 302))}
    result = crawl(routes, start="/desk", **COOKIE)
    assert (result.listed, result.reasons) == ({"/", "/a"}, {"/desk": "private"})


def test_images_that_only_members_get_are_not_listed(crawl):
    home = by_login(page(body='<img src="/a.jpg"><img src="/secret.jpg">'), page(body='<img src="/a.jpg">'))
    entry = crawl({"/": home, "*": Answer(b"x", type="image/jpeg")}, images=True, **COOKIE).entries["/"]
    assert [loc.text.rpartition("/")[2] for loc in entry.iterfind("{*}image/{*}loc")] == ["a.jpg"]


@pytest.mark.parametrize(
    "gate",
    [
        plain("", 401),
        plain("", 503, (("Retry-After", "120"),)),
        redirect("/login", 302),
        page(body=FORM, text=""),
        page(title="Coming soon", text=""),
    ],
    ids=["401", "maintenance", "redirect", "form", "coming soon"],
)
def test_a_site_that_is_wholly_behind_the_login_is_listed(serve, crawl, gate):
    routes = {path: by_login(answer, gate) for path, answer in hub(["/a", "/b"]).items()}
    site = serve(routes | {"/login": page("/", title="Acme")})
    assert crawl(site, **COOKIE).listed == {"/", "/a", "/b"} and len(site.asked("/a")) == 1


@pytest.mark.parametrize("gate", [plain("", 500), plain("", 403), page(title="Maintenance", text="Back soon")])
def test_a_night_on_which_visitors_are_kept_out_publishes_no_private_page(serve, crawl, gate):
    site = serve(hub(["/a"], "/secret") | {"/secret": by_login(page(), plain("", 403))})
    crawl(site, **COOKIE)
    site.routes = {path: by_login(page("/a", "/secret"), gate) for path in site.routes}
    for _ in range(2):
        with pytest.raises(api.JobError, match="was public on the last run"):
            crawl(site, **COOKIE)
    assert "/secret" in crawl(site, force=True, **COOKIE).listed


def test_the_title_that_is_published_is_the_visitors(crawl):
    home = by_login(page(title="(31337) Roses"), page(title="Roses"))
    assert b"(31337)" not in (crawl({"/": home}, html_sitemap=True, **COOKIE).folder / "sitemap.html").read_bytes()


@pytest.mark.parametrize(
    "visitor", [page(body='<a href="/sql/rm">Delete</a>'), plain("", 401)], ids=["public", "closed"]
)
def test_a_link_that_only_its_text_gives_away_is_not_followed(serve, crawl, visitor):
    texts = {"/exit": "Log out (ann)", "/x/7": "Delete", "/help": "How to log out", "/sql/rm": "Delete", "/b": "Next"}
    home = page(body="".join(f'<a href="{path}">{text}</a>' for path, text in texts.items()))
    site = serve({"/": by_login(home, visitor), "*": page()})
    crawl(site, **COOKIE)
    assert {path for path in texts if site.asked(path)} == {"/help", "/b", *["/sql/rm"] * (visitor.status == 200)}


def test_a_login_that_is_lost_half_way_is_an_incident(serve, crawl, monkeypatch):
    monkeypatch.setattr(limits, "INCIDENT_SECONDS", 0.3)
    members, to_login = numbered("m", 40), redirect("/login", 302)
    site = serve(hub(numbered("p", 5), *members))
    site.routes |= dict.fromkeys(
        members, lambda each: to_login if len(site.requests) > 50 else by_login(page(), to_login)(each)
    )
    with pytest.raises(api.JobError, match="a redirect to"):
        crawl(site, **COOKIE)


def test_shutting_out_visitors_half_way_is_an_incident(serve, crawl, monkeypatch):
    monkeypatch.setattr(limits, "INCIDENT_SECONDS", 0.3)
    routes = hub(numbered("p", 60))

    def route(request):
        is_refused = len(site.requests) > 50 and not request.headers["Cookie"]
        return plain("", 403) if is_refused else routes.get(request.path, plain("", 404))

    site = serve({"*": route})
    with pytest.raises(api.JobError, match="when the login is left out"):
        crawl(site, **COOKIE)


def test_a_pass_for_the_bot_protection_is_kept_when_the_login_is_left_out(crawl):
    def protected(answer):
        challenge = plain("", 403, (("cf-mitigated", "challenge"),))
        return lambda request: answer(request) if request.headers["X-Pass"] else challenge

    home, secret = page("/secret"), by_login(page(), plain("", 403))
    result = crawl(
        {"/": protected(lambda _: home), "/secret": protected(secret)}, header=[*COOKIE["header"], "X-Pass: 1"]
    )
    assert result.reasons == {"/secret": "private"}


def test_a_crawl_begun_without_the_login_is_not_resumed_with_it(serve, crawl, out, monkeypatch):
    said = []
    site = serve({"/": page(*numbered("p", 9)), "/robots.txt": plain("")})
    site.routes["*"] = plain("", 403, (("cf-mitigated", "challenge"),))
    with pytest.raises(api.JobError):
        crawl(site)
    site.routes["*"] = page()
    api.crawl(site.url, api.Options(out=out, **COOKIE), on_progress=lambda progress: said.append(progress.message))
    assert any("Starting afresh" in message for message in said)


def test_scripts_do_not_log_out_and_their_pages_can_be_private(serve, crawl, chromium):
    script = """<script>fetch('/logout'); fetch('/account/delete'); fetch('/data' + location.pathname)
        .then(reply => reply.text())
        .then(text => document.title = document.querySelector('main').innerText = text)</script>"""
    site = serve({
        "/": page("/secret", body=script),
        "/secret": page(body=script),
        "/data/": plain("Welcome"),
        "/data/secret": by_login(plain("Layoffs"), plain("Please sign in", 401)),
    })  # fmt: skip
    assert crawl(site, render=True, **COOKIE).reasons == {"/secret": "private"}
    assert not site.asked("/logout") and not any(each.headers["Cookie"] for each in site.asked("/account/delete"))


def test_a_nofollow_link_that_acts_is_reported_as_nofollow(crawl):
    assert crawl({"/": page(text='<a rel=nofollow href="/cart?add=1">Buy</a>')}).reasons == {"/cart?add=1": "nofollow"}
