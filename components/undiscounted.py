"""Exact values at γ = 1, where a sum of rewards is finite only if the rewards come to an end."""

import numpy as np

from components.domains.outcomes import Outcomes
from streams import GraphError

MAX_SWEEPS = 1_000_000
ROUNDING = 1e-13


def policy_values(table: Outcomes, policy: np.ndarray) -> np.ndarray:
    """The expected sum of rewards from each state, under the probabilities `policy[s, a]`."""
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import spsolve

    chance, state = policy.flat[table.pair] * table.probability, table.state
    going = chance * ~table.terminated
    flow = csr_array((going, (state, table.next_state)), shape=(table.states, table.states))
    flow.eliminate_zeros()
    _, group = connected_components(flow, connection="strong")
    leaves = (chance > 0) & (table.terminated | (group[state] != group[table.next_state]))
    transient = np.isin(group, group[state[leaves]])
    pays, values = np.bincount(state, chance * table.reward), np.zeros(table.states)
    if len(endless := np.flatnonzero(~transient & (pays != 0))):
        raise _endless(endless[0])
    if len(kept := np.flatnonzero(transient)):
        values[kept] = spsolve((eye_array(len(kept)) - flow[kept][:, kept]).tocsc(), pays[kept])
    return values


def optimal_action_values(table: Outcomes) -> np.ndarray:
    """Q*[s, a] by value iteration. If the largest change stops shrinking, a value is infinite."""
    onward, rewards = table.onward(), table.expectation(table.reward)
    sizes = abs(table.reward[table.reward != 0])
    # How long to wait for the change to shrink. It can stay the same while a reward's value spreads
    # across the world, or while many small costs add up to one large reward.
    patience = table.states + 1000 + int(min(sizes.max() / sizes.min(), 1e5) if len(sizes) else 0)
    values, earlier = np.zeros(table.states), np.inf
    for sweep in range(MAX_SWEEPS + table.states):
        q = rewards + (onward @ values).reshape(rewards.shape)
        before, values = values, q.max(axis=1)
        change = abs(values - before)
        if (change <= 1e-15 * abs(values)).all():
            break
        if sweep % patience == 0:
            if change.max() >= earlier * (1 - 1e-9):
                if change.max() <= ROUNDING * abs(values).max():
                    break
                raise _endless(change.argmax())
            earlier = change.max()
    else:
        raise GraphError("With gamma=1, episodes here are too long to solve. Use a gamma below 1.")
    if rewards.min() < 0 < rewards.max():
        _require_earned(table, q)
    return q


def _require_earned(table: Outcomes, q: np.ndarray) -> None:
    """Refuse values that their own greedy policy does not earn.

    If an agent can wait at no cost, value iteration can count a reward and postpone the penalty
    that follows it for ever.
    """
    values, slack = q.max(axis=1), 1e-9 * abs(q).max()
    best = q >= values[:, None] - slack
    earned = policy_values(table, best / best.sum(axis=1, keepdims=True))
    if len(unearned := np.flatnonzero(abs(earned - values) > 1000 * slack)):
        raise GraphError(
            f"With gamma=1, value iteration cannot solve state {unearned[0]}, where an agent can "
            "wait for ever at no cost. Use a gamma below 1."
        )


def _endless(state: np.integer) -> GraphError:
    return GraphError(
        f"With gamma=1, state {state} has no finite value: its rewards can go on for ever, in an "
        "episode that never ends. For this world, gamma must be below 1."
    )
