"""Search Console's exports, in any language and however they were saved."""

import pytest

from crawler import api
from crawler.crawl.sources.search_console import read_export
from test_lists import archive, workbook

A, B = "https://example.org/a", "https://example.org/b"
PERFORMANCE = [(A, 2100, 50000, None), (B, 0, 7, None)]
QUERIES = f"Top queries,Clicks,Impressions,CTR,Position\nroses,3,9,33%,1\nexample.org/a,1,2,50%,1\n{A},1,1,100%,1\n"
TABLE = f"URL,Last crawled\n{A},2026-03-01\n{B},1970-01-01\n"
METADATA = "Property,Value\nSitemap,https://example.org/sitemap.xml\nIssue,Crawled - currently not indexed\n"


def pages(heading="Top pages,Clicks,Impressions,CTR,Position"):
    return f"{heading}\n{A},2100,50000,4.2%,3.1\n{B},0,7,0%,12\n"


@pytest.fixture
def read(tmp_path):
    def rows_of(content, name="export.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_export(str(tmp_path / name)).rows

    return rows_of


FORMS = {
    "CSV": pages(),
    "German": pages("Die häufigsten Seiten,Klicks,Impressionen,CTR,Position"),
    "a language with no known word": pages("Trang hàng đầu,Lượt nhấp,Lượt hiển thị,CTR,Vị trí"),
    "ZIP": archive({"Queries.csv": QUERIES, "頁.csv": pages(), "Filters.csv": f"Filter,Value\nPage,{A}\n"}),
    "few queries": archive({"Queries.csv": f"Q,Clicks,Impressions\n{A},1,1\nroses,3,9\n", "Pages.csv": pages()}),
    "workbook": workbook(Pages=[["Trang", "N", "H", "CTR", "V"], [A, 2100, 50000, 0.042, 3.1], [B, 0, 7, 0, 12]]),
    "saved by a German Excel": f"Seiten;Klicks;Impressionen;CTR;Position\r\n{A};2.100;50.000;4,2 %;3,1\r\n{B};0;7;0;12",
    "columns moved": f"Report\n\nImpressions,Top pages,Clicks\n50000,{A},2100\n7,{B},0\nTotal,,2100\n",
    "two periods": f"P,a,b,c,d,e,f,g,h\n{A},2100,1,50000,2,4%,50%,3,1\n{B},0,5,7,9,0%,55%,12,1\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_performance_export(read, form):
    assert read(FORMS[form]) == PERFORMANCE


@pytest.mark.parametrize(
    "text",
    ["1234000", "1,234,000", "1.234.000", "1\u202f234\u202f000", "1'234'000", "12,34,000", "1234000.0", "1.234E+06"],
)
def test_numbers_as_spreadsheets_save_them(read, text):
    assert read(f'Page,Clicks,Impressions\n{A},"{text}",\n') == [(A, 1_234_000, None, None)]


@pytest.mark.parametrize("text", ["1.2K", "2.5", "-3", "many", "1,234.567"])
def test_a_number_in_doubt_is_refused_with_its_line(read, text):
    with pytest.raises(api.UsageError, match=f"line 3: '{text}'"):
        read(f'Page,Clicks,Impressions\n{B},1,2\n{A},"{text}",9\n')


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (archive({"Chart.csv": "Date,Pages\n2026-03-01,2\n", "Table.csv": TABLE, "Metadata.csv": METADATA}),
         "Crawled - currently not indexed"),
        (archive({"表.csv": TABLE, "資料.csv": "プロパティ,値\nサイトマップ,すべて\n問題,ソフト 404\n"}), "ソフト 404"),
        (archive({"Table.csv": TABLE, "Metadata.csv": "Property,Value\nSitemap,All known pages\n"}), "Indexed"),
        (workbook(T=[["URL", "Date"], [A, 46082], [B, 46082]], M=[["P", "V"], ["Sitemap", "All"], ["I", "Soft 404"]]),
         "Soft 404"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_page_indexing_export(read, content, status):
    assert read(content) == [(A, None, None, status), (B, None, None, status)]


@pytest.mark.parametrize(
    "table",
    [
        f"URL,Item name,Last crawled\n{A},Roses,2026-03-01\n",
        f"URL,Group population,Group LCP\n{A},1200,3.1\n",
        f"Target page,Incoming links,Linking sites\n{A},1,1\n",
    ],
    ids=["rich results", "web vitals", "links"],
)
def test_another_report_is_not_taken_for_one_of_these(read, table):
    with pytest.raises(api.UsageError, match="another report"):
        read(archive({"Table.csv": table, "Metadata.csv": METADATA}))


def test_an_unpacked_download_is_read_as_a_folder_or_by_its_table(read, tmp_path):
    with pytest.raises(api.UsageError, match="Metadata"):
        read(TABLE, "Table.csv")
    assert read(METADATA, "Metadata.csv") == []
    assert read(TABLE, "Table.csv") == read_export(str(tmp_path)).rows
    assert read(TABLE, "Table.csv")[0].index_status == "Crawled - currently not indexed"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (QUERIES, "no table of URLs"),
        (f"P,a,b,c,d\n{A},90,3,3%,1\n", "order"),
        (pages().replace("2100", "2,100"), "cells"),
    ],
    ids=["queries", "order", "unquoted"],
)
def test_an_unusable_export_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(api.UsageError, match=cause):
        read(content)
