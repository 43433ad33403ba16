"""What a training run records. It is part of the checkpoint, so a resumed run keeps its past."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.deep.checkpoints import Stateful
from components.deep.observations import FRAME
from scenarios.comparison.curves import curve_times
from streams import option, reads

MAP = 128
"""The side of the map of visits. A larger world wraps around it."""
RECENT, SOLVED = 100, 0.9
"""A run has solved its task once this share of so many episodes in a row end in a reward."""
FILM = 200
"""The most frames that are kept of an episode."""


class Journal(Stateful):
    """Totals over all the environments, noted at each time of a curve, and one episode's frames."""

    steps: int = option(1, low=1)
    reward: NDArray[np.float64] = reads()
    curiosity: NDArray[np.float64] = reads(default=0)
    terminated: NDArray[np.bool_] = reads()
    truncated: NDArray[np.bool_] = reads()
    on_tv: NDArray[np.bool_] = reads(default=False)
    row: NDArray[np.int64] = reads(default=0)
    column: NDArray[np.int64] = reads(default=0)
    next_observation: NDArray[np.float64] = reads(*FRAME)

    saved = (
        *("done", "resumed_at", "solved_at"),
        *("totals", "visits", "returns", "successes", "notes", "film"),
    )

    def start(self) -> None:
        Stateful.start(self)
        self.done = self.resumed_at = self.solved_at = 0
        self.totals = np.zeros(3)  # of the reward, the curiosity, and the steps on the TV
        self.visits = np.zeros((MAP, MAP), np.int64)
        self.returns: list[float] = []
        self.successes: list[bool] = []
        self.notes: list[dict[str, float]] = []
        self.film = np.zeros((0, 0), np.uint8)
        self._times = set(curve_times(self.steps, log_time=False).tolist())
        self._earned, self._filming = np.zeros(len(self.run)), list[np.ndarray]()

    def reset(self, starting: np.ndarray) -> None:
        self._earned[starting] = 0
        if starting[0]:
            self._cut()
            self._filming = []

    def step(self) -> None:
        if self.done == self.steps:  # resumed from its last step
            return
        if self.t == 0:
            self.resumed_at = self.resumed_at or self.done
        self.done += 1
        self._earned += self.reward
        self.totals += np.add.reduce([self.reward, self.curiosity, self.on_tv], 1)
        np.add.at(self.visits, (self.row % MAP, self.column % MAP), 1)
        for run in (self.terminated | self.truncated).nonzero()[0].tolist():
            self._end_episode(run)
        if len(self._filming) < FILM and self.next_observation.dtype == np.uint8:
            place = np.array([self.row[0] % MAP, self.column[0] % MAP], np.uint8)
            self._filming.append(np.concatenate([place, self.next_observation[0, -1].ravel()]))
        if self.done in self._times:
            self._note()

    def _end_episode(self, run: int) -> None:
        success = bool(self.terminated[run] and self.reward[run] > 0)
        self.returns = [*self.returns[1 - RECENT :], float(self._earned[run])]
        self.successes = [*self.successes[1 - RECENT :], success]
        is_full = len(self.successes) == RECENT
        if is_full and not self.solved_at and sum(self.successes) >= SOLVED * RECENT:
            self.solved_at = self.done

    def _cut(self) -> None:
        """Each row of the film is the agent's row and column, then its newest frame."""
        if self._filming:
            self.film = np.array(self._filming)

    def _note(self) -> None:
        if not len(self.film):
            self._cut()
        note: dict[str, Any] = dict(zip(("return", "curiosity", "on_tv"), self.totals, strict=True))
        note["episode_return"] = np.mean(self.returns or self._earned)
        note["visited"] = np.count_nonzero(self.visits)
        self.notes.append({name: float(value) for name, value in note.items()})
