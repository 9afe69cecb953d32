"""Lists of URLs as people save them: text, CSV, workbooks and ZIP archives."""

import gzip
import io
import random
import zipfile

import pytest
import xlsxwriter

from crawler import api, limits
from crawler.crawl.sources.lists import read_lists
from loopback import hub, page, redirect, urlset

SITE, OLD = "https://example.org", "https://old.example"
A, B = f"{SITE}/a", f"{SITE}/b"


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        for name, member in members.items():
            file.writestr(name, member)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def lists_of(content, name="list.csv", flag="seed", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_lists(SITE, api.Options(**{flag: str(tmp_path / name)}, **options))

    return lists_of


def test_a_list_reads_the_same_however_a_spreadsheet_saved_it(read):
    chance = random.Random(5)
    for _ in range(300):
        urls = [f"{SITE}/{chance.choice(['a', 'é', 'a,b', 'a;b'])}/{n}" for n in range(4)]
        mark, column = chance.choice(",;\t"), chance.randrange(3)
        rows = [["Clicks", "Title"], *([str(n), f"Page{mark} {n}"] for n in range(4))]
        for row, cell in zip(rows, ["Top pages", *urls]):
            row.insert(column, cell)
        lines = [mark.join(f'"{cell}"' if mark in cell else cell for cell in row) for row in rows]
        lines = chance.choice([[], ["Export of 1 May", ""], [f"sep={mark}"]]) + lines + chance.choice([[], [mark * 2]])
        text = chance.choice(["\n", "\r\n", "\r"]).join(lines)
        assert read(text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))).seeds == urls, text


