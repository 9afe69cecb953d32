"""A login is for auditing, never for publishing, and no link may use it to change anything."""

import pytest

from crawler import api
from loopback import Answer, canonical, hub, numbered, page, plain, redirect, robots_meta, urlset

COOKIE = {"header": ["Cookie: session=abc"]}
ETAG = (("ETag", '"1"'),)
FORM = '<form><input type="password"></form>'
ARTICLE = "<p>" + "The roses of {word} need sun, water and a hard pruning in early spring. " * 3 + "</p>"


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


def test_a_page_that_only_the_login_gets_is_audited_but_not_listed(web):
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
        "/": by_login(page(*routes, "/same", "/greets"), page("/same", "/greets")),
        "/same": page(),
        "/greets": by_login(page(title="(3) Shop", text="Hello Ann"), page(title="Shop", text="Hello")),
    }
    result = web.audit(routes | public, **COOKIE)
    assert result.listed == set(public) and result.reasons == dict.fromkeys(routes, "private") | {"/gone": "gone"}


def test_privacy_is_judged_anew_although_the_page_would_answer_304(web):
    site = web.serve(hub(numbered("p", 10), "/post") | {"/post": page(headers=ETAG)})
    assert "/post" in web.audit(site).listed
    site.routes["/post"] = by_login(page(headers=ETAG), plain("", 404))
    assert web.audit(site, **COOKIE).reasons == web.audit(site, **COOKIE).reasons == {"/post": "private"}
    site.routes["/post"] = page(headers=ETAG)
    assert "/post" in web.audit(site).listed


def test_a_private_start_page_does_not_make_the_site_closed(web):
    routes = {"/": page("/a"), "/a": page(), "/desk": by_login(page("/"), redirect("/login", 302))}
    result = web.audit(routes, start="/desk", **COOKIE)
    assert (result.listed, result.reasons) == ({"/", "/a"}, {"/desk": "private"})


def test_images_that_only_members_get_are_not_listed(web):
    home = by_login(page(body='<img src="/a.jpg"><img src="/secret.jpg">'), page(body='<img src="/a.jpg">'))
    entry = web.crawl({"/": home, "*": Answer(b"x", type="image/jpeg")}, images=True, **COOKIE).entries["/"]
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
def test_a_site_that_is_wholly_behind_the_login_is_listed(web, gate):
    routes = {path: by_login(answer, gate) for path, answer in hub(["/a", "/b"]).items()}
    site = web.serve(routes | {"/login": page("/", title="Acme")})
    assert web.audit(site, **COOKIE).listed == {"/", "/a", "/b"} and len(site.asked("/a")) == 1


@pytest.mark.parametrize("gate", [plain("", 500), plain("", 403), page(title="Maintenance", text="Back soon")])
def test_a_night_on_which_visitors_are_kept_out_publishes_no_private_page(web, gate):
    site = web.serve(hub(["/a"], "/secret") | {"/secret": by_login(page(), plain("", 403))})
    web.audit(site, **COOKIE)
    site.routes = {path: by_login(page("/a", "/secret"), gate) for path in site.routes}
    for _ in range(2):
        with pytest.raises(api.JobError, match="was public on the last run"):
            web.audit(site, **COOKIE)
    assert "/secret" in web.audit(site, force=True, **COOKIE).listed


@pytest.mark.parametrize("failure", [plain("", 502), plain("", 503)], ids=["502", "503"])
def test_a_server_error_for_visitors_does_not_make_the_site_closed(web, failure):
    site = web.serve({path: by_login(answer, failure) for path, answer in hub(["/secret"]).items()})
    with pytest.raises(api.JobError, match="private pages cannot be told from public ones"):
        web.audit(site, **COOKIE)
    assert web.audit(site, force=True, **COOKIE).listed == {"/", "/secret"}


