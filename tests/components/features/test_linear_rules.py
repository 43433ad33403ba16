"""Each rule on features, against a plain NumPy loop and against its tabular self."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from reactivex import operators as ops

import components as c
from streams import (
    GraphError,
    Random,
    Stage,
    Table,
    closed_loop,
    option,
    part,
    reads,
    run,
    size,
    writes,
)

STATES, ACTIONS, STEPS = 12, 2, 700
ALPHA, GAMMA, LAMBDA = 0.07, 0.95, 0.8
RATES = {"alpha": ALPHA, "gamma": GAMMA, "lambda_": LAMBDA}
ACTIVE = np.array([[s // 3, 4 + s % 5, 9 + (s + 1) // 4] for s in range(STATES)])
DENSE = np.random.default_rng(0).normal(0, 0.5, (STATES, 5)).round(1)  # some are 0
VECTORS = {
    "state": np.eye(STATES),
    "alone": np.eye(STATES),
    "tiles": np.eye(13)[ACTIVE].sum(axis=1),
    "dense": DENSE,
}


class World(Stage):
    """Random transitions with both kinds of ending, and three kinds of features for each state."""

    states: int = size(STATES)
    actions: int = size(ACTIONS)
    features: int = option(13)
    next_state: int = writes()
    next_action: int = writes()
    next_alone: Table[int] = writes(1)
    next_tiles: Table[int] = writes(3)
    next_dense: Table = writes(5)
    reward: float = writes()
    ratio: float = writes()
    terminated: bool = writes()
    truncated: bool = writes()
    random: Random = part()

    def reset(self):
        self.next_state = self.next_alone[0] = s = self.random.integer(STATES)
        self.next_action = self.random.integer(ACTIONS)
        for i in range(3):
            self.next_tiles[i] = ACTIVE[s, i]
        for i in range(5):
            self.next_dense[i] = DENSE[s, i]

    def step(self):
        self.reset()
        self.reward, self.ratio = self.random.normal(), 0.5 * self.random.integer(4)
        self.terminated = self.random.uniform() < 0.01
        self.truncated = self.random.uniform() < 0.01


@cache
def transitions():
    steps = run(closed_loop(World(), steps=STEPS).pipe(ops.to_list()))
    return [SimpleNamespace(**{name: step[name][0] for name in step.fields}) for step in steps]


def learned(rule, field, **settings):
    """The rule's weights on each kind of features. All learn side by side, in one kernel."""
    private = "." in field
    stages = [rule(state=kind, name=kind, **outputs(rule, kind), **settings) for kind in VECTORS]
    last = run(closed_loop(World(), *stages, steps=STEPS))
    keys = {kind: kind + field if private else f"{field}_{kind}" for kind in VECTORS}
    return {kind: last[key][0][: VECTORS[kind].shape[1]] for kind, key in keys.items()}


def outputs(rule, kind):
    written = (n for n, field in rule._fields.items() if field.role.name == "WRITES")
    return {name: f"{name}_{kind}" for name in written}


def pairs(kind):
    """Each transition, with the features of its two pairs, which have a column for each action."""
    vectors, actions = VECTORS[kind], np.eye(ACTIONS)
    for step in transitions():
        x = np.outer(vectors[step.state], actions[step.action])
        yield step, x, np.outer(vectors[step.next_state], actions[step.next_action])


def plain_td(kind, traces, greedy=False):
    w = z = np.zeros((VECTORS[kind].shape[1], ACTIONS))
    for step, x, following in pairs(kind):
        taken, best = (w * following).sum(), (VECTORS[kind][step.next_state] @ w).max()
        future = 0 if step.terminated else GAMMA * (best if greedy else taken)
        accumulates = traces == "accumulating" or (traces == "auto" and kind == "dense")
        z = z + x if accumulates else np.where(x != 0, x, z)
        w = w + ALPHA * (step.reward + future - (w * x).sum()) * z
        is_cut = step.terminated or step.truncated or (greedy and taken < best - 1e-12)
        z = z * GAMMA * LAMBDA * (not is_cut)
    return w


def plain_true_online(kind):
    """The online λ-return algorithm, which redoes the episode's updates at every step."""
    w = first = np.zeros((VECTORS[kind].shape[1], ACTIONS))
    episode = []
    for step, x, following in pairs(kind):
        episode.append((x, step.reward, 0 if step.terminated else (w * following).sum()))
        target, targets = episode[-1][2], []
        for _, reward, value in reversed(episode):
            target = reward + GAMMA * ((1 - LAMBDA) * value + LAMBDA * target)
            targets.insert(0, target)
        w = first
        for (seen, *_), target in zip(episode, targets, strict=True):
            w = w + ALPHA * (target - (w * seen).sum()) * seen
        if step.terminated or step.truncated:
            first, episode = w, []
    return w


def plain_gtd(kind, beta=0.03):
    w = h = z = np.zeros(VECTORS[kind].shape[1])
    for step in transitions():
        x, following = VECTORS[kind][[step.state, step.next_state]]
        gamma = 0 if step.terminated else GAMMA
        error = step.reward + gamma * w @ following - w @ x
        z = step.ratio * (GAMMA * LAMBDA * z + x)
        w = w + ALPHA * (error * z - gamma * (1 - LAMBDA) * (z @ h) * following)
        h = h + beta * (error * z - (h @ x) * x)
        z = z * (not (step.terminated or step.truncated))
    return w[:, None]


