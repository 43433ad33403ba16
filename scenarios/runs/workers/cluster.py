"""The workers of a Dask cluster, which may or may not share the user's disk.

A worker that can see the results folder works in the user's own directory. Any other works in a
temporary one, and sends back with each batch the files that its runs wrote there.
"""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from uuid import uuid4

from scenarios.command import PACKAGES, UsageError
from scenarios.runs.recipe import Recipe
from scenarios.runs.workers.batches import Made, Note, Task, make_batch
from scenarios.runs.workers.parcel import Parcel
from scenarios.runs.workers.pools import Pool, death

_CONNECT_SECONDS = 10
_MOST_SUBFOLDERS = 1000
# A file in the results folder. A worker that can read it knows that it shares the user's disk.
_TOKEN = ".cluster"


@dataclass(frozen=True)
class _Order:
    """What a worker needs to know about a study. ``subfolders`` are in the user's directory."""

    id: str
    release: str
    parcel: Parcel
    folder: Path
    directory: Path
    subfolders: list[str]


@contextmanager
def cluster_pool(recipe: Recipe, folder: Path, address: str) -> Iterator[Pool]:
    """A pool of a Dask cluster's workers. If a worker dies, Dask gives its batches to another."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--scheduler needs Dask: pip install "curiosity-streams[dask]"') from None

    found = (str(each) for depth in ("[!.]*/", "[!.]*/[!.]*/") for each in Path().glob(depth))
    subfolders = list(islice(found, _MOST_SUBFOLDERS))
    order = _Order(
        uuid4().hex, source_digest(), Parcel(recipe, folder), folder, Path.cwd(), subfolders
    )
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--scheduler {address} cannot be reached: {error}") from None
    with client:
        try:
            (folder / _TOKEN).write_text(order.id)
            yield Pool(
                partial(client.get_executor(pure=False).submit, _work, order),
                # Offer one slot even with no workers: a waiting batch makes an adaptive cluster
                # grow.
                lambda: len(client.nthreads()) or 1,
                partial(_receive, order, {}),
            )
        except KilledWorker:
            noted = client.get_metadata(order.id, {}).values()
            raise death("each Dask worker that tried one batch died", noted) from None
        except CancelledError:
            raise UsageError(f"the connection to --scheduler {address} was lost") from None
        finally:
            (folder / _TOKEN).unlink(missing_ok=True)


@cache
def source_digest() -> str:
    """A digest of this project's source. A worker whose digest differs is refused."""
    root = Path(__file__).parents[3]
    files = (file for package in PACKAGES for file in (root / package).rglob("*.py"))
    return sha256(ascii(sorted(f.read_text(encoding="utf-8") for f in files)).encode()).hexdigest()


def _receive(order: _Order, writers: dict[Path, str], made: Made) -> Made:
    """Write the files that a worker sent back with a batch.

    If a run's file would overwrite a different file from another writer, the worker's name is added
    to the new file's name.
    """
    files = {order.folder / name: content for name, content in made.results_files.items()}
    for name, content in made.own_files.items():
        path = order.directory / name
        if path.is_file() and writers.get(path) != made.worker and path.read_bytes() != content:
            path = path.with_stem(f"{path.stem}.{made.worker}")
        writers[path], files[path] = made.worker, content
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(f"{path.name}.draft")).write_bytes(content)
        draft.replace(path)
    return replace(made, results_files={}, own_files={})


class _Workplace:
    """The directory and the results folder in which one worker makes one study's runs."""

    def __init__(self, order: _Order) -> None:
        self.id, self._name = order.id, f"worker-{uuid4().hex[:6]}"
        self._temporary = TemporaryDirectory(ignore_cleanup_errors=True)
        scratch = Path(self._temporary.name)
        self._is_shared = False
        with suppress(OSError):
            token = (order.folder / _TOKEN).read_text()
            self._is_shared = token == order.id and order.directory.is_dir()
        self.folder, self.directory = order.folder, order.directory
        if not self._is_shared:
            self.folder, self.directory = scratch / "results", scratch / "directory"
            self.folder.mkdir()
            _mirror(self.directory, order.subfolders)
        self._sent: dict[Path, int] = {}
        with chdir(self.directory):
            self.recipe = order.parcel.open(self.folder, scratch / "inputs")

    def with_files(self, made: Made) -> Made:
        if self._is_shared:
            return made
        files = self._written(self.folder), self._written(self.directory)
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        return Made(made.outcomes, made.seconds, self._name, *files)

    def _written(self, root: Path) -> dict[str, bytes]:
        files = {}
        for path in (Path(top, name) for top, _, names in os.walk(root) for name in names):
            if not path.is_symlink() and self._sent.get(path) != path.stat().st_mtime_ns:
                self._sent[path] = path.stat().st_mtime_ns
                files[path.relative_to(root).as_posix()] = path.read_bytes()
        return files


def _mirror(directory: Path, subfolders: list[str]) -> None:
    """Fill a new directory with the user's subfolders, empty, and links to this worker's files."""
    for name in (".", *subfolders):
        (directory / name).mkdir(parents=True, exist_ok=True)
    for name in (".", *subfolders):
        for each in Path(name).glob("*"):
            with suppress(OSError):  # it is one of the subfolders
                (directory / each).symlink_to(each.absolute())


# A process has one working directory and one set of modules, so its batches take turns.
_TURN = Lock()
_workplaces: list[_Workplace] = []


def _work(order: _Order, task: Task) -> Made:
    """Make one batch, with all the threads of this worker."""
    from distributed import get_worker

    if order.release != source_digest():
        raise UsageError("a worker has another version of curiosity-streams; update and restart it")
    with _TURN:
        if not _workplaces or _workplaces[0].id != order.id:
            _workplaces[:] = [_Workplace(order)]
        place, threads = _workplaces[0], get_worker().state.nthreads
        with chdir(place.directory):
            made = make_batch(place.recipe, task, place.folder, _noting(order, task), threads)
        return place.with_files(made)


def _noting(order: _Order, task: Task) -> Note:
    """A `Note` that stores its text on the scheduler.

    Each note costs a network round trip, so only a batch's first and last notes are sent, unless
    the batch has already killed a worker.
    """
    from distributed import get_client

    client, key = get_client(), [order.id, str(task.jobs.runs[0])]
    is_suspect = bool(client.get_metadata(key, ""))
    last = ""

    def note(text: str) -> None:
        nonlocal last
        if text != last and (is_suspect or not (text and last)):
            client.set_metadata(key, last := text)

    return note
