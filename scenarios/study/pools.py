"""Other processes that make runs: this machine's, or those of a Dask cluster."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import cloudpickle

from scenarios.command import PACKAGES, UsageError
from scenarios.study.batches import Made, Note, as_line, make_batch
from scenarios.study.jobs import Jobs
from scenarios.study.recipes import Recipe, source_digest

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Pool:
    """An executor that has a recipe to run. ``slots()`` is how many batches it can run now.

    In a worker, ``noting(batch)`` is where to say what is under way.
    """

    executor: Executor
    slots: Callable[[], int]
    payload: bytes
    noting: Callable[[Jobs], AbstractContextManager[Note]]
    release: str | None = None

    def submit(self, batch: Jobs, seed: int) -> Future[Made]:
        return self.executor.submit(_work, self.payload, self.release, self.noting, batch, seed)


@contextmanager
def local_pool(recipe: Recipe, processes: int) -> Iterator[Pool]:
    """Fresh processes, so that none holds a module from before an edit."""
    from loky import BrokenProcessPool, ProcessPoolExecutor
    from loky.backend import get_context

    payload = _pack(recipe)
    lifeline, parents_end = get_context().Pipe(duplex=False)
    executor = ProcessPoolExecutor(processes, initializer=_follow_parent, initargs=(lifeline,))
    notes = TemporaryDirectory(ignore_cleanup_errors=True)
    try:
        yield Pool(executor, lambda: processes, payload, partial(_noting_in, Path(notes.name)))
        executor.shutdown()  # gently, so that workers flush what they printed
    except BrokenProcessPool:
        files = Path(notes.name).iterdir()
        noted = [file.read_bytes().partition(b"\n")[0].decode() for file in files]
        raise _death("a worker process died", noted) from None
    finally:
        executor.shutdown(kill_workers=True)
        parents_end.close()
        lifeline.close()
        notes.cleanup()


def _death(what: str, noted: Iterable[str]) -> UsageError:
    runs = "; ".join(sorted(filter(None, noted))) or "no run"
    return UsageError(f"{what}: a run crashed, or memory ran out. Under way: {runs}")


@contextmanager
def _noting_in(folder: Path, batch: Jobs) -> Iterator[Note]:
    """On the first line of this process's file."""
    with (folder / str(os.getpid())).open("wb", buffering=0) as file:
        yield lambda text: (file.seek(0), file.write(as_line(text)))


@contextmanager
def _noting_at_scheduler(study: str, batch: Jobs) -> Iterator[Note]:
    """A note costs a round trip, so most are left out unless the batch has killed a worker."""
    from distributed import get_client

    client, key = get_client(), [study, str(batch.runs[0])]
    is_suspect = bool(client.get_metadata(key, ""))
    last = ""

    def note(text: str) -> None:
        nonlocal last
        if text != last and (is_suspect or not (text and last)):
            client.set_metadata(key, last := text)

    yield note


def _follow_parent(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it was killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def cluster_pool(recipe: Recipe, address: str) -> Iterator[Pool]:
    """The workers of a Dask scheduler, which itself repeats the batches of one that dies."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--scheduler needs Dask: pip install "curiosity-streams[dask]"') from None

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
                partial(_noting_at_scheduler, client.id),
                source_digest(*PACKAGES),
            )
        except KilledWorker:
            noted = client.get_metadata(client.id, {}).values()
            raise _death("each Dask worker that tried one batch died", noted) from None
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


def _pack(recipe: Recipe) -> bytes:
    try:
        return cloudpickle.dumps(recipe)
    except Exception as error:
        raise UsageError(
            f"the study cannot be sent to other processes ({error}). "
            "Make that object inside the function, or use --workers 1."
        ) from None


_unpack = lru_cache(maxsize=4)(cloudpickle.loads)


def _work(
    payload: bytes,
    release: str | None,
    noting: Callable[[Jobs], AbstractContextManager[Note]],
    batch: Jobs,
    seed: int,
) -> Made:
    if release and release != source_digest(*PACKAGES):
        raise UsageError("a worker has another version of curiosity-streams; update and restart it")
    with noting(batch) as note:
        return make_batch(_unpack(payload), batch, seed, note)
