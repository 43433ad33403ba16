"""A reward search from start to finish: the search, then fresh runs of what it found."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from scenarios.command import UsageError, progress_bar
from scenarios.comparison.results import Results
from scenarios.folder import open_folder, read_record
from scenarios.motivation.rewards import SPACES, comparison, lifetime
from scenarios.study import Study
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.recipes import Progress, source_digest
from scenarios.study.runner import Runner, open_runner
from scenarios.study.search import search
from scenarios.study.store import Store
from streams import fingerprint

FRESH = "confirmation"


class _WithinWorlds:
    """A runner whose returns are less the mean of the same world's, among the runs asked for.

    Worlds differ far more than good rewards do, and would otherwise decide the search's ranks.
    """

    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def run(self, jobs: Jobs, progress: Progress) -> Outcomes:
        outcomes = self.runner.run(jobs, progress)
        table = pd.DataFrame(outcomes.measures)
        if "world" in table:
            table["return"] -= table.groupby("world")["return"].transform("mean")
        return replace(outcomes, measures={name: table[name].to_numpy() for name in table})


def evolve(
    domain: str,
    over: str | None,
    out: Path | None,
    *,
    search_runs: int | None,
    steps: int,
    seed: int,
    workers: int | None,
    scheduler: str | None,
    **confirming: Any,
) -> tuple[Results, Path]:
    """The fresh runs' results, and the folder. `confirming` goes to `Comparison.run`.

    The folder saves the search's runs. The fresh runs are a study of their own inside it, whose
    tables and report it repeats.
    """
    if over == "conditions" and domain != "hungry-thirsty":
        raise UsageError(f"--over conditions is for hungry-thirsty; {domain} takes --over signals")
    over = over or ("conditions" if domain == "hungry-thirsty" else "signals")
    space, fixed = SPACES[over], {"domain": domain, "over": over}
    budget = search_runs or space.search_runs
    responses = ["return", "world"] if domain == "hungry-thirsty" else ["return"]
    study = Study(
        factors=space.factors,
        graph=lifetime,
        responses=responses,
        fixed=fixed,
        steps=steps,
        seed=seed,
    )
    settings = fixed | {
        "seed": seed,
        "steps": steps,
        "search_runs": budget,
        "factors": {factor.name: str(factor) for factor in space.factors},
        "code": fingerprint(space.build, space.known, lifetime(domain, over)),
        "engine": source_digest("streams"),
    }
    with open_folder(out, "reward_search", settings) as folder:
        store = Store(folder.path)
        with (
            store.resumable(),
            open_runner(study.recipe, seed, store, workers, scheduler) as runner,
            progress_bar(budget) as progress,
        ):
            learned, failed = search(
                study, cast(Runner, _WithinWorlds(runner)), "return", budget, progress
            )
        folder.note(learned=learned, failed_search_runs=failed, runs_in=FRESH)
        results = comparison(over, **learned).run(
            folder.path / FRESH,
            domains=[domain],
            steps=steps,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            **confirming,
        )
        record = read_record(results.folder)
        files = {name: (results.folder / name).read_bytes() for name in record["files"]}
        folder.write(files, **record["details"])
    return results, folder.path
