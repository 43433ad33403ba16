"""Tests saved runs before they are reused, by making a sample of them again.

There is no way to list everything that a user's Python code depends on. A data file, an environment
variable or a new version of a library may each change a result, and only making the run again will
reveal the change.
"""

from collections.abc import Sequence

import numpy as np

from scenarios.command import UsageError
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.recipe import LONG_SECONDS
from scenarios.runs.sampling import samples
from scenarios.runs.store import Store
from scenarios.runs.users_code import UsersCode
from scenarios.runs.workers.batches import Made, Task
from scenarios.runs.workers.dispatch import Dispatcher

_UNCHECKED = "--unchecked (in Python, unchecked=True)"


class Changed(UsageError):
    """Raised when a saved run gives a different result on being made again."""


class Checker:
    """Checks one runner's saved runs, and its workers.

    A long run would take too long to make again. Instead, the checker records the results of the
    run's first steps, called its *first stretch*, and repeats only those steps.
    """

    def __init__(self, dispatcher: Dispatcher, seed: int, store: Store, is_on: bool) -> None:
        self._dispatcher, self._seed, self._store, self._is_on = dispatcher, seed, store, is_on
        self._recipe = recipe = dispatcher.recipe
        self._stretches = list(store.stretches())
        self._stretches_checked = len(self._stretches) * is_on
        self._timed = {recipe.kind(jobs) for jobs, _, _ in self._stretches}
        self._checked = [np.empty(0, np.int64)]
        self._trusts_workers = not (is_on and dispatcher.uses_pool)

    def check_saved(self, batches: Sequence[tuple[Jobs, Outcomes]], order: Sequence[str]) -> None:
        """Raise `Changed` if a saved run differs, or `UsageError` if the runs do not repeat."""
        if not self._is_on:
            return
        for jobs, outcomes, steps in self._stretches:
            task = Task(Jobs.joined([jobs], order), self._seed, is_trial=True, steps=steps)
            now = self._dispatcher.here(task).outcomes
            if found := difference(task.jobs, outcomes, now):
                told = f"{found[1]} in its first {steps:,} steps"
                self._refuse(task, now, found[0], told)
        batches = [
            (Jobs.joined([jobs], order), outcomes)
            for jobs, outcomes in batches
            if self._recipe.kind(jobs) not in self._timed
            and self._recipe.of(jobs).repeats(outcomes)
        ]
        if not batches:
            return
        parts = [part for _, part in batches]
        failed = np.array([run for part in parts for run in part.failures], np.int64)
        first_of = {self._recipe.kind(jobs): jobs for jobs, _ in batches}
        couples = {kind: self._recipe.of(jobs).is_coupled(jobs) for kind, jobs in first_of.items()}

        def is_coupled(jobs: Jobs) -> bool:
            return couples[self._recipe.kind(jobs)]

        def smallest(jobs: Jobs) -> int:
            return len(jobs) if is_coupled(jobs) else self._dispatcher.smallest_batch(jobs)

        # A run that depends on its batch is made again with that batch.
        groups = [jobs for jobs, _ in batches if is_coupled(jobs)]
        if free := [jobs for jobs, _ in batches if not is_coupled(jobs)]:
            groups += self._recipe.split(Jobs.joined(free))
        for sample in samples(groups, failed, smallest):
            pairs = _by_group(sample, parts), self._again(sample)
            for group, earlier, now in zip(sample, *pairs, strict=True):
                self._compare(group, earlier, now, batches)

    def _compare(
        self, group: Jobs, earlier: Outcomes, now: Outcomes, saved: Sequence[tuple[Jobs, Outcomes]]
    ) -> None:
        if (found := difference(group, earlier, now)) and _is_close(earlier, now):
            # The results differ only by rounding, which in a matrix product depends on the batch's
            # size. Try again with the batch in which the run was first made.
            batch, outcomes = next(b for b in saved if group.runs[found[0]] in b[0].runs)
            if not difference(batch, outcomes, self._here(batch)):
                found = None
        if found:
            self._refuse(Task(group, self._seed, is_trial=True), now, *found)
        self._checked.append(group.runs)

    def _refuse(self, task: Task, now: Outcomes, row: int, told: str) -> None:
        """Raise the error for a run that differs from its saved result.

        The run is made once more. If the two new results also differ, the study has not changed,
        but never repeats, which needs other advice.
        """
        group = task.jobs
        if not self._recipe.of(group).is_coupled(group) and self._recipe.processes:
            group = group[row : row + 1]
        once = Task(group, self._seed, is_trial=True, steps=task.steps)
        last = self._dispatcher.here(once).outcomes if task.steps else self._again([group])[0]
        if found := difference(group, Outcomes.gather(group.runs, [now]), last, ("once", "then")):
            raise UsageError(
                f"the runs in {self._store.folder} cannot be checked, because they do not repeat: "
                f"{found[1]}. Draw all randomness from the seed; or add {_UNCHECKED} to reuse "
                "them as they are, or --fresh to make them again."
            )
        raise Changed(told)

    def _again(self, groups: list[Jobs]) -> list[Outcomes]:
        task = Task(Jobs.joined(groups), self._seed, is_trial=True)
        parts = [made.outcomes for _, made in self._dispatcher.batches(task, groups)]
        return _by_group(groups, parts)

    def _here(self, jobs: Jobs) -> Outcomes:
        return self._dispatcher.here(Task(jobs, self._seed, is_trial=True)).outcomes

    def check_worker(self, batch: Jobs, made: Made) -> None:
        """Make the workers' first batch in this process too, if it was quick, and compare."""
        if self._trusts_workers:
            return
        self._trusts_workers, scheduler = True, self._dispatcher.scheduler
        can_differ = scheduler or UsersCode(self._recipe).digest
        is_quick = made.seconds < 2 * LONG_SECONDS and self._recipe.of(batch).repeats(made.outcomes)
        if not (can_differ and is_quick):
            return
        here = self._here(batch)
        found = difference(batch, here, made.outcomes, ("in this process", "in a worker"))
        is_for_cluster = scheduler and here.failures and not made.outcomes.failures
        if found and not is_for_cluster and not difference(batch, here, self._here(batch)):
            raise UsageError(
                f"the workers do not compute what this process computes: {found[1]}. They may "
                "lack a file, or a setting that your script gives a library: set that inside your "
                f"function. Or use --workers 1, or add {_UNCHECKED} to accept their results."
            )

    def before(self, group: Jobs) -> None:
        """Record a first stretch before the runs start, if they can resume from the middle."""
        if steps := self._recipe.of(group).first_stretch():
            self._record(group, steps)

    def after(self, batch: Jobs, made: Made) -> None:
        """Record a first stretch after a batch, if the batch has shown that its runs are long."""
        if made.seconds > LONG_SECONDS:
            size = self._recipe.of(batch).smallest_batch(batch, 1)
            if len(batch) <= 4 * size:
                self._record(batch[:size], None)

    def _record(self, jobs: Jobs, steps: int | None) -> None:
        if (kind := self._recipe.kind(jobs)) in self._timed:
            return
        self._timed.add(kind)
        if steps := steps or self._recipe.on_trial().of(jobs).timed_stretch(jobs, self._seed):
            task = Task(jobs, self._seed, is_trial=True, steps=steps)
            outcomes = self._dispatcher.here(task).outcomes
            if len(outcomes.failures) < len(jobs):
                self._store.add(jobs, outcomes, steps)

    def summary(self, reused: np.ndarray) -> str:
        checked = np.isin(reused, np.concatenate(self._checked)).sum()
        told = f"Reused {len(reused):,} saved runs, and checked {checked:,} by making them again"
        if self._stretches_checked:
            runs = sum(len(jobs) for jobs, _, _ in self._stretches)
            told += f", and a first stretch of {runs:,} long ones"
        return told + "."


