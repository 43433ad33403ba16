"""A study: what is run, what is varied, where, and what is measured."""

from __future__ import annotations

import inspect
import json
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.command import UsageError, unknown
from scenarios.study.designs import CentralComposite, Design, require_count
from scenarios.study.factors import Factor
from scenarios.study.recipes import Function, Graph, Measure, Recipe

if TYPE_CHECKING:
    import pandas as pd

    from scenarios.report.screening import Published
    from scenarios.study.results import Results

MAX_FACTORS = 100
# Set while a file is read only to find its study, which must not start running.
on_run: ContextVar[Callable[[Study], None] | None] = ContextVar("on_run", default=None)


def _defining_file() -> str | None:
    file = sys._getframe(2).f_globals.get("__file__")  # beyond this and Study.__init__
    return file and str(Path(file).resolve())


@dataclass(frozen=True, kw_only=True)
class Study:
    """A designed experiment on an agent. Give either ``graph`` or ``function``.

    ``graph(**settings)`` returns the stages of a closed loop. It gets an array, with a value per
    run, for each continuous factor, and a single value for each other one. A response is then a
    field of the final step, or a function of that step.

    ``function(settings, seed)`` makes one run, and returns a dict of the responses.
    """

    factors: Sequence[Factor]
    graph: Callable[..., Sequence[Any]] | None = None
    function: Callable[[dict[str, Any], int], Any] | None = None
    design: Design = field(default_factory=CentralComposite)
    replicates: int = 10
    steps: int | None = None
    responses: Sequence[str] | Mapping[str, Measure] = ("return",)
    # Responses for which less is better.
    minimize: Collection[str] = ()
    # Settings that every run gets.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    # Fresh runs at each optimum, and the budget of a search. Both default to suit the design.
    confirmation_runs: int | None = None
    search_runs: int | None = None
    # Settings to set beside the optimum, by label. A factor that is left out is at its centre.
    references: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    published: Published | None = None
    # More CSV files, by name, each made from the table of runs.
    tables: Mapping[str, Callable[[pd.DataFrame], pd.DataFrame]] = field(default_factory=dict)
    title: str = "Parameter screening"
    # The command that the results folder is named after.
    name: str = "screen"
    # Where a replay finds this study again: a file, or "scenarios.module:function".
    source: str | None = field(default_factory=_defining_file)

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
            require_count("steps", self.steps, 1)
        elif self.steps is not None:
            raise UsageError("steps (--steps) is for a graph; a plain function sets its own length")
        require_count("replicates", self.replicates, 1)
        require_count("seed", self.seed, 0)
        for name, low in (("confirmation_runs", 2), ("search_runs", 100)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), low)
        self._check_names()
        try:
            json.dumps(dict(self.fixed), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise UsageError(f"fixed must hold plain numbers, names or lists: {error}") from None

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
        _require_known("response", self.minimize, list(self.responses))
        for label, settings in self.references.items():
            if not isinstance(settings, Mapping):
                raise UsageError(f"the reference {label!r} must be a dict of settings")
            _require_known("factor", settings, factors)
            for name, value in settings.items():
                try:
                    self.factors[factors.index(name)].check(value)
                except UsageError as error:
                    raise UsageError(f"in the reference {label!r}, {error}") from None
        if self.graph:
            takes = inspect.signature(self.graph).parameters
            if all(parameter.kind != parameter.VAR_KEYWORD for parameter in takes.values()):
                _require_known("argument of the graph", [*factors, *self.fixed], list(takes))

    @property
    def recipe(self) -> Recipe:
        """What the runner needs of this study."""
        names = self.responses
        if self.graph and self.steps:
            measures = names if isinstance(names, Mapping) else {name: name for name in names}
            return Graph(self.graph, measures, int(self.steps), self.fixed)
        assert self.function
        return Function(self.function, list(names), self.fixed)

    def run(
        self,
        out: Path | str | None = None,
        *,
        response: str | None = None,
        search: bool = False,
        report: bool = True,
        workers: int | None = None,
        scheduler: str | None = None,
        command: str = "",
    ) -> Results:
        """Make the runs that ``out`` lacks, analyse them all, and write the results there.

        ``response`` is the one that the headline and a search are about: by default ``return``,
        or else the first. ``command`` is shown in the report as the way to repeat the study.
        """
        if intercept := on_run.get():
            intercept(self)
        from scenarios.study.results import conduct

        names = list(self.responses)
        response = response or ("return" if "return" in names else names[0])
        _require_known("response", [response], names)
        if workers is not None:
            require_count("workers", workers, 1)
        return conduct(self, out, response, search, report, workers, scheduler, command)


def _require_known(kind: str, names: Collection[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
