import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components import TDLambda
from streams import from_frame, run


@pytest.mark.parametrize("states", [4, 40], ids=["dense", "sparse"])
@given(seed=st.integers(0, 999), lambda_=st.sampled_from([0, 0.01, 0.3, 0.9, 1]))
def test_traces_agree_with_full_tables_across_episodes(states, seed, lambda_):
    random = np.random.default_rng(seed)
    history = {
        "state": random.integers(states, size=300),
        "action": random.integers(2, size=300),
        "reward": random.normal(size=300),
        "next_state": random.integers(states, size=300),
        "next_action": random.integers(2, size=300),
        "terminated": random.random(300) < 0.02,
        "truncated": random.random(300) < 0.02,
    }
    values, trace = np.zeros((2, states, 2))
    for s, a, reward, s2, a2, terminated, truncated in zip(*history.values(), strict=True):
        trace[s, a] = 1
        values += 0.1 * (reward + 0.9 * values[s2, a2] * (not terminated) - values[s, a]) * trace
        trace *= 0 if terminated or truncated else 0.9 * lambda_
    source = from_frame(history, sizes={"states": states, "actions": 2})
    last = run(source.pipe(TDLambda(alpha=0.1, gamma=0.9, lambda_=lambda_)))
    np.testing.assert_allclose(last["TDLambda.predictions"][0], values, atol=1e-10)
