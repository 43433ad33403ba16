"""Lets fitted agents choose for themselves, in a domain or in a world estimated from the trials."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scenarios.command import UsageError
from scenarios.fitting.model import Model, fields
from scenarios.fitting.trials import Trials
from sinks import LogFrame
from streams import (
    Random,
    Role,
    Stage,
    Table,
    closed_loop,
    data,
    formula,
    memory,
    option,
    parameter,
    part,
    reads,
    run,
    size,
    writes,
)

Domain = Callable[[], Sequence[Any]]
NEAREST = 10
"""An outcome is drawn from this many recorded trials, those nearest in time."""
PATIENCE = 20
"""An agent gets so many times the longest recording's trials in which to finish its episodes."""


class RecordedWorld(Stage):
    """Answers an action as a recorded trial with the same state and action was answered.

    That trial is one of the learner's own, near in time, so the world changes as the learner's did.
    If the learner never tried the action there, it is anyone's. `keys` are sorted, and `rows` gives
    the trial of each. Episodes start where the learner's did.
    """

    trials: int = option(1)
    entries: int = option(1)
    states: int = size()
    actions: int = size()
    learner: int = parameter(0)
    first_row: int = parameter(0)
    length: int = parameter(1)
    keys: Table[int] = data("entries")
    rows: Table[int] = data("entries")
    rewards: Table = data("trials")
    origins: Table[int] = data("trials")
    destinations: Table[int] = data("trials")
    endings: Table[int] = data("trials")
    """1 where an episode terminated, and 2 where it was truncated."""
    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    terminated: bool = writes()
    truncated: bool = writes()
    start_row: int = memory()
    random: Random = part()

    def reset(self) -> None:
        self.next_state = self.origins[self.first_row + self.start_row]
        while self.start_row < self.length and not self.endings[self.first_row + self.start_row]:
            self.start_row += 1
        self.start_row = self.start_row + 1 if self.start_row + 1 < self.length else 0

    def find(self, key: int) -> int:
        """The number of keys below this one."""
        low, high = 0, self.entries
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.keys[middle] < key else (low, middle)
        return low

    def step(self) -> None:
        pooled = (self.state * self.actions + self.action) * self.trials
        own = pooled + (self.learner + 1) * self.states * self.actions * self.trials
        first, end = self.find(own), self.find(own + self.trials)
        if first < end:
            now = self.find(own + min(self.t, self.length - 1))
            first = max(first, min(now - NEAREST // 2, end - NEAREST))
            end = min(end, first + NEAREST)
        else:
            first, end = self.find(pooled), self.find(pooled + self.trials)
        self.reward, self.next_state = 0.0, self.state  # what nobody has tried does nothing
        self.terminated = self.truncated = False
        if first < end:
            row = self.rows[first + self.random.integer(end - first)]
            self.reward, self.next_state = self.rewards[row], self.destinations[row]
            self.terminated, self.truncated = self.endings[row] == 1, self.endings[row] == 2


class Replay(Stage):
    """Plays a further column of the learner's trials, and then stays at its last value."""

    trials: int = option(1)
    first_row: int = parameter(0)
    length: int = parameter(1)
    column: Table = data("trials")
    now: float = writes()
    coming: float = writes()

    def at(self, t: int) -> float:
        return self.column[self.first_row + min(t, self.length - 1)]

    def reset(self) -> None:
        self.now = self.coming = self.at(self.t)

    def step(self) -> None:
        self.now, self.coming = self.at(self.t), self.at(self.t + 1)


class WholeReplay(Replay):
    """The same for a column of whole numbers, which may index a table."""

    column: Table[int] = data("trials")  # type: ignore[assignment]
    now: int = writes()
    coming: int = writes()


@formula
def run_ended(t, episode: int, has_ended: bool, trials=1, episodes=1) -> bool:  # type: ignore[no-untyped-def]
    return t + 1 >= trials or episode + has_ended >= episodes


@formula
def has_ended(terminated: bool, truncated: bool) -> bool:
    return terminated or truncated


def unrelated_seed(seed: int) -> int:
    """A seed for simulations that are set beside recorded trials.

    The trials may have been simulated themselves, with this `seed`. With the same random numbers,
    each agent would repeat its subject's luck, and a fit would seem to recover more than it can.
    """
    return int(np.random.default_rng(seed).integers(2**63))


def simulated(
    model: Model,
    values: np.ndarray,
    subjects: np.ndarray,
    domain: Domain | None,
    seed: int,
    repeats: int = 1,
    until: str = "trials",
    workers: int | None = 1,
) -> pd.DataFrame:
    """The trials of each of the subjects' agents, `repeats` times. All subjects have `values`."""
    if until not in ("trials", "episodes"):
        raise UsageError(f'until is "trials" or "episodes", not {until!r}')
    trials = model.trials
    own = np.flatnonzero(np.isin(trials.owners, subjects))
    learners, repeat = np.tile(own, repeats), np.arange(repeats).repeat(len(own))
    place: dict[str, Any] = {
        "first_row": trials.first_rows[learners],
        "length": trials.lengths[learners],
    }
    world = list(domain()) if domain else [_recorded_world(trials, learners, place)]
    written = fields(world, Role.WRITES)
    world += [_never(name) for name in ("terminated", "truncated") if name not in written]
    for name in sorted({name.removeprefix("next_") for name in model.columns} - written.keys()):
        column = trials.column(name)
        kind = Replay if column.dtype.kind == "f" else WholeReplay
        ports: Any = {"now": name, "coming": f"next_{name}"}
        world.append(kind(trials=len(column), column=column, **place, **ports))
    steps, episodes = place["length"], place["length"] + 1
    if until == "episodes":
        steps = np.full(len(learners), PATIENCE * trials.lengths.max())
        episodes = trials.column("episode")[place["first_row"] + place["length"] - 1] + 1
    log = LogFrame(
        fields=["episode", "state", "action", "reward", "next_state", "terminated", "truncated"]
    )
    agent = model.stages(values[trials.owners[learners]], learners)
    ending = has_ended(), run_ended(trials=steps, episodes=episodes)
    ids = repeat * len(trials.owners) + learners
    loop = closed_loop(
        *world,
        *agent,
        *ending,
        log,
        runs=ids,
        steps=int(steps.max()),
        seed=seed,
        sizes={} if domain else trials.sizes,
        workers=workers,
    )
    if (actions := loop.batch.sizes["actions"]) != trials.sizes["actions"]:
        raise UsageError(
            f"the domain has {actions} actions, and the trials {trials.sizes['actions']}"
        )
    run(loop)
    return _beside_the_recording(log.frame, trials)


def as_trials(rows: pd.DataFrame, recorded: Trials) -> Trials:
    """The recording, with some subjects' trials replaced by as many simulated ones."""
    others = recorded.frame[~recorded.frame["learner"].isin(rows["learner"])]
    frame = pd.concat([others, rows.drop(columns="repeat")])
    frame = frame.sort_values("learner", kind="stable", ignore_index=True)
    states = max(recorded.sizes["states"], int(frame[["state", "next_state"]].max(axis=None)) + 1)
    return replace(recorded, frame=frame, sizes={**recorded.sizes, "states": states})


def _never(name: str) -> Stage:
    return formula(_no, writes=name)()


def _no() -> bool:
    return False


def _recorded_world(trials: Trials, learners: np.ndarray, place: dict[str, Any]) -> RecordedWorld:
    frame, count = trials.frame, len(trials.frame)
    rows = np.flatnonzero(~frame["is_cut"])
    pooled = (frame["state"] * trials.sizes["actions"] + frame["action"]).to_numpy() * count
    own = (frame["learner"].to_numpy() + 1) * trials.sizes["states"] * trials.sizes["actions"]
    times = np.arange(count) - trials.first_rows.repeat(trials.lengths)
    keys = np.concatenate([pooled[rows], (pooled + own * count + times)[rows]])
    order = np.argsort(keys, kind="stable")
    return RecordedWorld(
        trials=count,
        entries=len(keys),
        learner=learners,
        keys=keys[order],
        rows=np.tile(rows, 2)[order],
        rewards=frame["reward"],
        origins=frame["state"],
        destinations=frame["next_state"],
        endings=frame["terminated"] + 2 * frame["truncated"],
        **place,
    )


def _beside_the_recording(log: pd.DataFrame, trials: Trials) -> pd.DataFrame:
    """The log, with the subject and the further columns of the recorded trial at the same time."""
    log = log.sort_values(["run", "t"], ignore_index=True)
    repeat, learner = np.divmod(log["run"].to_numpy(), len(trials.owners))
    rows = trials.first_rows[learner] + np.minimum(log["t"], trials.lengths[learner] - 1)
    frame = trials.frame.iloc[rows].reset_index(drop=True)
    frame = frame.assign(**log.drop(columns=["run", "t"]), repeat=repeat, is_cut=False)
    return frame.assign(t=frame.groupby(["repeat", "subject"]).cumcount())
