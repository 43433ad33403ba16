"""The value-based learner."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from components.deep.learner import Learner
from components.deep.replay import Replay
from streams import option, parameter

LONGEST_STRETCH = 1000
"""After this many steps, a Monte Carlo return bootstraps, so a long episode can be replayed."""


def mixed_target(
    reward: Tensor,
    discount: Tensor,
    online: Tensor,
    target: Tensor,
    returns: Tensor,
    mix: Tensor | float,
) -> Tensor:
    """(1 − mix) · (r + γ Q⁻(s′, argmax Q(s′, ·))) + mix · G, from both networks' values of s′."""
    best = target.gather(1, online.argmax(1, keepdim=True))[:, 0]
    return torch.lerp(reward + discount * best, returns, mix)


class DoubleDQN(Learner):
    """Double Q-learning from a replay buffer, mixed with the Monte Carlo return G.

        Q(s, a) → (1 − monte_carlo) · (r + γ Q⁻(s′, argmax Q(s′, ·))) + monte_carlo · G
        the share of random actions = max(epsilon, 1 − transitions / annealing)

    van Hasselt et al. (2016); the mixed return is that of Bellemare et al. (2016). Transitions are
    counted over all of a learner's environments.

    - `optimism`: Q's initial values are close to this.
    - `episodic`: whether the return stops at the end of an episode.
    - `capacity`: how many transitions the replay buffer holds.
    - `warm_up`: how many transitions are collected before the first update.
    - `train_every`: the number of transitions between updates.
    - `target_every`: the number of transitions between copies of Q to the target network Q⁻.
    """

    batch: int = option(64, low=1)
    learning_rate: float = parameter(5e-4, low=0)
    monte_carlo: float = parameter(0.1, low=0, high=1)
    optimism: float = parameter(0.0)
    episodic: bool = option(True)
    epsilon: float = parameter(0.1, low=0, high=1)
    annealing: int = option(20_000, low=1)
    capacity: int = option(100_000, low=4)
    warm_up: int = option(2000, low=0)
    train_every: int = option(16, low=1)
    target_every: int = option(2000, low=1)

    saved = (*Learner.saved, "target", "transitions")

    def build(self) -> nn.Module:
        return self.encode_to(self.actions, gain=0.01)

    def start(self) -> None:
        super().start()
        self.model[-1].bias.data += self.tensor(self.each("optimism")).squeeze(0)
        self.target, self.transitions = deepcopy(self.model), 0
        stored = np.uint8 if self.next_observation.dtype == np.uint8 else np.float32
        shape = self.next_observation.shape[1:]
        self._replay = Replay(self.capacity, self.learners, self.environments, shape, stored)
        self._longest = min(LONGEST_STRETCH, self._replay.slots // 2 - 1)
        self._luck = self.uniform(self.environments, 1 + self.actions)

    def reset(self, starting: np.ndarray) -> None:
        if not self.transitions:  # pretrained weights arrive after `start`
            self.target.load_state_dict(self.model.state_dict())
        chosen = self.next_action
        self._act()
        self.next_action = np.where(starting, self.next_action, chosen)

    def step(self) -> None:
        replay, count = self._replay, self.environments
        terminal = self.terminated & self.episodic
        ended = (self.terminated | self.truncated) & self.episodic
        reward = sum(self.rewards())
        replay.add(self.observation, self.action, reward, self.next_observation, terminal)
        self._luck = self.uniform(count, 1 + self.actions)  # one draw a step, which `reset` shares
        values = self._act()
        is_warm = replay.added * count >= self.warm_up
        # Close every stretch when the warm-up ends, so that each learner has something to replay.
        is_first = is_warm and (replay.added == 1 or (replay.added - 1) * count < self.warm_up)
        gammas = self.each("gamma")[:, 0].tolist()
        for row in np.flatnonzero(ended | (replay.open >= self._longest) | is_first).tolist():
            future = 0 if terminal[row] else float(values[row].max())
            replay.close(row, future, gammas[row // count])
        before, self.transitions = self.transitions, self.transitions + count
        if is_warm:
            for _ in range(self.transitions // self.train_every - before // self.train_every):
                self._learn()
        if self.transitions // self.target_every > before // self.target_every:
            self.target.load_state_dict(self.model.state_dict())

    def _act(self) -> np.ndarray:
        values, luck = self.outputs(self.next_observation), self._luck.reshape(len(self.run), -1)
        explores = luck[:, 0] < np.maximum(self.epsilon, 1 - self.transitions / self.annealing)
        eligible = explores[:, None] | (values == values.max(1, keepdims=True))
        self.next_action = (eligible + luck[:, 1:]).argmax(1)
        return values

    def _learn(self) -> None:
        sample = self._replay.sample(self.uniform(2 * self.batch))
        frames, action, reward, after, terminal, returns = sample
        gamma, mix = (self.each(name).repeat(self.batch) for name in ("gamma", "monte_carlo"))
        with torch.no_grad():
            following = self.seen(after)
            target = mixed_target(
                self.tensor(reward),
                self.tensor(gamma * ~terminal),
                self.model(following),
                self.target(following),
                self.tensor(returns),
                self.tensor(mix),
            )
        values = self.model(self.seen(frames)).gather(1, self.tensor(action[:, None], np.int64))
        self.descend(nn.functional.huber_loss(values[:, 0], target))
