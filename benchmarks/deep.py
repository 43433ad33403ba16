"""PPO and DQN against Stable-Baselines3, and ICM and RND against RLeXplore, with equal networks.

RLeXplore pins old libraries, so install it alone: pip install --no-deps rllte-core
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from time import process_time
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import reactivex
from reactivex import operators as ops

from benchmarks.measuring import Row
from streams import as_steps, closed_loop, run

ENVIRONMENTS, ROLLOUT, BATCH, HIDDEN = 16, 128, 256, 128
SAMPLES = ENVIRONMENTS * ROLLOUT
SB3 = "µs a step", "Stable-Baselines3"


def measure() -> Iterator[Row]:
    if not all(map(find_spec, ("torch", "stable_baselines3", "minigrid", "ale_py"))):
        print("deep: skipped, as it needs the extras deep, games and peers", file=sys.stderr)
        return
    import torch

    torch.set_num_threads(1)
    yield from _ppo("CartPole-v1", "mlp", rollouts=5, speedup=2)
    yield from _ppo("MiniGrid-DoorKey-8x8-v0", "mlp", rollouts=3, speedup=2)
    yield from _ppo("ALE/MontezumaRevenge-v5", "pathak", rollouts=1, speedup=1)
    yield _dqn("CartPole-v1")
    yield _pseudo_count()
    if find_spec("rllte"):
        yield from map(_signal, ("ICM", "RND"))
    else:
        print("deep: RLeXplore is not installed, so its rows are skipped", file=sys.stderr)


def _microseconds(
    ours: Any, *others: Callable[[], object], samples: int, turns: int = 6
) -> list[float]:
    """Each one's least CPU time per sample, taking turns after one turn to warm up.

    `ours` is an endless stream, with an event at the end of each of its turns.
    """
    clock = []

    def give_way(_: object) -> None:
        clock.append(process_time())
        for other in others:
            other()
            clock.append(process_time())

    run(ours.pipe(ops.do_action(give_way), ops.take(1 + turns)))
    times = np.diff(clock[len(others) :]).reshape(turns, -1)
    return list(times.min(0) / samples * 1e6)


def _environments(domain: Any) -> Any:
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([partial(domain.environment, **domain.keywords)] * ENVIRONMENTS)


def _network(domain: Any, kind: str) -> dict[str, Any]:
    """Our layers, in torch's usual memory layout, as Stable-Baselines3 would have them."""
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    from components.deep.networks import encoder

    class Encoder(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, HIDDEN)
            self.network = encoder(kind, (domain.channels, domain.height, domain.width), HIDDEN)
            for weight in self.network.parameters():
                weight.data = weight.data.contiguous()

        def forward(self, frames: Any) -> Any:
            return self.network(frames)

    return {"features_extractor_class": Encoder, "net_arch": []}


def _bare_loop(domain: Any, steps: int) -> Callable[[], None]:
    """The same number of steps in one environment, with random actions and no agent."""
    environment = domain.environment(**domain.keywords)
    environment.reset(seed=0)
    actions = np.random.default_rng(0).integers(domain.actions, size=steps).tolist()

    def loop() -> None:
        for action in actions:
            if any(environment.step(action)[2:4]):
                environment.reset()

    return loop


def _ppo(name: str, kind: str, rollouts: int, speedup: float) -> Iterator[Row]:
    import stable_baselines3

    from components.deep import PPO, deep_gym

    domain, samples = deep_gym(name), rollouts * SAMPLES
    peer = stable_baselines3.PPO(
        "MlpPolicy",
        _environments(domain),
        learning_rate=1e-3,
        n_steps=ROLLOUT,
        batch_size=BATCH,
        n_epochs=4,
        ent_coef=0.01,
        policy_kwargs=_network(domain, kind),
        device="cpu",
    )
    ours, theirs, bare = _microseconds(
        closed_loop(domain, PPO(encoder=kind), runs=ENVIRONMENTS, every=rollouts * ROLLOUT),
        partial(peer.learn, samples, reset_num_timesteps=False),
        _bare_loop(domain, samples),
        samples=samples,
        turns=6 if kind == "mlp" else 2,
    )
    what = f"PPO with {'an MLP' if kind == 'mlp' else 'a CNN'} on {name}"
    yield Row(what, ours, theirs, *SB3, speedup=speedup)
    what = f"The same, less the environment's own {bare:,.0f} µs"
    yield Row(what, ours - bare, theirs - bare, *SB3, speedup=speedup)


