from itertools import pairwise

import numpy as np
import pytest
from reactivex import operators as ops
from scipy import stats

pytest.importorskip("torch", reason="needs the deep extra")

import torch

from components import PixelMaze
from components.deep import A2C, PPO, RND, DoubleDQN, checkpointed
from components.deep.dqn import mixed_target
from components.deep.ppo import advantages, loss
from components.deep.replay import Replay
from streams import (
    BatchStage,
    GraphError,
    Table,
    closed_loop,
    option,
    reads,
    run,
    size,
    writes,
)

FAST = {"hidden": 32, "learning_rate": 0.005}
SMALL = {"warm_up": 0, "annealing": 500, "target_every": 64, "capacity": 512, **FAST}


class Lock(BatchStage):
    """Actions 1, 0, 1 in turn pay 1. That, or a wrong action, ends the episode."""

    actions: int = size(2)
    channels: int = size(4)
    height: int = size(1)
    width: int = size(1)
    action: int = reads()
    reward: float = writes()
    terminated: bool = writes()
    next_observation: Table = writes(4, 1, 1)

    def start(self):
        self.place = np.zeros(len(self.run), int)

    def reset(self, starting):
        self.place[starting] = 0
        self.next_observation = np.eye(4)[self.place, :, None, None]

    def step(self):
        right = self.action != self.place % 2
        self.place += right
        self.reward = self.place == 3
        self.terminated = self.reward | ~right
        self.reset(np.zeros_like(right))


class Tap(Lock):
    """Every step pays 1, and ends in the way that `ending` names."""

    ending: str = option("terminated")
    truncated: bool = writes()

    def step(self):
        self.reward = 1.0
        setattr(self, self.ending, True)


def learned(*stages, steps, runs=8):
    *stages, keeper = checkpointed(*stages, path=None)
    events = run(closed_loop(*stages, runs=runs, steps=steps).pipe(ops.to_list()))
    return events, list(keeper.stages.values())[-1]


@pytest.mark.parametrize(
    "learner", [PPO(rollout=16, **FAST), A2C(rollout=4, **FAST), DoubleDQN(epsilon=0, **SMALL)]
)
@pytest.mark.parametrize("reward", ["extrinsic", "intrinsic"])
def test_a_learner_opens_the_lock_for_either_reward(learner, reward):
    # The bonus of the step itself must be in the advantages, or the lock stays shut.
    lock = Lock() if reward == "extrinsic" else Lock(reward="curiosity")
    late = learned(lock, learner, steps=500)[0][-90:]
    wins = sum(step[lock._settings["reward"]].sum() for step in late)
    assert wins / sum(step.terminated.sum() for step in late) > 0.9  # by chance, 1 in 8


@pytest.mark.parametrize(
    ("tap", "episodic", "value"),
    [
        (Tap(), True, 1),
        (Tap(ending="truncated"), True, 2),
        (Tap(reward="curiosity"), True, 1),
        (Tap(reward="curiosity"), False, 2),
    ],
)
@pytest.mark.parametrize("kind", [PPO, DoubleDQN])
def test_values_bootstrap_through_truncation_and_if_not_episodic(kind, tap, episodic, value):
    own = {"rollout": 4, **FAST} if kind is PPO else SMALL
    learner = kind(gamma=0.5, extrinsic=1, episodic=episodic, **own)
    events, agent = learned(tap, learner, steps=300)
    outputs = agent.outputs(events[-1].observation)[0]
    found = outputs[-2:].sum() if kind is PPO else outputs.max()
    assert found == pytest.approx(value, abs=0.1)


def test_with_no_extrinsic_weight_neither_rewards_nor_endings_reach_the_agent():
    def actions(lock):
        events, agent = learned(lock, RND(rollout=7), PPO(extrinsic=0, rollout=7), steps=60)
        return [step.action.tolist() for step in events], agent.model[-1].weight

    told, untold = actions(Lock()), actions(Lock(reward="unread", terminated="truncated"))
    assert told[0] == untold[0]
    assert torch.equal(told[1], untold[1])


def test_advantages_by_hand():
    errors, continues = np.array([1.0, 2.0, 4.0, 8.0]), np.array([True, False, True, True])
    assert advantages(errors, continues, 0.5).tolist() == [2, 2, 8, 8]


def test_the_online_network_chooses_the_target_network_values_and_the_return_is_mixed_in():
    one, online, target = torch.ones(1), torch.tensor([[0.0, 9.0]]), torch.tensor([[8.0, 4.0]])
    found = mixed_target(one, 0.5 * one, online, target, returns=13 * one, mix=0.1)
    assert found.item() == pytest.approx(0.9 * (1 + 0.5 * 4) + 0.1 * 13)


