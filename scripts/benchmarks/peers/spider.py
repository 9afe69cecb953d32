"""Scrapy as an expert would tune it: its own seen set, raw XPath, and nothing switched on that the job can spare.

Usage: spider.py URL OUTPUT audit|links. With `links` it records status, canonical and robots. With `audit` it also
records what sitechart does (title, description, h1, words, a content hash, links with anchors), and checks each of the
site's images, scripts and style sheets once.
"""

import hashlib
import json
import sys
from pathlib import Path
from urllib.parse import urljoin

import scrapy
from lxml import etree
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from w3lib.url import safe_url_string

START, OUTPUT, JOB = sys.argv[1:]
LINKS = etree.XPath("//a/@href | //area/@href | //frame/@src | //iframe/@src", smart_strings=False)
CANONICAL = etree.XPath("/html/head/link[@rel='canonical']/@href", smart_strings=False)
ROBOTS = etree.XPath("/html/head/meta[@name='robots']/@content", smart_strings=False)
TITLE = etree.XPath("string(/html/head/title)", smart_strings=False)
DESCRIPTION = etree.XPath("/html/head/meta[@name='description']/@content", smart_strings=False)
H1 = etree.XPath("normalize-space(//h1)", smart_strings=False)
TEXT = etree.XPath("string((//main | /html/body)[last()])", smart_strings=False)
RESOURCES = etree.XPath("//img/@src | //script/@src | //link[@rel='stylesheet']/@href", smart_strings=False)
output, seen, checked = Path(OUTPUT).open("w"), {START}, set()  # noqa: SIM115


def facts(root):
    words = TEXT(root).split()
    links = [(link.get("href"), "".join(link.itertext()) if len(link) else link.text) for link in root.iter("a")]
    content = hashlib.sha1(" ".join(words).encode()).hexdigest()
    return {
        "title": TITLE(root), "description": DESCRIPTION(root), "h1": H1(root), "words": len(words), "hash": content,
        "links": links,
    }  # fmt: skip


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
            if JOB == "audit":
                record |= facts(root)
                for url in {urljoin(response.url, src) for src in set(RESOURCES(root))} - checked:
                    checked.add(url)
                    if url.startswith(START):
                        yield scrapy.Request(url, self.resource, method="HEAD", dont_filter=True)
        output.write(json.dumps(record) + "\n")
        for href in {href.partition("#")[0].strip().replace("\\", "/") for href in hrefs}:
            url = urljoin(response.url, href)
            if url not in seen and url.startswith(START):
                seen.add(url)
                if (safe := safe_url_string(url)) == url or safe not in seen:
                    seen.add(safe)
                    yield scrapy.Request(safe, dont_filter=True)

    def resource(self, response):
        output.write(json.dumps({"url": response.url, "status": None, "resource": response.status}) + "\n")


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
output.close()
