"""Prints the page URLs of a sitemap index with ultimate-sitemap-parser."""

import sys

from usp.fetch_parse import SitemapFetcher

for page in SitemapFetcher(url=sys.argv[1], recursion_level=0).sitemap().all_pages():
    print(page.url)
