"""Publishing into a web root: whose files are whose, and the swap with each of its steps failed in turn."""

import errno
import itertools
import os
import shutil
import stat
import sys

import pytest

from crawler import api
from crawler.publish import swap
from crawler.store.state import open_store
from loopback import Answer, hub, numbered, page, plain, urlset
from results import contents, entries

BLOG, SHOP = numbered("blog", 12), numbered("shop", 12)
WRITES = {"open", "os.rename", "os.remove", "os.mkdir", "os.chmod", "shutil.copyfile", "shutil.rmtree"}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "www").mkdir()
    return tmp_path / "www"


def test_only_our_own_files_are_touched(serve, publish, root, out):
    site = serve(hub([*BLOG, *SHOP]))
    theirs = {"index.html": b"home", "sitemap-blog.xml": b"by a plug-in"}
    replaced = {"sitemap.xml": urlset(site.url).body.encode()}
    for name, content in (theirs | replaced).items():
        (root / name).write_bytes(content)
    umask = os.umask(0o077)
    try:
        result = publish(site, publish_dir=root)
    finally:
        os.umask(umask)
    ours = {"sitemap.xml", *result.files.values()}
    assert {name: content for name, content in contents(root).items() if name not in ours} == theirs
    assert all(stat.S_IMODE((root / name).stat().st_mode) == 0o644 for name in ours)
    api.rollback(out)
    assert contents(root) == theirs | replaced


def test_the_owners_page_for_visitors_is_neither_replaced_nor_deleted(serve, crawl, root, out):
    site = serve(hub(["/a"]))
    (root / "sitemap.html").write_text("Mine")
    assert any(
        "sitemap.html of its own" in each for each in crawl(site, publish_dir=root, html_sitemap=True).summary.warnings
    )
    api.build(out, html_sitemap=False)
    assert (root / "sitemap.html").read_text() == "Mine"
    (root / "sitemap.html").unlink()
    api.build(out, html_sitemap=True)
    assert site.origin + "/a" in (root / "sitemap.html").read_text()
    (root / "sitemap.html").write_text("Edited")
    api.build(out, html_sitemap=False)
    assert (root / "sitemap.html").read_text() == "Edited"


def test_a_page_for_visitors_that_the_cms_serves_is_not_hidden(publish, root):
    publish(hub(["/sitemap.html"]), publish_dir=root, html_sitemap=True)
    assert not (root / "sitemap.html").exists()


def test_a_large_site_gets_a_page_of_contents(publish, monkeypatch):
    monkeypatch.setattr("crawler.publish.html_sitemap._LINKS", 10)
    files = contents(publish(hub(BLOG), html_sitemap=True).folder)
    assert all(name.encode() in files["sitemap.html"] for name in ("sitemap-blog.2.html", "sitemap-pages.1.html"))
    assert [files[f"sitemap-blog.{part}.html"].count(b"<li>") for part in (1, 2)] == [10, 2]


@pytest.mark.parametrize("ours_first", [False, True])
def test_another_sites_sitemaps_are_not_overwritten(serve, publish, root, tmp_path, ours_first):
    ours, theirs = serve(hub(["/a"])), serve(hub(["/b"]))
    if ours_first:
        publish(ours, publish_dir=root)
    publish(theirs, publish_dir=root, out=tmp_path / "theirs", force=True)
    before = contents(root)
    assert f"another site, {theirs.origin}" in publish(ours, publish_dir=root).summary.refusal
    assert contents(root) == before


def test_adding_a_host_leaves_the_live_sitemaps_in_place(serve, publish, root):
    site, blog = serve(hub(BLOG)), serve(hub(["/post"]))
    site.routes["/"] = page(*BLOG, blog.url)
    publish(site, publish_dir=root)
    before = contents(root)
    publish(site, publish_dir=root, allow_host=blog.origin)
    assert before.items() < contents(root).items()
    assert set(entries(root / f"127.0.0.1_{blog.server_port}")) == {blog.url, blog.origin + "/post"}


