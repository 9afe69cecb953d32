"""The web's rules, with no I/O or clock: URLs, robots.txt, redirects, directives, scope and extraction."""
