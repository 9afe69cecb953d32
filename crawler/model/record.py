"""The base of every frozen record."""

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """Records hold no cycles, so the collector need not track millions of them."""
