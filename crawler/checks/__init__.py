"""Findings about a crawled site, from the run's tables, and what `--fail-on` makes of them."""
