"""The sitemap format and other lists of URLs, with no I/O of its own: read, validate, write."""
