"""The horde and the signals of many errors, against plain loops and their scalar selves."""

import numpy as np
import pytest
from reactivex import operators as ops

import components as c
from components import GVF, Horde
from streams import GraphError, RunError, closed_loop, from_frame, run

STEPS, FEATURES, ACTIVE = 150, 10, 5
TARGET = [0.7, 0.2, 0.1]


def recording(coding):
    random = np.random.default_rng(1)
    if coding == "table":
        given = random.integers(FEATURES, size=STEPS + 1)
        x = np.eye(FEATURES)[given]
    elif coding == "sparse":
        given = random.random((STEPS + 1, FEATURES)).argsort()[:, :ACTIVE]
        x = np.eye(FEATURES)[given].sum(axis=1)
    else:
        given = x = random.normal(0, 0.3, (STEPS + 1, FEATURES))
    name, behaviour = "state" if coding == "table" else "features", np.array([0.5, 0.3, 0.2])
    action = random.choice(3, STEPS, p=behaviour)
    rows = {name: given[:-1], f"next_{name}": given[1:], "action": action}
    rows |= {"probability": behaviour[action], "light": random.normal(size=(STEPS, 2))}
    rows |= {"bump": random.random(STEPS) < 0.1}
    return x, rows | {end: random.random(STEPS) < 0.01 for end in ("terminated", "truncated")}


def plain(x, rows, cumulant, continuation, chance, alpha=0.05, beta=0.02, lambda_=0.8):
    """One prediction, with every weight visited at every step."""
    (w, h, z), gamma, seen = np.zeros((3, FEATURES)), 0.0, []
    gammas = continuation * ~rows["terminated"]
    ratios = np.ones(STEPS) if chance is None else chance / rows["probability"]
    for t in range(STEPS):
        delta = cumulant[t] + gammas[t] * w @ x[t + 1] - w @ x[t]
        seen.append((w @ x[t], ratios[t] * delta))
        z = ratios[t] * (gamma * lambda_ * z + x[t])
        w = w + alpha * (delta * z - gammas[t] * (1 - lambda_) * (z @ h) * x[t + 1])
        if chance is not None:
            h = h + beta * (delta * z - (h @ x[t]) * x[t])
        gamma = gammas[t] * (not rows["truncated"][t])
    return np.array(seen), w


def events(rows, *stages, **settings):
    return run(from_frame(rows, **settings).pipe(*stages, ops.to_list()))


@pytest.mark.parametrize(("coding", "debug"), [("sparse", False), ("table", True), ("dense", True)])
def test_every_kind_of_question_equals_a_plain_loop(coding, debug):
    x, rows = recording(coding)
    light, bump, action = rows["light"].T, rows["bump"], rows["action"]
    horde = Horde(
        GVF("light", [0, 0.9]),
        GVF(1, lambda bump: 0.0 if bump else 1.0, policy=0),
        GVF("light[1]", 0.95, policy=TARGET),
        GVF(lambda light, i=1: light[i] ** 2, 0.9),
        GVF("bump", 0.5, policy=lambda action, bump: 0.5 * (action != (1 if bump else 2))),
        alpha=0.05,
        beta=0.02,
        lambda_=0.8,
    )
    questions = [(each, gamma, None) for gamma in (0, 0.9) for each in light] + [
        (np.ones(STEPS), 1.0 - bump, action == 0),
        (light[1], 0.95, np.take(TARGET, action)),
        (light[1] ** 2, 0.9, None),
        (bump, 0.5, 0.5 * (action != np.where(bump, 1, 2))),
    ]
    sizes = {"states" if coding == "table" else "features": FEATURES}
    steps = events(rows, horde, sizes=sizes, debug=debug)
    seen = np.array([(step.prediction[0], step.td_error[0]) for step in steps])
    for k, question in enumerate(questions):
        expected, weights = plain(x, rows, *question)
        np.testing.assert_allclose(seen[..., k], expected, atol=1e-8)
        np.testing.assert_allclose(steps[-1]["Horde.weights"][0, :, k], weights, atol=1e-8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Horde(), "takes GVFs"),
        (lambda: Horde("light"), "takes GVFs"),
        (lambda: Horde(GVF("light", 1.5)), "from 0 to 1"),
        (lambda: Horde(GVF("light", policy=[0.5, 0.2])), "add up to 1"),
        (lambda: Horde(GVF("light", policy=[0.5, 0.5])), "2 chances for 3 actions"),
        (lambda: Horde(GVF("light", policy=3)), "from 0 to 2"),
        (lambda: Horde(GVF("lihgt")), "nobody writes.*light"),
        (lambda: Horde(GVF("light[2]")), "of 2 cells"),
        (lambda: Horde(GVF("bump", "light")), "is a vector"),
    ],
)
def test_a_bad_question_is_refused(make, message):
    with pytest.raises(GraphError, match=message):
        events(recording("table")[1], make())


