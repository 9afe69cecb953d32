"""What is read from one page: its blocks, its on-page facts and its sketch. No socket."""

import random

import pytest

from crawler.web.blocks import SUBSTANTIAL, blocks_of, key_of_block, letters_of, sentences_of
from crawler.web.onpage import count_words
from crawler.web.sketch import BINS, sketch_of
from extraction import read
from loopback import Answer, page, word


def blocks(path="/page", **parts):
    return set(blocks_of(read(page(**{"title": "Title"} | parts), path).prints))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("/tag/hats", "Nothing for “Hats”."), ("/tag/boots", "nothing for boots")),
        (("/%D1%88%D0%B0%D0%BF%D0%BA%D0%B8", "Нет: Шапки"), ("/x", "нет")),
        (("/2026/03", "Events 3/2026"), ("/2027/11", "Events 11/2027")),
        (("/a", 'Text<a href="/x">One label</a>'), ("/b", 'Text<a href="/y">Another</a>')),
        (("/aa", 'Text<img src="/pixel?page=%2Faa&v=1">'), ("/bb", 'Text<img src="/pixel?page=%2Fbb&v=1">')),
        (("/a", "Text" + "".join(f'<a href="/x"><img src="/{n}.jpg"></a>' for n in range(3))), ("/b", "Text")),
    ],
    ids=["echo", "escaped echo", "padded numbers", "link labels", "pixel", "thumbnails"],
)
def test_what_says_nothing_about_a_page_is_no_block(one, other):
    assert blocks(one[0], text=one[1]) == blocks(other[0], text=other[1])


@pytest.mark.parametrize(
    ("path", "text", "is_sentence"),
    [
        ("/a", "Roses want a sunny place and a deep, rich soil.", True),
        ("/a", "Розы любят солнечное место и глубокую почву.", True),
        ("/a", "バラは日当たりのよい場所と深い土を好みます。", True),
        ("/a", "Последнее сообщение от автора", False),
        ("/a", "Kirjoittanut Anna Virtanen maanantaina 2. maaliskuuta 2026", False),
        ("/a", "Roses want a sunny place and a deep, rich soil, and […]", False),
        ("/a", "1200 3400 5600 7800 9100 2300 4500 6700 8900 1011", False),
        ("/find?q=red+hats", "We are sorry, but nothing here matches red hats.", False),
        ("/red-hats", "We are sorry, but nothing here matches red boots.", True),
        ("/a", '<a href="/b">Roses want a sunny place and a deep, rich soil.</a>', False),
        ("/a", '<a name="b">Roses want a sunny place and a deep, rich soil.</a>', True),
        ("/a", "<textarea>Roses want a sunny place and a deep, rich soil.</textarea>", False),
    ],
)
def test_what_is_a_sentence(path, text, is_sentence):
    assert bool(sentences_of(read(page(text=text), path).prints)) is is_sentence


def test_a_teaser_has_the_key_of_the_text_that_it_cuts():
    text = "Roses want a sunny place and a deep, rich soil, and they flower from June until the first frost."
    whole, cut = (blocks_of(read(page(text=each)).prints)[-1] for each in (text, text[:50] + " …"))
    assert whole != cut and key_of_block(whole) == key_of_block(cut)


def test_a_picture_is_a_substantial_block_and_the_lazy_address_counts():
    pictures = [blocks(text=f'<img src="/blank.gif" data-src="/{name}.jpg">') for name in ("one", "two")]
    assert [letters_of(block) for block in pictures[0] ^ pictures[1]] == [SUBSTANTIAL] * 2


def test_the_frame_of_a_page_without_main_is_no_content():
    def framed(menu):
        return read(Answer(f"<title>T</title><header>{menu}</header><div class=sidebar>{menu}</div><p>Text")).prints

    assert framed("One") == framed("Two")


def test_any_markup_gives_at_most_the_sample():
    pieces = [
        "<p>",
        "<img src=a>",
        "<a href=b>",
        "</a>",
        "€",
        "$",
        "12",
        " ",
        "…",
        "\0",
        "年",
        "<time>",
        "x" * 400,
        "<h2>",
    ]
    for seed in range(300):
        generator = random.Random(seed)
        data = read(page(text="".join(generator.choices(pieces, k=generator.randrange(200)))), f"/{seed}")
        assert 1 <= len(blocks_of(data.prints)) <= 25


