"""The matcher against Google's robotstxt-spec-test, given as a JSON list of its expectations."""

import json
import sys
from pathlib import Path

from crawler.web.robots import Robots
from crawler.web.urls import normalise, path_of

cases = json.loads(Path(sys.argv[1]).read_bytes())
binding = [case for case in cases if case["kind"] == "standard" and not case.get("rfc9309_conflict")]
wrong = []
for case in binding:
    group = Robots(case["robots"].encode(errors="surrogateescape")).group(case["agent"])
    if (group.forbids(path_of(normalise(case["url"], "http://example.com/"))) is None) != case["allowed"]:
        wrong.append(case)
print(f"{len(binding) - len(wrong)} of {len(binding)} standard cases agree", *map(ascii, wrong), sep="\n")
sys.exit(bool(wrong) or not binding)
