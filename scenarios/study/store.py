"""Finished runs, saved as they come: a NumPy archive per batch in a folder's ``saved/``."""

import json
import platform
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np

from scenarios.study.jobs import Jobs, Outcomes


def library_versions(*libraries: str) -> dict[str, str]:
    """The versions to record beside results."""
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


class Store:
    """The saved batches of one results folder. Whoever adds to it holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "saved"

    def add(self, jobs: Jobs, outcomes: Outcomes) -> None:
        """Save a batch, whole or not at all."""
        names = {name: v.tolist() for name, v in jobs.settings.items() if v.dtype == object}
        numbers = {name: v for name, v in jobs.settings.items() if name not in names}
        header = {
            "numbers": list(numbers),
            "names": names,
            "measures": list(outcomes.measures),
            "failures": outcomes.failures,
        }
        self.path.mkdir(exist_ok=True)
        draft = self.path / "draft"
        try:
            with draft.open("wb") as file:
                arrays = [*numbers.values(), *outcomes.measures.values()]
                np.savez(file, *arrays, runs=jobs.runs, header=json.dumps(header).encode())
            # No run is in two batches, so its id names a batch.
            draft.replace(self.path / f"{jobs.runs[0]}.npz")
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def resumable(self) -> Iterator[None]:
        """Tell whoever interrupts the block that nothing is lost."""
        try:
            yield
        except (KeyboardInterrupt, OSError) as error:
            folder = self.path.parent
            error.add_note(f"Finished runs are kept in {folder}; the same command goes on.")
            raise

    def clear(self) -> None:
        """Forget every run."""
        shutil.rmtree(self.path)

    def __iter__(self) -> Iterator[tuple[Jobs, Outcomes]]:
        """The saved batches. One that a power cut has damaged is skipped, and so made again."""
        for file in sorted(self.path.glob("*.npz")):
            try:
                with file.open("rb") as stream, np.load(stream) as archive:
                    header, runs = json.loads(archive["header"].item()), archive["runs"]
                    arrays = iter([archive[f"arr_{i}"] for i in range(len(archive) - 2)])
            except (zipfile.BadZipFile, EOFError, ValueError):
                continue
            settings = {name: next(arrays) for name in header["numbers"]}
            settings |= {name: np.array(v, dtype=object) for name, v in header["names"].items()}
            measures = {name: next(arrays) for name in header["measures"]}
            failures = {int(run): reason for run, reason in header["failures"].items()}
            yield Jobs(runs, settings), Outcomes(runs, measures, failures)
