"""A Markov decision process as a checked list of what can happen."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.arrays import flags, indices, numbers
from components.domains.matrices import by_pair, rewards_at
from streams import GraphError

ROUNDING = 1e-6
"""How far from 1 the probabilities may sum. It allows for rounding in single precision."""
MAX_OUTCOMES = 25_000_000


class Outcomes:
    """A list of everything that can happen in an MDP, with an entry for each outcome.

    In outcome i, taking `action[i]` in `state[i]` leads to `next_state[i]` with `probability[i]`,
    pays `reward[i]`, and ends the episode if `terminated[i]`. An argument may also be one value,
    which then applies to every outcome. `start` is the first state, or a probability for each
    state.

    The outcomes are stored in the order of their `pair`, which is state × actions + action.
    """

    def __init__(
        self,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike = 1.0,
        reward: ArrayLike = 0.0,
        terminated: ArrayLike = False,
        *,
        start: ArrayLike = 0,
    ) -> None:
        given = [
            indices("state", state),
            indices("action", action),
            indices("next_state", next_state),
            numbers("probability", probability),
            numbers("reward", reward),
            flags("terminated", terminated),
        ]
        try:
            s, a, *columns = np.broadcast_arrays(*given)
        except ValueError:
            shapes = ", ".join(str(column.shape) for column in given)
            raise GraphError(f"The outcomes' columns differ in length: {shapes}.") from None
        if s.shape not in [column.shape for column in given]:
            raise GraphError(f"The outcomes' columns cross, to give {s.shape}. Make each a list.")
        require_room(s.size)
        if not s.size:
            raise GraphError("An MDP needs at least one outcome.")
        self.states = int(max(given[0].max(), given[2].max())) + 1
        self.actions = int(given[1].max()) + 1
        pair = (s * self.actions + a).ravel()
        following, p, pay, ends = (column.flatten() for column in columns)
        p /= self._row_sums(pair, p)[pair]
        order: Any = slice(None)
        if not p.all() or (pair[1:] < pair[:-1]).any():
            order = np.flatnonzero(p)[np.argsort(pair[p > 0], kind="stable")]
        self.pair, self.next_state, self.probability, self.reward, self.terminated = (
            column[order] for column in (pair, following, p, pay, ends)
        )
        self.start = self._start(start)

    @property
    def state(self) -> np.ndarray:
        return self.pair // self.actions

    @property
    def action(self) -> np.ndarray:
        return self.pair % self.actions

    @classmethod
    def from_arrays(
        cls, transitions: Any, rewards: ArrayLike, *, start: ArrayLike = 0, terminal: ArrayLike = ()
    ) -> "Outcomes":
        """From `transitions[s, a, s']`, and `rewards[s, a]` or `rewards[s, a, s']`.

        Either array may instead be one matrix with a row for each state-action pair, or a list with
        a matrix for each action. Matrices may be dense or sparse. An episode ends on entering a
        `terminal` state, whose own rows may be left at zero.
        """
        rows = by_pair("transitions", transitions)
        require_room(rows.nnz)
        pairs, states = rows.shape
        actions, lengths = pairs // states, np.diff(rows.indptr)
        ends = np.zeros(states, bool)
        ends[_terminal_states(terminal, states)] = True
        # List an empty row as staying in place. Its probability is 1 in a terminal state. Otherwise
        # it is 0, which the constructor refuses with a clear message.
        empty = np.flatnonzero(lengths == 0)
        pair = np.r_[np.arange(pairs).repeat(lengths), empty]
        following = np.r_[rows.indices, empty // actions]
        chance = np.r_[rows.data, ends[empty // actions]]
        pay = rewards_at(rewards, (states, actions), pair, following)
        state, action = np.divmod(pair, actions)
        table = cls(state, action, following, chance, pay, ends[following], start=start)
        table.end_in(ends)
        return table

    def end_in(self, terminal: np.ndarray) -> None:
        """Make the flagged states absorbing, with no reward, unless an episode can start there."""
        state = self.state
        over = (terminal & (self.start == 0))[state]
        self.next_state[over], self.reward[over], self.terminated[over] = state[over], 0.0, True

    def expectation(self, quantity: np.ndarray) -> np.ndarray:
        """For each state and action, the mean of a quantity that has an entry per outcome."""
        return np.bincount(self.pair, self.probability * quantity).reshape(-1, self.actions)

    def onward(self) -> Any:
        """P(s' | s, a) as a sparse matrix with a row for each pair, without the endings."""
        from scipy.sparse import csr_array

        first = np.concatenate([[0], np.bincount(self.pair).cumsum()])
        rows = self.probability * ~self.terminated, self.next_state, first
        return csr_array(rows, shape=(self.states * self.actions, self.states))

    def reachable(self) -> np.ndarray:
        """The states that some policy can visit, in order."""
        reached = self._acted_in()
        reached[self.next_state[reached[self.state]]] = True
        return np.flatnonzero(reached)

    def terminal(self) -> np.ndarray:
        """The states that an agent reaches only as its episode ends, in order."""
        acting = self._acted_in()
        return np.unique(self.next_state[acting[self.state] & ~acting[self.next_state]])

    def highest_value(self, gamma: ArrayLike) -> np.ndarray:
        """A bound on every state's value: Rmax / (1 - γ), or the most that an ending pays."""
        going, ending = (self.reward[self.terminated == end].max(initial=0) for end in (0, 1))
        return np.maximum(going / (1 - np.asarray(gamma)) if going else 0.0, ending)

    def _acted_in(self) -> np.ndarray:
        """For each state, whether some policy can reach it without the episode ending."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        going = ~self.terminated
        edges = self.probability[going], (self.state[going], self.next_state[going])
        graph = csr_array(edges, shape=(self.states, self.states))
        return np.isfinite(dijkstra(graph, indices=np.flatnonzero(self.start), min_only=True))

    def _row_sums(self, pair: np.ndarray, p: np.ndarray) -> np.ndarray:
        """Each pair's total probability, or an error if one is not about 1."""

        def row(at: Any) -> str:
            return "state {}, action {}".format(*divmod(int(at), self.actions))

        if p.min() < 0:
            raise GraphError(f"A probability of {row(pair[p.argmin()])} is negative: {p.min():g}.")
        # If there are more pairs than outcomes, one of the first len(pair) + 1 pairs must be
        # missing. So look at only those, which keeps the array small.
        listed = np.zeros(min(self.states * self.actions, len(pair) + 1), bool)
        listed[pair[pair < len(listed)]] = True
        if not listed.all():
            raise GraphError(
                f"No outcome is listed for {row(listed.argmin())}. Every pair needs one."
            )
        sums = np.bincount(pair, p)
        if len(wrong := np.flatnonzero(abs(sums - 1) > ROUNDING)):
            others = f" So do {len(wrong) - 1} more rows." if len(wrong) > 1 else ""
            raise GraphError(
                f"The probabilities of {row(wrong[0])} sum to {sums[wrong[0]]:.9g}, and so miss 1."
                f"{others} Correct them, or divide each row by its sum."
            )
        return sums

    def _start(self, start: ArrayLike) -> np.ndarray:
        shares = numbers("start", start)
        if not shares.ndim:
            return 1.0 * (np.arange(self.states) == indices("start", start, self.states))
        if shares.shape != (self.states,) or shares.min() < 0 or abs(shares.sum() - 1) > ROUNDING:
            raise GraphError(
                f"start must be one state, or {self.states} probabilities that sum to 1; "
                f"not {shares.size} that sum to {shares.sum():g}."
            )
        return shares / shares.sum()


def require_room(outcomes: int) -> None:
    """Refuses a world that is too large, before it is built."""
    if outcomes > MAX_OUTCOMES:
        raise GraphError(
            f"This world has {outcomes:,} outcomes of a state and action, and the limit is "
            f"{MAX_OUTCOMES:,}."
        )


def _terminal_states(terminal: Any, states: int) -> np.ndarray:
    """From a list of states, or a flag for each."""
    listed = indices("terminal", [*terminal] if isinstance(terminal, set) else terminal, 2**31)
    if np.asarray(terminal).dtype == bool:
        if listed.shape != (states,):
            raise GraphError(f"terminal has {listed.size} flags, for {states} states.")
        return np.flatnonzero(listed)
    if listed.size > 2 and listed.shape == (states,) and listed.max() <= 1:
        raise GraphError("terminal lists states. To flag each instead, give True or False.")
    return indices("terminal", listed, states)
