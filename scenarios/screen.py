"""Run the study that a Python file defines, and report which factors matter."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from scenarios.command import RUNNING, Command, whole_number
from scenarios.command.source import defined_in

if TYPE_CHECKING:
    from scenarios.study import Study


def screen(
    command: Command,
    make_study: Callable[[Namespace], Study],
    argv: Sequence[str] | None,
    replicates: int | None = None,
    steps: int | None = None,
) -> int:
    """Give a command the flags that every study takes, and run it.

    ``replicates`` and ``steps`` are defaults to show; without them, the study's own stand.
    """
    own = "" if replicates else " (default: the study's own)"
    add = command.add_argument
    add(
        "--replicates",
        type=whole_number(1),
        metavar="N",
        default=replicates,
        help=f"runs at each design point; raising it keeps the runs already made{own}",
    )
    add("--response", metavar="NAME", help="what the headline is about (default: return)")
    add("--search", action="store_true", help="also search the whole ranges for the best settings")
    add(
        "--search-runs",
        type=whole_number(100),
        metavar="N",
        help="search with this many runs (default: the study's own, at most 200,000)",
    )
    add("--dry-run", action="store_true", help="only count the runs and estimate their time")
    command.add_shared(*RUNNING, steps=steps, seed=0 if replicates else None)

    def act(arguments: Namespace) -> None:
        names = ("replicates", "steps", "seed", "search_runs")
        given = {name: value for name, value in command.given.items() if name in names}
        study = replace(make_study(arguments), **given)
        search = arguments.search or arguments.search_runs is not None
        if arguments.dry_run:
            from scenarios.study.estimate import forecast

            print(forecast(study, search, arguments.workers))
            return
        run = partial(study.run, response=arguments.response, search=search)
        command.print_results(run, arguments)

    return command.run(act, argv)


def _load(arguments: Namespace) -> Study:
    return replace(defined_in(arguments.study, "Study")[0], source=str(arguments.study.resolve()))


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("screen", __doc__, example="examples/study_graph.py --replicates 40 --search")
    command.add_argument("study", type=Path, metavar="STUDY.py", help="a file that defines a Study")
    return screen(command, _load, argv)


if __name__ == "__main__":
    sys.exit(main())
