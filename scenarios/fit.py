"""Fit agents to recorded choices, and compare them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.command import RUNNING, Command, UsageError, unknown, whole_number
from scenarios.command.settings import name_and_settings
from scenarios.command.source import named_in

if TYPE_CHECKING:
    from scenarios.fitting import Fits


def fit(
    table: Any,
    subject: str | Sequence[str],
    agents: Any = ("q-learning",),
    out: Path | str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    block: str | None = None,
    labels: Mapping[str, Iterable[Any]] | None = None,
    missed: Iterable[Any] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    **options: Any,
) -> Fits:
    """Fit agents to the choices in a file or a DataFrame, as the command does.

    `agents` lists names, as `--agent` takes them, and functions that return stages. It may also be
    a dict, to give them other names. `scenarios.fitting.read_trials` explains the arguments about
    the table, and `fit_agents` the `options`, such as `shared`, `folds`, `priors` and `recover`.
    """
    from scenarios.fitting import Agent, fit_agents, read_trials

    if isinstance(agents, str | Agent) or callable(agents):
        agents = [agents]
    pairs = agents.items() if isinstance(agents, Mapping) else [(_name(a), a) for a in agents]
    found, settings = {}, {}
    for name, agent in pairs:
        if name in found:
            raise UsageError(f"two agents are called {name}")
        found[name], settings[name] = _look_up(agent) if isinstance(agent, str) else (agent, {})
    trials = read_trials(table, subject, columns, block, labels, missed, sheet, decimal)
    return fit_agents(trials, found, out, settings=settings, **options)


def _name(agent: Any) -> str:
    return getattr(getattr(agent, "build", agent), "__name__", str(agent))


def _look_up(name: str) -> tuple[Any, dict[str, Any]]:
    from scenarios.catalog.choices import AGENTS

    base, settings = name_and_settings(name)
    file, _, function = base.rpartition(":")
    if file.endswith(".py"):
        return named_in(Path(file), function), settings
    if base.lower() not in AGENTS:
        raise unknown("agent", base, list(AGENTS))
    return AGENTS[base.lower()], settings


def _columns(flags: Sequence[str]) -> dict[str, str]:
    pairs = [[side.strip() for side in flag.partition("=")[::2]] for flag in flags]
    for flag, sides in zip(flags, pairs, strict=True):
        if not all(sides):
            raise UsageError(f"--column takes FIELD=COLUMN, as in action=choice, not {flag!r}")
    return {field.lower(): column for field, column in pairs}


def _domain(name: str) -> Any:
    file, _, function = name.rpartition(":")
    if not file.endswith(".py"):
        raise UsageError(f"--domain takes FILE.py:FUNCTION, not {name!r}")
    return named_in(Path(file), function)


def main(argv: Sequence[str] | None = None) -> int:
    example = "choices.csv --subject participant --column action=choice --folds 5"
    command = Command("fit", __doc__, example=example)
    add = command.add_argument
    repeated = partial(add, action="append", default=[])
    add("file", type=Path, metavar="FILE", help="a table with a row for each trial")
    text = "the column that tells people apart; repeat it if several do so together"
    repeated("--subject", required=True, metavar="COLUMN", help=text)
    text = (
        "fit this agent (default: q-learning); repeatable. NAME:PARAMETER=VALUE,... fixes some of "
        "its parameters, and FILE.py:FUNCTION names one of your own"
    )
    repeated("--agent", metavar="NAME", help=text)
    text = "the column of the state, action, reward, next_state, episode or trial; repeatable"
    repeated("--column", metavar="FIELD=COLUMN", help=text)
    add("--block", metavar="COLUMN", help="learning starts anew at each value of this column")
    text = "the action that marks a missed trial, or no-reward if an empty reward does; repeatable"
    repeated("--missed", metavar="CODE", help=text)
    add("--shared", action="store_true", help="fit one set of parameters to all the subjects")
    add("--priors", action="store_true", help="use the agents' priors, not maximum likelihood")
    text = (
        "hold out K stretches of each subject's trials in turn; with --shared, groups of subjects"
    )
    add("--folds", type=whole_number(2), metavar="K", help=text)
    add("--starts", type=whole_number(1), default=3, metavar="N", help="most climbs for each fit")
    add("--recover", action="store_true", help="fit the agents again to their own simulations")
    text = "the world in which to simulate (default: one estimated from the recording)"
    add("--domain", metavar="FILE.py:FUNCTION", help=text)
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if it is in doubt")
    command.add_shared("seed", *RUNNING)

    def act(arguments: Namespace) -> None:
        plain = (
            "block",
            "shared",
            "priors",
            "folds",
            "starts",
            "recover",
            "sheet",
            "decimal",
            "seed",
        )
        run = partial(
            fit,
            arguments.file,
            arguments.subject,
            arguments.agent or "q-learning",
            columns=_columns(arguments.column),
            missed=arguments.missed or None,
            domain=arguments.domain and _domain(arguments.domain),
            **{name: getattr(arguments, name) for name in plain},
        )
        command.print_results(run, arguments)

    return command.run(act, argv)


if __name__ == "__main__":
    raise SystemExit(main())
