"""How an agent to be fitted is declared: a function that returns stages, with `Free` defaults."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from scenarios.command import UsageError, require_count


@dataclass(frozen=True)
class Free:
    """A parameter to be fitted, from `low` to `high`. It is the default of an agent's argument.

    Args:
        scale: With "log", the search is even in the logarithm, which suits a wide range.
        prior: A distribution from `scipy.stats`. It counts only in a fit with priors.
        by: A column, or "episode". The parameter then has a value for each of its levels.
        levels: The most levels. Those after the last share its value, so with `by="episode"` and
            `levels=2`, the first episode has one value and all the later ones another.
        start: A likely value, which the search tries among its first.
    """

    low: float
    high: float
    scale: str = "linear"
    prior: Any = None
    by: str | None = None
    levels: int | None = None
    start: float | None = None

    def __post_init__(self) -> None:
        if not (isfinite(self.low) and isfinite(self.high) and self.low < self.high):
            raise UsageError(f"Free needs finite bounds in order, not {self.low} and {self.high}")
        if self.scale not in ("linear", "log") or (self.scale == "log" and self.low <= 0):
            raise UsageError('the scale of Free is "linear", or "log" for bounds above 0')
        if self.start is not None and not self.low <= self.start <= self.high:
            raise UsageError(f"the start of Free, {self.start}, must lie within its bounds")
        if self.prior is not None and not hasattr(self.prior, "logpdf"):
            raise UsageError("a prior is a distribution, such as scipy.stats.beta(2, 2)")
        if self.levels is not None:
            require_count("levels", self.levels, 1)


@dataclass(frozen=True)
class Agent:
    """An agent to be fitted. A bare `build` function will do in its place.

    Args:
        build: Returns the agent's stages, with neither a domain nor a sink. Each `Free` argument
            gets an array with a value for each run. It may also ask for `states` and `actions`.
        about: A line for lists and reports.
        signals: The fields for trials.csv. By default, every float that the stages write.
        fixed: Given the numbers of states and actions, the arguments not to fit, with their values.
    """

    build: Callable[..., Sequence[Any]]
    about: str = ""
    signals: Sequence[str] | None = None
    fixed: Callable[[Mapping[str, int]], Mapping[str, Any]] = lambda sizes: {}
