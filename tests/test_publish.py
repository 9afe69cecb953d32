"""The swap into a web root, with each of its steps failed in turn."""

import errno
import itertools
import os
import shutil
import stat
import sys

import pytest

from crawler import api
from loopback import Answer, hub, numbered, plain, urlset
from results import contents, entries

BLOG, SHOP = numbered("blog", 12), numbered("shop", 12)
WRITES = {"open", "os.rename", "os.remove", "os.mkdir", "os.chmod", "shutil.copyfile", "shutil.rmtree"}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "www").mkdir()
    return tmp_path / "www"


def test_only_our_own_files_are_touched(serve, crawl, root, out):
    site = serve(hub([*BLOG, *SHOP]))
    theirs = {"index.html": b"home", "sitemap-blog.xml": b"by a plug-in"}
    replaced = {"sitemap.xml": urlset(site.url).body.encode()}
    for name, content in (theirs | replaced).items():
        (root / name).write_bytes(content)
    umask = os.umask(0o077)
    try:
        result = crawl(site, publish_dir=root)
    finally:
        os.umask(umask)
    ours = {"sitemap.xml", *result.files.values()}
    assert {name: content for name, content in contents(root).items() if name not in ours} == theirs
    assert all(stat.S_IMODE((root / name).stat().st_mode) == 0o644 for name in ours)
    api.rollback(out)
    assert contents(root) == theirs | replaced


def test_the_replaced_sitemap_is_the_first_baseline(serve, crawl, root):
    site = serve(hub(["/a"]))
    (root / "sitemap.xml").write_text(urlset(*(site.origin + path for path in numbered("p", 50))).body)
    assert "fewer than the 50" in crawl(site, publish_dir=root).summary.refusal


def test_rollback_goes_back_and_forth(serve, crawl, out):
    site = serve(hub(BLOG))
    first = contents(crawl(site).folder)
    with pytest.raises(api.JobError, match="no earlier set"):
        api.rollback(out)
    site.routes |= hub([*BLOG, *SHOP])
    crawl(site)
    second = contents(crawl(site).folder)
    assert [contents(api.rollback(out)) for _ in range(2)] == [first, second]


def test_the_public_index_is_checked_afterwards(serve, crawl, root):
    site = serve(hub(["/a"]) | {"/sitemap.xml": urlset("/")})
    stale, unnamed = crawl(site, publish_dir=root).summary.warnings
    assert "differs" in stale and "robots.txt does not name" in unnamed
    site.routes["/robots.txt"] = plain("Sitemap: {site}/sitemap.xml")
    for name in contents(root):
        site.routes[f"/{name}"] = lambda request: Answer((root / request.path[1:]).read_bytes())
    assert crawl(site, publish_dir=root).summary.warnings == []


def build_failing_at(step, fault, out, changes):
    """In a child process, fail the nth operation on a file. False if there were not that many."""
    if pid := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, 1), "the build ended in a traceback"
        return code == 1
    steps, code = itertools.count(1), 2

    def hook(event, details):
        if event in WRITES and str(out.parent) in str(details[0]) and next(steps) == step:
            if fault == "kill":
                os._exit(1)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        sys.addaudithook(hook)
        api.build(out, **changes)
        code = next(steps) > step
    except api.JobError:
        code = 1
    finally:
        os._exit(code)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_every_file_that_the_index_names_is_always_there(crawl, tmp_path, fault):
    work, saved = tmp_path / "work", tmp_path / "saved"
    out, root = work / "out", work / "www"
    changes = {"section": ["store=/shop/"], "max_urls_per_file": 8}
    urls = set(entries(crawl(hub([*BLOG, *SHOP]), out=out, publish_dir=root).folder))
    shutil.copytree(work, saved)
    api.build(out, **changes)
    finished = {name: content for name, content in contents(root).items() if name != "sitemap.xml"}
    for step in itertools.count(1):
        shutil.rmtree(work)
        shutil.copytree(saved, work)
        if not build_failing_at(step, fault, out, changes):
            break
        assert set(entries(root)) <= urls, step
        api.build(out, **changes)
        assert set(entries(root)) == urls and contents(root).keys() - finished.keys() == {"sitemap.xml"}, step
        assert finished.items() <= contents(root).items(), step
    assert step > 40
