"""The value-based learner."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from components.deep.learner import Learner
from components.deep.replay import Replay
from streams import option

LONGEST_STRETCH = 1000
"""An episode's Monte Carlo return is cut here, and bootstraps, so that it can be replayed."""


def mixed_target(
    reward: Tensor, discount: Tensor, online: Tensor, target: Tensor, returns: Tensor, mix: float
) -> Tensor:
    """(1 − mix) · (r + γ Q⁻(s′, argmax Q(s′, ·))) + mix · G, from both networks' values of s′."""
    best = target.gather(1, online.argmax(1, keepdim=True))[:, 0]
    return torch.lerp(reward + discount * best, returns, mix)


class DoubleDQN(Learner):
    """Double Q-learning from a replay buffer, mixed with the Monte Carlo return G.

        Q(s, a) → (1 − monte_carlo) · (r + γ Q⁻(s′, argmax Q(s′, ·))) + monte_carlo · G
        the share of random actions = max(epsilon, 1 − transitions / annealing)

    van Hasselt et al. (2016); the mixed return is that of Bellemare et al. (2016). Transitions are
    counted over all the runs.

    - `optimism`: the value that Q starts near.
    - `episodic`: whether returns end with the episode.
    - `capacity`: the transitions that the buffer holds.
    - `warm_up`: the transitions before the first update.
    - `train_every`: the transitions between updates.
    - `target_every`: the transitions between copies of Q to Q⁻.
    """

    batch: int = option(64, low=1)
    learning_rate: float = option(5e-4, low=0)
    monte_carlo: float = option(0.1, low=0, high=1)
    optimism: float = option(0.0)
    episodic: bool = option(True)
    epsilon: float = option(0.1, low=0, high=1)
    annealing: int = option(20_000, low=1)
    capacity: int = option(100_000, low=4)
    warm_up: int = option(2000, low=0)
    train_every: int = option(16, low=1)
    target_every: int = option(2000, low=1)

    saved = (*Learner.saved, "target", "transitions")

    def build(self) -> nn.Module:
        model = self.encode_to(self.actions, gain=0.01)
        nn.init.constant_(model.get_parameter(f"{len(model) - 1}.bias"), self.optimism)
        return model

    def start(self) -> None:
        super().start()
        self.target, self.transitions = deepcopy(self.model), 0
        stored = np.uint8 if self.next_observation.dtype == np.uint8 else np.float32
        self._replay = Replay(self.capacity, len(self.run), self.shape, stored)
        self._longest = min(LONGEST_STRETCH, self._replay.slots // 2 - 1)

    def reset(self, starting: np.ndarray) -> None:
        if not self.transitions:  # pretrained weights arrive after `start`
            self.target.load_state_dict(self.model.state_dict())
        chosen = self.next_action
        self._act()
        self.next_action = np.where(starting, self.next_action, chosen)

    def step(self) -> None:
        replay = self._replay
        terminal = self.terminated & self.episodic
        ended = (self.terminated | self.truncated) & self.episodic
        reward = sum(self.rewards())
        replay.add(self.observation, self.action, reward, self.next_observation, terminal)
        values = self._act()
        for run in np.flatnonzero(ended | (replay.open >= self._longest)).tolist():
            replay.close(run, 0 if terminal[run] else float(values[run].max()), self.gamma)
        before, self.transitions = self.transitions, self.transitions + len(self.run)
        # The buffer is not in a checkpoint, so a resumed run warms up again.
        if replay.has_samples and (self.t + 1) * len(self.run) >= self.warm_up:
            for _ in range(self.transitions // self.train_every - before // self.train_every):
                self._learn()
        if self.transitions // self.target_every > before // self.target_every:
            self.target.load_state_dict(self.model.state_dict())

    def _act(self) -> np.ndarray:
        values = self.outputs(self.next_observation)
        epsilon = max(self.epsilon, 1 - self.transitions / self.annealing)
        explore = self.random.random((len(values), 1)) < epsilon
        eligible = explore | (values == values.max(1, keepdims=True))
        self.next_action = (eligible + self.random.random(values.shape)).argmax(1)
        return values

    def _learn(self) -> None:
        frames, action, reward, after, terminal, returns = self._replay.sample(
            self.batch, self.random
        )
        with torch.no_grad():
            following = self.seen(after)
            target = mixed_target(
                self.tensor(reward),
                self.tensor(self.gamma * ~terminal),
                self.model(following),
                self.target(following),
                self.tensor(returns),
                self.monte_carlo,
            )
        values = self.model(self.seen(frames)).gather(1, self.tensor(action[:, None], np.int64))
        self.descend(nn.functional.huber_loss(values[:, 0], target))
