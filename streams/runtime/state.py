"""The memory of a batch of runs, and snapshots of it."""

import mmap
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property
from math import copysign
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.binding import Slot
from streams.graph.episodes import LENGTH
from streams.graph.faults import FAILED, FAULTS, REASON_BITS, Faults, may_be_infinite, run_lengths
from streams.graph.layout import FAULT_ROW, Layout, Place
from streams.step import per_run

_FLAGS = Place(FAULT_ROW, int, (), shared=False)
LARGE_RUN = 2**19
"""A run with more cells than this seldom writes them all, so its memory is claimed on demand."""
KEPT_CELLS = 4096
"""A private table larger than this is not copied for an event that is held past its step."""


class State:
    """The cells that a `Layout` describes. Spare lanes of the last tile repeat the last run.

    `steps` is the length of a run, or 0 if that is not known. A short run touches few cells of a
    large table, so memory is then claimed only where it is written. A resumed run writes them all.
    """

    def __init__(
        self, layout: Layout, ids: np.ndarray, faults: Faults, steps: int, is_resumed: bool = False
    ) -> None:
        self.layout, self.ids, self.faults = layout, ids, faults
        count = layout.tiles * layout.rows * layout.width
        is_brief = 0 < 8 * steps < layout.rows and count > LARGE_RUN
        sparse = (layout.rows > LARGE_RUN or is_brief) and not is_resumed
        self.cells = _zeros(count, sparse).reshape(layout.tiles, layout.rows, layout.width)
        self.shared = np.zeros(layout.shared_cells + 1, np.int64)
        """The last cell, unless 0, tells kernels not to look for divergence as they return."""
        self.spare = layout.tiles * layout.width - len(ids)
        self.places = {FAULTS: _FLAGS, **layout.places}
        self.views = _Views(self.places, self.cells, self.shared, layout.initial)
        self._keeps_all = layout.rows <= KEPT_CELLS
        self._snapshot: weakref.ref[Snapshot] | None = None
        self.settings = {
            key: np.full(len(ids), layout.initial[key], layout.places[key].kind)
            for key in layout.steered
        }
        """The values in the steered cells, by run. Snapshots hold on to an old dict."""
        self.first_steps: np.ndarray | None = None
        """The step at which each run was resumed, if they may differ."""
        self.saver: Callable[..., Any] | None = None
        """Makes a checkpoint from an event and its snapshot."""
        self._write_first_values()

    def _write_first_values(self) -> None:
        floats = self.shared.view(np.float64)
        for key, value in self.layout.initial.items():
            place = self.places[key]
            if type(value) is not np.ndarray:
                if not value and copysign(1, value) > 0:  # the cells are 0 already
                    continue
                value = np.asarray(value)
            if place.in_place:
                self.shared[place.offset] = value.ctypes.data
            elif value.ndim > len(place.shape):
                self.write(key, value)
            elif place.kind is float and place.shared and not place.shape:
                floats[place.offset] = value
            elif place.shared or value.tobytes().strip(b"\0"):  # untouched pages cost no memory
                self.views[key][...] = value

    @cached_property
    def _kept(self) -> list[str]:
        """The fields of which a snapshot gets a copy, if it is held while the state moves on."""
        return [
            key
            for key, place in self.places.items()
            if not place.shared and (place.cells <= KEPT_CELLS or _is_public(key, self.layout))
        ]

    def lane(self, key: str, index: int) -> np.ndarray:
        """A writable view of one run's cells."""
        view = self.views[key]
        if self.places[key].shared:
            return view
        return view[index // self.layout.width, index % self.layout.width, ...]

    def column(self, key: str) -> np.ndarray | None:
        """A number's cells as one writable array, or None if the layout allows no such view."""
        place = self.places.get(key)
        if place is None or place.shape or place.shared or self.spare:
            return None
        if self.layout.tiles > 1 and self.layout.width > 1:
            return None
        return self.views[key].reshape(-1, copy=False)

    def write(self, key: str, values: np.ndarray) -> None:
        place = self.places[key]
        if values.shape[1:] != place.shape:
            raise GraphError(
                f"{key} must have shape {place.shape} per run, not {values.shape[1:]}."
            )
        if values.dtype != place.dtype and not np.can_cast(values.dtype, place.kind, "same_kind"):
            raise GraphError(f"{key} holds {place.kind.__name__}, but was given {values.dtype}.")
        if place.shared:
            self.release()
            self.views[key][...] = values[0]
            self.settings = self.settings | {
                key: per_run(key, values.astype(place.kind), len(self.ids))
            }
        else:
            self.spread(self.views[key], values)

    def spread(self, lanes: np.ndarray, values: np.ndarray) -> None:
        """Puts an entry per run into a `[tile, lane, ...]` view."""
        self.release()
        if self.spare:
            used = self.layout.width - self.spare
            lanes[-1, :used], lanes[-1, used:] = values[-used:], values[-1]
            lanes, values = lanes[:-1], values[:-used]
        lanes[...] = values.reshape(lanes.shape)

    def flag(self, failed: np.ndarray, t: int, code: int) -> int:
        """Records a failure at step `t` for those of the `failed` runs that have none yet."""
        flags = self.views[FAULTS]
        before = flags.reshape(-1)[: len(failed)]
        lengths = self.snapshot().lengths()  # a fault that is found late belongs to the run's steps
        when = t if lengths is None else np.where(lengths, lengths - 1, t)
        self.spread(flags, np.where(failed & (before == 0), when << REASON_BITS | code, before))
        return FAILED if failed.any() else 0

    def flag_divergence(
        self, checks: Iterable[tuple[Slot, int]], t: int, read: Callable[[str], Any] | None = None
    ) -> int:
        """Fails each run that has NaN or infinity in one of the slots, with that slot's code.

        `read` gives a slot's values by its key, if they may lie outside this state.
        """
        status = 0
        for slot, code in checks:
            values = (read or self.snapshot().read)(slot.key)
            wrong = np.isnan(values) if may_be_infinite(slot) else ~np.isfinite(values)
            if wrong.any():
                status = self.flag(wrong.reshape(-1, slot.cells).any(axis=1), t, code)
        return status

    def running_lanes(self) -> np.ndarray:
        """Whether each lane's run has neither ended nor failed, in a graph whose runs can end."""
        return (self.views[LENGTH] | self.views[FAULTS]).reshape(-1) == 0

    def move_lanes(self, sources: np.ndarray, targets: np.ndarray) -> None:
        """Copies whole runs from some lanes to others. Lanes are numbered through all tiles."""
        self.release()
        source, target = divmod(sources, self.layout.width), divmod(targets, self.layout.width)
        large = {key: place.offset for key, place in self.places.items() if place.pitch}
        small = self.cells[:, : min(large.values(), default=self.layout.rows)].swapaxes(1, 2)
        for lanes in (small, *(self.views[key] for key in large)):
            lanes[target] = lanes[source]

    def snapshot(self) -> "Snapshot":
        snapshot = self._snapshot() if self._snapshot else None
        if snapshot is None:
            snapshot = Snapshot(self)
            self._snapshot = weakref.ref(snapshot)
        return snapshot

    def release(self) -> None:
        """Call before the cells change: a snapshot that someone still holds gets its own copy."""
        if self._snapshot is not None:
            if (snapshot := self._snapshot()) is not None:
                snapshot.kept = (
                    self.cells.copy()
                    if self._keeps_all
                    else {key: self.views[key].copy() for key in self._kept}
                )
            self._snapshot = None


class _Views(dict[str, np.ndarray]):
    """Each field's cells, as `[tile, lane, ...]` unless shared. A view is made at its first use."""

    def __init__(
        self, places: dict[str, Place], cells: np.ndarray, shared: np.ndarray, data: dict[str, Any]
    ) -> None:
        self._places, self._cells, self._shared, self._data = places, cells, shared, data

    def __missing__(self, key: str) -> np.ndarray:
        place = self._places[key]
        if place.in_place:
            view = self._data[key]
        elif place.shared:
            cells = self._shared[place.offset : place.offset + place.cells]
            view = cells.view(place.dtype).reshape(place.shape)
        else:
            view = _by_lane(self._cells, place)
        return self.setdefault(key, view)


class Snapshot:
    """The state at one moment. It copies only the fields that are read, unless it is kept."""

    __slots__ = ("__weakref__", "kept", "settings", "state")

    def __init__(self, state: State) -> None:
        self.state, self.settings = state, state.settings
        self.kept: np.ndarray | dict[str, np.ndarray] | None = None

    def read(self, name: str, copy: bool = True, *, rows: np.ndarray | None = None) -> np.ndarray:
        """A field for all runs, or for those in some `rows`.

        Without `copy`, the array may be a view, which changes as the state does.
        """
        state = self.state
        place = state.places[name]
        if place.shared:
            setting = self.settings[name]
            return setting if rows is None else per_run("", setting[rows], len(rows))
        values = _by_run(state.views[name], rows, copy) if self.kept is None else None
        kept = self.kept  # read again: on another thread, the simulation may just have moved on
        if isinstance(kept, dict):
            values = _by_run(kept[name], rows, copy=False) if name in kept else None
        elif kept is not None:
            values = _by_run(_by_lane(kept, place), rows, copy=True)
        if values is None:
            raise GraphError(
                f"{name} is too large to be kept with past events. Read it as the event passes, "
                "as in ops.map(lambda step: step[name]), or log it."
            )
        if state.spare and rows is None:
            values = values[: -state.spare]
        if place.kind is not float:
            values = values.astype(place.kind, copy=False)
        values.setflags(write=False)
        return values

    def has(self, names: list[str]) -> bool:
        """Whether these fields can still be read."""
        return not isinstance(self.kept, dict) or {*self.kept, *self.settings} >= {*names}

    def checkpoint(self, event: Any, copy: bool) -> Any:
        assert self.state.saver is not None
        return self.state.saver(event, self, copy)

    def failures(self) -> dict[int, str]:
        return self.state.faults.explain(self.state.ids, self.read(FAULTS), self.read)

    def lengths(self) -> np.ndarray | None:
        can_end = LENGTH in self.state.places
        return run_lengths(self.read(LENGTH), self.read(FAULTS)) if can_end else None


def _is_public(key: str, layout: Layout) -> bool:
    """Whether it is a field, or belongs to a part that events show as one."""
    return "." not in key or key.partition(".")[0] in layout.shown


def _zeros(count: int, sparse: bool) -> np.ndarray:
    """Cells that begin on a cache line."""
    if sparse:  # NumPy asks for huge pages, of which one write claims 2 MB
        return np.frombuffer(mmap.mmap(-1, 8 * count, access=mmap.ACCESS_COPY), np.int64)
    raw = np.zeros(count + 8, np.int64)
    return raw[-raw.ctypes.data % 64 // 8 :][:count]


def _by_run(lanes: np.ndarray, rows: np.ndarray | None, copy: bool) -> np.ndarray:
    """A `[tile, lane, ...]` view as an array with an entry for each lane, or each of the `rows`."""
    if rows is not None:
        return lanes[divmod(rows, lanes.shape[1])]
    if copy and lanes.ndim == 2:
        return lanes.flatten()
    return (lanes.flatten() if copy else lanes).reshape(-1, *lanes.shape[2:])


def _by_lane(cells: np.ndarray, place: Place) -> np.ndarray:
    """A per-run field as a `[tile, lane, ...]` view."""
    if not place.shape:
        return cells[:, place.offset].view(place.dtype)
    rows = cells[:, place.offset : place.offset + (place.pitch or place.cells)].view(place.dtype)
    lanes = rows.reshape(len(cells), -1, place.pitch) if place.pitch else rows.swapaxes(1, 2)
    return lanes[..., : place.cells].reshape(len(cells), -1, *place.shape)
