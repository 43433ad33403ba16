"""What a training run records. The checkpoint includes it, so a resumed run keeps its history."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.deep.groups import Stacked
from components.deep.observations import FRAME
from components.deep.state import EachLearner
from scenarios.comparison.curves import curve_times
from streams import option, reads

MAP = 128
"""The side of the map of visits. A larger world wraps around it."""
RECENT, SOLVED = 100, 0.9
"""A run has solved its task once the share SOLVED of its last RECENT episodes end in a reward."""
FILM = 200
"""The most frames that are kept of an episode."""


class Journal(Stacked):
    """Each learner's totals, noted at each time of a curve, and one of its episodes as frames."""

    steps: int = option(1, low=1)
    reward: NDArray[np.float64] = reads()
    curiosity: NDArray[np.float64] = reads(default=0)
    terminated: NDArray[np.bool_] = reads(default=False)
    truncated: NDArray[np.bool_] = reads(default=False)
    on_tv: NDArray[np.bool_] = reads(default=False)
    row: NDArray[np.int64] = reads(default=0)
    column: NDArray[np.int64] = reads(default=0)
    next_observation: NDArray[np.float64] = reads(*FRAME)

    saved = (
        *("done", "resumed_at", "solved_at"),
        *("totals", "visits", "returns", "successes", "notes", "film"),
    )

    def start(self) -> None:
        Stacked.start(self)
        self.done = self.resumed_at = 0
        self.totals = np.zeros(self.learners * 3)  # of the reward, the curiosity and the TV
        self.visits = np.zeros((self.learners * MAP, MAP), np.int64)
        self.solved_at = EachLearner([0] * self.learners)
        self.film = EachLearner([np.zeros((0, 0), np.uint8)] * self.learners)
        self.returns, self.successes, self.notes, self._filming = (
            EachLearner([] for _ in range(self.learners)) for _ in range(4)
        )
        self._times = set(curve_times(self.steps, log_time=False).tolist())
        self._earned = np.zeros(len(self.run))
        self._first_rows = np.arange(len(self.run)) // self.environments * MAP

    def visits_of(self, learner: int) -> np.ndarray:
        return self.visits[learner * MAP : (learner + 1) * MAP]

    def reset(self, starting: np.ndarray) -> None:
        self._earned[starting] = 0
        for learner in np.flatnonzero(starting[:: self.environments]).tolist():
            self._cut(learner)
            self._filming[learner] = []

    def step(self) -> None:
        if self.done == self.steps:  # resumed from its last step
            return
        if self.t == 0:
            self.resumed_at = self.resumed_at or self.done
        self.done += 1
        self._earned += self.reward
        earned = np.reshape([self.reward, self.curiosity, self.on_tv], (3, self.learners, -1))
        self.totals += earned.sum(2).T.ravel()
        np.add.at(self.visits, (self._first_rows + self.row % MAP, self.column % MAP), 1)
        for row in (self.terminated | self.truncated).nonzero()[0].tolist():
            self._end_episode(row // self.environments, row)
        if self.next_observation.dtype == np.uint8:
            self._shoot()
        for learner in range(self.learners) if self.done in self._times else ():
            self._note(learner)

    def _end_episode(self, learner: int, row: int) -> None:
        returns, successes = self.returns[learner], self.successes[learner]
        returns.append(float(self._earned[row]))
        successes.append(bool(self.terminated[row] and self.reward[row] > 0))
        del returns[:-RECENT], successes[:-RECENT]
        if len(successes) == RECENT and sum(successes) >= SOLVED * RECENT:
            self.solved_at[learner] = self.solved_at[learner] or self.done

    def _shoot(self) -> None:
        """A film's row has the first environment's row and column, then its newest frame."""
        first = slice(None, None, self.environments)
        place = np.transpose([self.row[first] % MAP, self.column[first] % MAP]).astype(np.uint8)
        shots = np.hstack([place, self.next_observation[first, -1].reshape(self.learners, -1)])
        for filming, shot in zip(self._filming, shots, strict=True):
            if len(filming) < FILM:
                filming.append(shot)

    def _cut(self, learner: int) -> None:
        if self._filming[learner]:
            self.film[learner] = np.array(self._filming[learner])

    def _note(self, learner: int) -> None:
        if not len(self.film[learner]):
            self._cut(learner)
        totals = self.totals.reshape(-1, 3)[learner]
        note: dict[str, Any] = dict(zip(("return", "curiosity", "on_tv"), totals, strict=True))
        unfinished = self._earned.reshape(self.learners, -1)[learner]
        note["episode_return"] = np.mean(self.returns[learner] or unfinished)
        note["visited"] = np.count_nonzero(self.visits_of(learner))
        self.notes[learner].append({name: float(value) for name, value in note.items()})