def difference(
    jobs: Jobs, earlier: Outcomes, later: Outcomes, labels: tuple[str, str] = ("before", "now")
) -> tuple[int, str] | None:
    """The first row whose two outcomes differ, with a sentence that gives both; or else None."""
    failed = [np.isin(jobs.runs, list(each.failures)) for each in (earlier, later)]
    differs = {"": failed[0] != failed[1]}
    for name, values in later.measures.items():
        if (old := earlier.values(name)).shape == values.shape:
            is_same = (old == values) | np.isnan(old) & np.isnan(values)
            differs[name] = ~is_same.reshape(len(jobs), -1).all(axis=1)
        else:
            differs[name] = ~failed[1]
    if not (names := [name for name, rows in differs.items() if rows.any()]):
        return None
    name = names[0]
    row = int(differs[name].argmax())
    run = jobs.runs.item(row)
    if name:
        old, new = earlier.values(name)[row], later.values(name)[row]
        cell = np.argmax(old != new) if old.shape == new.shape else 0
        found = [f"gave {name} = {each.flat[cell].item()!r}" for each in (old, new)]
    else:
        reasons = [each.failures.get(run) for each in (earlier, later)]
        found = [f"failed ({why})" if why else "did not fail" for why in reasons]
    return row, f"run {run}, at {jobs.row(row)}, {found[0]} {labels[0]}, but {found[1]} {labels[1]}"


def _by_group(groups: Sequence[Jobs], parts: Sequence[Outcomes]) -> list[Outcomes]:
    """Each group's own outcomes. A measure may have another shape in another group's world."""
    runs = np.concatenate([part.runs for part in parts])
    order = runs.argsort()
    holder = np.repeat(np.arange(len(parts)), [len(part.runs) for part in parts])[order]
    holders = (np.unique(holder[runs.searchsorted(each.runs, sorter=order)]) for each in groups)
    return [
        Outcomes.gather(group.runs, [parts[place] for place in places])
        for group, places in zip(groups, holders, strict=True)
    ]


def _is_close(earlier: Outcomes, later: Outcomes) -> bool:
    return all(
        earlier.values(name).shape == values.shape
        and np.allclose(earlier.values(name), values, rtol=1e-12, atol=1e-12, equal_nan=True)
        for name, values in later.measures.items()
    )
