"""Other processes that make runs: this machine's, or those of a Dask cluster."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from time import perf_counter

import cloudpickle

from scenarios.command import PACKAGES, UsageError
from scenarios.report.wording import listed
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.recipes import Progress, Runnable, source_digest
from streams.loop import usable_cores

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Pool:
    """An executor that has a recipe to run. ``slots()`` is how many batches it can run now."""

    executor: Executor
    slots: Callable[[], int]
    payload: bytes
    release: str | None = None
    # A folder in which each worker notes the run that it is making, in case it crashes.
    notes: Path | None = None

    def submit(self, batch: Jobs, seed: int) -> Future[tuple[Outcomes, float]]:
        """Start a batch. The result comes with the seconds that it took."""
        return self.executor.submit(_work, self.payload, self.release, self.notes, batch, seed)


@contextmanager
def local_pool(recipe: Runnable, workers: int | None) -> Iterator[Pool]:
    """Fresh processes, so that none holds a module from before an edit."""
    from loky import BrokenProcessPool, ProcessPoolExecutor
    from loky.backend import get_context

    payload, size = _pack(recipe), workers or usable_cores()
    lifeline, parents_end = get_context().Pipe(duplex=False)
    executor = ProcessPoolExecutor(size, initializer=_follow_parent, initargs=(lifeline,))
    notes = TemporaryDirectory(ignore_cleanup_errors=True)
    try:
        yield Pool(executor, lambda: size, payload, notes=Path(notes.name))
        executor.shutdown()  # gently, so that workers flush what they printed
    except BrokenProcessPool:
        noted = (
            file.read_bytes().partition(b"\n")[0].decode() for file in Path(notes.name).iterdir()
        )
        raise UsageError(
            "a worker process died: a run crashed, or memory ran out. "
            f"Under way: {listed(sorted(filter(None, noted)), size) or 'no run'}"
        ) from None
    finally:
        executor.shutdown(kill_workers=True)
        parents_end.close()
        lifeline.close()
        notes.cleanup()


def _follow_parent(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it was killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def cluster_pool(recipe: Runnable, address: str) -> Iterator[Pool]:
    """The workers of a Dask scheduler, which itself repeats the batches of one that dies."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--scheduler needs Dask: pip install ".[dask]"') from None

    with _own_modules_by_value():
        payload = _pack(recipe)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--scheduler {address} cannot be reached: {error}") from None
    with client:
        try:
            # With no workers yet, one waiting batch is what makes an adaptive cluster grow.
            executor = client.get_executor(pure=False)
            yield Pool(
                executor,
                lambda: sum(client.nthreads().values()) or 1,
                payload,
                source_digest(*PACKAGES),
            )
        except KilledWorker:
            raise UsageError("one batch of runs killed every Dask worker that tried it") from None
        except CancelledError:
            raise UsageError(f"the connection to --scheduler {address} was lost") from None


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """The modules beside the user's study or script travel with it, since workers lack them."""
    home = Path(sys.path[0]).resolve()
    skipped = PACKAGES | cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name not in skipped
        and Path(getattr(module, "__file__", None) or "").resolve()
        in (home / f"{name}.py", home / name / "__init__.py")
    ]
    with ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _pack(recipe: Runnable) -> bytes:
    try:
        return cloudpickle.dumps(recipe)
    except Exception as error:
        raise UsageError(
            f"the study cannot be sent to other processes ({error}). "
            "Make that object inside the function, or use --workers 1."
        ) from None


_unpack = lru_cache(maxsize=4)(cloudpickle.loads)


def _work(
    payload: bytes, release: str | None, notes: Path | None, batch: Jobs, seed: int
) -> tuple[Outcomes, float]:
    if release and release != source_digest(*PACKAGES):
        raise UsageError("a worker has another version of curiosity-streams; update and restart it")
    recipe = _unpack(payload)
    start = perf_counter()
    with _noting(notes, batch) as progress:
        return recipe.simulate(batch, seed, progress=progress), perf_counter() - start


@contextmanager
def _noting(folder: Path | None, batch: Jobs) -> Iterator[Progress]:
    """Keep the run under way on the first line of this process's file."""
    if folder is None:
        yield lambda done: None
        return
    with (folder / str(os.getpid())).open("wb", buffering=0) as file:

        def note(done: float) -> None:
            index = int(done)
            run = f"run {batch.runs[index]}, at {batch.row(index)}" if index < len(batch) else ""
            file.seek(0)
            file.write(f"{run}\n".encode())

        note(0)
        yield note