def test_a_host_that_is_down_keeps_its_files_and_stops_no_other(serve, crawl, out, days_pass):
    site, shop = serve({}), serve(hub(SHOP))
    site.routes = hub(["/a"], shop.url)
    folder = crawl(site, allow_host=shop.origin).folder
    before = contents(folder / f"127.0.0.1_{shop.server_port}")
    shop.routes = {"*": plain("Down", 500)}
    for day in range(2):
        site.routes = hub(["/a", *BLOG[: day + 1]], shop.url)
        summary = crawl(site, allow_host=shop.origin).summary
        assert summary.published and summary.change.removed == 0 and f"{shop.origin} is down" in summary.warnings[0]
        assert site.origin + BLOG[day] in entries(folder / f"127.0.0.1_{site.server_port}")
        assert contents(folder / f"127.0.0.1_{shop.server_port}") == before
        days_pass(10)


@pytest.mark.parametrize("inside", ["", "sitechart-out", "../link/out"])
def test_an_output_folder_in_the_web_root_is_refused(publish, root, inside):
    root.with_name("link").symlink_to(root)
    with pytest.raises(api.UsageError, match="is inside --publish-dir"):
        publish(hub([]), publish_dir=root, out=root / inside)
    assert not list(root.iterdir())


def test_a_swap_that_cannot_finish_is_undone_and_stops_no_later_one(serve, publish, root, tmp_path):
    site = serve(hub(BLOG))
    (root / "sitemap.xml").mkdir()
    with pytest.raises(api.JobError, match=r"cannot write .*sitemap\.xml"):
        publish(site, publish_dir=root)
    assert contents(root) == {}
    assert len(publish(site, publish_dir=tmp_path / "other").listed) == 13


def test_sitemaps_are_published_while_the_state_is_being_read(serve, publish, out):
    site = serve(hub(BLOG))
    publish(site)
    site.routes |= hub([*BLOG, "/new"])
    with open_store(out, write=False) as reader:
        reader.manifest.get()
        assert "/new" in publish(site).listed


def test_the_public_index_is_checked_afterwards(serve, publish, root):
    site = serve(hub(["/a"]) | {"/sitemap.xml": urlset("/")})
    unnamed, stale = publish(site, publish_dir=root).summary.warnings
    assert "differs" in stale and "robots.txt does not name" in unnamed
    site.routes["/robots.txt"] = plain("Sitemap: {site}/sitemap.xml")
    for name in contents(root):
        site.routes[f"/{name}"] = lambda request: Answer((root / request.path[1:]).read_bytes())
    assert publish(site, publish_dir=root).summary.warnings == []


def swap_failing_at(step, fault, out, arguments):
    """In a child process, fail the nth operation on a file. False if there were not that many."""
    if pid := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, 1), "the swap ended in a traceback"
        return code == 1
    steps, code = itertools.count(1), 2

    def hook(event, details):
        if event in WRITES and str(out.parent) in str(details[0]) and next(steps) == step:
            if fault == "kill":
                os._exit(1)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        with open_store(out) as store:
            sys.addaudithook(hook)
            swap.publish(store, *arguments)
        code = next(steps) > step
    except api.JobError:
        code = 1
    finally:
        os._exit(code)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.slow
def test_every_file_that_the_index_names_is_always_there(crawl, tmp_path, monkeypatch, fault):
    work, saved = tmp_path / "work", tmp_path / "saved"
    out, root = work / "out", work / "www"
    urls = set(entries(crawl(hub([*BLOG, *SHOP]), out=out, publish_dir=root).folder))
    old, arguments = contents(root), []
    with monkeypatch.context() as patch:  # stages the new files, and leaves the swap to this test
        patch.setattr(swap, "publish", lambda store, *given: arguments.extend(given))
        api.build(out, section=["store=/shop/"], max_urls_per_file=8)
    shutil.copytree(work, saved)
    new = contents(out / "state" / swap.STAGED)
    for step in itertools.count(1):
        shutil.rmtree(work)
        shutil.copytree(saved, work)
        if not swap_failing_at(step, fault, out, arguments):
            break
        assert set(entries(root)) <= urls, step
        with open_store(out) as store:
            swap.recover(store)
            is_published = store.manifest.get().files == arguments[0].files
            assert contents(root) == old if not is_published else new.items() <= contents(root).items(), step
            shutil.copytree(saved / "out" / "state" / swap.STAGED, store.folder / swap.STAGED, dirs_exist_ok=True)
            swap.publish(store, *arguments)
        assert contents(root) == new and contents(api.rollback(out)) == old, step
    assert step > 40
