"""The manifest's packed columns as numpy arrays."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from crawler.audit.result import Flags

T = TypeVar("T", bound=np.generic)


def column(packed: bytes, kind: type[T], size: int) -> NDArray[T]:
    """A column of `size` values, with zeros for the URLs that got their id since it was packed."""
    stored = np.frombuffer(packed, kind)[:size]
    values = np.zeros(size, kind)
    values[: len(stored)] = stored
    return values


def packed_ids(flags: Flags) -> bytes:
    return np.flatnonzero(flags).astype(np.uint32).tobytes()
