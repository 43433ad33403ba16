"""The flags that every comparison takes."""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from scenarios.command import RUNNING, Command, UsageError, whole_number
from scenarios.command.settings import assignment, parsed, settings_of
from scenarios.comparison.comparison import Comparison
from scenarios.comparison.definition import Sweep


def compare(
    command: Command,
    make_comparison: Callable[[], Comparison],
    argv: Sequence[str] | None = None,
    flags: Sequence[str] = (),
) -> int:
    """Give a command the flags of a comparison, and run it. ``flags`` of its own are settings."""
    add = command.add_argument
    for kind in ("domain", "agent"):
        text = f"run this {kind}; repeatable, and NAME:SETTING=VALUE,... changes it alone"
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
        "--runs",
        type=whole_number(1),
        metavar="N",
        help="runs of each agent on each domain; raising it keeps the runs already made "
        "(default, here and for --steps: the domain's own, which --list shows)",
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
            sweep=None if arguments.sweep is None else _sweep(arguments.sweep),
            runs=arguments.runs,
            steps=arguments.steps,
            seed=arguments.seed,
        )
        command.print_results(run, arguments)

    return command.run(act, argv)


def _sweep(text: str) -> Sweep:
    name, listed = assignment(text)
    values = [parsed(value.strip()) for value in str(listed).split(",") if value.strip()]
    if not values:
        raise UsageError(f"--sweep needs values, as in {name}=1,2,5")
    return name, values


def listing(comparison: Comparison) -> str:
    """What ``--list`` prints."""
    lines = ["domains:"]
    for name, domain in comparison.domains.items():
        size = {"steps": domain.steps or comparison.steps, "runs": domain.runs or comparison.runs}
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
