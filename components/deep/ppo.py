"""The actor-critic learner."""

from typing import Any

import numpy as np
import torch
from torch import nn

from components.deep.learner import Learner
from streams import option


def advantages(errors: np.ndarray, continues: np.ndarray, decay: float) -> np.ndarray:
    """A_t = δ_t + γλ A_t+1 while the episode continues (Schulman et al., 2016). Time is axis 0."""
    result, carried = errors.copy(), decay * continues
    for t in reversed(range(len(errors) - 1)):
        result[t] += carried[t] * result[t + 1]
    return result


class PPO(Learner):
    """Proximal policy optimisation, with a value head for each of the two rewards.

        maximise min(ρ A, clip(ρ, 1 ± clip) A) + entropy · H(π) − value_weight · (V − G)²
        ρ = π(a | s) / π_old(a | s), and A = Σ (γλ)ᵏ δ(t + k), summed over both heads

    Schulman et al. (2017); the two heads are those of Burda et al. (2019). With `extrinsic=0` the
    agent gets neither the reward nor any sign that an episode has ended.

    - `episodic`: whether the intrinsic return ends with the episode.
    - `rollout`: the steps of each run between updates.
    - `epochs`: the passes over a rollout.
    - `max_norm`: the gradient's greatest norm, or 0 for any.
    - `normalize_advantages`: whether a rollout's advantages get mean 0 and sd 1.
    """

    extrinsic: float = option(2.0, low=0)
    episodic: bool = option(False)
    rollout: int = option(128, low=1)
    epochs: int = option(4, low=1)
    clip: float = option(0.2, low=0)
    lambda_: float = option(0.95, low=0, high=1)
    entropy: float = option(0.01, low=0)
    value_weight: float = option(0.5, low=0)
    max_norm: float = option(0.5, low=0)
    normalize_advantages: bool = option(True)

    def build(self) -> nn.Module:
        """Its outputs are a logit for each action, then the extrinsic and intrinsic values."""
        model = self.encode_to(self.actions + 2, gain=0.01)
        # A head whose rewards are all zero then stays zero, and adds no noise to the advantages.
        nn.init.zeros_(model.get_parameter(f"{len(model) - 1}.weight")[-2:])
        return model

    def start(self) -> None:
        super().start()
        self._steps: list[tuple[Any, ...]] = []
        self._outputs = np.zeros((len(self.run), self.actions + 2), np.float32)
        self._noise: np.ndarray | None = None

    def reset(self, starting: np.ndarray) -> None:
        self._look(starting)
        self._act(starting)

    def step(self) -> None:
        outputs, self._outputs = self._outputs, self.outputs(self.next_observation)
        ends = self.terminated, self.truncated
        self._steps.append(
            (self.observation, self.action, outputs, self._outputs, *self.rewards(), *ends)
        )
        self._noise = None
        if len(self._steps) == self.rollout and np.any(ends):
            self._choose()  # the update needs a new episode's first frame, so it waits for `reset`
        else:
            self._act(slice(None))

    def _look(self, runs: np.ndarray | slice) -> None:
        self._outputs = self._outputs.copy()
        self._outputs[runs] = self.outputs(self.next_observation[runs])

    def _act(self, undecided: np.ndarray | slice) -> None:
        """A run that has chosen keeps its action, and the odds that it was drawn with."""
        if len(self._steps) >= self.rollout:
            steps, self._steps = self._steps, []
            self._learn(*map(np.array, zip(*steps, strict=True)))
            self._look(undecided)
        self._choose()

    def _choose(self) -> None:
        logits = self._outputs[:, :-2]
        if self._noise is None:  # one draw a step, so that a reset changes only its own runs
            self._noise = self.random.gumbel(size=logits.shape)
        self.next_action = (logits + self._noise).argmax(1)

    def _learn(self, *rollout: np.ndarray) -> None:
        observations, actions, outputs, reached, reward, curiosity, terminated, truncated = rollout
        values = outputs[..., -2:]
        # A head that respects an ending bootstraps from its last frame, if it was only truncated.
        ends = (terminated | truncated)[..., None] & [True, self.episodic]
        following = np.concatenate([values[1:], self._outputs[None, :, -2:]])
        following = np.where(ends, reached[..., -2:] * ~terminated[..., None], following)
        errors = np.stack([reward, curiosity], -1) + self.gamma * following - values
        by_head = advantages(errors, ~ends, self.gamma * self.lambda_)
        advantage = by_head.sum(-1).ravel()
        if self.normalize_advantages:
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)

        frames = self.seen(observations.reshape(-1, *self.shape))
        chosen = self.tensor(actions.reshape(-1, 1), np.int64)
        logits = self.tensor(outputs[..., :-2]).flatten(0, 1)
        old = logits.log_softmax(1).gather(1, chosen)
        gains = self.tensor(advantage[:, None])
        returns = self.tensor(values + by_head).flatten(0, 1)
        for _ in range(self.epochs):
            for batch in self.batches(len(frames)):
                predicted = self.model(frames.index_select(0, batch))
                sample = (each.index_select(0, batch) for each in (chosen, old, gains, returns))
                self.descend(predicted, self._slopes(predicted.detach(), *sample), self.max_norm)

    def _slopes(self, outputs: torch.Tensor, *sample: torch.Tensor) -> torch.Tensor:
        """The gradient of the mean loss at the network's outputs.

        It is written out, as autograd's many small calls would take a sixth of an MLP's update.
        """
        chosen, old, advantage, returns = sample
        logits, values = outputs.split([self.actions, 2], 1)
        log_policy = logits.log_softmax(1)
        policy, ratio = log_policy.exp(), (log_policy.gather(1, chosen) - old).exp()
        gain = ratio * advantage
        gain *= gain <= ratio.clamp(1 - self.clip, 1 + self.clip) * advantage  # flat where clipped
        entropy = -(policy * log_policy).sum(1, keepdim=True)
        # ∂(ρA)/∂z = ρA (1[a] − π), and ∂H/∂z = −π (ln π + H), for the logits z.
        actor = policy * (gain + self.entropy * (log_policy + entropy))
        actor.scatter_add_(1, chosen, -gain)
        critic = 2 * self.value_weight * (values - returns)
        return torch.cat([actor, critic], 1) / len(outputs)


class A2C(PPO):
    """Advantage actor-critic, A3C's synchronous form: `PPO` with one gradient step on each rollout.

        maximise A ln π(a | s) + entropy · H(π) − value_weight · (V − G)²

    Mnih et al. (2016).
    """

    rollout: int = option(20, low=1)
    epochs: int = option(1, low=1)
    batch: int = option(2**30, low=1)
    lambda_: float = option(1.0, low=0, high=1)
    normalize_advantages: bool = option(False)
