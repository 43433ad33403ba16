"""A table with a row for each episode."""

from typing import TYPE_CHECKING, Any

from reactivex import Observable

from sinks.frame_log import LogFrame
from streams import Stage, Step, memory, reads

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {"episode": int, "steps": int, "return": float}


class _Tally(Stage):
    """The number, length and return of the present episode."""

    serves_a_log = True  # so a resumed loop may add it, or leave it out
    reward: float = reads()
    terminated: bool = reads(default=False)
    truncated: bool = reads(default=False)
    number: float = reads(field="episode")
    episode: int = memory()
    steps: int = memory()
    total: float = memory()
    is_whole: bool = memory()
    """False in an episode that began before a resumed loop added this log."""
    is_over: bool = memory()

    def reset(self) -> None:
        self.steps, self.total, self.is_whole = 0, 0.0, True

    def step(self) -> None:
        self.episode = int(self.number)
        self.steps += 1
        self.total += self.reward
        self.is_over = self.is_whole and (self.terminated or self.truncated)


class LogEpisodes:
    """A log in memory with a row for each finished episode, read as the DataFrame `frame`.

    Its columns are `run`, `episode` (from 0), `steps` and `return`, the undiscounted sum of the
    episode's rewards. An episode that the end of the run cuts off has no row.

    - `reward`: the field to sum, such as `"curiosity"`.
    """

    def __init__(self, *, reward: str = "reward") -> None:
        name = f"LogEpisodes[{reward}]"
        self._tally = _Tally(reward=reward, name=name)
        self._log = LogFrame(fields=[f"{name}.{each}" for each in ("episode", "steps", "total")])
        self._log.when = f"{name}.is_over"

    def __call__(self, source: Observable[Any]) -> Observable[Step]:
        return source.pipe(self._tally, self._log)

    @property
    def frame(self) -> "pd.DataFrame":
        """The rows of the latest subscription, in order of run and then of episode."""
        rows = self._log.frame.reindex(columns=["run", *(self._log.fields or ())])
        rows = rows.set_axis(["run", *COLUMNS], axis=1).astype({"run": int} | COLUMNS)
        return rows.sort_values("run", kind="stable", ignore_index=True)
