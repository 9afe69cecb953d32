"""No link may change anything, and a page that is only named like an action has a way back."""

import pytest

from crawler import api
from crawler.web.actions import action_of, is_unsafe_with_login, may_act
from extraction import ORIGIN, read
from loopback import Answer, canonical, hub, page, plain, redirect, urlset

CHANGES_A_CART = """/?add-to-cart=7 /shop/?a=1&add_to_wishlist=7 /cart/add?id=3 /cart/add/7 /basket/remove/2/
/cart?add=1 /checkout/cart/add/uenc/aHR0/product/7/ /index.php?route=checkout/cart/add /add-to-cart/7 /addToCart?id=7
/products/7/add_to_basket /cart/?remove_item=ab12 /p?_wpnonce=1a2b3c /vote?up=3&csrf_token=f00 /x?nonce=1
/wishlist/index/add/product/3 /cart?action=remove&item=2"""
DELETES = """/posts/7/delete /7/delete /admin/shop/item/7/delete/ /delete/7 /Posts/Delete/7 /delete.php?id=7
/delete.php?file=a.txt /post.php?post=7&action=trash /edit?delete=7 /list?del=7 /files/3f2a9c1e-77b0/remove
/comments/delete-comment?comment_id=4 /deletePost?id=7 /delete_post.php?id=7 /post_delete/7 /posts/7/trash
/index.php?r=post/delete&id=7 /?q=node/7/delete /w?title=Rose&action=delete /x?do=deleteItem&n=1 /orders/7/cancel
/posts/7/%64elete /beitrag/7/l%C3%B6schen /post/delete/id/7.html /posts/7?_method=DELETE /posts/2024/delete
/c.php?action=trashcomment&c=7 /DeleteComment!default.jspa?id=1 /Items?handler=Delete&id=4 /posts/7/delete.json
/posts/7/force-delete /api/posts.delete?id=7 /issues/PROJ-12/delete /items/01ARZ3NDEKTSV4RRFFQ69G5FAV/delete
/produto/excluir/7 /articolo/7/elimina /sil.php?id=7 /index.php?aktion=loeschen&id=7 /posts/7/move-to-trash
/index.php?blog%5Baction%5D=delete&blog%5Bpost%5D=4"""
LOGS_OUT = """/logout /logout/ /user/logout?destination=x /Account/LogOff /users/sign_out /logout.php /?logout
/wp-login.php?action=logout /index.php?title=Special:UserLogout /my-account/customer-logout/ /de/abmelden"""
MAY_ACT = """/docs/api/cart/update /cart/clear /delete?name=rose /remove-item/7 /posts/hello?delete /category/trash/2
/places/del/12 /posts/7-my-first-post/delete"""
HAS_THE_WORD = """/sql/delete /docs/delete.html /account/delete-account /api/deletePost /posts/hello/destroy /logout/all
/2024/05/cancel /245/Trash /del-mar/123 /trash-cans/2 /icons/16/delete.png /search?q=delete /list?delete=0
/search?q=delete&catid=3 /list?tag=trash&catid=3"""
PAGES = """/ /blog/how-to-delete-a-branch /cart /shopping-cart-software /blog/add-to-cart-button-design
/docs/add-to-cart /deleted-scenes /model /blog/logout-best-practices-for-apps /glossary/nonce /announce?x=1 /?annonce=7
/handbag/added /delhi/123 /delivery/5 /delivery.php?id=3 /deleted/3 /cancellation/12 /x?action=delivery /model/7
/silver/7 /brasil/7 /trashy/3 /sletten/4"""


@pytest.mark.parametrize(
    ("paths", "for_anybody", "with_login", "is_doubted"),
    [
        (CHANGES_A_CART, True, True, None),
        (DELETES, True, True, None),
        (LOGS_OUT, False, True, False),
        (MAY_ACT, False, False, True),
        (f"{HAS_THE_WORD} {PAGES}", False, False, False),
    ],
    ids=["cart", "delete", "log out", "may act", "pages"],
)
def test_which_urls_are_not_requested(paths, for_anybody, with_login, is_doubted):
    def is_right(url):
        never = [bool(action_of(url, logged_in=each)) for each in (False, True)]
        return never == [for_anybody, with_login] and is_doubted in (None, may_act(url))

    assert [path for path in paths.split() if not is_right(ORIGIN + path)] == []


def test_which_urls_never_get_the_login():
    unsafe = f"{DELETES} {LOGS_OUT} {HAS_THE_WORD}"
    assert [path for path in unsafe.split() if not is_unsafe_with_login(ORIGIN + path)] == []
    assert [path for path in PAGES.split() if is_unsafe_with_login(ORIGIN + path)] == []