def plain_autostep(kind):
    w = h = v = np.zeros((VECTORS[kind].shape[1], ACTIONS))
    alpha = np.ones_like(w)
    for step, x, _ in pairs(kind):
        error = step.reward - (w * x).sum()
        gradient = error * x * h
        v = np.maximum(abs(gradient), v + alpha * x**2 / 100 * (abs(gradient) - v))
        alpha = alpha * np.exp(0.1 * gradient / np.where(v, v, 1))
        alpha = np.where(x, alpha / max(1, (alpha * x**2).sum()), alpha)
        w = w + alpha * error * x
        h = h * (1 - alpha * x**2) + alpha * error * x
    return w


def assert_equal_to_rounding(ours, plain):
    for kind, weights in ours.items():
        assert abs(weights).max() > 0.1
        assert np.allclose(weights, plain(kind), rtol=0, atol=1e-9), kind
    assert np.allclose(ours["alone"], ours["state"], rtol=0, atol=1e-9)


def test_td_lambda_with_accumulating_traces():
    ours = learned(c.TDLambda, ".predictions", traces="accumulating", **RATES)
    assert_equal_to_rounding(ours, lambda kind: plain_td(kind, "accumulating"))


def test_sarsa_with_replacing_traces():
    ours = learned(c.Sarsa, "values", reward="reward", traces="replacing", **RATES)
    assert_equal_to_rounding(ours, lambda kind: plain_td(kind, "replacing"))


def test_watkins_q_with_its_default_traces():
    ours = learned(c.WatkinsQ, "values", reward="reward", **RATES)
    assert_equal_to_rounding(ours, lambda kind: plain_td(kind, "auto", greedy=True))


def test_true_online_td_is_the_online_lambda_return():
    assert_equal_to_rounding(learned(c.TrueOnlineTD, "predictions", **RATES), plain_true_online)


def test_gtd():
    assert_equal_to_rounding(learned(c.GTD, "predictions", beta=0.03, **RATES), plain_gtd)


def test_autostep():
    assert_equal_to_rounding(learned(c.Autostep, "predictions"), plain_autostep)


class OneHot(Stage):
    """Makes each state its own feature."""

    features: int = size(6)
    next_state: int = reads()
    next_features: Table[int] = writes(1)

    def reset(self):
        self.step()

    def step(self):
        self.next_features[0] = self.next_state


class Worst(c.Policy):
    """A user's policy, written for a table."""

    values: Table = reads("states", "actions")

    def step(self):
        worse = self.values[self.next_state, 1] < self.values[self.next_state, 0]
        self.next_action = self.random.integer(2) if self.t % 3 == 0 else int(worse)


@pytest.mark.parametrize("policy", [c.Softmax(temperature=1), Worst()], ids=["softmax", "own"])
def test_with_one_active_feature_a_curious_agent_is_its_tabular_self(policy):
    agent = policy, c.CountModel(forgetting=0.01), c.Novelty(), c.Sarsa(lambda_=0.7, optimism=2)
    table = run(closed_loop(c.RiverSwim(), *agent, steps=30_000))
    features = run(closed_loop(c.RiverSwim(), OneHot(), *agent, steps=30_000))
    assert "values.base" in features
    assert np.allclose(features.values, table.values, rtol=1e-9)
    assert np.allclose(features.pair_count, table.pair_count, rtol=1e-9)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda: [c.Greedy(), c.TileCoder(), c.Sarsa()], "Put TileCoder first"),
        (lambda: [c.TileCoder(), c.Greedy(), c.Sarsa(alpha=0.5)], r"alpha=0.5 / 8"),
        (lambda: [c.FourierBasis(), c.Greedy(), c.Sarsa(optimism=1)], "optimism"),
        (lambda: [c.TileCoder(), c.UCB1(), c.Sarsa()], "table of states, tries"),
        (lambda: [c.Greedy(), c.Sarsa()], r"Put TileCoder\(\) after the domain"),
        (lambda: [c.TileCoder(), c.CountModel(), c.Planner()], "has only features"),
        (lambda: [c.TileCoder(), c.Novelty()], r"Put CountModel\(\) before it"),
    ],
)
def test_a_mistake_gets_a_message(graph, message):
    with pytest.raises(GraphError, match=message):
        closed_loop(c.MountainCar(), *graph())


def test_only_the_default_step_size_is_shared_among_many_features():
    def first_change(**alpha):
        graph = c.MountainCar(), c.FourierBasis(4), c.Greedy(), c.Sarsa(reward="reward", **alpha)
        return run(closed_loop(*graph, steps=1, debug=True)).values[0, 0].sum()

    assert (first_change(), first_change(alpha=0.1)) == (-1 / 25, -0.1)


@pytest.mark.parametrize("encoder", [c.TileCoder(16, 16), c.FourierBasis(1)], ids=repr)
def test_past_events_keep_their_weights_and_a_loop_can_start_from_them(encoder):
    def loop(alpha, **settings):
        learner = c.Sarsa(reward="reward", alpha=alpha, lambda_=0.9)
        return closed_loop(c.MountainCar(), encoder, c.Greedy(), learner, debug=True, **settings)

    first, *_, last = run(loop(0.01, steps=5).pipe(ops.to_list()))
    assert 0 < abs(first.values).sum() < abs(last.values).sum()
    assert np.allclose(
        run(loop(1e-12, steps=1, initial={"values": last.values[0]})).values, last.values
    )