def test_on_page_facts():
    head = '<meta name="Description" content=" Roses  and ferns ">'
    data = read(page(head=head, text="<h1> </h1><h1>Our <b>garden</b></h1> <p>one two three</p>"))
    assert (data.description, data.h1, data.words, data.lang) == ("Roses and ferns", "Our garden", 5, "en")
    assert data.content_type == "text/html"
    bare = read(Answer('<h1><img src="/logo.png" alt="Acme"></h1><meta name=description content=" ">'))
    assert (bare.description, bare.h1, bare.words, bare.lang) == (None, "Acme", 0, None)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Don't stop - ever .", 3),
        ("Größe\u00a0zählt — ja", 3),
        ("нет слов", 2),
        ("庭の花 rose", 4),
        ("su\u00adper", 1),
        ("", 0),
    ],
)
def test_words_are_counted(text, count):
    assert count_words(text.encode()) == count


def test_extraction_takes_texts_and_attributes_from_anywhere():
    answer = page(
        "/a", text="<i class=price> 4.50 </i><i class=price>5</i>", head="<meta property=og:type content=item>"
    )
    rules = ["price=.price", "kind=meta[property='og:type']@content", "menu=nav a@href", "none=.price@id"]
    assert read(answer, extract=rules).extracted == (
        ("price", "4.50"),
        ("price", "5"),
        ("kind", "item"),
        ("menu", "/a"),
    )


@pytest.mark.parametrize("changed", [0, 30, 150, 300])
def test_sketches_agree_about_as_much_as_their_texts(changed):
    words = [word(n) for n in range(600)]
    one, other = (sketch_of(" ".join(words[start : start + 300]).encode()) for start in (0, changed))
    agreement = sum(a == b for a, b in zip(one, other)) / BINS
    assert agreement == pytest.approx((300 - changed) / (300 + changed), abs=0.12)


def test_adding_facts_changes_no_fingerprint():
    answer = page(text="Some words " * 20)
    assert read(answer).prints == read(answer, extract=["all=p"], sketches=True).prints


def test_a_response_that_is_the_same_as_the_stored_one_is_not_parsed():
    known = read(page("/a")).body_hash
    assert read(page("/a"), known_body=known).status == 304
    for changed in (page("/b"), page("/a", headers=(("X-Robots-Tag", "noindex"),))):
        assert read(changed, known_body=known).status == 200


def test_headings_and_extracted_values_read_as_they_are_shown():
    markup = (
        "<h1>Big<br>sa<b>le</b><style>a{}</style><svg><title>icon</title></svg></h1><table><tr><td>Size<td>2 m</table>"
    )
    data = read(page(text=markup + '<script id=data>{"a": 1}</script>'), extract=["row=tr", "data=#data"])
    assert (data.h1, data.extracted) == ("Big sale", (("row", "Size 2 m"), ("data", '{"a": 1}')))


def test_texts_without_spaces_can_be_compared():
    text = "".join(chr(0x4E00 + each) for each in random.Random(1).sample(range(5000), 300))
    one, other = sketch_of(text.encode()), sketch_of(("的" + text).encode())
    assert sum(a == b for a, b in zip(one, other)) > 0.9 * BINS


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<body><header>Menu</header><div role=navigation>Menu</div><p id=nav>Menu<p class='a footer'>Menu<p>One", 1),
        ("<body><p>Menu<div role=main>One two</div><div role=main>Three</div>", 2),
        ("<html role=banner><body>One two", 2),
    ],
)
def test_the_main_content_of_a_page_with_no_main_element(html, words):
    assert read(Answer(html)).words == words


def test_an_ignored_selector_that_matches_the_whole_page_removes_nothing():
    assert read(Answer("<html class=dark><p>One two"), ignore_selectors=[".dark"]).words == 2


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>un<b>usual</b> H<sub>2</sub>O <a href=/a>link</a>s</p>", 3),
        ("<b>one</b> <i>two</i><br>three<ul><li>four</li><li>five</li></ul>six<table><td>seven<td>eight</table>", 8),
        ("<p>React<!-- -->ive</p><script>no()</script><div><span>a</span></div><span>b</span>", 3),
    ],
)
def test_a_word_ends_at_a_block_and_not_at_an_inline_element(html, words):
    assert read(Answer(f"<main>{html}</main>")).words == words
