"""Runs an agent along the recorded trials, for many subjects and parameter values in one call."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from scenarios.command import UsageError, unknown
from scenarios.fitting.definition import Agent
from scenarios.fitting.model import Model
from scenarios.fitting.trials import Trials
from sinks import LogFrame, LogLikelihood
from streams import Loop, closed_loop, formula, from_frame, parameters, run, with_parameters

TRANSITION = ("state", "action", "reward", "next_state", "next_action")
MOST_BYTES = 2**28
"""The memory for the runs of one call."""
ALL = np.array([0, 0])
"""An empty stretch of trials to leave out."""


@formula
def counted(t, log_probability, first=0, end=0):  # type: ignore[no-untyped-def]
    """The log-probability of a trial, unless it is in the stretch that is left out."""
    return 0.0 if first <= t < end else log_probability


class Scorer:
    """The log-likelihoods of one model. A run follows one learner, at one set of values."""

    def __init__(self, model: Model, workers: int | None = 1) -> None:
        self.model, self._workers, trials = model, workers, model.trials
        endings = [name for name in ("terminated", "truncated") if trials.frame[name].any()]
        table = {name: trials.column(name) for name in (*TRANSITION, *endings, *model.columns)}
        table["learner"] = trials.column("learner")
        self._players = from_frame(table, by="learner", sizes=trials.sizes).operators
        self._places = {each.name for each in parameters(self._players)}
        self._first_learners = np.searchsorted(trials.owners, np.arange(len(trials.subjects) + 1))
        self._offsets = trials.first_rows - trials.first_rows[self._first_learners[trials.owners]]
        self.reason = ""
        """Why the latest run failed, unless a choice had a probability of 0."""
        # A batch's width is part of its compiled code, so all calls keep that of a large batch.
        self._tile: int | None = None
        many = np.zeros(96, int)
        wide = self._loop(model.values(model.start[None])[many], many, LogLikelihood())
        self._tile, self._most = wide.layout.width, max(MOST_BYTES // wide.bytes_per_run, 1)

    def __call__(
        self, subjects: np.ndarray, values: np.ndarray, left_out: np.ndarray = ALL
    ) -> np.ndarray:
        """The log-likelihood of each of the subjects, at its row of parameter `values`.

        `left_out` gives each the first and the end of a stretch of trials that are learned from,
        but not scored. Where a run fails, the log-likelihood is minus infinity.
        """
        first, blocks = self._first_learners[subjects], np.diff(self._first_learners)[subjects]
        owners = np.arange(len(subjects)).repeat(blocks)
        learners = np.arange(len(owners)) + (first - blocks.cumsum() + blocks)[owners]
        stretches = np.broadcast_to(left_out, (len(subjects), 2))[owners]
        stretches = stretches - self._offsets[learners, None]
        # Runs of like lengths go side by side, so that none waits long for its neighbours.
        order = np.argsort(-self.model.trials.lengths[learners], kind="stable")
        scores = np.empty(len(owners))
        for runs in np.array_split(order, -(-len(order) // self._most)):
            padded = np.pad(runs, (0, _spare(len(runs))), "edge")
            found = self._score(values[owners[padded]], learners[padded], stretches[padded])
            scores[runs] = found[: len(runs)]
        return np.bincount(owners, scores)

    def _score(self, values: np.ndarray, learners: np.ndarray, left_out: np.ndarray) -> np.ndarray:
        kept = counted(first=left_out[:, 0], end=left_out[:, 1])
        last = run(self._loop(values, learners, kept, LogLikelihood(log_probability="counted")))
        scores = last.log_likelihood.copy()
        scores[list(last.failures)] = -np.inf
        reasons = (why for why in last.failures.values() if not why.startswith(kept.name))
        self.reason = next(reasons, self.reason)
        return scores

    def _loop(self, values: np.ndarray, learners: np.ndarray, *sinks: Any) -> Loop:
        trials = self.model.trials
        rows = {"Groups.first_row": trials.first_rows, "GroupEnd.rows": trials.lengths}
        places = {name: rows[name][learners] for name in self._places}
        return closed_loop(
            *with_parameters(self._players, places),
            *self.model.stages(values, learners),
            *sinks,
            runs=len(learners),
            steps=int(trials.lengths[learners].max()),
            sizes=trials.sizes,
            workers=self._workers,
            tile=self._tile,
            on_failure="flag",
        )

    def signals(self, values: np.ndarray) -> pd.DataFrame:
        """The probability of each choice, and the agent's signals, at each subject's values."""
        trials, names = self.model.trials, self.model.signals
        log = LogFrame(fields=["probability", "log_probability", *names])
        run(self._loop(values[trials.owners], np.arange(len(trials.owners)), log))
        rows = log.frame
        rows.index = trials.first_rows[rows["run"]] + rows["t"]
        rows = rows.drop(columns=["run", "t"]).reindex(trials.frame.index)
        rows.loc[trials.frame["is_cut"], rows.columns[2:]] = np.nan
        return rows


def _spare(runs: int) -> int:
    """Runs to add, so that few sizes of batch occur. Each new size is wired anew."""
    return -runs % (1 << max(runs.bit_length() - 3, 4) if runs < 2**10 else 64)


def log_likelihoods(trials: Trials, agent: Any, values: Mapping[str, Any]) -> np.ndarray:
    """Each subject's log-likelihood at given parameter values: numbers, or one for each subject."""
    model = Model(agent if isinstance(agent, Agent) else Agent(agent), trials, {})
    for name in values.keys() - set(model.names):
        raise unknown("parameter", name, model.names)
    subjects = np.arange(len(trials.subjects))
    table = np.empty((len(subjects), len(model.names)))
    for at, name in enumerate(model.names):
        if name not in values:
            raise UsageError(f"the parameter {name} needs a value")
        table[:, at], free = values[name], model.frees[at]
        if not ((free.low <= table[:, at]) & (table[:, at] <= free.high)).all():
            raise UsageError(f"{name} must be from {free.low:g} to {free.high:g}")
    return Scorer(model)(subjects, table)
