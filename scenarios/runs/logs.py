"""Makes the logs in a study's graph cover all the study's runs.

A study makes its runs in many loops, and each loop would overwrite the log's file. So in each loop,
a stand-in takes the log's place and saves that batch's rows in a file of their own. At the end, the
user's log is opened once and given the rows of every batch.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from streams import Block, Environments, Tap, Write

_INDEX = "index.json"


class RowFile:
    """Saves the rows that one batch's logs record, as arrays in a zip file."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._written = archive, 0
        # For each block: the log that it is for, its number, and its columns' types and shapes.
        self.index: list[tuple[str, int, dict[str, Any]]] = []

    def add(self, log: str, block: Block) -> None:
        number, self._written = self._written, self._written + 1
        block = {name: c.astype(str) if c.dtype == object else c for name, c in block.items()}
        for place, column in enumerate(block.values()):
            with self._archive.open(f"{number}/{place}.npy", "w", force_zip64=True) as entry:
                np.save(entry, column)
        columns = {name: (column.dtype.str, column.shape[1:]) for name, column in block.items()}
        self.index.append((log, number, columns))


@contextmanager
def saving_rows(file: Path, logs: Sequence[Tap]) -> Iterator[RowFile]:
    """Yield a `RowFile`. Its index is written last, so only a complete file has one."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(file, "w") as archive:
        yield (rows := RowFile(archive))
        archive.writestr(_INDEX, json.dumps({"logs": _names(logs), "blocks": rows.index}))


def has_rows(file: Path, logs: Sequence[Tap]) -> bool:
    """Whether a batch's file is complete, and was saved for logs with the same choice of rows."""
    try:
        with ZipFile(file) as archive:
            return json.loads(archive.read(_INDEX))["logs"] == _names(logs)
    except (OSError, BadZipFile, KeyError):
        return False


def _names(logs: Sequence[Tap]) -> list[str]:
    return [repr((at, log.fields, log.runs, log.every)) for at, log in enumerate(logs)]


class _StandIn(Tap):
    """Replaces a user's log in one loop, and sends the log's rows to a `RowFile`."""

    def __init__(
        self, log: Tap, name: str, rows: RowFile, runs: list[int] | None, shift: int, stride: int
    ) -> None:
        lanes = runs and [(run - shift) * stride for run in runs]
        super().__init__(fields=log.fields, runs=lanes, every=log.every)
        self.choose, self.times = log.choose, log.times  # type: ignore[method-assign]
        self._name, self._rows, self._shift, self._stride = name, rows, shift, stride

    @contextmanager
    def open(self) -> Iterator[Write]:
        def write(block: dict[str, np.ndarray]) -> None:
            self._rows.add(self._name, {**block, "run": block["run"] // self._stride + self._shift})

        yield write


def with_stand_ins(
    operators: Sequence[Any], runs: np.ndarray, rows: RowFile | None, shift: int = 0
) -> list[Any]:
    """The operators, with each log replaced by a stand-in that writes to ``rows``.

    If ``rows`` is None, there are no stand-ins. Inside the loop, a run's id is its id minus
    ``shift``, but the saved rows have the original id. If a run has several environments, only the
    first is logged.
    """
    stride = Environments.among(operators) or 1
    names, replaced = iter(_names([each for each in operators if isinstance(each, Tap)])), []
    for each in operators:
        if not isinstance(each, Tap):
            replaced.append(each)
            continue
        if each.keeps and each.runs is None:  # a response may read its frame
            replaced.append(each)
        name, chosen = next(names), each.runs and np.intersect1d(each.runs, runs).tolist()
        if rows and chosen != []:
            chosen = chosen or (runs.tolist() if stride > 1 else None)
            replaced.append(_StandIn(each, name, rows, chosen, shift, stride))
    return replaced


@dataclass(frozen=True)
class SavedRows:
    """One batch's file of rows, the logs that the rows are for, and the ids of runs to skip."""

    file: Path
    logs: Sequence[Tap]
    unwanted: np.ndarray


def write_logs(batches: Iterable[SavedRows]) -> None:
    """Open each log once, and give it the rows of every batch."""
    shares: dict[Any, list[tuple[Tap, SavedRows, list[Any]]]] = {}
    for batch in batches:
        with ZipFile(batch.file) as archive:
            index = json.loads(archive.read(_INDEX))["blocks"]
        for name, log in zip(_names(batch.logs), batch.logs, strict=True):
            blocks = [(number, columns) for owner, number, columns in index if owner == name]
            shares.setdefault(_destination(log), []).append((log, batch, blocks))
    for found in shares.values():
        widest = _widest(columns for *_, blocks in found for _, columns in blocks)
        with found[0][0].open() as write:
            for _, batch, blocks in found:
                for block in _read(batch, blocks):
                    write(_padded(block, widest))


def _destination(log: Tap) -> Any:
    """A key that is equal for logs that write the same file, even if they are different objects."""
    names = (value for name, value in vars(log).items() if name not in ("every", "format"))
    paths = tuple(os.path.abspath(each) for each in names if isinstance(each, str | os.PathLike))
    return paths or id(log)


def _read(batch: SavedRows, blocks: list[Any]) -> Iterator[Block]:
    with ZipFile(batch.file) as archive:
        for number, names in blocks:
            block = {
                name: np.load(BytesIO(archive.read(f"{number}/{place}.npy")))
                for place, name in enumerate(names)
            }
            is_wanted = ~np.isin(block["run"], batch.unwanted)
            if is_wanted.all():
                yield block
            elif is_wanted.any():
                yield {name: column[is_wanted] for name, column in block.items()}


def _widest(blocks: Iterable[dict[str, Any]]) -> dict[str, tuple[np.dtype, tuple[int, ...]]]:
    """For each column, a type and a shape that can hold it in every block.

    Blocks can differ, because different agents have different fields.
    """
    layouts = list({json.dumps(columns): columns for columns in blocks}.values())
    widest = {}
    for name in {name: None for columns in layouts for name in columns}:
        kinds, shapes = zip(*(columns[name] for columns in layouts if name in columns), strict=True)
        has_gaps = len(shapes) < len(layouts) or any(shape != shapes[0] for shape in shapes)
        shape = tuple(map(max, zip(*shapes, strict=True)))
        widest[name] = np.result_type(*kinds, *[float] * has_gaps), shape
    return widest


def _padded(block: Block, widest: dict[str, tuple[np.dtype, tuple[int, ...]]]) -> Block:
    """The block, with NaN for the fields and cells that its graph lacks."""
    padded = {}
    for name, (kind, shape) in widest.items():
        column = block.get(name)
        if column is not None and column.shape[1:] == shape:
            padded[name] = column.astype(kind, copy=False)
            continue
        padded[name] = np.full((len(block["t"]), *shape), np.nan, kind)
        if column is not None:
            padded[name][tuple(map(slice, column.shape))] = column
    return padded
