"""The event loop that every process runs on."""

import asyncio
import sys
import threading
from collections.abc import AsyncGenerator, Awaitable, Coroutine, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
_STOP_SECONDS = 0.05  # between checks of a thread's request to stop, which a loop cannot await. Too short to notice


def _runner() -> asyncio.Runner:
    if sys.platform == "win32":
        return asyncio.Runner()
    import uvloop

    return asyncio.Runner(loop_factory=uvloop.new_event_loop)


def run(work: Coroutine[Any, Any, T], stop: threading.Event | None = None) -> T:
    """Run to the end on a new loop. Another thread can cancel the work by setting `stop`."""

    async def watched() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def check_stop() -> None:
            if stop and task and stop.is_set():
                task.cancel()
            elif stop:
                loop.call_later(_STOP_SECONDS, check_stop)

        check_stop()
        return await work

    with _runner() as runner:
        return runner.run(watched())


def iterate(items: AsyncGenerator[T]) -> Iterator[T]:
    """An async generator as a plain one. The loop runs only while an item is awaited."""
    taken: list[T] = []

    async def step() -> bool:
        async for item in items:
            taken.append(item)
            return True
        return False

    async def close() -> None:
        await items.aclose()

    with _runner() as runner:
        try:
            while runner.run(step()):
                yield taken.pop()
        finally:  # left to the loop, nested generators would be closed all at once
            runner.run(close())


async def together(work: Iterable[Awaitable[None]]) -> None:
    """Like `gather`, but nothing is left running when one of them fails."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
