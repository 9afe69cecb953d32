"""Which files the sitemaps are written as, and which URL goes into which."""

import pytest

from crawler import api
from crawler.publish.parts import Parts
from loopback import hub, numbered, page
from results import contents, xml


def placed(entries, foreign=()):
    """Each entry is a section and the number of the file that it was in. Gives the entries of each file."""
    parts = Parts(api.Options(max_urls_per_file=2), foreign)
    for section, earlier_part in entries:
        parts.add("", section, 100, earlier_part)
    parts.place_the_rest()
    return {part.name: sorted(part.entries) for part in parts.in_folder("")}


def test_new_entries_fill_the_room_that_old_ones_leave():
    entries = [("blog", 0), ("blog", 0), ("blog", 2), ("blog", 1)]
    assert placed(entries) == {"sitemap-blog.xml": [0, 3], "sitemap-blog-2.xml": [1, 2]}


def test_a_file_takes_no_name_of_another_section_or_of_the_owner():
    entries = [*[("blog", 0)] * 3, ("blog-2", 0)]
    assert placed(entries, foreign={"sitemap-blog-3.xml"}) == {
        "sitemap-blog.xml": [0, 1], "sitemap-blog-4.xml": [2], "sitemap-blog-2.xml": [3],
    }  # fmt: skip


def test_gzip_and_single_file_forms(serve, crawl, out):
    site = serve(hub(numbered("blog", 10)))
    assert set(contents(crawl(site, gzip=True).folder)) == {
        "sitemap.xml", "sitemap-blog.xml.gz", "sitemap-pages.xml.gz",
    }  # fmt: skip
    api.build(out, gzip=False, single_file=True)
    assert set(contents(out / "sitemaps")) == {"sitemap.xml"} and len(xml(out / "sitemaps" / "sitemap.xml")) == 11


def test_files_split_by_bytes(publish, monkeypatch):
    monkeypatch.setattr("crawler.publish.parts._ROOM", 400)
    result = publish(hub(numbered("blog", 20)))
    assert len(result.listed) == 21 and len(result.summary.files) > 3


def test_more_files_than_an_index_may_list_are_refused(serve, publish, monkeypatch):
    monkeypatch.setattr("crawler.limits.FILE_URLS", 3)
    with pytest.raises(api.UsageError, match="an index may list 3"):
        publish(hub(numbered("blog", 10)), max_urls_per_file=1)


def test_priority_and_changefreq_come_only_from_rules(publish):
    entries = publish(hub(["/a"]), priority=["0.9=/a$"], changefreq=["daily=/a$"]).entries
    assert [child.text for child in entries["/a"]][1:] == ["daily", "0.9"] and len(entries["/"]) == 1


def test_html_sitemap_has_titles_as_text(publish):
    result = publish({"/": page("/a"), "/a": page(title="Fish &amp; &lt;chips&gt;")}, html_sitemap=True)
    assert f'<a href="{result.origin}/a">Fish &amp; &lt;chips&gt;</a>' in (result.folder / "sitemap.html").read_text()


def test_a_url_stays_in_its_file(serve, publish):
    paths = numbered("p", 30)
    site = serve(hub(paths[5:]))
    before = publish(site, max_urls_per_file=10).files
    site.routes |= hub(paths)
    assert before.items() < publish(site, max_urls_per_file=10).files.items()
