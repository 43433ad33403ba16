"""The runner's input, `Jobs`, and its output, `Outcomes`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Jobs:
    """Runs to make: their ids, and for each setting an array with an entry per run.

    Runs with different values of a float setting can share a batch. Any other setting, such as an
    integer or a name, may change the graph itself, so runs share a batch only if they agree on it.
    """

    runs: np.ndarray
    settings: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, rows: slice | np.ndarray) -> "Jobs":
        return Jobs(self.runs[rows], {name: v[rows] for name, v in self.settings.items()})

    @classmethod
    def joined(cls, parts: Sequence["Jobs"], order: Sequence[str] = ()) -> "Jobs":
        """The runs of all the parts, with the settings named in ``order`` first."""
        names = dict.fromkeys(name for name in order if name in parts[0].settings)
        names |= dict.fromkeys(parts[0].settings)
        settings = {name: np.concatenate([part.settings[name] for part in parts]) for name in names}
        return cls(np.concatenate([part.runs for part in parts]), settings)

    def row(self, index: int) -> dict[str, Any]:
        """One run's settings, as plain Python values."""
        return {name: values.item(index) for name, values in self.settings.items()}

    def shared(self) -> dict[str, Any]:
        """The settings that are not floats, from the first run. All runs of a group share them."""
        return {name: v.item(0) for name, v in self.settings.items() if v.dtype.kind != "f"}

    def groups(self) -> list["Jobs"]:
        """Split the runs into groups that agree on every setting that is not a float."""
        if not len(self):
            return []
        columns = [self.settings[name] for name in self.shared()]
        if not columns:
            return [self]
        # For speed, look up only the rows whose settings differ from those of the row before.
        firsts = np.flatnonzero(np.r_[True, np.any([v[1:] != v[:-1] for v in columns], axis=0)])
        numbers: dict[tuple[Any, ...], int] = {}
        keys = zip(*(values[firsts].tolist() for values in columns), strict=True)
        stretches = [numbers.setdefault(key, len(numbers)) for key in keys]
        group = np.repeat(stretches, np.diff(firsts, append=len(self)))
        ends = np.bincount(group).cumsum()
        return [self[rows] for rows in np.split(group.argsort(kind="stable"), ends[:-1])]


@dataclass(frozen=True)
class Outcomes:
    """Finished runs. Each measure is a float array whose first axis is the run.

    ``failures`` gives the reason, by run id, for each run that raised or diverged. A measure
    that such a run did not produce is NaN. If the runs could not be made in one loop, ``cuts`` has
    the id of the first run of each loop after the first.
    """

    runs: np.ndarray
    measures: Mapping[str, np.ndarray]
    failures: Mapping[int, str] = field(default_factory=dict)
    cuts: Sequence[int] = ()

    def values(self, name: str) -> np.ndarray:
        """One measure for all the runs. It is all NaN if every run failed."""
        return self.measures.get(name, np.full(len(self.runs), np.nan))

    @classmethod
    def failure(cls, run: int, error: BaseException) -> "Outcomes":
        return cls(np.array([run]), {}, {run: f"{type(error).__name__}: {error}"})

    @classmethod
    def checked(
        cls, runs: np.ndarray, measures: Mapping[str, Any], failures: Mapping[int, str]
    ) -> "Outcomes":
        """Make outcomes in which failed runs have NaN, and a non-finite measure is a failure."""
        reasons = {int(run): reason for run, reason in failures.items()}
        has_failed = np.isin(runs, list(reasons))
        arrays = {name: np.array(values, dtype=float) for name, values in measures.items()}
        for name, values in arrays.items():
            is_bad = ~np.isfinite(values)
            for run in runs[is_bad.reshape(len(runs), -1).any(axis=1)].tolist():
                reasons.setdefault(run, f"{name} is not finite")
            values[is_bad] = np.nan
            values[has_failed] = np.nan
        return cls(runs, arrays, reasons)

    @classmethod
    def gather(cls, runs: np.ndarray, parts: Sequence["Outcomes"]) -> "Outcomes":
        """Collect the outcomes of ``runs``, in that order, from parts that may hold others too."""
        order = np.argsort(runs)
        ordered = runs[order]
        measures: dict[str, np.ndarray] = {}
        failures: dict[int, str] = {}
        for part in parts:
            places = np.searchsorted(ordered, part.runs).clip(max=len(runs) - 1)
            is_wanted = ordered[places] == part.runs
            if not is_wanted.any():
                continue
            for name, values in part.measures.items():
                if name not in measures:
                    measures[name] = np.full((len(runs), *values.shape[1:]), np.nan)
                measures[name][order[places[is_wanted]]] = values[is_wanted]
            if part.failures:
                wanted = set(part.runs[is_wanted].tolist())
                failures |= {run: why for run, why in part.failures.items() if run in wanted}
        return cls(runs, measures, dict(sorted(failures.items())))