@pytest.mark.parametrize(("open_pages", "is_public"), [(6, True), (3, False)])
def test_the_links_of_a_login_page_tell_whether_the_site_is_public(web, open_pages, is_public):
    paths = numbered("p", 8)
    front = page(*paths, title="Acme: log in or sign up", body=FORM)
    routes = hub(paths) | dict.fromkeys([*paths[open_pages:], "/secret"], by_login(page(), redirect("/", 302)))
    listed = web.audit(routes | {"/": by_login(page("/secret", title="Desk"), front)}, **COOKIE).listed
    assert listed == ({"/", *paths[:open_pages]} if is_public else {"/", "/secret"})


@pytest.mark.parametrize("links", [["/blog"], [*numbered("m", 25), *numbered("p", 6)]], ids=["deep", "late"])
def test_open_pages_are_looked_for_beyond_the_first_links(web, links):
    routes = hub(numbered("p", 6)) | dict.fromkeys(numbered("m", 25), by_login(page(), redirect("/", 302)))
    routes |= {"/": by_login(page("/share"), page(*links, body=FORM)), "/blog": routes["/"], "/share": page()}
    assert web.audit(routes, **COOKIE).reasons["/share"] == "private"


def test_one_refusal_at_many_addresses_is_no_public_site(web):
    routes = hub(numbered("p", 9))
    walls = {path: page(*routes, title="Acme", text=ARTICLE.format(word="Acme") + path, body=FORM) for path in routes}
    assert web.audit({path: by_login(routes[path], walls[path]) for path in routes}, **COOKIE).listed == set(routes)


@pytest.mark.parametrize("posts", [2, 7])
def test_a_login_box_beside_each_article_hides_nothing_and_opens_nothing(web, posts):
    paths = numbered("p", posts)
    article = by_login(page(*paths, "/share", text=ARTICLE), page(*paths, text=ARTICLE, body=f"Name {FORM}"))
    result = web.audit(dict.fromkeys(["/", *paths], article) | {"/share": page()}, **COOKIE)
    assert (result.listed, result.reasons) == ({"/", *paths}, {"/share": "private"})


@pytest.mark.parametrize(("text", "is_listed"), [("You must be logged in.", False), (ARTICLE + FORM, True)])
def test_a_teaser_is_a_page_and_a_notice_is_none(web, text, is_listed):
    post = by_login(page(text=ARTICLE.replace("roses", "tulips") * 9), page(text=text))
    assert ("/post" in web.audit({"/": page("/post"), "/post": post}, **COOKIE).listed) == is_listed


def test_the_home_page_is_listed_although_members_get_a_feed_there(web):
    result = web.crawl(
        {"/": by_login(page("/share", title="Your feed"), page("/a", title="Acme")), "*": page()}, **COOKIE
    )
    assert (result.listed, result.pages["/"]["title"]) == ({"/", "/a"}, "Acme")


@pytest.mark.parametrize("options", [{}, COOKIE], ids=["anonymous", "logged in"])
def test_private_pages_get_no_grace_when_the_site_opens(web, options):
    public = hub(numbered("p", 5), "/desk")
    inside = by_login(page(*public, "/desk", "/share", headers=ETAG), plain("", 401))
    site = web.serve(dict.fromkeys([*public, "/desk", "/share"], inside))
    assert {"/desk", "/share"} < web.crawl(site, force=True, **COOKIE).listed
    site.routes |= public | {"/share": page()}
    assert web.crawl(site, **options).listed == web.crawl(site, **options).listed == set(public)


def test_a_crawl_without_the_login_inherits_no_link_from_one_with_it(web):
    site = web.serve(hub(["/a"], "/desk") | {"/desk": by_login(page("/share"), plain("", 403)), "/share": page()})
    assert web.crawl(site, **COOKIE).listed == web.crawl(site).listed == {"/", "/a"}


