"""Values kept for each URL are stored as packed arrays, indexed by URL id."""

from array import array

from crawler.keys import zeros

ID_BYTES = 4  # of a URL id in a packed array


def unpacked(typecode: str, data: bytes, size: int = 0) -> "array[int]":
    """An array, with zeros for the URLs that were numbered since it was packed."""
    values = array(typecode, data)
    values.extend(zeros(typecode, size - len(values)))
    return values