def _dqn(name: str) -> Row:
    """Ours does more: it is Double DQN, and keeps Monte Carlo returns."""
    import stable_baselines3

    from components.deep import DoubleDQN, deep_gym

    domain, learner = deep_gym(name), DoubleDQN(train_every=ENVIRONMENTS)
    peer = stable_baselines3.DQN(
        "MlpPolicy",
        _environments(domain),
        learning_rate=float(learner.learning_rate),
        buffer_size=learner.capacity,
        learning_starts=learner.warm_up,
        batch_size=learner.batch,
        train_freq=1,
        target_update_interval=learner.target_every,
        exploration_initial_eps=float(learner.epsilon),
        exploration_final_eps=float(learner.epsilon),
        policy_kwargs=_network(domain, "mlp"),
        device="cpu",
    )
    times = _microseconds(
        closed_loop(domain, learner, runs=ENVIRONMENTS, every=2 * ROLLOUT),
        partial(peer.learn, 2 * SAMPLES, reset_num_timesteps=False),
        samples=2 * SAMPLES,
    )
    return Row(f"DQN with an MLP on {name}", *times, *SB3, speedup=1)


def _recording(frames: np.ndarray, actions: np.ndarray, signal: Any) -> Any:
    """The signal on a rollout of stacks, over and over, with an event after each."""
    records = [
        {"observation": frames[t], "action": action, "next_observation": frames[t + 1]}
        for t, action in enumerate(actions)
    ]
    return reactivex.from_iterable(cycle(records)).pipe(
        as_steps(runs=ENVIRONMENTS, actions=5, channels=4, height=42, width=42),
        signal,
        ops.filter(lambda step: step.t % ROLLOUT == ROLLOUT - 1),
    )


def _rollout() -> tuple[np.ndarray, np.ndarray]:
    """Stacks of four 42 × 42 frames, each made of 6 × 6 squares in random greys; and actions."""
    random = np.random.default_rng(0)
    squares = random.integers(256, size=(ROLLOUT + 4, ENVIRONMENTS, 7, 7), dtype=np.uint8)
    frames = squares.repeat(6, 2).repeat(6, 3)
    stacks = np.stack([frames[age : age + ROLLOUT + 1] for age in range(4)], 2)
    return stacks, random.integers(5, size=(ROLLOUT, ENVIRONMENTS))


def _pseudo_count() -> Row:
    from components.deep import PseudoCount
    from components.deep.density import CTS

    frames, actions = _rollout()
    model, levels = CTS(42 * 42), frames[1:, :, -1] // 32
    times = _microseconds(
        _recording(frames, actions, PseudoCount()),
        lambda: [model.update(batch) for batch in levels],
        samples=SAMPLES,
        turns=3,
    )
    return Row("`PseudoCount`", *times, "µs a frame", "its compiled CTS model alone", at_most=2)


def _signal(name: str) -> Row:
    """The bonus and one epoch of training, with ICM's convolutions."""
    for unused in ("torchvision", "torchvision.transforms", "pynvml", "termcolor"):
        sys.modules.setdefault(unused, MagicMock())  # its rewards import these, and never call them
    import torch
    from gymnasium import spaces
    from rllte.xplore import reward

    from components import deep

    frames, actions = _rollout()
    environments = SimpleNamespace(
        observation_space=spaces.Box(0, 255, frames.shape[2:], np.uint8),
        action_space=spaces.Discrete(5),
        unwrapped=SimpleNamespace(num_envs=ENVIRONMENTS),
    )
    peer = getattr(reward, name)(environments, encoder_model="espeholt", obs_norm_type="none")
    pixels, zeros = torch.tensor(frames).float(), torch.zeros(actions.shape)
    samples = dict.fromkeys(("rewards", "terminateds", "truncateds"), zeros) | {
        "observations": pixels[:-1],
        "actions": torch.tensor(actions),
        "next_observations": pixels[1:],
    }
    ours = _recording(frames, actions, getattr(deep, name)(encoder="pathak", dimensions=HIDDEN))
    times = _microseconds(ours, partial(peer.compute, samples), samples=SAMPLES, turns=3)
    return Row(f"{name}: bonus and update", *times, "µs a sample", "RLeXplore", speedup=1.5)
