"""The agents that `scenarios.fit` knows by name."""

from collections.abc import Mapping
from typing import Any

from scipy import stats

from components import Logit, Policy, WatkinsQ
from scenarios.catalog.people.agents import CURIOUS_AGENTS
from scenarios.fitting import Agent, Free
from streams import Stage, Table, formula, parameter, reads, size, writes

RATE: Any = Free(0, 1, prior=stats.beta(2, 2))
BETA: Any = Free(0, 30, prior=stats.gamma(2, scale=3))
PROBABILITY: Any = Free(0.001, 0.999, prior=stats.beta(2, 2))


class Expectation(Stage):
    """The chosen action's `value` before the learner's update, and the error of that value.

    δ = r + γ max Q(s', ·) - Q(s, a)
    """

    gamma: float = parameter(0.0, low=0, high=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    values: Table = reads("states", "actions")
    value: float = writes()
    td_error: float = writes()

    def step(self) -> None:
        future = 0.0 if self.terminated else self.gamma * self.values[self.next_state].max()
        self.value = self.values[self.state, self.action]
        self.td_error = self.reward + future - self.value


class LastOutcome(Stage):
    """Each state's latest action, or -1 before its first, and whether a reward above 0 followed."""

    state: int = reads()
    action: int = reads()
    reward: float = reads()
    latest: Table[int] = writes("states", initial=-1)
    has_won: Table[bool] = writes("states")

    def step(self) -> None:
        self.latest[self.state], self.has_won[self.state] = self.action, self.reward > 0


class WinStay(Policy):
    """Repeats the latest action with one probability after a win, and another after a loss."""

    after_win: float = parameter(0.9, low=0, high=1)
    after_loss: float = parameter(0.1, low=0, high=1)
    actions: int = size()
    latest: Table[int] = reads("states")
    has_won: Table[bool] = reads("states")

    def probability(self, action: int) -> float:
        latest = self.latest[self.next_state]
        stay = self.after_win if self.has_won[self.next_state] else self.after_loss
        if latest < 0:
            return 1 / self.actions
        return stay if action == latest else (1 - stay) / (self.actions - 1)


@formula
def rate(td_error: float, gain: float = 0.1, loss: float = 0.1) -> float:
    return gain if td_error > 0 else loss


def q_learning(alpha: Any = RATE, beta: Any = BETA, gamma: Any = RATE) -> list[Any]:
    learner = WatkinsQ(reward="reward", alpha=alpha, gamma=gamma)
    return [Expectation(gamma=gamma), learner, Logit(beta=beta)]


def two_rates(gain: Any = RATE, loss: Any = RATE, beta: Any = BETA, gamma: Any = RATE) -> list[Any]:
    expectation, *others = q_learning("rate", beta, gamma)
    return [expectation, rate(gain=gain, loss=loss), *others]


def win_stay(after_win: Any = PROBABILITY, after_loss: Any = PROBABILITY) -> list[Any]:
    return [LastOutcome(), WinStay(after_win=after_win, after_loss=after_loss)]


def no_future_in_one_state(sizes: Mapping[str, int]) -> dict[str, float]:
    return {"gamma": 0.0} if sizes["states"] == 1 else {}


AGENTS = {
    "q-learning": Agent(q_learning, "Q-learning with a softmax.", fixed=no_future_in_one_state),
    "two-rates": Agent(
        two_rates,
        "Q-learning with one learning rate for gains, and another for losses.",
        fixed=no_future_in_one_state,
    ),
    "win-stay": Agent(win_stay, "Repeats a choice more often after a reward than after none."),
    **CURIOUS_AGENTS,
}