def test_a_continuation_outside_its_range_fails_the_run():
    with pytest.raises((RunError, ValueError), match="not from 0 to 1"):
        events(recording("table")[1], Horde(GVF("bump", "light[0]")), debug=True)


SIGNALS = [
    c.UDE(reading="white", beta_0=0.3),
    c.AbsoluteError(),
    c.ErrorReduction(rate=0.3),
    c.WeightChange(),
    c.LearningProgress(window=3),
    c.BayesianSurprise(),
    c.UncertaintyChange(),
]


@pytest.mark.parametrize("signal", SIGNALS, ids=lambda signal: signal.name)
def test_a_vector_of_errors_gives_each_errors_own_signal_and_their_mean(signal):
    random = np.random.default_rng(2)
    rows = {name: random.integers(2, size=60) for name in ("state", "action")}
    rows["step_size"], errors = random.random(60), random.normal(size=(60, 3))
    together = events(rows | {"td_error": errors}, signal)
    alone = [events(rows | {"td_error": each}, signal, debug=True) for each in errors.T]
    expected = np.array([[step.curiosity[0] for step in steps] for steps in alone]).T
    np.testing.assert_allclose([step.curiosities[0] for step in together], expected, atol=1e-12)
    np.testing.assert_allclose(
        [step.curiosity[0] for step in together], expected.mean(1), atol=1e-12
    )


def test_a_stock_policy_tells_the_horde_how_likely_its_actions_were():
    """Arm 0 is pulled on a fifth of the steps, but its GVF learns its return: 1 / (1 - γ)."""
    horde = Horde(GVF("reward", 0.5, policy=0), GVF(lambda action: action, 0), alpha=0.01)
    bandit = c.BernoulliBandit([1, 0])
    policy = c.EpsilonGreedy(epsilon=0.4), c.Sarsa(reward="action", gamma=0)
    last = run(closed_loop(bandit, *policy, horde.changed(td_error="errors"), steps=5000))
    assert last.prediction[0, 0] == pytest.approx(2, abs=1e-3)
    assert last.prediction[0, 1] == pytest.approx(0.8, abs=4 * (0.16 * 0.01 / 2) ** 0.5)


def test_on_features_a_signal_needs_no_state_and_its_mean_can_be_a_reward():
    horde = Horde(GVF("next_observation", [0, 0.99]))
    graph = c.MountainCar(), c.TileCoder(2, 3), c.EpsilonGreedy(), horde, c.ErrorReduction(rate=1)
    learner = c.Sarsa()
    steps = run(closed_loop(*graph, learner, steps=30, debug=True).pipe(ops.to_list()))
    latest = {}
    for step in steps:
        error = abs(step.td_error[0])
        assert step.curiosities[0] == pytest.approx(latest.get(step.action[0], error) - error)
        latest[step.action[0]] = error
    assert steps[-1].values.any()
