"""Sets on another host, several hosts, and staging."""

import pytest

from crawler import api
from loopback import canonical, hub, page, plain, urlset
from results import contents, entries, xml

PUBLIC = "https://shop.example"


def test_a_set_served_from_another_host(crawl):
    result = crawl(hub(["/a"]), sitemap_url="https://cdn.example/maps")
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


def test_staging_is_written_as_the_public_site(serve, crawl):
    public = serve({})
    site = serve({
        "/robots.txt": plain(f"Sitemap: {public.origin}/map.xml"),
        "/map.xml": urlset(public.url + "lone"),
        "/": page("/a", public.url + "b", head=canonical(public.url)),
        "/a": page("{site}/b"),
        "/b": page(),
        "/lone": page(),
    })  # fmt: skip
    result = crawl(site, public_url=public.origin)
    assert result.listed == {"/", "/a", "/b", "/lone"} and not public.requests
    assert result.found("orphan") == {"/lone"} and result.found("staging-leak") == {"/a"}
    assert site.origin.encode() not in b"".join(contents(result.folder).values())


def test_staging_disregards_only_the_site_wide_blocks(crawl):
    everywhere = (("X-Robots-Tag", "noindex, nofollow"),)
    result = crawl({
        "/robots.txt": plain("User-agent: *\nDisallow: /\nDisallow: /cart"),
        "/": page("/a", "/cart", "/hidden", "http://localhost:3000/", headers=everywhere),
        "/a": page(headers=everywhere),
        "/hidden": page(head='<meta name="robots" content="noindex">', headers=everywhere),
    }, staging=True, public_url=PUBLIC)  # fmt: skip
    assert result.reasons == {"/cart": "blocked", "/hidden": "noindex"} and result.found("staging-leak") == {"/"}


def test_a_canonical_from_https_to_http(crawl):
    result = crawl(hub(["/a"]) | {"/a": page(head=canonical("http://shop.example/a"))}, public_url=PUBLIC)
    assert result.found("canonical-insecure") == {"/a"}