def test_what_only_the_members_sitemap_names_is_not_listed(web):
    sitemap = by_login(urlset("/lone", "/share/9f8a"), urlset("/lone"))
    site = web.serve({"/": page(), "/lone": page(), "/share/9f8a": page(), "/sitemap.xml": sitemap})
    assert web.audit(site, **COOKIE).listed == {"/", "/lone"}
    assert "/share/9f8a" in web.audit(site, sitemap=[site.origin + "/sitemap.xml"], **COOKIE).listed


@pytest.mark.parametrize("limit", [{}, {"max_pages": 5}], ids=["whole", "cut"])
@pytest.mark.parametrize("home", [page("/desk"), redirect("/desk", 302)], ids=["page", "redirect"])
def test_visitors_are_followed_where_the_home_page_sends_them(web, home, limit):
    routes = {
        "/": by_login(home, redirect("/en/", 302)),
        "/desk": by_login(page("/share/9f8a", "/share/77c1"), redirect("/entrar?volver=%2Fdesk", 302)),
        "/en/": page("/about"),
        "*": page(),
    }
    result = web.audit(routes, **COOKIE, **limit)
    assert "/en/" in result.listed <= {"/en/", "/about"} and (limit or "/about" in result.listed)
    assert "/share/9f8a" in result.reasons and not any("entrar" in path for path in result.reasons)


@pytest.mark.parametrize(
    "view",
    [plain("", 403), page(head=robots_meta("noindex")), page(head=canonical("/"))],
    ids=["403", "noindex", "canonical"],
)
def test_a_public_page_is_not_lost_for_what_members_get(web, view):
    routes = {"/": page("/join", "/gone"), "/join": by_login(view, page("/terms")), "/terms": page()}
    result = web.audit(routes | {"/gone": by_login(plain("", 404), redirect("/", 302))}, **COOKIE)
    assert (result.listed, result.reasons) == ({"/", "/join", "/terms"}, {"/gone": "gone"})


def test_the_title_that_is_published_is_the_visitors(web):
    home = by_login(page(title="(31337) Roses"), page(title="Roses"))
    assert b"(31337)" not in (web.crawl({"/": home}, html_sitemap=True, **COOKIE).folder / "sitemap.html").read_bytes()


@pytest.mark.parametrize(
    "visitor", [page(body='<a href="/sql/rm">Delete</a>'), plain("", 401)], ids=["public", "closed"]
)
def test_a_link_that_only_its_text_gives_away_is_not_followed(web, visitor):
    texts = {"/exit": "Log out (ann)", "/x/7": "Delete", "/help": "How to log out", "/sql/rm": "Delete", "/b": "Next"}
    home = page(body="".join(f'<a href="{path}">{text}</a>' for path, text in texts.items()))
    site = web.serve({"/": by_login(home, visitor), "*": page()})
    web.audit(site, **COOKIE)
    assert {path for path in texts if site.asked(path)} == {"/help", "/b", *["/sql/rm"] * (visitor.status == 200)}


def test_a_login_that_is_lost_half_way_is_an_incident(web):
    members, to_login = numbered("m", 40), redirect("/login", 302)
    site = web.serve(hub(numbered("p", 5), *members))
    site.routes |= dict.fromkeys(
        members, lambda each: to_login if len(site.requests) > 50 else by_login(page(), to_login)(each)
    )
    with pytest.raises(api.JobError, match="a redirect to"):
        web.audit(site, **COOKIE)


def test_shutting_out_visitors_half_way_is_an_incident(web):
    routes = hub(numbered("p", 60))

    def route(request):
        is_refused = len(site.requests) > 50 and not request.headers["Cookie"]
        return plain("", 403) if is_refused else routes.get(request.path, plain("", 404))

    site = web.serve({"*": route})
    with pytest.raises(api.JobError, match="when the login is left out"):
        web.audit(site, **COOKIE)


