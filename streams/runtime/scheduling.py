"""Drives a simulation from an Rx scheduler, and waits for a stream to end."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Event, Lock
from typing import Any, TypeVar

from reactivex import Observable, abc
from reactivex.disposable import Disposable
from reactivex.internal.exceptions import SequenceContainsNoElementsError
from reactivex.scheduler import CurrentThreadScheduler, ImmediateScheduler

from streams.errors import refuse_old_rx

T = TypeVar("T")
TURN = 64
"""The number of events that a loop emits before other work on its scheduler gets a turn."""


def drive(generate: Callable[[], Any]) -> Observable[Any]:
    """An Observable of a generator's values, where a None only ends the scheduler's turn.

    The generator is closed on disposal and on a subscriber's exception, which RxPY does not report.
    """

    def subscribe(
        observer: abc.ObserverBase[Any], given: abc.SchedulerBase | None = None
    ) -> abc.DisposableBase:
        scheduler = given or CurrentThreadScheduler.singleton()
        values, disposed, running = generate(), Event(), Lock()

        def emit() -> bool:
            try:
                value = next(values)
            except StopIteration:
                disposed.set()
                observer.on_completed()
                return False
            except Exception as error:
                disposed.set()
                observer.on_error(error)
                return False
            if value is not None:
                observer.on_next(value)
            return value is not None

        def turn(*_: Any) -> None:
            try:
                with running:
                    for _turn in range(TURN):
                        if disposed.is_set() or not emit():
                            break
            except BaseException:
                disposed.set()
                raise
            finally:
                if disposed.is_set():
                    dispose()

        def turns(*_: Any) -> None:
            turn()
            while isinstance(scheduler, ImmediateScheduler) and not disposed.is_set():
                turn()  # scheduling again would recurse
            if not disposed.is_set():
                scheduler.schedule(turns)

        def dispose() -> None:
            disposed.set()
            if running.acquire(blocking=False):  # else the turn in progress comes here at its end
                try:
                    values.close()
                finally:
                    running.release()

        scheduler.schedule(turns)
        return Disposable(dispose)

    return Observable(subscribe)


def run(source: Observable[T], scheduler: abc.SchedulerBase | None = None) -> T:
    """Subscribes, waits for the end and returns the last event. Ctrl-C disposes of the stream.

    A loop works on the `scheduler`, and by default on the calling thread.
    """
    refuse_old_rx(source)
    refuse_old_rx(scheduler)
    if scheduler is None and hasattr(source, "to_the_end"):
        with closing(source.to_the_end()) as events:
            last = deque((event for event in events if event is not None), maxlen=1)
    else:
        last = _awaited(source, scheduler)
    if not last:
        raise SequenceContainsNoElementsError("The stream ended without an event.")
    return last[0]


def _awaited(source: Observable[T], scheduler: abc.SchedulerBase | None) -> deque[T]:
    """Subscribes, and waits for the end. The result holds the last value, if there was one."""
    last: deque[T] = deque(maxlen=1)
    errors: list[Exception] = []
    subscriptions: list[abc.DisposableBase] = []
    ended = Event()

    def fail(error: Exception) -> None:
        errors.append(error)
        ended.set()

    source = source.last_only() if hasattr(source, "last_only") else source
    # Inside a subscriber the thread's scheduler is busy, and would never get to this stream.
    current = CurrentThreadScheduler.singleton()
    fresh = None if current.schedule_required() else CurrentThreadScheduler()
    try:
        (fresh or current).schedule(
            lambda *_: subscriptions.append(
                source.subscribe(last.append, fail, ended.set, scheduler=scheduler or fresh)
            )
        )
        while not ended.wait(0.1):  # on Windows an unlimited wait ignores Ctrl-C
            pass
    finally:
        for subscription in subscriptions:
            subscription.dispose()
    if errors:
        raise errors[0]
    return last
