"""One route for each way in which a server misbehaves. Each costs that page alone."""

import gzip
import random
import socket

import pytest

from crawler import api, limits
from crawler.model.pages import PageData, ParseResult
from crawler.web.extract import Extractor
from loopback import Answer, hub, in_turn, numbered, page, plain

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
GZIP = (("Content-Encoding", "gzip"),)
NOISE = random.Random(1).randbytes(4000).hex().encode()


def raw(data):
    return lambda request: request.stream.write(data) and None


def endless(head, sent=None):
    def answer(request):
        request.stream.write(head + b"\r\n")
        while True:
            request.stream.write(b"<p>more</p>" * 10_000)
            if sent is not None:
                sent.append(110_000)

    return answer


def test_each_fault_has_its_own_code(serve, crawl):
    def dripping(request):
        request.stream.write(HEAD + b"\r\n")
        while not site.closing.wait(0.1):
            request.stream.write(b".")

    faults = {
        "/silent": (lambda _: site.closing.wait() and None, None, "timeout"),
        "/dripping": (dripping, 200, "timeout"),
        "/endless": (endless(HEAD), 200, "too-large"),
        "/oversized": (raw(HEAD + b"Content-Length: 999999999\r\n\r\n"), 200, "too-large"),
        "/bomb": (Answer(gzip.compress(bytes(limits.PAGE_BYTES * 2)), headers=GZIP), 200, "over-compressed"),
        "/cut": (raw(HEAD + b"Content-Length: 999\r\n\r\n<p>half"), 200, "truncated"),
        "/cut-gzip": (Answer(gzip.compress(NOISE)[:2000], headers=GZIP), 200, "truncated"),
        "/not-gzip": (Answer(b"<p>plain", headers=GZIP), 200, "bad-encoding"),
        "/dropped": (lambda _: None, None, "connection"),
        "/not-http": (raw(b"SSH-2.0-OpenSSH\r\n\r\n"), None, "protocol"),
    }
    sound = {
        "/zipped": Answer(gzip.compress(b"<title>Zipped</title>text"), headers=GZIP),
        "/long-header": page(headers=(("Content-Security-Policy", "x" * 50_000),)),
    }
    site = serve({"/": page(*faults, *sound)} | {path: fault[0] for path, fault in faults.items()} | sound)
    result = crawl(site, timeout=2, workers=1)
    assert {path: (result.pages[path]["status"], result.pages[path]["error"]) for path in faults} == {
        path: fault[1:] for path, fault in faults.items()
    }
    assert result.listed == {"/", *sound}


def test_a_body_that_is_not_parsed_is_not_downloaded(crawl):
    sent = []
    book, radio = (endless(HEAD.replace(b"text/html", media), sent) for media in (b"application/pdf", b"audio/mpeg"))
    result = crawl({"/": page("/book", "/radio"), "/book": book, "/radio": radio})
    assert result.listed == {"/", "/book"} and sum(sent) < 2 * limits.PAGE_BYTES
    assert (result.reasons, result.pages["/radio"]["error"]) == ({"/radio": "not-a-page"}, None)


def test_a_server_that_knows_a_url_only_as_it_is_linked(crawl):
    paths = ["/Caf%c3%a9", "/%7Ejoe/"]
    routes = {"/": page(*paths, "/~gone", body='<img src="/%7Ejoe/a.png" alt="">'), "/%7Ejoe/a.png": plain("")}
    result = crawl(hub(paths) | routes)
    assert result.listed == {"/", *paths} and result.found("broken-link") == {"/~gone"}
    assert not result.found("broken-resource")


def test_passing_failures_are_tried_again_and_lasting_ones_are_not(web, audit):
    site = web.serve({"/": page("/flaky", "/down", "/gone"), "/flaky": in_turn(plain("", 502), page())})
    site.routes["/down"] = plain("", 500)
    assert audit(site, retries=2).reasons == {"/down": "unavailable", "/gone": "gone"}
    assert [len(site.asked(path)) for path in ("/flaky", "/down", "/gone")] == [2, 3, 1]


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param("<p>" + "".join(f"<b x{n}>" for n in range(4000)) + "<p>x" * 8000, id="memory"),
        pytest.param("<div>" * 1_000_000, id="time"),
    ],
)
@pytest.mark.slow
def test_a_page_that_blows_up_the_parser(crawl, markup):
    paths = numbered("fine", 10)
    result = crawl(hub(paths, "/tangle") | {"/tangle": Answer(markup)}, workers=1)
    assert result.pages["/tangle"]["error"] == "parser-limit" and result.listed == {"/", *paths}


@pytest.mark.parametrize("bug", ["raises", "cannot be sent"])
def test_an_exception_is_the_error_of_its_page_and_is_logged(crawl, monkeypatch, caplog, bug):
    read = Extractor.read

    def read_with_bug(self, url, *more):
        if url.endswith("/cursed"):
            return 1 / 0 if bug == "raises" else ParseResult(PageData(200, title="\udce9"))
        return read(self, url, *more)

    monkeypatch.setattr(Extractor, "read", read_with_bug)
    result = crawl(hub(["/a", "/cursed", "/b"]))
    assert result.listed == {"/", "/a", "/b"} and result.pages["/cursed"]["error"] == "exception"
    assert "/cursed raised" in caplog.text and ("read_with_bug" if bug == "raises" else "Unicode") in caplog.text


def test_a_site_that_is_not_there(out):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(api.JobError, match="Connection refused"):
            api.crawl(f"http://127.0.0.1:{unheard.getsockname()[1]}/", api.Options(out=out, retries=0, workers=1))
    assert not (out / "sitemaps").exists()
