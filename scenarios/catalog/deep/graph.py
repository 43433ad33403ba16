"""How a deep run differs from a tabular one: it is long, so it keeps a checkpoint and a journal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from components import PixelMaze
from components.deep import checkpointed
from components.deep.checkpoints import read_checkpoint
from components.deep.environments import MappedGym
from scenarios.catalog.deep.journal import FILM, RECENT, SOLVED, Journal
from scenarios.command import UsageError
from scenarios.comparison import Curve, Measure
from scenarios.comparison.cases import IDS_PER_CASE, Case
from scenarios.comparison.curves import curve_times
from scenarios.comparison.recipe import CaseGraph, curve_key
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile
from scenarios.runs.partway import MakeLoop
from scenarios.runs.recipe import InputFile, Progress
from scenarios.storage.folder import CHECKPOINTS
from streams import BatchStage, Loop, Stage, Step, closed_loop, run

SAVE_EVERY = 2**16
"""Transitions between checkpoints."""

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
    """Runs share out the cores, and a run's results would depend on its number of threads."""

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
    """Whether the whole loop is saved. Of a run in Gymnasium, only what it has learned can be."""

    def stages(self, group: Jobs, rows: RowFile | None = None) -> list[Any]:
        index = group.runs.item(0) % IDS_PER_CASE
        return checkpointed(
            OneThread(),
            *self.build(),
            Journal(steps=self.steps + self.done),
            path=None if self.is_exact else self._checkpoint(group),
            every=self._interval(),
            weights=self.weights[index % len(self.weights)] if self.weights else None,
        )

    def _checkpoint(self, group: Jobs) -> Path | None:
        return self.folder and self.folder / CHECKPOINTS / f"{group.runs.item(0)}.pt"

    def _interval(self) -> int:
        return max(1, SAVE_EVERY // self.environments)

    def finish(self, loop: Loop, stages: list[Any], group: Jobs, make: MakeLoop) -> Step:
        if not (self.is_exact and (file := self._checkpoint(group))):
            return run(loop)
        loop = make(stages, resume=file) if file.exists() else loop
        saved_at = loop.batch.resumed[0]

        def save(steps: int, event: Callable[[], Step]) -> None:
            nonlocal saved_at
            if steps - saved_at >= self._interval():
                event().save(file)
                saved_at = steps

        last = run(loop.with_pauses(save))
        last.save(file)
        return last

    def check(self, jobs: Jobs) -> None:
        # Starting the stages refuses a device, weights or replay buffer before anything trains.
        run(closed_loop(*self.stages(jobs), steps=1))

    def first_stretch(self) -> int | None:
        """A short run never resumes from its middle, so it can be checked whole."""
        is_long = self.steps * self.environments > SAVE_EVERY
        return max(SAVE_EVERY // 8 // self.environments, 1) if is_long else None

    def repeats(self, outcomes: Outcomes) -> bool:
        return not (outcomes.values("resumed_at") > 0).any()

    def most_processes(self, jobs: Jobs) -> int:
        """A replay buffer is reserved at the start, though it is filled only later."""
        before = psutil.Process().memory_info().vms
        stages = replace(self, folder=None).stages(jobs)
        run(closed_loop(*stages, steps=1))
        reserved = max(psutil.Process().memory_info().vms - before, 0)
        each = reserved + psutil.Process().memory_info().rss
        return max(psutil.virtual_memory().available // each, 1)

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        file, rest = self._checkpoint(group), self
        if file and not self.first_stretch():
            file.unlink(missing_ok=True)
        if file and file.exists():
            journal = read_checkpoint(file)["Journal"]
            if journal.keys() <= {*Journal.saved}:  # the file is not of a whole loop
                done = min(journal["done"], self.steps - 1)
                rest = replace(self, steps=self.steps - done, done=done, is_exact=False)
        return CaseGraph.simulate(rest, group, seed, workers, progress)

    def outcomes(self, group: Jobs, stages: list[Any], last: Any) -> Outcomes:
        journal = stages[-1].stages["Journal"]
        noted = {key: np.array([note[key] for note in journal.notes]) for key in journal.notes[0]}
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
            "solved": journal.solved_at > 0,
            "steps_to_solve": (journal.solved_at or journal.steps) * self.environments,
        }
        values = {measure.name: found[measure.name] for measure in self.declared}
        values |= {curve_key(curve.name): (noted | rates)[curve.name] for curve in self.curves}
        values |= {"visits": journal.visits, "film_length": len(journal.film)}
        values["film"] = np.resize(journal.film, (FILM, journal.film.shape[1]))
        failures = {group.runs.item(): reason for reason in last.failures.values()}
        return Outcomes.checked(group.runs, {n: [v] for n, v in values.items()}, failures)


def training(graph: CaseGraph, case: Case, folder: Path | None) -> Training:
    """The case's graph, with the measures and curves that mean something on its domain."""
    world = graph.build()[0]
    is_maze = isinstance(world, PixelMaze)
    applies = {
        "coverage": hasattr(world, "states"),
        "visited": is_maze or isinstance(world, MappedGym),
        **dict.fromkeys(("solved", "steps_to_solve"), is_maze),
        **dict.fromkeys(("share_tv", "late_share_tv"), is_maze and world.tv),
    }
    own: dict[str, Any] = {
        "declared": [each for each in MEASURES if applies.get(each.name, True)],
        "curves": [each for each in CURVES if applies.get(each.name, True)],
    }
    weights = _pretrained(case.settings["weights"])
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
    files = [path] if path.is_file() else sorted(path.glob(f"{CHECKPOINTS}/[0-9]*.pt"))
    if not files:
        raise UsageError(f"weights={name} is not a checkpoint, or a results folder that has any")
    if len({file.stem[: 1 - len(str(IDS_PER_CASE))] for file in files}) > 1:
        raise UsageError(
            f"weights={name} holds several agents or domains. Name one file, such as {files[0]}"
        )
    return [InputFile(file) for file in files]
