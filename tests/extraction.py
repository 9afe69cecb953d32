"""Reads a route's answer as a worker would, with no socket."""

import time

from crawler.web.extract import ExtractionOptions, Extractor
from crawler.web.response import Response
from crawler.web.scope import Site
from loopback import word

ORIGIN = "https://garden.example"


def parse(answer, path="/page", known_body=0, **options):
    body = answer.body
    if isinstance(body, str):
        body = body.replace("{site}", ORIGIN).replace("{word}", word(path)).encode()
    headers = [("content-type", answer.type), *((name.lower(), value) for name, value in answer.headers)]
    extractor = Extractor(Site((ORIGIN + "/",)), ExtractionOptions(**options))
    return extractor.read(ORIGIN + path, Response(answer.status, headers, body), time.time(), known_body=known_body)


def read(answer, path="/page", **options):
    return parse(answer, path, **options).facts
