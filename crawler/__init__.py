"""sitechart: crawl a site, audit it and publish its sitemaps. The Python API is in `crawler.api`."""

__version__ = "0.3.0"
