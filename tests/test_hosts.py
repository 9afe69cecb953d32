"""Sitemaps on another host, several hosts, subdomains, and staging."""

import socket

import pytest

from crawler import api
from loopback import canonical, hub, numbered, page, plain, robots_meta, urlset
from results import Result, contents, entries, xml

PUBLIC = "https://shop.example"


def test_a_set_served_from_another_host(web):
    result = web.crawl(hub(["/a"]), sitemap_url="https://cdn.example/maps")
    assert result.summary.robots_lines == ["Sitemap: https://cdn.example/maps/sitemap.xml"]
    assert xml(result.folder / "sitemap.xml").findtext(".//{*}loc") == "https://cdn.example/maps/sitemap-pages.xml"


def test_a_folder_that_could_not_list_the_site_is_refused_at_once(serve, crawl):
    site = serve(hub(["/a"]))
    with pytest.raises(api.UsageError, match="may list only URLs below"):
        crawl(site, sitemap_url=site.url + "maps/")
    assert not site.requests


def test_hosts_share_a_graph_but_not_a_set_or_robots_txt(serve, crawl):
    main = serve({"/sitemap.xml": urlset("/", "/back"), "/back": page(), "/x": page()})
    blog = serve({"/robots.txt": plain("User-agent: *\nDisallow: /x"), "/post": page(main.url + "back", "/x")})
    main.routes["/"] = page(blog.url + "post", "/x")
    result = crawl(main, allow_host=[blog.origin.removeprefix("http://")])
    sets = [set(entries(result.folder / f"127.0.0.1_{site.server_port}")) for site in (main, blog)]
    assert sets == [{main.url, main.url + "back", main.url + "x"}, {blog.url + "post"}]
    assert result.pages["/back"]["depth"] == 2 and len(result.summary.robots_lines) == 2


def test_staging_is_written_as_the_public_site(web):
    public = web.serve({})
    site = web.serve({
        "/robots.txt": plain(f"Sitemap: {public.origin}/map.xml"),
        "/map.xml": urlset(public.url + "lone"),
        "/": page("/a", public.url + "b", head=canonical(public.url)),
        "/a": page("{site}/b"),
        "/b": page(),
        "/lone": page(),
    })  # fmt: skip
    result = web.crawl(site, public_url=public.origin)
    assert result.listed == {"/", "/a", "/b", "/lone"} and not public.requests
    assert result.found("orphan") == {"/lone"} and result.found("staging-leak") == {"/a"}
    assert site.origin.encode() not in b"".join(contents(result.folder).values())


def test_staging_does_not_take_the_start_pages_meta_tag_for_a_site_wide_block(web):
    site = web.serve({"/": page("/a", head=robots_meta("noindex")), "/a": page()})
    assert web.audit(site, staging=True).reasons == {"/": "noindex"} and len(site.asked("/")) == 1


def test_staging_disregards_only_the_site_wide_blocks(web):
    everywhere = (("X-Robots-Tag", "noindex, nofollow"),)
    result = web.crawl({
        "/robots.txt": plain("User-agent: *\nDisallow: /\nDisallow: /cart"),
        "/": page("/a", "/cart", "/hidden", "http://localhost:3000/", headers=everywhere),
        "/a": page(headers=everywhere),
        "/hidden": page(head='<meta name="robots" content="noindex">', headers=everywhere),
    }, staging=True, public_url=PUBLIC)  # fmt: skip
    assert result.reasons == {"/cart": "blocked", "/hidden": "noindex"} and result.found("staging-leak") == {"/"}


def test_a_canonical_from_https_to_http(web):
    result = web.crawl(hub(["/a"]) | {"/a": page(head=canonical("http://shop.example/a"))}, public_url=PUBLIC)
    assert result.found("canonical-insecure") == {"/a"}


@pytest.mark.parametrize("when", ["at the start", "half way"])
@pytest.mark.parametrize(
    "trouble",
    [lambda _: None, plain("", 429, (("Retry-After", "200"),)), plain("", 403, (("cf-mitigated", "challenge"),))],
    ids=["down", "throttling", "challenging"],
)
def test_one_host_in_trouble_does_not_stop_the_others(web, when, trouble):
    posts = hub(numbered("post", 200))

    def route(request):
        if len(blog.requests) <= (0 if when == "at the start" else 20):
            return posts.get(request.path, plain("", 404))
        return trouble(request) if callable(trouble) else trouble

    blog, paths = web.serve({"*": route}), numbered("p", 20)
    result = web.audit(hub(paths, blog.url), allow_host=[blog.origin])
    assert result.listed >= set(paths) and not result.complete
    assert len(blog.requests) < 150 and result.hosts_down == (blog.url,)


def test_links_to_a_host_that_was_given_up_are_not_broken(web):
    blog = web.serve({"*": lambda _: None})
    result = web.crawl(hub(["/a"], blog.url), allow_host=[blog.origin])
    assert result.pages[blog.url]["error"] == "host-down" and not result.found("broken-link")


def test_subdomains_join_as_links_reach_them(serve, out, monkeypatch):
    """The names exist only at the proxy, which is a mock, and are never looked up."""
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 0))])
    www, blog, shop = (f"http://{name}.garden.example" for name in ("www", "blog", "shop"))
    others = ["http://old.garden.example/", "http://notgarden.example/"]
    proxy = serve({
        f"{www}/": page(f"{blog}/post", *others),
        f"{blog}/robots.txt": plain(f"User-agent: *\nDisallow: /draft\nSitemap: {blog}/map.xml"),
        f"{blog}/map.xml": urlset(f"{blog}/lone"),
        f"{blog}/post": page("/draft", f"{shop}/", headers=(("ETag", '"1"'),)),
        f"{blog}/lone": page(),
        f"{shop}/": page(f"{www}/deep"),
        f"{www}/deep": page(),
    })  # fmt: skip
    options = api.Options(out=out, proxy=proxy.url, subdomains=True, exclude="//old", header=["X-Key: sesame"])
    for _ in range(2):
        result = Result(out, "", api.crawl(www + "/", options))
        included = {url for url, row in result.pages.items() if row["included"]}
        assert included == {f"{www}/", f"{www}/deep", f"{blog}/post", f"{blog}/lone", f"{shop}/"}
        assert result.found("orphan") == {f"{blog}/lone"} and len(result.summary.robots_lines) == 3
    assert {request.headers["Host"] for request in proxy.requests} == {url[7:] for url in (www, blog, shop)}
    assert {request.headers["Host"] for request in proxy.requests if request.headers["X-Key"]} == {www[7:]}
    assert not proxy.asked(f"{blog}/draft")
