"""Where URLs come from besides links: existing sitemaps, seed lists, and a site that has moved."""
