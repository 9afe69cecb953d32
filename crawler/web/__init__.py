"""The web's rules, with no I/O or clock: URLs, robots.txt, directives, scope, traps, extraction."""
