"""Where URLs come from besides links: existing sitemaps, seed lists, Search Console, logs, and an old site."""
