"""Exact values and returns of an MDP whose table is known (Bellman, 1957)."""

from collections.abc import Callable
from math import ceil, log

import numpy as np

from components import undiscounted
from components.arrays import numbers
from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP
from streams import GraphError, whole_number

MAX_GAMMA = 0.9999
CHECK_EVERY = 16
"""Test for convergence once in this many sweeps, because a test costs as much as a sweep."""


def optimal_values(domain: TabularMDP, gamma: float = 0.95) -> np.ndarray:
    """The optimal action values, by value iteration (Bellman, 1957).

    Q*(s, a) = R(s, a) + γ Σ P(s' | s, a) max Q*(s', ·)

    A terminal state has the value 0. `gamma` may be 1 where the sums of rewards are finite.
    """
    table = table_of(domain)
    if _is_undiscounted(gamma):
        return _ended(table, undiscounted.optimal_action_values(table))
    return _ended(table, _fixed_point(table, gamma, lambda q: q.max(axis=0)))


def greedy_values(domain: TabularMDP, values: np.ndarray, gamma: float = 0.95) -> np.ndarray:
    """The true value of each state under the policy that is greedy for the action `values`.

    Where several actions tie for the highest value, the policy chooses among them at random.
    """
    table = table_of(domain)
    policy = _greedy(table, values)
    if _is_undiscounted(gamma):
        return _ended(table, undiscounted.policy_values(table, policy))
    by_action = policy.T.copy()
    true = _fixed_point(table, gamma, lambda q: np.einsum("as,as->s", by_action, q))
    return _ended(table, (policy * true).sum(axis=1))


def greedy_return(domain: TabularMDP, values: np.ndarray, steps: int) -> float:
    """The expected sum of rewards in `steps` steps, under the policy that is greedy for `values`.

    When an episode terminates, a new one starts. Episodes have no time limit.
    """
    from scipy.sparse import csr_array

    table = table_of(domain)
    chance = _greedy(table, values).flat[table.pair] * table.probability
    state, shape = table.state, (table.states, table.states)
    flow = csr_array((chance * ~table.terminated, (table.next_state, state)), shape=shape)
    flow.eliminate_zeros()
    pays, ends = (np.bincount(state, chance * each) for each in (table.reward, table.terminated))
    occupancy, total = table.start, 0.0
    for _ in range(whole_number("steps", steps, low=0)):
        total += occupancy @ pays
        occupancy = flow @ occupancy + (occupancy @ ends) * table.start
    return float(total)


def table_of(domain: TabularMDP) -> Outcomes:
    """The domain's outcomes, or an error if it does not list them."""
    if not isinstance(domain, TabularMDP):
        name = getattr(domain, "name", type(domain).__name__)
        raise GraphError(
            f"This needs a TabularMDP's table, and {name} has none. For a Gymnasium environment "
            "that publishes one, use gym_table."
        )
    return domain.table


def _greedy(table: Outcomes, values: np.ndarray) -> np.ndarray:
    values, shape = numbers("values", values), (table.states, table.actions)
    if values.shape != shape:
        raise GraphError(
            f"values must have the shape {shape}, of states and actions, not {values.shape}. "
            "For one run's table, use last.values[0]."
        )
    best = values == values.max(axis=1, keepdims=True)
    return best / best.sum(axis=1, keepdims=True)


def _is_undiscounted(gamma: float) -> bool:
    if numbers("gamma", gamma).ndim or not (0 <= gamma <= MAX_GAMMA or gamma == 1):
        raise GraphError(f"gamma must be one number from 0 to {MAX_GAMMA}, or 1; not {gamma}.")
    return gamma == 1


def _ended(table: Outcomes, values: np.ndarray) -> np.ndarray:
    """Set the values of terminal states to 0, whatever their own rows in the table say."""
    if table.terminated.any():
        values[table.terminal()] = 0
    return values


def _fixed_point(
    table: Outcomes, gamma: float, state_values: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Iterate the Bellman equation until Q[s, a] converges.

    `state_values` turns action values into state values. It is given the transpose of Q, because
    NumPy is slow to reduce along short rows.
    """
    by_action = np.arange(table.states * table.actions).reshape(-1, table.actions).T.ravel()
    onward = gamma * table.onward()[by_action]
    values = rewards = table.expectation(table.reward).T.copy()
    for sweep in range(ceil(log(1e-300) / log(gamma)) if gamma else 0):
        before, values = values, (onward @ state_values(values)).reshape(rewards.shape)
        values += rewards
        # Use a relative tolerance, because all the values far from a reward are tiny.
        if sweep % CHECK_EVERY == 0 and not (abs(values - before) > 1e-14 * abs(values)).any():
            break
    return numbers("A discounted sum of the rewards", values.T.copy())
