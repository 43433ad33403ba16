"""A Markov decision process as a checked list of what can happen."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streams import GraphError

ROUNDING = 1e-6
"""How far from 1 probabilities may sum, so that single precision passes."""


class Outcomes:
    """`action` in `state` leads with `probability` to `next_state`, and pays `reward`.

    Each argument has an entry per outcome, or one for all. `start` is a state, or a probability
    for each. Outcomes are kept in the order of their `pair`, state × actions + action.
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
            _indices("state", state),
            _indices("action", action),
            _indices("next_state", next_state),
            _numbers("probability", probability),
            _numbers("reward", reward),
            _numbers("terminated", terminated) != 0,
        ]
        try:
            columns = [column.ravel() for column in np.broadcast_arrays(*given)]
        except ValueError:
            shapes = ", ".join(str(column.shape) for column in given)
            raise GraphError(f"The outcomes' columns differ in length: {shapes}.") from None
        s, a, following, p = columns[:4]
        if not len(s):
            raise GraphError("An MDP needs at least one outcome.")
        self.states, self.actions = int(max(s.max(), following.max())) + 1, int(a.max()) + 1
        pair = s * self.actions + a
        self._check_rows(pair, p)
        order = np.flatnonzero(p)[np.argsort(pair[p > 0], kind="stable")]
        self.state, self.action, self.next_state, p, self.reward, self.terminated = (
            column[order] for column in columns
        )
        self.pair = pair[order]
        self.probability = p / np.bincount(self.pair, p)[self.pair]
        self.start = self._start(start)

    @classmethod
    def from_arrays(
        cls, transitions: Any, rewards: ArrayLike, *, start: ArrayLike = 0, terminal: ArrayLike = ()
    ) -> "Outcomes":
        """From `transitions[s, a, s']`, and `rewards[s, a]` or `rewards[s, a, s']`.

        An episode ends on entering a `terminal` state, whose own rows may be left at zero.
        """
        p, r = _numbers("transitions", transitions), _numbers("rewards", rewards)
        if p.ndim != 3 or p.shape[0] != p.shape[2] or not p.size:
            raise GraphError(
                f"transitions must have shape (states, actions, states), not {p.shape}."
            )
        if r.shape not in (p.shape, p.shape[:2]):
            raise GraphError(f"rewards must have shape {p.shape[:2]} or {p.shape}, not {r.shape}.")
        ends = np.zeros(len(p), bool)
        if np.asarray(terminal).dtype == bool and np.shape(terminal) == ends.shape:
            terminal = np.flatnonzero(terminal)
        ends[_indices("terminal", terminal, len(p))] = True
        # An empty row is listed as staying put: for certain if terminal, else to be refused.
        empty = np.nonzero(~p.any(axis=2))
        p[(*empty, empty[0])] = ends[empty[0]]
        listed = p != 0
        listed[(*empty, empty[0])] = True
        at = np.nonzero(listed)
        return cls(at[0], at[1], at[2], p[at], r[at[: r.ndim]], ends[at[2]], start=start)

    def expectation(self, quantity: np.ndarray) -> np.ndarray:
        """For each state and action, the mean of a quantity that has an entry per outcome."""
        return np.bincount(self.pair, self.probability * quantity).reshape(-1, self.actions)

    def reachable(self) -> np.ndarray:
        """The states that some policy can visit, in order."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        going = ~self.terminated
        edges = self.probability[going], (self.state[going], self.next_state[going])
        graph = csr_array(edges, shape=(self.states, self.states))
        distance = dijkstra(graph, indices=np.flatnonzero(self.start), min_only=True)
        reached = np.isfinite(distance)
        reached[self.next_state[reached[self.state]]] = True
        return np.flatnonzero(reached)

    def _check_rows(self, pair: np.ndarray, p: np.ndarray) -> None:
        def row(at: Any) -> str:
            return "state {}, action {}".format(*divmod(int(at), self.actions))

        if p.min() < 0:
            raise GraphError(f"A probability of {row(pair[p.argmin()])} is negative: {p.min():g}.")
        listed = np.unique(pair)
        if len(listed) < self.states * self.actions:
            missing = np.count_nonzero(listed == np.arange(len(listed)))
            raise GraphError(f"No outcome is listed for {row(missing)}. Every pair needs one.")
        sums = np.bincount(pair, p)
        if len(wrong := np.flatnonzero(abs(sums - 1) > ROUNDING)):
            others = f" So do {len(wrong) - 1} more rows." if len(wrong) > 1 else ""
            raise GraphError(
                f"The probabilities of {row(wrong[0])} sum to {sums[wrong[0]]:.9g}, and so miss 1."
                f"{others} Correct them, or divide each row by its sum."
            )

    def _start(self, start: ArrayLike) -> np.ndarray:
        shares = _numbers("start", start)
        if not shares.ndim:
            return 1.0 * (np.arange(self.states) == _indices("start", start, self.states))
        if shares.shape != (self.states,) or shares.min() < 0 or abs(shares.sum() - 1) > ROUNDING:
            raise GraphError(
                f"start must be one state, or {self.states} probabilities that sum to 1; "
                f"not {shares.size} that sum to {shares.sum():g}."
            )
        return shares / shares.sum()


def _numbers(name: str, given: Any) -> np.ndarray:
    try:
        numbers = np.array(given, float)
    except (TypeError, ValueError):
        raise GraphError(f"{name} must be numbers, in rows of equal length.") from None
    if not np.isfinite(numbers).all():
        raise GraphError(f"{name} must be finite, not {numbers[~np.isfinite(numbers)][0]}.")
    return numbers


def _indices(name: str, given: Any, count: int = 2**31) -> np.ndarray:
    numbers = _numbers(name, given)
    if (wrong := (numbers < 0) | (numbers >= count) | (numbers != np.floor(numbers))).any():
        raise GraphError(
            f"{name} must be a whole number from 0 to {count - 1}, not {numbers[wrong][0]:g}."
        )
    return numbers.astype(int)
