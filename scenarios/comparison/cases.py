"""From what was asked for to what is run: cases, with their settings and run ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from scenarios.command import MAX_STEPS, UsageError, require_count, unknown
from scenarios.command.blame import users_code
from scenarios.command.settings import like
from scenarios.comparison.definition import (
    STEPS_PER_EPISODE,
    Agent,
    ComparisonDefinition,
    Domain,
    Experiment,
    Sweep,
)
from scenarios.comparison.names import Named, look_up, plain_names, spelled
from scenarios.runs.jobs import Jobs

MAX_RUNS, MAX_CASES = 500_000, 2000
# A run's id is nine digits from its case's names, then six that count. Spreadsheets keep fifteen.
IDS_PER_CASE = 10**6


@dataclass(frozen=True)
class Case:
    """One agent on one domain. ``settings`` has every setting of both, defaults included.

    ``tuned`` has those of the settings that tuning chose. If cases on one domain are ``paired``,
    their first runs share a world and its noise, and so do their second runs, and so on.
    If a run lasts a number of ``episodes``, then ``steps`` is its cap.
    """

    domain: str
    agent: str
    settings: Mapping[str, Any]
    steps: int
    runs: int
    tuned: Mapping[str, Any] = field(default_factory=dict)
    paired: bool = False
    episodes: int | None = None

    @cached_property
    def key(self) -> str:
        tuned = f" tuned to {spelled(dict(sorted(self.tuned.items())))}" if self.tuned else ""
        return f"{self.agent}{tuned} on {self.domain}"

    @property
    def shift(self) -> int:
        """How far the ids of its runs lie above the ids whose random numbers they use."""
        first = _first_id(self.domain if self.paired else self.key)
        return _first_id(self.key) - self.within_reach(first)

    def within_reach(self, first_id: int) -> int:
        """The id, lowered if need be so that the ids of the runs' environments fit in 63 bits."""
        return first_id % (2**63 // (self.settings.get("environments") or 1) - IDS_PER_CASE)

    def jobs(self) -> Jobs:
        runs = _first_id(self.key) + np.arange(self.runs)
        return Jobs(runs, {"case": np.full(self.runs, self.key, object)})

    def described(self) -> dict[str, Any]:
        """The case as study.json has it."""
        usual = {name: getattr(self, name) for name in ("domain", "agent", "steps", "settings")}
        optional = "tuned", "paired", "episodes"
        return usual | {name: value for name in optional if (value := getattr(self, name))}

    @classmethod
    def recorded(cls, described: Mapping[str, Any], runs: int) -> "Case":
        """Undo `described`."""
        return cls(**{k: v for k, v in described.items() if k in cls.__annotations__}, runs=runs)


def name_digest(name: str) -> int:
    return int.from_bytes(sha256(name.encode()).digest())


def _first_id(name: str) -> int:
    return (10**8 + name_digest(name) % (9 * 10**8)) * IDS_PER_CASE


@dataclass(frozen=True)
class Panel:
    """An experiment, laid out. ``agents`` names each case's agent without the swept setting.

    If it ``is_series``, the sweep goes over the worlds of a `Domain.series`.
    """

    title: str
    domain: str
    cases: Sequence[Case]
    agents: Sequence[str]
    sweep: str | None
    is_series: bool = False

    def lines(self) -> dict[str, list[Case]]:
        """Each agent's cases: one, or in a sweep one for each value."""
        lines: dict[str, list[Case]] = {}
        for agent, case in zip(self.agents, self.cases, strict=True):
            lines.setdefault(agent, []).append(case)
        return lines


def cases_of(panels: Sequence[Panel]) -> list[Case]:
    """Each case once."""
    return list({case.key: case for panel in panels for case in panel.cases}.values())


def lay_out(
    comparison: ComparisonDefinition,
    domains: Sequence[str],
    agents: Sequence[str],
    settings: Mapping[str, Any],
    sweep: Sweep | None,
    runs: int | None,
    steps: int | None,
    paired: bool = False,
    episodes: int | None = None,
) -> list[Panel]:
    """See `Comparison.run`."""
    for name, number in (("runs", runs), ("steps", steps), ("episodes", episodes)):
        if number is not None:
            require_count(name, number, 1)
    experiments = comparison.experiments or [Experiment(d) for d in plain_names(comparison.domains)]
    if domains or agents or sweep:
        chosen = _listed(domains) or [experiment.domain for experiment in experiments]
        experiments = [Experiment(d, _listed(agents), sweep=sweep) for d in dict.fromkeys(chosen)]
    panels = [_panel(comparison, each, settings, runs, steps, episodes) for each in experiments]

    # A case that two experiments share is run once, as often as either wants.
    by_runs = sorted((case for panel in panels for case in panel.cases), key=lambda c: c.runs)
    cases = {case.key: replace(case, paired=paired) for case in by_runs}
    known = list({name: None for case in cases.values() for name in case.settings})
    for name in settings.keys() - known:
        for case in cases.values():
            _refuse_unused(look_up("agent", case.agent, comparison.agents), name)
        raise unknown("setting", name, known)
    if len(cases) > MAX_CASES:
        raise UsageError(f"{len(cases):,} pairs of domain and agent are over {MAX_CASES:,}")
    if (total := sum(case.runs for case in cases.values())) > MAX_RUNS:
        raise UsageError(f"{total:,} runs in all are too many to hold; --runs allows {MAX_RUNS:,}")
    if len({replace(case, runs=1).jobs().runs.item() for case in cases.values()}) < len(cases):
        raise UsageError("two cases would share their run ids; rename an agent")
    return [replace(panel, cases=[cases[case.key] for case in panel.cases]) for panel in panels]


def _panel(
    comparison: ComparisonDefinition,
    experiment: Experiment,
    settings: Mapping[str, Any],
    runs: int | None,
    steps: int | None,
    episodes: int | None,
) -> Panel:
    domain = look_up("domain", experiment.domain, comparison.domains)
    names = experiment.agents or domain.entry.agents or plain_names(comparison.agents)
    agents = [look_up("agent", name, comparison.agents) for name in names]
    series = domain.entry.series or ("", [])
    is_fixed = series[0] in {**settings, **domain.given}
    swept, values = experiment.sweep or (("", []) if is_fixed else series)
    known = [*domain.defaults, *(name for agent in agents for name in agent.defaults)]
    if swept and swept not in known:
        raise unknown("setting to sweep", swept, list(dict.fromkeys(known)))
    runs = runs or experiment.runs or domain.entry.runs or comparison.runs
    cases = {}
    for agent in agents:
        pairs = [(domain, agent)]
        if swept in domain.defaults:
            pairs = [(_with(domain, swept, value), agent) for value in values]
        elif swept in agent.defaults:
            pairs = [(domain, _with(agent, swept, value)) for value in values]
        for place, actor in pairs:
            length, budget = _length(comparison, place, steps, episodes)
            own = case_settings(place, actor, settings, length)
            case = Case(str(place), str(actor), own, length, runs, episodes=budget)
            cases[case.key] = case, str(agent)
    title = experiment.title or (f"{domain}, by {swept}" if swept else str(domain))
    found, lines = zip(*cases.values(), strict=True)
    return Panel(
        title, str(domain), found, lines, swept or None, bool(swept) and swept == series[0]
    )


def _length(
    comparison: ComparisonDefinition, domain: Named[Domain], steps: int | None, episodes: int | None
) -> tuple[int, int | None]:
    """A run's steps, and its episodes if they are its budget. The steps are then its cap."""
    steps = domain.given.get("steps", steps)
    if "episodes" not in domain.defaults:  # or else it is a setting of the domain's own
        episodes = domain.given.get("episodes", episodes)
    if steps is None and episodes is None:
        episodes = domain.entry.episodes
    usual = domain.entry.steps or comparison.steps
    if episodes is not None:
        require_count("episodes", episodes := like(1, "episodes", episodes), 1, MAX_STEPS)
        usual = min(max(usual, STEPS_PER_EPISODE * episodes), MAX_STEPS)
    length = like(1, "steps", usual if steps is None else steps)
    require_count("steps", length, 1, MAX_STEPS)
    return length, episodes


def _with(named: Named[Any], setting: str, value: Any) -> Named[Any]:
    value = like(named.defaults[setting], setting, value)
    return replace(named, given={**named.given, setting: value})


def case_settings(
    domain: Named[Domain], agent: Named[Agent], chosen: Mapping[str, Any], steps: int
) -> dict[str, Any]:
    """Each source of settings wins over those before it.

    They are the functions' defaults, those that suit the world, the domain's for this agent,
    ``--set``, and the names' own.
    """
    # A name that both have is one setting, and the domain's: an agent must not change its world.
    defaults = domain.defaults | agent.defaults | domain.defaults
    here = domain.entry.settings.get(agent.base, {})
    for owner, given, known in (
        (domain.base, domain.given, [*domain.defaults, "steps", "episodes"]),
        (agent.base, {**here, **agent.given}, list(agent.defaults)),
    ):
        for name in given.keys() - known:
            raise unknown(f"setting of {owner},", name, known)
    for name in agent.given.keys() & domain.defaults.keys():
        raise UsageError(f"{name} is {domain.base}'s setting too; change it there, or with --set")
    values = {**domain.entry.settings.get("*", {}), **here, **chosen, **domain.given, **agent.given}
    settings = {
        name: like(default, name, values[name]) if name in values else default
        for name, default in defaults.items()
    }
    for name, value in _suited(domain, agent.entry, settings, steps).items():
        if name in settings and name not in values and name not in domain.defaults:
            settings[name] = like(defaults[name], name, value)
    for name, (other, choices) in agent.entry.needs.items():
        if settings[other] not in choices and name not in domain.defaults:
            del settings[name]
            if name in agent.given:
                _refuse_unused(agent, name)
    return settings


def _suited(
    domain: Named[Domain], agent: Agent, settings: Mapping[str, Any], steps: int
) -> Mapping[str, Any]:
    """The agent's defaults for this world."""
    if not agent.suited or (world := domain.sample(settings, steps)) is None:
        return {}
    with users_code():
        return agent.suited(world, settings)


def _refuse_unused(agent: Named[Agent], name: str) -> None:
    if name in agent.entry.needs:
        other, choices = agent.entry.needs[name]
        needed = " or ".join(f"{other}={choice}" for choice in choices)
        raise UsageError(f"{agent.base} has the setting {name} only with {needed}")


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
