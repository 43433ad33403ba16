"""The paper's agent against a plain oracle, written from the equations with no engine in it."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reactivex import operators as ops

from components import UDE, CuriosityBandit, EpsilonGreedy, TDLambda, WatkinsQ
from scenarios.agent import curious_agent
from sinks import ActionCounts, LogFrame
from streams import Stage, Table, closed_loop, data, from_frame, run, writes


def oracle(history, *, beta_0, alpha_p, alpha_c, gamma_p, gamma_c, lambda_p, lambda_c, ude):
    """Yields δ, curiosity and the learner's values for each (action, reward, next action)."""
    prediction, control, e_p, e_c = np.zeros((4, 3))
    tau = xi = 0.0
    errors = []
    for action, reward, upcoming in history:
        delta = reward + gamma_p * prediction[upcoming] - prediction[action]
        e_p[action] = min(e_p[action] + 1, 1)
        prediction += alpha_p * delta * e_p
        e_p *= lambda_p if ude == "equation" else gamma_p * lambda_p

        errors.append(delta)
        tau = (1 - beta_0) * tau + beta_0
        xi = (1 - beta_0 / tau) * xi + beta_0 / tau * delta
        variance = np.var(errors, ddof=1) if len(errors) > 1 else 0.0
        curiosity = {
            "listing": abs(xi / (variance + 0.0001)),
            "equation": xi / (math.sqrt(variance) + 0.001),
            "white": abs(xi / (math.sqrt(variance) + 0.001)),
        }[ude]

        was_greedy = control[upcoming] == control.max()
        e_c[action] = min(e_c[action] + 1, 1)
        control += alpha_c * (curiosity + gamma_c * control.max() - control[action]) * e_c
        e_c *= was_greedy * (lambda_c if ude == "equation" else gamma_c * lambda_c)
        yield delta, curiosity, *control


rates, decays = st.floats(0.02, 1), st.floats(0, 0.9)
SETTINGS = st.fixed_dictionaries(
    dict.fromkeys(["beta_0", "alpha_p", "alpha_c"], rates)
    | dict.fromkeys(["gamma_p", "gamma_c", "lambda_p", "lambda_c"], decays)
)


@pytest.mark.parametrize("ude", ["listing", "equation", "white"])
@given(settings=SETTINGS, seed=st.integers(0, 99))
def test_every_step_follows_the_equations(ude, settings, seed):
    log = LogFrame(fields=["action", "reward", "next_action", "td_error", "curiosity", "values"])
    last = run(closed_loop(*curious_agent(**settings, ude=ude), log, steps=120, seed=seed))
    steps = log.frame
    history = zip(steps.action, steps.reward, steps.next_action, strict=True)
    expected = np.array(list(oracle(history, **settings, ude=ude)))
    ours = steps[["td_error", "curiosity", "values_0_0", "values_0_1", "values_0_2"]]
    np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)
    assert list(steps.action[1:]) == list(steps.next_action[:-1])
    assert last.return_[0] == pytest.approx(steps.reward.sum())
    assert last.rms_td_error[0] == pytest.approx(math.sqrt((steps.td_error**2).mean()))
    assert last.counts[0, 0].tolist() == np.bincount(steps.action, minlength=3).tolist()


def test_two_steps_worked_by_hand():
    predictor, signal = TDLambda(alpha=0.5, gamma=0.5), UDE(beta_0=0.5)
    first, second = run(from_frame({"reward": [1.0, 2.0]}).pipe(predictor, signal, ops.to_list()))
    assert (first.td_error, second.td_error) == (1, 2 + 0.25 - 0.5)
    assert first.curiosity == pytest.approx(1 / 0.0001)
    # τ = 3/4, so ξ = 1/3 + 2/3 × 1.75; the variance of 1 and 1.75 is 0.28125.
    assert second.curiosity == pytest.approx(1.5 / 0.28135)


@pytest.mark.parametrize("advance", ["always", "when_taken"])
def test_the_bandit_pays_noise_a_sine_and_nothing(advance):
    log = LogFrame()
    agent = EpsilonGreedy(epsilon=1), WatkinsQ(reward="reward")
    run(closed_loop(CuriosityBandit(advance=advance), *agent, log, steps=6000))
    noise, sine, constant = (rows for _, rows in log.frame.groupby("action"))
    clock = sine.t + 1 if advance == "always" else np.arange(1, len(sine) + 1)
    np.testing.assert_allclose(sine.reward, np.sin(0.001 * clock), rtol=1e-15)
    assert not constant.reward.any()
    assert noise.reward.between(-1, 1).all()
    assert abs(noise.reward.mean()) < 4 * math.sqrt(1 / 3 / len(noise))
    assert abs(statistics.fmean(noise.reward**2) - 1 / 3) < 4 * math.sqrt(4 / 45 / len(noise))


class Fixed(Stage):
    given: Table = data("actions")
    values: Table = writes("states", "actions")

    def start(self):
        for action, value in enumerate(self.given):
            self.values[0, action] = value

    def step(self):
        pass


@pytest.mark.parametrize(
    ("values", "epsilon", "shares"),
    [
        ([0, 0, 0], 0, [1 / 3, 1 / 3, 1 / 3]),
        ([1, 0, 1], 0, [1 / 2, 0, 1 / 2]),
        ([-3, -1, -2], 0.3, [0.1, 0.8, 0.1]),
        ([5, 0, 0], 1, [1 / 3, 1 / 3, 1 / 3]),
    ],
)
def test_epsilon_greedy_breaks_ties_at_random_from_the_first_action_on(values, epsilon, shares):
    graph = CuriosityBandit(), EpsilonGreedy(epsilon=epsilon), Fixed(given=values), ActionCounts()
    shares, runs = np.array(shares), 20_000
    for steps in (1, 10):
        seen = run(closed_loop(*graph, runs=runs, steps=steps)).counts.mean(axis=(0, 1)) / steps
        assert (abs(seen - shares) <= 4 * np.sqrt(shares * (1 - shares) / runs / steps)).all()
