"""Which URLs to fetch next, and when an endless series of URLs has been followed far enough."""
