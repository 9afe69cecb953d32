"""Both readings of robots.txt against Google's robotstxt-spec-test, given as a JSON list of its expectations."""

import json
import sys
from pathlib import Path

from crawler.web.robots import GoogleRobots, Robots
from crawler.web.urls import normalise, parse, path_of


def agrees(name, reading, resolve, cases):
    wrong = []
    for case in cases:
        group = reading(case["robots"].encode(errors="surrogateescape")).group(case["agent"])
        if (group.forbids(path_of(resolve(case["url"], "http://example.com/"))) is None) != case["allowed"]:
            wrong.append(case)
    print(f"{name}: {len(cases) - len(wrong)} of {len(cases)} cases agree", *map(ascii, wrong), sep="\n")
    return bool(cases) and not wrong


cases = json.loads(Path(sys.argv[1]).read_bytes())
binding = [case for case in cases if case["kind"] == "standard" and not case.get("rfc9309_conflict")]
# Google's parser wants its URLs escaped, and two cases show that an unescaped one matches no rule. We never judge one.
escaped = [case for case in cases if case["url"].isascii() or not case.get("rfc9309_conflict")]
results = [agrees("RFC 9309", Robots, normalise, binding), agrees("Google", GoogleRobots, parse, escaped)]
sys.exit(not all(results))
