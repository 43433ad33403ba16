"""The actor-critic learner."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from components.deep.learner import Learner
from components.deep.networks import by_environment
from streams import option, parameter

LOSS_WEIGHTS = ("clip", "entropy", "value_weight")


def advantages(errors: np.ndarray, continues: np.ndarray, decay: Any) -> np.ndarray:
    """A_t = δ_t + γλ A_t+1 while the episode continues (Schulman et al., 2016). Time is axis 0."""
    result, carried = errors.copy(), decay * continues
    for t in reversed(range(len(errors) - 1)):
        result[t] += carried[t] * result[t + 1]
    return result


def loss(outputs: Tensor, samples: Tensor, *weights: Tensor) -> Tensor:
    """PPO's mean loss. The axes of `outputs` and `samples` are the learner, column and sample."""
    clip, entropy_weight, value_weight = weights
    logits, values = outputs.split([outputs.shape[1] - 2, 2], 1)
    chosen, returns = samples[:, :1].long(), samples[:, 3:]
    old, advantage = samples[:, 1], samples[:, 2]
    log_policy = logits.log_softmax(1)
    entropy = -(log_policy.exp() * log_policy).sum(1)

    ratio = (log_policy.gather(1, chosen)[:, 0] - old).exp()
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
    return (
        value_weight * (values - returns).square().sum(1) - gain - entropy_weight * entropy
    ).mean()


class PPO(Learner):
    """Proximal policy optimisation, with a value head for each of the two rewards.

        maximise min(ρ A, clip(ρ, 1 ± clip) A) + entropy · H(π) − value_weight · (V − G)²
        ρ = π(a | s) / π_old(a | s), and A = Σ (γλ)ᵏ δ(t + k), summed over both heads

    Schulman et al. (2017); the two heads are those of Burda et al. (2019). With `extrinsic=0`, the
    agent learns from curiosity alone: it sees neither the reward nor the ends of episodes.

    - `episodic`: whether the intrinsic return stops at the end of an episode.
    - `rollout`: the number of steps that each environment takes between updates.
    - `epochs`: the number of passes over a rollout.
    - `max_norm`: the gradient is clipped to this norm. 0 means no clipping.
    - `normalize_advantages`: whether a rollout's advantages are scaled to mean 0 and variance 1.
    """

    extrinsic: float = parameter(2.0, low=0)
    episodic: bool = option(False)
    rollout: int = option(128, low=1)
    epochs: int = option(4, low=1)
    clip: float = parameter(0.2, low=0)
    lambda_: float = parameter(0.95, low=0, high=1)
    entropy: float = parameter(0.01, low=0)
    value_weight: float = parameter(0.5, low=0)
    max_norm: float = parameter(0.5, low=0)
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
        self._noise = self._gumbel()

    def reset(self, starting: np.ndarray) -> None:
        fresh = self.outputs(self.next_observation)
        self._outputs = np.where(starting[:, None], fresh, self._outputs)
        self._act(may_learn=True)

    def step(self) -> None:
        outputs, self._outputs = self._outputs, self.outputs(self.next_observation)
        ends = self.terminated, self.truncated
        self._steps.append(
            (self.observation, self.action, outputs, self._outputs, *self.rewards(), *ends)
        )
        self._noise = self._gumbel()  # one draw a step, so that a reset changes only its own rows
        if len(self._steps) >= self.rollout:
            self.hold_parameters(("learning_rate", "gamma", "lambda_", "max_norm", *LOSS_WEIGHTS))
        # The update needs a new episode's first frame, so after an ending it waits for `reset`.
        self._act(may_learn=not np.any(ends))

    def _gumbel(self) -> np.ndarray:
        uniform = self.uniform(self.environments, self.actions).reshape(-1, self.actions)
        return -np.log(-np.log(uniform))

    def _act(self, may_learn: bool) -> None:
        """Choose actions, and then update if a rollout is complete.

        Actions never see that update.
        """
        self.next_action = (self._outputs[:, :-2] + self._noise).argmax(1)
        if may_learn:
            self.update_if_due()

    def update_if_due(self) -> None:
        """Learn from the rollout, if it is complete."""
        if len(self._steps) >= self.rollout:
            steps, self._steps = self._steps, []
            self._learn(*map(np.array, zip(*steps, strict=True)))

    @np.errstate(invalid="ignore", over="ignore")  # `descend` fails a learner that has diverged
    def _learn(self, *rollout: np.ndarray) -> None:
        observations, actions, outputs, reached, reward, curiosity, terminated, truncated = rollout
        gamma, lambda_ = (self.each(n).repeat(self.environments, 0) for n in ("gamma", "lambda_"))
        values = outputs[..., -2:]
        # At a truncation, an episodic value head bootstraps from the episode's last frame.
        ends = (terminated | truncated)[..., None] & [True, self.episodic]
        following = np.concatenate([values[1:], self._outputs[None, :, -2:]])
        following = np.where(ends, reached[..., -2:] * ~terminated[..., None], following)
        errors = np.stack([reward, curiosity], -1) + gamma * following - values
        by_head = advantages(errors, ~ends, gamma * lambda_)
        advantage = by_environment(by_head[..., 0] + by_head[..., 1]).reshape(self.learners, -1)
        if self.normalize_advantages:
            advantage -= advantage.mean(1, keepdims=True)
            advantage /= advantage.std(1, keepdims=True) + 1e-8

        frames = self.seen(by_environment(observations))
        chosen = self.tensor(by_environment(actions)[:, None], np.int64)
        old = self.tensor(by_environment(outputs[..., :-2])).log_softmax(1).gather(1, chosen)
        returns = self.tensor(by_environment(values + by_head))
        samples = torch.cat([chosen, old, self.tensor(advantage.reshape(-1, 1)), returns], 1)
        weights = [self.tensor(self.each(n)) for n in LOSS_WEIGHTS]
        for _ in range(self.epochs):
            for batch in self.batches(advantage.shape[1]):
                rows = self.tensor(batch.ravel(), np.int64)
                both = self.model(frames.index_select(0, rows)), samples.index_select(0, rows)
                columns = (each.view(*batch.shape, -1).mT.contiguous() for each in both)
                self.descend(loss(*columns, *weights), self.each("max_norm"))


class A2C(PPO):
    """Advantage actor-critic, A3C's synchronous form: `PPO` with one gradient step on each rollout.

        maximise A ln π(a | s) + entropy · H(π) − value_weight · (V − G)²

    Mnih et al. (2016).
    """

    rollout: int = option(20, low=1)
    epochs: int = option(1, low=1)
    batch: int = option(2**30, low=1)
    lambda_: float = parameter(1.0, low=0, high=1)
    normalize_advantages: bool = option(False)
