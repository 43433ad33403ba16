"""Show how optimism keeps curious agents, and people, in a place that is only random.

This is the task of Modirshanechi, Lin, Xu, Herzog and Gerstner (2025). Without FILE, agents that
seek novelty, surprise and information gain play it at three degrees of optimism. With the authors'
tidydata.CSV, from github.com/modirshanechi/ComplexEnvExploration-Modirshanechi2025, the agents are
fitted to their people, which takes a few minutes.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scenarios.command import RUNNING, Command, UsageError, whole_number

if TYPE_CHECKING:
    import pandas as pd

SIGNALS = ("novelty", "surprise", "information-gain")
RUNS, RUNS_FOR_A_PERSON, MOST_RUNS = 100, 10, 1000


def simulate(flags: Namespace, signals: Sequence[str], command: Command) -> None:
    for flag in {"scheduler", "unchecked"}.intersection(command.given):
        raise UsageError(f"--{flag} is for the fits to a FILE")

    from scenarios.catalog.people import simulated
    from scenarios.catalog.people.stays import stays
    from scenarios.report.page import Page, how_to_repeat
    from scenarios.report.spreadsheet import csv_bytes
    from scenarios.runs.workspace import library_versions
    from scenarios.storage.folder import open_folder

    runs = flags.runs or RUNS
    settings = {"agents": signals, "runs": runs, "seed": flags.seed}
    with open_folder(flags.out, "optimism", settings, fresh=flags.fresh) as folder:
        episodes = simulated.simulated_episodes(signals, runs, flags.seed, flags.workers)
        table = stays(episodes, "optimism")
        findings = simulated.findings(table, runs)
        files = {"episodes.csv": csv_bytes(episodes), "stays.csv": csv_bytes(table)}
        if not flags.no_report:
            last = how_to_repeat(command.typed, {"seed": flags.seed, **library_versions()}.items())
            sections = [*simulated.sections(episodes, table), last]
            files |= Page("Optimism", findings, sections).files(for_papers=True)
        folder.write(files)
    _print(findings, table, folder.path, flags)


def fit(flags: Namespace, signals: Sequence[str], command: Command) -> None:
    from scenarios.catalog.people.fitted import fit_people

    shared = {name: getattr(flags, name) for name in ("seed", *RUNNING) if name != "no_report"}
    fits, findings, table = fit_people(
        flags.file,
        signals,
        flags.runs or RUNS_FOR_A_PERSON,
        report=not flags.no_report,
        command=command.typed,
        **shared,
    )
    print(fits, end="\n\n")
    _print(findings, table, fits.folder, flags)


def _print(findings: Sequence[str], table: pd.DataFrame, folder: Path, flags: Namespace) -> None:
    from scenarios.report.terminal import text
    from scenarios.report.wording import cell

    rows = [list(table), *([*map(cell, row)] for row in table.round(3).to_numpy(dtype=object))]
    print(text([*findings, "", rows, ""]))
    print(folder if flags.no_report else folder / "report.html")


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("optimism", __doc__, example="tidydata.CSV --agent novelty")
    add = command.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="the authors' tidydata.CSV")
    text = "only the agents that seek this signal (default: all three); repeatable"
    add("--agent", action="append", default=[], choices=SIGNALS, help=text)
    text = (
        f"runs of an agent at each degree of optimism (default: {RUNS}), or in each person's place "
        f"(default: {RUNS_FOR_A_PERSON})"
    )
    add("--runs", type=whole_number(1, MOST_RUNS), metavar="N", help=text)
    command.add_shared("seed", *RUNNING)

    def act(flags: Namespace) -> None:
        signals = [each for each in SIGNALS if each in (flags.agent or SIGNALS)]
        (fit if flags.file else simulate)(flags, signals, command)

    return command.run(act, argv)


if __name__ == "__main__":
    raise SystemExit(main())
