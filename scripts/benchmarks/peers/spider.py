"""Scrapy as an expert would tune it: its own seen set, raw XPath, and nothing switched on that the job can spare."""

import json
import sys
from pathlib import Path
from urllib.parse import urljoin

import scrapy
from lxml import etree
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from w3lib.url import safe_url_string

START, OUTPUT = sys.argv[1:]
LINKS = etree.XPath("//a/@href | //area/@href | //frame/@src | //iframe/@src", smart_strings=False)
CANONICAL = etree.XPath("/html/head/link[@rel='canonical']/@href", smart_strings=False)
ROBOTS = etree.XPath("/html/head/meta[@name='robots']/@content", smart_strings=False)
records, seen = [], {START}


class Spider(scrapy.Spider):
    name = "peer"
    start_urls = (START,)

    def parse(self, response):
        record, hrefs = {"url": response.url, "status": response.status}, []
        if location := response.headers.get("Location"):
            hrefs = [location.decode()]
        elif response.status == 200 and isinstance(response, HtmlResponse):
            root = response.selector.root
            record |= {"canonical": CANONICAL(root), "robots": ROBOTS(root)}
            hrefs = LINKS(root)
        records.append(record)
        for href in {href.partition("#")[0].strip().replace("\\", "/") for href in hrefs}:
            url = urljoin(response.url, href)
            if url not in seen and url.startswith(START):
                seen.add(url)
                if (safe := safe_url_string(url)) == url or safe not in seen:
                    seen.add(safe)
                    yield scrapy.Request(safe, dont_filter=True)


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "DOWNLOAD_DELAY": 0,
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "HTTPERROR_ALLOW_ALL": True,
        "LOG_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "COOKIES_ENABLED": False,
        "REDIRECT_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "REFERER_ENABLED": False,
        "RETRY_ENABLED": False,
        "ROBOTSTXT_OBEY": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "MEMUSAGE_ENABLED": False,
    }
)
process.crawl(Spider)
process.start()
Path(OUTPUT).write_text("".join(json.dumps(record) + "\n" for record in records))
