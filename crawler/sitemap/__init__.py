"""The sitemap format, with no I/O of its own: read, validate, write."""
