"""Columns: numpy arrays with one value for each URL id. A million URLs take megabytes so, and gigabytes as objects."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value", bound=np.generic)
Flags = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Numbers = NDArray[np.uint32]  # URL ids, counts, or seconds since the epoch; 0 is none
Hashes = NDArray[np.uint64]


def ids_of(flags: Flags) -> Numbers:
    return np.flatnonzero(flags).astype(np.uint32)


def flags_at(ids: Iterable[int], size: int) -> Flags:
    flags = np.zeros(size, np.bool_)
    flags[np.fromiter(ids, np.uint32)] = True
    return flags


def is_among(values: NDArray[Value], ordered: NDArray[Value]) -> Flags:
    """np.isin for a set that is sorted already. That would sort both, in a copy."""
    found: Flags = ordered.searchsorted(values, "left") < ordered.searchsorted(values, "right")
    return found


def column_of(packed: bytes, kind: type[Value], size: int) -> NDArray[Value]:
    """A stored column, with zeros for the URLs that were given ids since it was packed."""
    stored = np.frombuffer(packed, kind)[:size]
    return np.concatenate([stored, np.zeros(size - len(stored), kind)])