PAGES = [["Top pages", "Clicks"], [A, 3], [B, 1]]
PAGES_CSV = f"Top pages,Clicks\n{A},3\n{B},1\n"
FORMS = {
    "text": f"# kept by hand\n{A}\n\n  {B}\n",
    "gzip": gzip.compress(PAGES_CSV.encode()),
    "sitemap": urlset(A, B).body,
    "workbook": workbook(Queries=[["Top queries"], ["roses"], ["example.org/login"]], Pages=[["Report"], [], *PAGES]),
    "Search Console's ZIP": archive({
        "Queries.csv": "Top queries,Clicks\nwww.example.org,3\n",
        "Pages.csv": PAGES_CSV,
        "Filters.csv": f"Filter,Value\nPage,{SITE}/\n",
        "Dates.csv": "",
        "__MACOSX/._Pages.csv": b"\0\5\x16\7",
    }),
    "a workbook in a ZIP": archive({"export/pages.xlsx": workbook(Pages=PAGES), "logo.png": b"\x89PNG\0"}),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_judged_by_its_content(read, form):
    assert read(FORMS[form], "download").seeds == [A, B]


@pytest.mark.parametrize(
    "columns",
    [
        {"Address": [A, B], "Redirect URL": ["", f"{SITE}/new"]},
        {"URL": [A, B], "Canonical Link Element 1": [f"{SITE}/", f"{SITE}/"], "Image URL": [f"{SITE}/i.png"] * 2},
        {"Target URL": [A, B], "Referring page URL": ["https://blog.example/1", "https://blog.example/2"]},
        {"Adresse": [A, B], "Weiterleitung": [f"{SITE}/x", f"{SITE}/y"]},
    ],
)
@pytest.mark.parametrize("order", [list, reversed])
def test_the_right_column_is_taken_in_any_order(read, columns, order):
    rows = zip(*([name, *columns[name]] for name in order(columns)))
    assert read("\n".join(map(",".join, rows))).seeds == [A, B]


@pytest.mark.parametrize(
    "text",
    [
        f"Old URL,New URL\n{OLD}/1,{A}\n{OLD}/2,\n",
        f"to;from\n{A};{OLD}/1\n;{OLD}/2\n",
        f"{A}\t{OLD}/1\n{B}\t\n\t{OLD}/2\n",
        f"source,target,code\n/1,{A},301\n/2,gone,410\n",
    ],
)
@pytest.mark.parametrize("flag", ["seed", "sitemap"])
def test_old_and_new_columns(read, text, flag):
    lists = read(text, flag=flag, moved_from=OLD)
    assert (lists.old_urls, lists.seeds) == ({f"{OLD}/1": A, f"{OLD}/2": ""}, [])


def test_excels_own_code_page(read):
    assert read(f"URL;Title\r\n{SITE}/café;Le café à côté\r\n".encode("cp1252")).seeds == [f"{SITE}/café"]


def test_a_crawl_of_the_old_site_names_no_new_urls(read):
    text = f"Redirect URL,Address,Canonical\n{OLD}/2,{OLD}/1,{A}\n,{OLD}/2,{A}\n"
    assert read(text, moved_from=OLD).old_urls == {f"{OLD}/1": "", f"{OLD}/2": ""}


def test_bare_paths_in_a_migration_are_the_old_sites(read):
    assert list(read("/1\n/2\n", moved_from=OLD).old_urls) == [f"{OLD}/1", f"{OLD}/2"]


def test_seeds_and_old_urls_can_share_a_list(read):
    lists = read(f"{OLD}/1\n{A}\n/b\n", moved_from=OLD)
    assert (list(lists.old_urls), lists.seeds) == ([f"{OLD}/1"], [A, "/b"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no URL"),
        (b"Clicks\n12\n", "holds no URL"),
        (archive({"Queries.csv": "Top queries\nroses\n"}), "holds no URL"),
        (FORMS["workbook"][:500], "cannot be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read"),
        (FORMS["gzip"][:-9], "ends early"),
        (f"{A}\n{SITE}/café\n".encode("cp1252").decode(errors="replace"), "line 2 has a broken character"),
        (f'URL,Title\n"{A},One\n{B},Two\n', "quote in line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_an_unusable_list_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(api.UsageError, match=cause):
        read(content)


def test_an_archive_past_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(limits, "LIST_BYTES", 1000)
    with pytest.raises(api.UsageError, match="unpacks to more than"):
        read(archive({"Pages.csv": PAGES_CSV * 100}))


def test_only_listed_with_seeds_checks_that_list_and_not_the_sitemaps(serve, crawl, tmp_path):
    site = serve(hub(["/a", "/linked"]) | {"/old": redirect("/new"), "/new": page(), "/sitemap.xml": urlset("/listed")})
    rows = f"Redirect URL,Address\n,{site.origin}/a\n{site.origin}/new,{site.origin}/old\n,{site.origin}/dead\n"
    (tmp_path / "export.zip").write_bytes(archive({"all.csv": rows}))
    result = crawl(site, seed=[tmp_path / "export.zip"], only_listed=True)
    assert [result.pages[path]["status"] for path in ("/a", "/old", "/dead")] == [200, 301, 404]
    assert result.found("seed-broken") == {"/dead"}
    assert not site.asked("/sitemap.xml") and not site.asked("/linked")


EXPORTS = {
    "ours": f"url,status,redirect_to,canonical\n{OLD}/1,301,{OLD}/2,\n{OLD}/2,200,,{OLD}/2\n",
    "our redirects": f"url,status,hops,final_url,chain,expected\n{OLD}/1,301,1,{A},text,\n{OLD}/2,301,1,{B},,\n",
    "Screaming Frog": "Address,Status Code,Indexability,Redirect URL,URL Encoded Address\n"
    f"{OLD}/1,301,Non-Indexable,{A},{OLD}/1\n{OLD}/2,302,Non-Indexable,{B},{OLD}/2\n",
    "its chains": f"Chain Type,Source,Address,Final Address\nHTTP,{OLD}/,{OLD}/1,{A}\nHTTP,{OLD}/,{OLD}/2,{B}\n",
    "links": f"Source,Destination,Anchor\n{OLD}/1,{A},One\n{OLD}/2,{B},Two\n",
    "only redirects": f"URL,HTTP status code,Redirects to\n{OLD}/1,301,{A}\n{OLD}/2,301,{B}\n",
    "two columns": f"Address,Redirect URL\n{OLD}/1,{A}\n{OLD}/2,\n",
    "another language": f"Indirizzo;Codice;Reindirizzamento\n{OLD}/1;301;{A}\n{OLD}/2;200;{B}\n",
    "a workbook": workbook(
        Pages=[["url", "status", "redirect_to"], [f"{OLD}/1", 301, A], [f"{OLD}/2", 200]],
        Resources=[["url", "kind"], ["https://elsewhere.example/", "external"]],
        Extracted=[["url", "name", "value"], [f"{OLD}/1", "next", A]],
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_crawlers_export_is_no_redirect_map(read, export):
    nothing_expected = {f"{OLD}/1": "", f"{OLD}/2": ""}
    assert read(EXPORTS[export], flag="moved_from").old_urls == nothing_expected
    assert read(EXPORTS[export], moved_from=OLD).old_urls == nothing_expected


@pytest.mark.parametrize(
    "text",
    [
        f"old,new,confidence,why,clicks\n/1,{A},high,/a has the same title,200\n",
        "Redirect from,Redirect to\n/1,/a\n",
        "URL,Redirect URL\n/1,/a\n",
        "Source URL,Redirect URL,Status\n/1,/a,301\n",
        "source,target,code,title,status\n/1,/a,301,One,enabled\n",
        "Old URL,New URL,Status Code,Indexability\n/1,/a,200,Indexable\n",
        "Address,Status Code,Redirect URL,New URL\n/1,301,/b,/a\n",
        "/1,/a,301\n",
    ],
)
def test_a_redirect_map_is_one_whatever_else_it_holds(read, text):
    (expected,) = read(text, flag="moved_from").old_urls.items()
    assert expected in ((f"{SITE}/1", A), (f"{SITE}/1", "/a"))


def test_a_map_whose_new_urls_begin_far_down(read):
    text = "old,new,confidence,why,clicks\n" + "".join(f"/{n},,,/a is too unlike it,5\n" for n in range(300))
    expected = read(text + "/last,/a,high,same title,0\n", flag="moved_from").old_urls
    assert len(expected) == 301 and {old: new for old, new in expected.items() if new} == {f"{SITE}/last": "/a"}
