"""The recipe for a deep run, which is long, and so keeps a checkpoint and a journal."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from components import PixelMaze
from components.deep import PPO, checkpointed
from components.deep.checkpoints import read_stage, write_networks
from components.deep.environments import MappedGym
from scenarios.catalog.deep.journal import FILM, RECENT, SOLVED, Journal
from scenarios.command import UsageError
from scenarios.comparison import Curve, Measure
from scenarios.comparison.cases import IDS_PER_CASE, Case
from scenarios.comparison.curves import curve_times
from scenarios.comparison.episodes import EpisodeCount
from scenarios.comparison.grids import FIRST_TUNING_BLOCK
from scenarios.comparison.recipe import CaseGraph, curve_key
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile
from scenarios.runs.partway import MakeLoop, Saves
from scenarios.runs.recipe import InputFile, Progress
from scenarios.storage.folder import CHECKPOINTS
from streams import BatchStage, Environments, Loop, Stage, Step, closed_loop, run, unpacked

SAVE_EVERY = 2**16
"""Transitions between checkpoints in Gymnasium. A run with no more than these is never resumed."""

MEASURES = [
    Measure("return", label="return"),
    Measure("coverage", label="coverage"),
    Measure("late_share_tv", label="late share of steps on the TV", best="low"),
    Measure("solved", label=f"share of runs that reached {SOLVED:.0%} success"),
    Measure("episode_return", label=f"return of the last {RECENT} episodes"),
    Measure("visited", label="cells or rooms visited"),
    Measure("steps_to_solve", label="time to solve the maze", best="low", reached="solved"),
    # A run that is resumed with new episodes differs from an unbroken one, so the table says so.
    Measure("resumed_at", label="step of each environment at which it was resumed inexactly"),
]
CURVES = [
    Curve("episode_return", label="return of an episode"),
    Curve("visited", label="cells or rooms visited"),
    Curve("share_tv", label="share of steps on the TV"),
    Curve("curiosity", label="bonus per step"),
]


class OneThread(BatchStage):
    """Limits torch to one thread, as results would otherwise depend on the number of threads."""

    can_stack = True

    def start(self) -> None:
        self._usual = torch.get_num_threads()
        torch.set_num_threads(1)

    def step(self) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        torch.set_num_threads(self._usual)


@dataclass(frozen=True, kw_only=True)
class Training(CaseGraph):
    """A run's measures and curves come from its journal. ``world`` is the domain's stage."""

    environments: int
    world: Any
    folder: Path | None
    weights: list[InputFile]
    done: int = 0
    """The steps that the run took before it was resumed with new episodes."""
    is_exact: bool = True
    """Whether the whole loop is saved. In a Gymnasium domain, only what was learned can be."""

    def stages(self, group: Jobs, rows: RowFile | None = None) -> list[Any]:
        """The journal counts episodes, so a comparison's own `EpisodeCount` is left out."""
        turns = group.runs % IDS_PER_CASE % len(self.weights) if self.weights else ()
        return checkpointed(
            Environments(self.environments),
            OneThread(),
            *(each for each in self.build() if not isinstance(each, EpisodeCount)),
            Journal(steps=self.steps + self.done),
            path=None if self.is_exact else self._checkpoint(group),
            every=max(1, SAVE_EVERY // self.environments),
            weights=[self.weights[turn] for turn in turns],
        )

    def _checkpoint(self, group: Jobs) -> Path | None:
        """The group's checkpoint.

        While learners train together, it is named after the first run.
        """
        return self.folder and self.folder / CHECKPOINTS / f"{group.runs.item(0)}.pt"

    def finish(self, loop: Loop, stages: list[Any], group: Jobs, make: MakeLoop) -> Step:
        if not (self.is_exact and (file := self._checkpoint(group))):
            return run(loop)
        loop = make(stages, resume=file) if file.exists() else loop
        saves = Saves(lambda: file)
        last = run(loop.with_pauses(saves.pause))
        _make_last_update(stages[-1].stages.values())
        if len(group) > 1 or not saves.save(last):
            for learner in reversed(range(len(group))):
                write_networks(self._checkpoint(group[learner:]) or "", stages[-1].stages, learner)
        return last

    def check(self, jobs: Jobs) -> None:
        # Starting the stages refuses a device, weights or replay buffer before anything trains.
        stack = self.split(jobs)[-1]
        run(closed_loop(*self.stages(stack), runs=len(stack), steps=1))

    def first_stretch(self) -> int | None:
        """The steps to record as a check.

        A short run has none, and is checked by making it again.
        """
        is_long = self.steps * self.environments > SAVE_EVERY
        return max(SAVE_EVERY // 8 // self.environments, 1) if is_long else None

    def repeats(self, outcomes: Outcomes) -> bool:
        return not (outcomes.values("resumed_at") > 0).any()

    def most_processes(self, jobs: Jobs) -> int:
        """How many processes fit in memory, counting replay buffers that are not yet filled."""
        before = psutil.Process().memory_info().vms
        stack = self.split(jobs)[-1]
        stages = replace(self, folder=None).stages(stack)
        run(closed_loop(*stages, runs=len(stack), steps=1))
        reserved = max(psutil.Process().memory_info().vms - before, 0)
        each = reserved + psutil.Process().memory_info().rss
        return max(psutil.virtual_memory().available // each, 1)

    def _saved_journal(self, group: Jobs) -> dict[str, Any]:
        file = self._checkpoint(group)
        can_resume = file and self.first_stretch() and file.exists()
        return read_stage(file, "Journal") if file and can_resume else {}

    def split(self, jobs: Jobs) -> list[Jobs]:
        """Split the runs into stacks.

        A run whose checkpoint is not a whole loop must train alone.
        """
        ones = [jobs[row : row + 1] for row in range(len(jobs))]
        alone = np.array([_is_of_learning_alone(self._saved_journal(one)) for one in ones])
        stacks = super().split(jobs[~alone]) if not alone.all() else []
        return [*compress(ones, alone), *stacks]

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        file, rest = self._checkpoint(group), self
        journal = self._saved_journal(group)
        if journal and _is_of_learning_alone(journal):
            done = min(journal["done"], self.steps - 1)
            rest = replace(self, steps=self.steps - done, done=done, is_exact=False)
        elif file and len(journal.get("_earned", ())) != len(group) * self.environments:
            file.unlink(missing_ok=True)  # the run is short, or its stack has changed
        return CaseGraph.simulate(rest, group, seed, workers, progress)

    def outcomes(self, group: Jobs, stages: list[Any], last: Any) -> Outcomes:
        journal = stages[-1].stages["Journal"]
        rows = [self._measured(journal, learner) for learner in range(len(group))]
        values = {name: [row[name] for row in rows] for name in rows[0]}
        return Outcomes.checked(group.runs, values, self.failures(group, last))

    def _measured(self, journal: Journal, learner: int) -> dict[str, Any]:
        notes, film, solved_at = (
            each[learner] for each in (journal.notes, journal.film, journal.solved_at)
        )
        noted = {key: np.array([note[key] for note in notes]) for key in notes[0]}
        times = curve_times(journal.steps, log_time=False) * self.environments
        rates = {
            name: np.diff(noted[total], prepend=0) / np.diff(times, prepend=0)
            for name, total in (("share_tv", "on_tv"), ("curiosity", "curiosity"))
        }
        late = times > 0.8 * times[-1]
        found = {name: values[-1] for name, values in noted.items()} | {
            "coverage": noted["visited"][-1] / getattr(self.world, "states", 1),
            "late_share_tv": np.average(
                rates["share_tv"][late], weights=np.diff(times, prepend=0)[late]
            ),
            "resumed_at": journal.resumed_at,
            "solved": solved_at > 0,
            "steps_to_solve": (solved_at or journal.steps) * self.environments,
        }
        values = {measure.name: found[measure.name] for measure in self.declared}
        values |= {curve_key(curve.name): (noted | rates)[curve.name] for curve in self.curves}
        values |= {"visits": journal.visits_of(learner), "film_length": len(film)}
        return values | {"film": np.resize(film, (FILM, film.shape[1]))}


def _make_last_update(stages: Iterable[Any]) -> None:
    """Make the update that PPO puts off if any episode in its stack ends on the last step.

    Without it, a learner's saved networks would depend on when its neighbours' episodes ended.
    """
    threads = OneThread()
    threads.start()
    with closing(threads):
        for stage in stages:
            if isinstance(stage, PPO):
                stage.update_if_due()


def _is_of_learning_alone(journal: dict[str, Any]) -> bool:
    """Whether the journal comes from `checkpointed`, and not from a whole saved loop."""
    return bool(journal) and journal.keys() <= {*Journal.saved}


def training(graph: CaseGraph, case: Case, folder: Path | None) -> Training:
    """The case's graph, with the measures and curves that mean something on its domain."""
    if case.episodes:
        raise UsageError("a deep run cannot have a budget in episodes; give --steps instead")
    stages = unpacked(graph.build())
    world = next(each for each in stages if not isinstance(each, Environments))
    # A user's own agent may have the operator in place of the setting, or it may have neither.
    environments = graph.environments or Environments.among(stages) or 1
    is_maze = isinstance(world, PixelMaze)
    applies = {
        "coverage": hasattr(world, "states"),
        "visited": is_maze or isinstance(world, MappedGym),
        **dict.fromkeys(("solved", "steps_to_solve"), is_maze),
        **dict.fromkeys(("share_tv", "late_share_tv"), is_maze and world.tv),
    }
    own: dict[str, Any] = {
        "environments": environments,
        "steps": -(-case.steps // environments),
        "declared": [each for each in MEASURES if applies.get(each.name, True)],
        "curves": [each for each in CURVES if applies.get(each.name, True)],
    }
    if not is_maze:  # a pole's steps all pay 1, so the whole run's return would say nothing
        own["declared"].sort(key=lambda each: each.name != "episode_return")
    weights = _pretrained(case.settings.get("weights", ""))
    return Training(
        **vars(graph) | own,
        world=world,
        folder=folder,
        weights=weights,
        is_exact=isinstance(world, Stage),
    )


def _pretrained(name: Any) -> list[InputFile]:
    """A checkpoint, or those of a results folder, which the runs then take in turn."""
    if name == "":
        return []
    path = Path(str(name)).expanduser().absolute()
    named = (file for file in path.glob(f"{CHECKPOINTS}/*.pt") if file.stem.isdecimal())
    reported = sorted(file for file in named if int(file.stem) // IDS_PER_CASE < FIRST_TUNING_BLOCK)
    files = [path] if path.is_file() else reported
    if not files:
        raise UsageError(f"weights={name} is not a checkpoint, or a results folder that has any")
    if len({file.stem[: 1 - len(str(IDS_PER_CASE))] for file in files}) > 1:
        raise UsageError(
            f"weights={name} holds several agents or domains. Name one file, such as {files[0]}"
        )
    return [InputFile(file) for file in files]
