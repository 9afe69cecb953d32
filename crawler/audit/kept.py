"""Some columns take a pass over every stored page, and seldom depend on an option. They are kept for `build`."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from msgspec.structs import asdict

from crawler import __version__
from crawler.keys import key_of_records
from crawler.model import Record
from crawler.store.crawl import Crawl
from crawler.store.state import Store

T = TypeVar("T", bound=Record)


def kept(store: Store, crawl: Crawl, kind: type[T], compute: Callable[[], T], *inputs: object) -> T:
    """`kind` is a record of columns. `inputs` is all that `compute` depends on besides the stored crawl."""
    key = key_of_records(__version__, kind.__struct_fields__, crawl.number, crawl.ended, store.urls.size, inputs)
    stored = store.columns.get(kind.__name__, key)
    if stored is not None:
        return kind(**{name: np.frombuffer(data, dtype) for name, dtype, data in stored})
    columns = compute()
    store.columns.put(kind.__name__, key, [(name, each.dtype.str, each.data) for name, each in asdict(columns).items()])
    return columns
