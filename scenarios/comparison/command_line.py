"""The flags that every comparison takes."""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from scenarios.command import RUNNING, Command, UsageError, whole_number
from scenarios.command.settings import assignment, parsed, settings_of
from scenarios.comparison.comparison import Comparison
from scenarios.comparison.definition import STEPS_PER_EPISODE, Sweep, Tune


def compare(
    command: Command,
    make_comparison: Callable[[], Comparison],
    argv: Sequence[str] | None = None,
    flags: Sequence[str] = (),
) -> int:
    """Give a command the flags of a comparison, and run it. ``flags`` of its own are settings."""
    add = command.add_argument
    for kind in ("domain", "agent"):
        text = (
            f"run this {kind}; repeatable. NAME:SETTING=VALUE,... changes it alone, and "
            "FILE.py:FUNCTION names one of your own"
        )
        add(f"--{kind}", action="append", default=[], metavar="NAME", help=text)
    add("--list", action="store_true", help="list the domains and agents, with their settings")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting of every agent or domain that has it; repeatable",
    )
    add("--sweep", metavar="NAME=A,B,...", help="run each of these values of one setting")
    add(
        "--tune",
        action="append",
        default=[],
        metavar="NAME=A,B,...",
        help="tune each agent that has this setting, and report the winners on fresh runs; "
        "repeatable, and every combination is tried",
    )
    add("--tune-for", metavar="MEASURE", help="what tuning optimises (default: the first measure)")
    add(
        "--tune-runs",
        type=whole_number(1),
        metavar="N",
        help="runs of each combination that tuning tries (default: as --runs)",
    )
    add("--paired", action="store_true", help="give every agent the same worlds and noise")
    add(
        "--runs",
        type=whole_number(1),
        metavar="N",
        help="runs of each agent on each domain; raising it keeps the runs already made "
        "(default, here and for --steps: the domain's own, which --list shows)",
    )
    add(
        "--episodes",
        type=whole_number(1),
        metavar="N",
        help="end each run after N episodes, and test its greedy policy; --steps is then a cap "
        f"(default: {STEPS_PER_EPISODE:,} for each episode)",
    )
    command.add_shared("steps", "seed", *RUNNING)

    def act(arguments: Namespace) -> None:
        comparison = make_comparison()
        if arguments.list:
            print(listing(comparison))
            return
        own = {name: value for name, value in command.given.items() if name in flags}
        run = partial(
            comparison.run,
            domains=arguments.domain,
            agents=arguments.agent,
            settings=own | dict(map(assignment, arguments.set)),
            sweep=None if arguments.sweep is None else _values("sweep", arguments.sweep),
            tune=_grid(arguments.tune),
            tune_for=arguments.tune_for,
            tune_runs=arguments.tune_runs,
            paired=arguments.paired,
            runs=arguments.runs,
            steps=arguments.steps,
            episodes=arguments.episodes,
            seed=arguments.seed,
        )
        command.print_results(run, arguments)

    return command.run(act, argv)


def _grid(flags: Sequence[str]) -> Tune:
    """A setting that is named twice gets both lists of values."""
    grid: dict[str, list[Any]] = {}
    for name, values in (_values("tune", text) for text in flags):
        grid.setdefault(name, []).extend(values)
    return grid


def _values(flag: str, text: str) -> Sweep:
    name, listed = assignment(text)
    values = [parsed(value.strip()) for value in str(listed).split(",") if value.strip()]
    if not values:
        raise UsageError(f"--{flag} needs values, as in {name}=1,2,5")
    return name, values


def listing(comparison: Comparison) -> str:
    """What ``--list`` prints."""
    lines = ["domains:"]
    for name, domain in comparison.domains.items():
        length = {"steps": domain.steps or comparison.steps}
        length = {"episodes": domain.episodes} if domain.episodes else length
        size = {**length, "runs": domain.runs or comparison.runs}
        lines += _entry(
            name, domain.about, {**(domain.defaults or settings_of(domain.build)), **size}
        )
        for agent, settings in domain.settings.items():
            lines += _entry("", f"for {'every agent' if agent == '*' else agent}:", settings)
    lines.append("agents:")
    for name, entry in comparison.agents.items():
        lines += _entry(name, entry.about, entry.defaults or settings_of(entry.build))
    return "\n".join(lines)


def _entry(name: str, about: str, settings: Mapping[str, object]) -> list[str]:
    listed = " ".join(
        f"{key}={value:{'g' if isinstance(value, float) else ''}}"
        for key, value in settings.items()
    )
    if not name:
        return [f"{'':21}{about} {listed}"]
    return [f"  {name:18} {about}".rstrip(), *([f"{'':21}{listed}"] if listed else [])]