def test_optimistic_values_start_high():
    events, agent = learned(PixelMaze(), DoubleDQN(optimism=3), steps=1)
    assert agent.outputs(events[0].observation) == pytest.approx(3, abs=0.05)


def test_the_replay_buffer_stays_true_as_it_wraps():
    replay, random = Replay(24, 1, 2, (1,), float), np.random.default_rng(0)
    truth, stretches = {}, [[], []]
    frames = np.array([0.0, 1000.0])
    for _ in range(150):
        action, reward, ends = random.integers(9, size=2), random.random(2), random.random(2) < 0.3
        replay.add(frames[:, None], action, reward, frames[:, None] + 1, ends)
        for each, stretch in enumerate(stretches):
            stretch.append((frames[each], action[each], reward[each], ends[each]))
            frames[each] += 1
            if ends[each] or len(stretch) == 5:
                replay.close(each, 4.0, 0.5)
                for at, (frame, *rest) in enumerate(stretch):
                    future = [*(step[2] for step in stretch[at:]), 4]
                    truth[frame] = *rest, sum(r / 2**k for k, r in enumerate(future))
                stretch.clear()
                frames[each] += 1
        if (replay.written > replay.open).all():
            sample = replay.sample(random.random((1, 40)))
            for frame, a, r, after, end, total in zip(*sample, strict=True):
                assert after == frame + 1
                assert (a, r, float(end), total) == pytest.approx(np.array(truth[frame.item()]))
    assert replay.written.min() > 10 * replay.slots


def test_each_learner_replays_its_own_closed_transitions_equally_often():
    replay, random = Replay(40, 2, 2, (1,), float), np.random.default_rng(0)
    for t in range(9):
        frames = 100 * np.arange(4.0)[:, None] + t
        replay.add(frames, 0, 0, frames + 1, False)
        for row in np.flatnonzero(np.array([2, 8, 5, 0]) == t):
            replay.close(row, 0, 0.5)
    drawn = np.hstack(
        [replay.sample(random.random((2, 8)))[0].reshape(2, 4)[:, :1] for _ in range(3000)]
    )
    closed = [0, 1, 2, *range(100, 109)], [*range(200, 206), 300]
    for frames, expected in zip(drawn, closed, strict=True):
        seen, counts = np.unique(frames, return_counts=True)
        assert seen.tolist() == expected
        assert stats.chisquare(counts).pvalue > 1e-3


def test_a_replay_buffer_that_cannot_fit_is_refused_before_the_first_step():
    seen = []
    loop = closed_loop(PixelMaze(), ops.do_action(seen.append), DoubleDQN(capacity=10**12), steps=1)
    with pytest.raises(GraphError, match=r"needs 117,346.6 GiB"):
        run(loop)
    assert not seen


@pytest.mark.parametrize("learner", [PPO(), PPO(rollout=2, learning_rate=0.05), DoubleDQN()])
def test_a_run_takes_its_next_action_although_another_runs_episode_ends(learner):
    for step, following in pairwise(learned(Lock(), learner, steps=40)[0]):
        assert (step.next_action == following.action)[~step.terminated].all()


def test_ppos_loss_is_that_of_torchs_own_distribution():
    random = np.random.default_rng(0)
    outputs = torch.tensor(random.normal(size=(200, 7)))
    chosen = torch.tensor(random.integers(5, size=200))
    drift, advantage, *returns = torch.tensor(random.normal(size=(4, 200)))
    policy = torch.distributions.Categorical(logits=outputs[:, :5])
    old = policy.log_prob(chosen) + drift / 4
    ratio = (-drift / 4).exp()
    gain = torch.where(advantage > 0, ratio.clamp(max=1.2), ratio.clamp(min=0.8)) * advantage
    errors = (outputs[:, 5:] - torch.stack(returns, 1)).square().sum(1)
    samples = torch.stack([chosen, old, advantage, *returns])
    ours = loss(outputs.T[None], samples[None], *torch.tensor([0.2, 0.1, 0.7], dtype=float))
    torch.testing.assert_close(ours, (0.7 * errors - gain - 0.1 * policy.entropy()).mean())


def test_the_monte_carlo_return_reaches_the_start_while_the_target_network_stands_still():
    still = SMALL | {"target_every": 10**9, "epsilon": 0, "gamma": 0.8}
    agent = learned(Lock(), DoubleDQN(monte_carlo=0.5, **still), steps=500)[1]
    start = agent.outputs(np.eye(4)[:1, :, None, None])
    assert start[0, 1] == pytest.approx(0.5 * 0.8**2, abs=0.02)  # the target's values are near 0
