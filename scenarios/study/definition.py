"""What defines a study: the agent, the factors, the design and the responses."""

from __future__ import annotations

import inspect
import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from scenarios.analysis.direction import less_is_better
from scenarios.command import MAX_STEPS, UsageError, require_count, unknown
from scenarios.command.source import Definition
from scenarios.runs.function_recipe import FunctionRecipe
from scenarios.runs.graph_recipe import GraphRecipe, Response
from scenarios.runs.jobs import Jobs
from scenarios.runs.recipe import run_seed
from scenarios.runs.users_code import UsersCode
from scenarios.study.designs import CentralComposite, Design
from scenarios.study.factors import Factor

if TYPE_CHECKING:
    import pandas as pd

    from scenarios.report.screening import Published

MAX_FACTORS = 100
_RESERVED = (
    *("runs.csv", "effects.csv", "anova.csv", "sobol.csv", "summary.json", "study.json"),
    *("report.html", "figures", "saved", "checkpoints"),
)


@dataclass(frozen=True, kw_only=True)
class StudyDefinition(Definition):
    """The fields of a `Study`, and the checks on them."""

    factors: Sequence[Factor]
    graph: Callable[..., Sequence[Any]] | None = None
    function: Callable[[dict[str, Any], int], Any] | None = None
    design: Design = field(default_factory=CentralComposite)
    replicates: int = 10
    steps: int | None = None
    responses: Sequence[str] | Mapping[str, Response] = ("return",)
    # Responses for which less is better. By default, those whose names say so, such as `loss`.
    minimize: Collection[str] | None = None
    # Settings that every run gets.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    # The number of fresh runs at each optimum, and of runs in a search. The defaults grow with the
    # size of the design.
    confirmation_runs: int | None = None
    search_runs: int | None = None
    # Baselines to compare with the optimum, by label. An omitted factor stays at its centre.
    references: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    published: Published | None = None
    # More CSV files, by name, each made from the table of runs.
    tables: Mapping[str, Callable[[pd.DataFrame], pd.DataFrame]] = field(default_factory=dict)
    title: str = "Parameter screening"
    kind = "screen"

    def __post_init__(self) -> None:
        for name in ("responses", "minimize"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, [getattr(self, name)])
        if (self.graph is None) == (self.function is None) or not callable(
            self.graph or self.function
        ):
            raise UsageError("a study needs one function, given as graph= or as function=")
        if not isinstance(self.design, Design):
            raise UsageError(f"design must be such as CentralComposite(), not {self.design!r}")
        if self.graph:
            require_count("steps", self.steps, 1, MAX_STEPS)
        elif self.steps is not None:
            raise UsageError("steps (--steps) is for a graph; a plain function sets its own length")
        require_count("replicates", self.replicates, 1)
        require_count("seed", self.seed, 0)
        for name, low in (("confirmation_runs", 2), ("search_runs", 100)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), low)
        self._check_names()
        _check_tables(self.tables)
        try:
            json.dumps(dict(self.fixed), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise UsageError(f"fixed must hold plain numbers, names or lists: {error}") from None

    @property
    def minimized(self) -> list[str]:
        by_name = filter(less_is_better, self.responses)
        return sorted(by_name if self.minimize is None else self.minimize)

    def _check_names(self) -> None:
        if not all(isinstance(factor, Factor) for factor in self.factors):
            raise UsageError('factors must be a list such as [Linear("epsilon", 0.01, 0.99)]')
        if not 1 <= len(self.factors) <= MAX_FACTORS:
            raise UsageError(f"a study takes 1 to {MAX_FACTORS} factors, not {len(self.factors)}")
        if not self.responses:
            raise UsageError("a study needs at least one response")
        factors = [factor.name for factor in self.factors]
        names = ["run", "failure", *factors, *self.fixed, *self.responses]
        for name, uses in Counter(names).items():
            if not (name and isinstance(name, str)):
                raise UsageError(f"a factor or response needs a name, not {name!r}")
            if uses > 1:
                raise UsageError(
                    f"{name!r} is used twice among the factors, fixed settings, responses, "
                    "and the columns 'run' and 'failure'"
                )
        require_known("response", self.minimized, list(self.responses))
        for label, settings in self.references.items():
            if not isinstance(settings, Mapping):
                raise UsageError(f"the reference {label!r} must be a dict of settings")
            require_known("factor", settings, factors)
            for name, value in settings.items():
                try:
                    self.factors[factors.index(name)].check(value)
                except UsageError as error:
                    raise UsageError(f"in the reference {label!r}, {error}") from None
        if self.graph:
            takes = inspect.signature(self.graph).parameters
            if all(parameter.kind != parameter.VAR_KEYWORD for parameter in takes.values()):
                require_known("argument of the graph", [*factors, *self.fixed], list(takes))

    @property
    def recipe(self) -> GraphRecipe | FunctionRecipe:
        """The recipe with which the runner makes this study's runs."""
        if self.function:
            return FunctionRecipe(self.function, list(self.responses), self.fixed)
        return self._graph(int(self.steps or 0), self.fixed)

    def _graph(self, steps: int, fixed: Mapping[str, Any]) -> GraphRecipe:
        if not self.graph:
            raise UsageError("the study no longer has a graph")
        names = self.responses
        measures = names if isinstance(names, Mapping) else {name: name for name in names}
        return GraphRecipe(self.graph, measures, steps, fixed)

    def rebuilt(self, settings: Mapping[str, Any], job: Jobs) -> tuple[GraphRecipe, dict[str, Any]]:
        shown, run = settings["fixed"] | job.row(0), job.runs.item()
        if settings["steps"] is None:
            raise UsageError(
                f"a plain function has no steps to show; run {run} is its call with "
                f"{shown}, {run_seed(settings['seed'], run)}"
            )
        return self._graph(settings["steps"], settings["fixed"]), shown

    def code(self, settings: Mapping[str, Any]) -> str:
        return UsersCode(self.graph, self.function, self.responses).digest


def _check_tables(names: Collection[str]) -> None:
    """Refuse a table's name if it leads outside the folder, or is the name of a usual file."""
    taken = set(_RESERVED)
    for name in names:
        path = PureWindowsPath(str(name).lower())  # understands /, \ and drive letters
        if path.anchor or not path.parts or any(part.startswith(".") for part in path.parts):
            raise UsageError(f"the table {name!r} needs a plain file name, such as 'extra.csv'")
        if path.parts[0] in _RESERVED or str(path) in taken or str(path).startswith("earlier"):
            raise UsageError(f"the table {name!r} has a name that the results folder already uses")
        taken.add(str(path))


def require_known(kind: str, names: Collection[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
