"""The frozen records that stages pass on. Those in the store are part of its format: add fields with defaults."""

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """Records hold no cycles, so the collector need not track millions of them."""
