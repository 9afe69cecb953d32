"""64-bit fingerprints, and a table of them that a million URLs fit in."""

from array import array
from collections.abc import Iterable

from msgspec import msgpack
from xxhash import xxh3_64_intdigest


def key_of(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


def key_of_records(*parts: object) -> int:
    return xxh3_64_intdigest(msgpack.encode(parts)) >> 1  # SQLite's integers are signed


def keys_of(texts: Iterable[str]) -> Iterable[int]:
    return map(xxh3_64_intdigest, map(str.encode, texts))


def zeros(typecode: str, size: int) -> "array[int]":
    return array(typecode, [0]) * size


class KeyTable:
    """Maps fingerprints to positive 32-bit numbers. A million take 25 MB here, and 106 MB in a dict.

    It is a hash table with linear probing, in which the value 0 marks an empty slot. At most half of the slots are
    taken, so every probe ends at an empty one.
    """

    def __init__(self, expected: int = 0) -> None:
        slots = 1 << (2 * max(expected, 511)).bit_length()  # a power of two, so that a mask picks the slot
        self._keys, self._values = zeros("Q", slots), zeros("I", slots)
        self._count = 0

    def lookup(self, wanted: Iterable[int]) -> list[int]:
        """The value of each key, or 0 where there is none."""
        keys, values, mask = self._keys, self._values, len(self._keys) - 1
        found = []
        for key in wanted:
            slot = key & mask
            while keys[slot] != key and values[slot]:
                slot = (slot + 1) & mask
            found.append(values[slot])
        return found

    def claim(self, key: int, value: int = 1) -> int:
        """The value that the key already has. If it has none, it takes `value` and the answer is 0."""
        keys, values, mask = self._keys, self._values, len(self._keys) - 1
        slot = key & mask
        while values[slot]:
            if keys[slot] == key:
                return values[slot]
            slot = (slot + 1) & mask
        keys[slot], values[slot] = key, value
        self._count += 1
        if self._count * 2 > mask:
            self._grow()
        return 0

    def _grow(self) -> None:
        entries, size = zip(self._keys, self._values), len(self._keys) * 2
        self._keys, self._values, self._count = zeros("Q", size), zeros("I", size), 0
        for key, value in entries:
            if value:
                self.claim(key, value)
