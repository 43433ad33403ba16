"""Saves finished runs in a folder's ``saved/``, with a NumPy archive for each batch."""

import json
import shutil
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.storage.folder import SAVED
from scenarios.storage.record import RECORD, read_record

_STRETCHES = "stretches"


class Store:
    """The saved batches of one results folder. Hold the folder's lock while adding to it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / SAVED
        self.record = read_record(folder) if (folder / RECORD).exists() else {}
        self._studies = [self.record.get("digest"), *self.record.get("earlier_digests", ())]

    def add(self, jobs: Jobs, outcomes: Outcomes, steps: int | None = None) -> None:
        """Save a batch atomically. With ``steps``, the outcomes are from only the first steps."""
        names = {name: v.tolist() for name, v in jobs.settings.items() if v.dtype == object}
        numbers = {name: v for name, v in jobs.settings.items() if name not in names}
        header = {
            "study": self._studies[0],
            "steps": steps,
            "numbers": list(numbers),
            "names": names,
            "measures": list(outcomes.measures),
            "failures": outcomes.failures,
            "cuts": list(outcomes.cuts),
        }
        home = self.path / _STRETCHES if steps else self.path
        home.mkdir(parents=True, exist_ok=True)
        draft = home / "draft"
        try:
            with draft.open("wb") as file:
                arrays = [*numbers.values(), *outcomes.measures.values()]
                np.savez(file, *arrays, runs=jobs.runs, header=json.dumps(header).encode())
            # No run is in two batches, so the first run's id is a unique name.
            draft.replace(home / f"{jobs.runs[0]}.npz")
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, batch: Jobs) -> None:
        (self.path / f"{batch.runs[0]}.npz").unlink(missing_ok=True)

    def clear(self) -> None:
        """Forget every run."""
        shutil.rmtree(self.path)

    def __iter__(self) -> Iterator[tuple[Jobs, Outcomes]]:
        return self.batches()

    def batches(self, run: int | None = None) -> Iterator[tuple[Jobs, Outcomes]]:
        """The saved batches, or only the one that holds ``run``."""
        return (batch[:2] for batch in self._archives(self.path, run))

    def stretches(self) -> Iterator[tuple[Jobs, Outcomes, int]]:
        """The recorded first stretches of long runs: the jobs, their outcomes and their steps."""
        return self._archives(self.path / _STRETCHES, None)

    def _archives(self, home: Path, run: int | None) -> Iterator[tuple[Jobs, Outcomes, int]]:
        """Read a folder's archives. Skip damaged ones and other studies', whose runs are remade."""
        for file in sorted(home.glob("*.npz")):
            with file.open("rb") as stream:
                try:
                    batch = self._read(ZipFile(stream), run)
                except MemoryError:
                    raise
                except Exception:  # zipfile has a different error for each field that is wrong
                    continue
            if batch:
                yield batch

    def _read(self, archive: ZipFile, run: int | None) -> tuple[Jobs, Outcomes, int] | None:
        def array(name: str) -> np.ndarray:
            # Read the whole entry, so that its checksum is tested. np.load(archive) may stop early.
            return np.load(BytesIO(archive.read(f"{name}.npy")))

        runs = array("runs")
        if run is not None and run not in runs:
            return None
        header = json.loads(array("header").item())
        if header.get("study", self._studies[0]) not in self._studies:
            return None
        numbers = header["numbers"]
        settings = {name: array(f"arr_{i}") for i, name in enumerate(numbers)}
        settings |= {name: np.array(v, dtype=object) for name, v in header["names"].items()}
        measures = {n: array(f"arr_{i}") for i, n in enumerate(header["measures"], len(numbers))}
        failures = {int(run): reason for run, reason in header["failures"].items()}
        outcomes = Outcomes(runs, measures, failures, header.get("cuts", ()))
        return Jobs(runs, settings), outcomes, header.get("steps")
