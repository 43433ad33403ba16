"""Exact values and returns of an MDP whose table is known (Bellman, 1957)."""

from collections.abc import Callable
from math import ceil, log

import numpy as np

from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP
from streams import GraphError

MAX_GAMMA = 0.9999


def optimal_values(domain: TabularMDP, gamma: float = 0.95) -> np.ndarray:
    """Q*(s, a) = R(s, a) + γ Σ P(s' | s, a) max Q*(s', ·), by value iteration."""
    return _fixed_point(table_of(domain), gamma, lambda values: values.max(axis=1))


def greedy_values(domain: TabularMDP, values: np.ndarray, gamma: float = 0.95) -> np.ndarray:
    """The true value, in each state, of always taking one of the best actions by `values`."""
    table = table_of(domain)
    policy = _greedy(table, values)
    true = _fixed_point(table, gamma, lambda q: (policy * q).sum(axis=1))
    return (policy * true).sum(axis=1)


def greedy_return(domain: TabularMDP, values: np.ndarray, steps: int) -> float:
    """That policy's expected sum of rewards. It starts again on termination, with no time limit."""
    table = table_of(domain)
    chance = _greedy(table, values).flat[table.pair] * table.probability
    occupancy, total = table.start, 0.0
    for _ in range(steps):
        flow = occupancy[table.state] * chance
        total += flow @ table.reward
        occupancy = np.bincount(table.next_state, flow * ~table.terminated, table.states)
        occupancy += (flow @ table.terminated) * table.start
    return float(total)


def table_of(domain: TabularMDP) -> Outcomes:
    """The domain's outcomes, or an error if it does not list them."""
    if not isinstance(domain, TabularMDP):
        name = getattr(domain, "name", type(domain).__name__)
        raise GraphError(f"This needs a TabularMDP's table, and {name} has none.")
    return domain.table


def _greedy(table: Outcomes, values: np.ndarray) -> np.ndarray:
    values, shape = np.asarray(values), (table.states, table.actions)
    if values.shape != shape:
        raise GraphError(
            f"values must have the shape {shape}, of states and actions, not {values.shape}. "
            "For one run's table, use last.values[0]."
        )
    best = values == values.max(axis=1, keepdims=True)
    return best / best.sum(axis=1, keepdims=True)


def _fixed_point(
    table: Outcomes, gamma: float, state_values: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    if np.ndim(gamma) or not 0 <= gamma <= MAX_GAMMA:
        raise GraphError(f"gamma must be one number from 0 to {MAX_GAMMA}, not {gamma}.")
    values = rewards = table.expectation(table.reward)
    discount = gamma * ~table.terminated
    # Each value converges relative to its own size, since far from a reward all are tiny.
    for _ in range(ceil(log(1e-300) / log(gamma)) if gamma else 0):
        before = values
        values = rewards + table.expectation(discount * state_values(before)[table.next_state])
        if (abs(values - before) <= 1e-14 * abs(values)).all():
            break
    return values