@pytest.mark.parametrize(
    ("link", "taken_to"),
    [
        ("""<a href="/x/k" onclick="return confirm('Sure?')">Delete</a>""", "deleting"),
        ('<a href="/posts/other/destroy" data-confirm="Sure?">Away</a>', "deleting"),
        ('<a href="/x/k" data-confirm="確認">削除</a>', "doubtful"),
        ('<a href="/x?n=7">Delete</a>', "doubtful"),
        ('<a href="/help/7">Delete your account</a>', None),
        ('<a href="/posts/hello/delete">Away</a>', "doubtful"),
        ('<a href="/delete/hello">Away</a>', "doubtful"),
        ('<a href="/notes/rose">Rose</a><a href="/notes/rose/trash">Away</a>', "doubtful"),
        ('<a href="/notes/rose/remove"><i class="bin"></i></a>', "doubtful"),
        ('<a href="/delete/report.pdf">Delete</a>', "doubtful"),
        ('<a href="/kustuta/7"><i class="fa fa-trash"></i></a>', "doubtful"),
        ('<a href="/x?n=7" class="submitdelete">削除</a>', "doubtful"),
        ('<a href="/notes/trash/7"><img src="/icons/delete.gif"></a>', "deleting"),
        ('<a href="/deluser.php?id=3" title="Delete user"><svg></svg></a>', "doubtful"),
        ('<a href="/x?delid=3" class="btn btn-danger">&times;</a>', "doubtful"),
        ('<a href="/goods/7" class="btn btn-danger">Buy</a>', None),
        ('<a href="/help/7" title="Delete a branch">Tidy your branches</a>', None),
        ('<a href="/pages/7"><i class="fa fa-trash"></i> Bin collection days</a>', None),
        ('<a href="/goods/7"><img src="/kitchen-trash.jpg"></a>', None),
        ('<a href="/posts/7" data-method="delete" data-confirm="Sure?">Delete</a>', None),
        ('<a href="/sql/delete">DELETE</a>', None),
        ('<a href="/docs/sql/delete">Deleting rows</a>', None),
        ('<a href="/docs/15/sql-delete.html">DELETE</a>', None),
        ('<a href="/shoes?size=9">Remove</a>', None),
    ],
)
def test_what_a_link_gives_away(link, taken_to):
    found = read(page(body=link), "/posts/hello").action_links
    assert [kind for kind in ("deleting", "doubtful") if found and getattr(found, kind)] == [taken_to] * bool(taken_to)


def test_a_url_that_deletes_is_not_requested_whoever_names_it(serve, crawl, tmp_path):
    paths = [f"/posts/{number}/delete" for number in range(11)]
    link, seed, listed, target, named, image, styled, robots, old, logged, child = paths
    confirmed = '<a href="/posts/hello/delete" onclick="return confirm(1)">Delete</a>'
    body = f'{confirmed}<img alt="" src="{image}"><p style="background:url({styled})">'
    site = serve(hub(["/a", "/b"], link) | {"/a": page(head=canonical(named), body=body), "/b": redirect(target)})
    site.routes["/robots.txt"] = plain(f"Sitemap: {{site}}{robots}\nSitemap: {{site}}/s.xml\nSitemap: {{site}}/t.xml")
    site.routes |= {"/s.xml": urlset("/", listed, "/posts/hello/delete"), "/t.xml": redirect(child)}
    (tmp_path / "old.txt").write_text(old)
    line = '1.2.3.4 - - [01/Jan/2026:00:00:00 +0000] "GET {} HTTP/1.1" 200 5 "-" "Googlebot/2.1"\n'
    (tmp_path / "log").write_text(line.format(logged) + line.format("/posts/unlinked/delete"))
    result = crawl(site, seed=[site.origin + seed], moved_from=tmp_path / "old.txt", access_log=[tmp_path / "log"])
    assert [request.path for request in site.requests if "delete" in request.path] == []
    assert {result.reasons[path] for path in (link, seed, listed, target, "/posts/hello/delete")} == {"action"}
    assert link in result.found("possible-action")
    with pytest.raises(api.JobError, match="deletes something"):
        crawl(site, start=link, out=tmp_path / "other")
    assert not site.asked(link)


def test_scripts_delete_nothing(serve, publish, chromium):
    script = "<script>fetch('/posts/7/delete', {method: 'POST'}); fetch('/posts/8', {method: 'DELETE'})</script>"
    site = serve({"/": page(body=script)})
    assert publish(site, render=True).listed == {"/"} and not any("posts" in each.path for each in site.requests)


def test_a_page_that_is_named_like_an_action_is_reported_until_its_owner_names_it(serve, crawl):
    doubted = ["/docs/api/cart/update", "/docs/api/users/delete"]
    site = serve(hub([*doubted, "/docs/api/users", "/docs/logout", "/sql/delete"], "/cart/add/7"))
    result = crawl(site)
    assert result.reasons == dict.fromkeys([*doubted, "/cart/add/7"], "action")
    assert result.found("possible-action") == set(doubted) and not any(map(site.asked, result.reasons))
    assert "--seed" in result.finding("possible-action", doubted[0])["message"]
    site.routes["/sitemap.xml"] = urlset("/", doubted[0])
    result = crawl(site, seed=[site.origin + doubted[1]])
    assert result.listed >= set(doubted) and not result.found("possible-action")


def test_a_page_that_answers_304_still_gives_its_links_away(web, audit):
    home = Answer('<title>Notes</title><a href="/n/k" data-confirm="?">Weg</a>', headers=(("ETag", '"1"'),))
    site = web.serve({"/": home})
    assert audit(site).reasons == audit(site).reasons == {"/n/k": "action"} and not site.asked("/n/k")


def test_a_nofollow_link_that_acts_is_reported_as_nofollow(audit):
    assert audit({"/": page(text='<a rel=nofollow href="/cart?add=1">Buy</a>')}).reasons == {"/cart?add=1": "nofollow"}
