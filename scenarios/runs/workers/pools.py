"""Other processes of this machine that make runs."""

import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from scenarios.command import UsageError
from scenarios.runs.recipe import Recipe
from scenarios.runs.workers.batches import Made, Task, as_line, make_batch
from scenarios.runs.workers.parcel import Parcel


@dataclass(frozen=True)
class Pool:
    """Workers that have been given a recipe. ``slots()`` is how many batches they make at once.

    ``receive`` is called with each finished batch, and writes any files that came back with it.
    """

    submit: Callable[[Task], Future[Made]]
    slots: Callable[[], int]
    receive: Callable[[Made], Made] = lambda made: made


@contextmanager
def local_pool(recipe: Recipe, folder: Path, processes: int) -> Iterator[Pool]:
    """A pool of new processes. They are never reused, so none has an earlier study's modules."""
    from loky import BrokenProcessPool, ProcessPoolExecutor
    from loky.backend import get_context

    parcel = pickle.dumps(Parcel(recipe, folder))
    lifeline, parents_end = get_context().Pipe(duplex=False)
    executor = ProcessPoolExecutor(processes, initializer=_follow_parent, initargs=(lifeline,))
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)
    try:
        Path(scratch.name, "parcel").write_bytes(parcel)
        yield Pool(partial(executor.submit, _work, Path(scratch.name), folder), lambda: processes)
        executor.shutdown()  # gently, so that workers flush what they printed
    except BrokenProcessPool:
        files = Path(scratch.name).glob("*.note")
        noted = [file.read_bytes().partition(b"\n")[0].decode() for file in files]
        raise death("a worker process died", noted) from None
    finally:
        executor.shutdown(kill_workers=True)
        parents_end.close()
        lifeline.close()
        scratch.cleanup()


def death(what: str, noted: Iterable[str]) -> UsageError:
    runs = "; ".join(sorted(filter(None, noted))) or "no run"
    return UsageError(f"{what}: a run crashed, or memory ran out. Under way: {runs}")


def _follow_parent(lifeline: Connection) -> None:
    """Make this worker ignore Ctrl-C, and exit when its parent does, even if that is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@cache
def _recipe(scratch: Path, folder: Path) -> Recipe:
    return pickle.loads((scratch / "parcel").read_bytes()).open(folder, scratch / str(os.getpid()))


def _work(scratch: Path, folder: Path, task: Task) -> Made:
    """Make one batch, and keep a note of the runs under way in this process's own file."""
    recipe = _recipe(scratch, folder)
    with (scratch / f"{os.getpid()}.note").open("wb", buffering=0) as file:
        return make_batch(recipe, task, folder, lambda t: (file.seek(0), file.write(as_line(t))))
