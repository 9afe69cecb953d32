"""A MinHash sketch of a text. Two sketches agree in about the share of three-word phrases that the texts share.

One hash serves all bins (Li, Owen and Zhang, "One Permutation Hashing"), and each bin keeps one byte.
"""

import re

from xxhash import xxh3_64_intdigest as digest

from crawler.web.words import words_of

BINS = 128  # a byte each for every page. Fewer would make the estimate coarser
# Thai, Lao, Japanese and Chinese have no spaces, so each of their characters counts as a word.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u9fff]"
_FEWEST_WORDS = 20  # shorter texts are alike by chance
_MOST_WORDS = 20_000  # bounds the time for a huge page


def sketch_of(text: bytes) -> bytes:
    """Empty for a text that is too short to compare."""
    if not text.isascii():
        text = re.sub(_UNSPACED, r" \g<0> ", text.decode()[: 10 * _MOST_WORDS]).encode()
    words = words_of(text.replace(b"\0", b" "))[:_MOST_WORDS]
    if len(words) < _FEWEST_WORDS:
        return b""
    phrases = sorted(map(digest, map(b" ".join, zip(words, words[1:], words[2:]))), reverse=True)
    least = {phrase % BINS: phrase for phrase in phrases}  # the smallest hash in each bin, since it comes last
    # An empty bin borrows from the next filled one, so that short texts can be compared too.
    sketch = bytearray(BINS)
    borrowed = least[min(least)]
    for position in reversed(range(BINS)):
        borrowed = least.get(position, borrowed)
        sketch[position] = borrowed >> 8 & 0xFF  # the second byte, since the first chose the bin
    return bytes(sketch)
