"""What a comparison declares. Nothing heavy is imported here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

from scenarios.analysis.direction import less_is_better
from scenarios.command.source import Definition

Build = Callable[..., Sequence[Any]]
Sweep = tuple[str, Sequence[Any]]
Tune = Mapping[str, Iterable[Any]]

STEPS_PER_EPISODE = 1000
"""By default, a run of N episodes is capped at N times this many steps."""


@dataclass(frozen=True)
class Measure:
    """What a run ends with: a number, which is a column of runs.csv, or an array such as a map.

    ``source`` is a field of the last step (by default ``name``), or a function of that step that
    gives an entry per run. With ``late=0.2`` it is a field that holds a running total, and the
    measure is its rise per step over the last fifth. With ``per``, it is the rise for each rise of
    that field, or the whole rise if that field has not risen. A value that is not finite fails its
    run. Where a run has several environments, ``pool`` joins their entries, unless there is only
    one.

    ``best`` says which end wins a ranking or a tuning. By default that is the low end for a time to
    a goal and for a name such as ``regret`` or ``loss``, and otherwise the high end.

    A time to reach a goal is *censored* in a run that ends first. ``reached`` then names a measure,
    or a field of the last step, that is at least 1 in the runs that got there. In the other runs,
    the time must be how long the run lasted. Reports give the share that reached the goal, and the
    restricted mean.

    If a run's value is a vector, the report draws it in one panel, unless ``plotted`` is false.
    """

    name: str
    source: str | Callable[[Any], Any] = ""
    _: KW_ONLY
    label: str = ""
    best: Literal["high", "low", None] = None
    late: float | None = None
    per: str = ""
    reached: str = ""
    plotted: bool = True
    pool: Literal["mean", "sum", "max"] = "mean"

    def __post_init__(self) -> None:
        if self.best is None:
            is_low = self.reached or less_is_better(self.name)
            object.__setattr__(self, "best", "low" if is_low else "high")


@dataclass(frozen=True)
class Curve:
    """The field ``source`` (by default ``name``), at 100 times in each run.

    With ``per_step`` the field is a running total, and the curve is its rise per step. With
    ``per``, it is the rise for each rise of that other running total. ``of`` may
    first turn the field's values, of shape (runs, times, ...), into (runs, times). ``bounds(case,
    steps)`` gives lines to draw beside the curves, by label. ``pool`` is as in `Measure`.
    """

    name: str
    source: str = ""
    _: KW_ONLY
    label: str = ""
    per_step: bool = False
    per: str = ""
    log_time: bool = False
    of: Callable[[Any], Any] | None = None
    bounds: Callable[[Any, Any], Mapping[str, Any]] | None = None
    pool: Literal["mean", "sum", "max"] = "mean"


@dataclass(frozen=True)
class _Entry:
    """``build(**settings)`` gives its stages. ``measures`` and ``curves`` are its own.

    Its settings are the keyword arguments of ``build``, unless ``defaults`` lists them.
    """

    build: Build
    about: str = ""
    _: KW_ONLY
    measures: Sequence[Measure] = ()
    curves: Sequence[Curve] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Domain(_Entry):
    """A world. Under a name like ``gym:ID``, ``build`` first gets the ID.

    ``settings`` has defaults for agents here, by the agent's name, or under ``"*"`` for all that
    take them. ``agents`` are those run when only the domain is named: by default, all. ``sinks``
    are this domain's own. Its measures and curves come first.

    With ``episodes``, a run lasts so many episodes, unless the user asks for steps instead.
    With ``series=("size", [10, 20])``, the name stands for a world of each size. They are shown as
    a sweep, but no value is chosen as the best.
    """

    steps: int | None = None
    episodes: int | None = None
    series: Sweep | None = None
    runs: int | None = None
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    agents: Sequence[str] = ()
    sinks: Build = list


@dataclass(frozen=True, kw_only=True)
class Agent(_Entry):
    """What acts in a domain.

    With ``needs={"backups": ("learner", ["planner"])}`` it has the setting ``backups`` only where
    its ``learner`` is one of those.

    An agent with the setting ``environments`` is one learner that so many environments share. A
    run's steps are then the total over them all. Each run gets a loop of its own, unless the
    agent's stages can be stacked.
    """

    needs: Mapping[str, tuple[str, Sequence[Any]]] = field(default_factory=dict)
    # Given a domain's stages and the settings so far, the defaults that suit that world.
    suited: Callable[[Sequence[Any], Mapping[str, Any]], Mapping[str, Any]] | None = None


@dataclass(frozen=True)
class Experiment:
    """Some agents on one domain: a section of the report.

    A name may carry settings, as in ``"mbie-eb:beta=400,gamma=0.9"`` or ``"maze:steps=500"``.
    ``sweep=("beta", [1, 10])`` runs each value of a setting, the domain's or else the agents'.
    """

    domain: str
    agents: Sequence[str] = ()
    _: KW_ONLY
    sweep: Sweep | None = None
    runs: int | None = None
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class ComparisonDefinition(Definition):
    """The fields of a `Comparison`. Its functions get the `Results`, and `notes` a `Panel`."""

    domains: Mapping[str, Domain]
    agents: Mapping[str, Agent]
    measures: Sequence[Measure]
    sinks: Build = list
    curves: Sequence[Curve] = ()
    # What runs when no domain or agent is named. By default, every agent on every domain.
    experiments: Sequence[Experiment] = ()
    steps: int = 1000
    runs: int = 100
    # Sentences that go before the rankings, and sections that go after the experiments' own.
    findings: Callable[[Any], Sequence[str]] = lambda results: []
    sections: Callable[[Any], Sequence[Any]] = lambda results: []
    # Sentences on one experiment, the chief first. They open the page, or else its section.
    notes: Callable[[Any, Any], Sequence[str]] = lambda results, panel: []
    # Sentences that go after the rankings.
    remarks: Callable[[Any], Sequence[str]] = lambda results: []
    # What the terminal shows, in place of each experiment's table of means.
    summary: Callable[[Any], str] | None = None
    # Use a process per core in place of the engine's threads. It suits graphs with much Python.
    processes: bool = False
    # Given a case's `CaseGraph`, the case and the results folder, the graph to run in its place.
    adapt: Callable[[Any, Any, Path | None], Any] = lambda graph, case, folder: graph
    title: str = "A comparison of agents"
    kind = "comparison"