def test_a_pass_for_the_bot_protection_is_kept_when_the_login_is_left_out(web):
    def protected(answer):
        challenge = plain("", 403, (("cf-mitigated", "challenge"),))
        return lambda request: answer(request) if request.headers["X-Pass"] else challenge

    home, secret = page("/secret"), by_login(page(), plain("", 403))
    result = web.audit(
        {"/": protected(lambda _: home), "/secret": protected(secret)}, header=[*COOKIE["header"], "X-Pass: 1"]
    )
    assert result.reasons == {"/secret": "private"}


def test_a_crawl_begun_without_the_login_is_not_resumed_with_it(web):
    site = web.serve({"/": page(*numbered("p", 9)), "/robots.txt": plain("")})
    site.routes["*"] = plain("", 403, (("cf-mitigated", "challenge"),))
    with pytest.raises(api.JobError):
        web.audit(site)
    site.routes["*"] = page()
    web.audit(site, **COOKIE)
    assert any("Starting afresh" in message for message in web.said)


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


def test_a_share_link_that_only_members_are_given_is_not_listed(web):
    routes = {
        "/": by_login(page("/a", "/desk", "/latest", "/share/1"), page("/a", "/latest", "/pricing")),
        "/desk": by_login(page("/share/2", "/a", "/listed", "/seeded", "/pricing"), plain("", 403)),
        "/latest": by_login(redirect("/share/3", 302), plain("", 403)),
        "/a": by_login(page(head=canonical("/a") + '<link rel="next" href="/share/4">'), page()),
        "/share/1": page("/share/5"),
        "/listed": page("/behind-listed"),
        "/sitemap.xml": urlset("/listed"),
    }
    routes |= dict.fromkeys(["/pricing", "/seeded", "/behind-listed", *(f"/share/{n}" for n in range(2, 6))], page())
    site = web.serve(routes)
    result = web.crawl(site, seed=[site.url + "seeded"], **COOKIE)
    assert result.listed == {"/", "/a", "/pricing", "/listed", "/behind-listed", "/seeded"}
    assert {result.reasons[f"/share/{n}"] for n in range(1, 6)} == {"private"}
    assert "no link that a visitor gets" in api.explain("/share/2", result.out).rule


def test_a_page_leaves_at_once_when_only_members_are_given_its_link(web):
    site = web.serve(hub([*numbered("p", 5), "/share"]))
    assert "/share" in web.crawl(site, **COOKIE).listed
    site.routes["/"] = by_login(site.routes["/"], page(*numbered("p", 5)))
    assert web.crawl(site, **COOKIE).reasons == {"/share": "private"}


def test_a_failing_page_keeps_its_members_links_to_itself(web):
    site = web.serve(hub(numbered("p", 5)) | {"/p/000": by_login(page("/share", "/open"), page("/open"))})
    site.routes |= {"/share": page(), "/open": page()}
    web.crawl(site, **COOKIE)
    site.routes["/p/000"] = plain("", 500)
    result = web.crawl(site, **COOKIE)
    assert "/open" in result.listed and result.reasons == {"/share": "private"}


def test_members_who_are_sent_on_from_the_home_page_do_not_hide_the_public_site(web):
    routes = {"/": by_login(redirect("/desk", 302), page("/a")), "/a": page(), "/share": page()}
    result = web.audit(routes | {"/desk": by_login(page("/share"), plain("", 403))}, **COOKIE)
    assert (result.listed, result.reasons) == ({"/", "/a"}, {"/desk": "private", "/share": "private"})


@pytest.mark.parametrize(("then", "listed"), [(page(), {"/", "/here"}), (plain("", 403), {"/"})])
def test_a_visitor_is_followed_through_a_cookie_bounce(web, then, listed):
    def here(request):
        bounced = redirect("/here", 302, (("Set-Cookie", "seen=1"),))
        return by_login(page(), then if "seen=1" in (request.headers["Cookie"] or "") else bounced)(request)

    assert web.audit({"/": page("/here"), "/here": here}, **COOKIE).listed == listed
