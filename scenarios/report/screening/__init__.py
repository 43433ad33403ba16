"""`Screening`, a finished screening study, and the modules that report on it.

`findings`, `advice` and `fresh_runs` write the sentences. `tables` and the three modules of plots
make the tables and figures. `sections` arranges the page, and `summary` writes the lines for the
terminal.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scenarios.analysis import DataError

if TYPE_CHECKING:
    import pandas as pd

    from scenarios.analysis.advice import Source
    from scenarios.analysis.surface import Analysis, Surface


@dataclass(frozen=True)
class Trial:
    """Fresh runs at fixed settings: one response's mean over the `runs` that gave a value."""

    settings: Mapping[str, Any]
    mean: float
    std_error: float
    runs: int
    # How many other runs failed, and why the first of them failed.
    failed: int = 0
    failure: str = ""


@dataclass(frozen=True)
class Contest:
    """How the model's optimum, the best points run and a search's winner did on fresh runs."""

    # The design's best points, on fresh runs.
    points: Sequence[Trial]
    # Where the winner came from, and its mean over further runs that had no part in the choice.
    source: Source
    winner: Trial

    @property
    def labelled(self) -> list[tuple[str, Trial]]:
        return [(f"top point {i}", point) for i, point in enumerate(self.points, 1)]


@dataclass(frozen=True)
class Published:
    """Another study's full model of the same design, with its coefficients in the same coding.

    `coefficients` is keyed by term. An interaction may name its factors in either order.
    """

    source: str
    response: str
    coefficients: Mapping[str, float]
    residual_ms: float


@dataclass(frozen=True, repr=False)
class Screening:
    """An analysis, with the results of any further runs. The report leads with `response`."""

    title: str
    analysis: Analysis
    response: str
    # Response -> fresh runs at that response's optimum.
    confirmed: Mapping[str, Trial] = field(default_factory=dict)
    # Label, such as "a random agent" -> what it earns of the chosen response.
    references: Mapping[str, Trial] = field(default_factory=dict)
    # The best settings that a search found for the chosen response, on fresh seeds.
    search: Trial | None = None
    # How many runs failed during the search.
    search_failures: int = 0
    published: Published | None = None
    # As `scenarios.analysis.sobol.sobol_indices` gives them.
    sobol: pd.DataFrame | None = None
    # Run id -> why it failed. The analysis finds the failed runs and their settings by itself.
    failures: Mapping[Any, str] = field(default_factory=dict)
    # The shell command that repeats the study, and one that replays a run, given its id.
    command: str = ""
    replay: Callable[[Any], str] | None = None
    # Rows for "How to repeat it", such as ("Design", "inscribed central composite").
    facts: Sequence[tuple[str, object]] = ()
    # Response -> how its candidate settings did on fresh runs.
    contests: Mapping[str, Contest] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.response not in self.analysis.responses:
            raise DataError(f"no run gave a value of {self.response!r}")

    @property
    def surface(self) -> Surface:
        return self.analysis.responses[self.response]

    @property
    def rivals(self) -> list[tuple[str, Trial]]:
        """The trials to compare the chosen response's optimum with: the search and references."""
        return [*([("search", self.search)] if self.search else []), *self.references.items()]

    def __repr__(self) -> str:
        from scenarios.report.screening.summary import short_table

        return short_table(self)

    def _repr_html_(self) -> str:
        from scenarios.report.screening.sections import brief

        return brief(self)._repr_html_()
