"""Ctrl-C, `systemctl stop` and a closed terminal all end a command in the same way, so that it leaves its status."""

import atexit
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_OTHER_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_AFTER_FINALISER_SECONDS = 0.01  # a signal that is raised at once would land in the same finaliser


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def install() -> None:
    sys.unraisablehook = _interrupt_again
    if _is_main_thread():
        for number in _OTHER_SIGNALS:
            if signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
                signal.signal(number, _as_ctrl_c)
        atexit.register(_ignore_all)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and the run would go on to publish."""
    if lost.exc_type is KeyboardInterrupt:
        again = threading.Timer(_AFTER_FINALISER_SECONDS, signal.raise_signal, [signal.SIGINT])
        again.daemon = True
        again.start()
    else:
        sys.__unraisablehook__(lost)


def _as_ctrl_c(number: int, frame: FrameType | None) -> None:
    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(signal.SIGINT, frame)
    else:
        raise KeyboardInterrupt


def _ignore_all() -> None:
    """The command is over, and its exit code stands."""
    for number in (signal.SIGINT, *_OTHER_SIGNALS):
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def point_of_no_return() -> Iterator[Callable[[], None]]:
    """Gives a function to call before published files are replaced. From then on, only a second signal stops the block.

    Otherwise a command could change the sitemaps, and yet say that it was interrupted and published nothing.
    """
    before = signal.getsignal(signal.SIGINT)

    def let_finish(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, before)

    def commit() -> None:
        if _is_main_thread():
            signal.signal(signal.SIGINT, let_finish)

    try:
        yield commit
    finally:
        if signal.getsignal(signal.SIGINT) is let_finish:
            signal.signal(signal.SIGINT, before)
