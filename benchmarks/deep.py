"""PPO against Stable-Baselines3, and ICM and RND against RLeXplore, with the same networks.

RLeXplore pins old libraries, so install it alone: pip install --no-deps rllte-core
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import numpy as np

from benchmarks.measuring import Row

ENVIRONMENTS, ROLLOUT, BATCH, HIDDEN = 16, 128, 256, 128
SAMPLES = ENVIRONMENTS * ROLLOUT


def measure() -> Iterator[Row]:
    if not all(map(find_spec, ("torch", "stable_baselines3", "minigrid", "ale_py"))):
        print("deep: skipped, as it needs the extras deep, games and peers", file=sys.stderr)
        return
    import torch

    torch.set_num_threads(1)
    yield _ppo("CartPole-v1", "mlp", rollouts=10, speedup=2)
    yield _ppo("MiniGrid-DoorKey-8x8-v0", "mlp", rollouts=5, speedup=2)
    yield _ppo("ALE/MontezumaRevenge-v5", "pathak", rollouts=1, speedup=1)
    if find_spec("rllte"):
        yield from map(_signal, ("ICM", "RND"))
    else:
        print("deep: RLeXplore is not installed, so its rows are skipped", file=sys.stderr)


def _microseconds(*contestants: Callable[[], object], samples: int) -> list[float]:
    """Each one's least CPU time per sample, taking turns after one turn to warm up."""
    times = np.empty((4, len(contestants)))
    for turn, index in np.ndindex(times.shape):
        began = time.process_time()
        contestants[index]()
        times[turn, index] = time.process_time() - began
    return list(times[1:].min(0) / samples * 1e6)


def _stepper(stream: Any, steps: int) -> Callable[[], object]:
    """A function that takes so many more steps of an endless loop, which emits that often."""
    events = stream._events(steps)
    return lambda: next(event for event in events if event is not None)


def _ppo(name: str, kind: str, rollouts: int, speedup: float) -> Row:
    import stable_baselines3
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import DummyVecEnv

    from components.deep import PPO, deep_gym
    from components.deep.environments import preprocessed
    from components.deep.networks import encoder
    from streams import closed_loop

    domain = deep_gym(name)

    class Encoder(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, HIDDEN)
            # Our layers, in torch's usual memory layout, as Stable-Baselines3 would have them.
            network = encoder(kind, (domain.channels, domain.height, domain.width), HIDDEN)
            for weight in network.parameters():
                weight.data = weight.data.contiguous()
            self.network = network

        def forward(self, frames: Any) -> Any:
            return self.network(frames)

    peer = stable_baselines3.PPO(
        "MlpPolicy",
        DummyVecEnv([partial(preprocessed, **domain.keywords)] * ENVIRONMENTS),
        learning_rate=1e-3,
        n_steps=ROLLOUT,
        batch_size=BATCH,
        n_epochs=4,
        ent_coef=0.01,
        policy_kwargs={"features_extractor_class": Encoder, "net_arch": []},
        device="cpu",
    )
    loop = closed_loop(domain, PPO(encoder=kind), runs=ENVIRONMENTS)
    ours, theirs = _microseconds(
        _stepper(loop, rollouts * ROLLOUT),
        partial(peer.learn, rollouts * SAMPLES, reset_num_timesteps=False),
        samples=rollouts * SAMPLES,
    )
    what = f"PPO with {'an MLP' if kind == 'mlp' else 'a CNN'} on {name}"
    return Row(what, ours, theirs, "µs a step", "Stable-Baselines3", speedup=speedup)


def _signal(name: str) -> Row:
    """The bonus and one epoch of training, on 4 × 42 × 42 frames with ICM's convolutions."""
    for unused in ("torchvision", "torchvision.transforms", "pynvml", "termcolor"):
        sys.modules.setdefault(unused, MagicMock())  # its rewards import these, and never call them
    import torch
    from gymnasium import spaces
    from reactivex.subject import Subject
    from rllte.xplore import reward

    from components import deep
    from streams import as_steps

    random = np.random.default_rng(0)
    frames = random.integers(256, size=(ROLLOUT + 1, ENVIRONMENTS, 4, 42, 42), dtype=np.uint8)
    actions = random.integers(5, size=(ROLLOUT, ENVIRONMENTS))

    source: Subject[Any] = Subject()
    steps = as_steps(runs=ENVIRONMENTS, actions=5, channels=4, height=42, width=42)
    source.pipe(steps, getattr(deep, name)(encoder="pathak", dimensions=HIDDEN)).subscribe()

    def feed() -> None:
        for t, action in enumerate(actions):
            source.on_next(
                {"observation": frames[t], "action": action, "next_observation": frames[t + 1]}
            )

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
    ours, theirs = _microseconds(feed, partial(peer.compute, samples), samples=SAMPLES)
    return Row(f"{name}: bonus and update", ours, theirs, "µs a sample", "RLeXplore", speedup=1.5)
