"""Makes Ctrl-C wait for a short piece of work that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def uninterrupted(may_hang: bool = True) -> Iterator[None]:
    """Delays Ctrl-C until the block ends. If the block `may_hang`, a second one does not wait.

    SIGTERM is delayed too, if the program handles it.
    """
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    usual: dict[int, Any] = {n: found for n in numbers if callable(found := signal.getsignal(n))}
    delayed: list[int] = []
    is_open = True

    def delay(number: int, frame: Any) -> None:
        if is_open and not (delayed and may_hang):
            delayed[:] = [number]
        else:
            delayed.clear()
            usual[number](number, frame)

    try:
        for number in usual:
            signal.signal(number, delay)
        yield
    finally:
        is_open = False
        for number, handler in usual.items():
            signal.signal(number, handler)
        for number in delayed:
            usual[number](number, None)
