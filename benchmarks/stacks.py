"""Many deep learners in one loop, against one at a time. It needs the `deep` extra."""

from collections.abc import Iterator
from importlib.util import find_spec
from time import process_time
from typing import Any

from benchmarks.measuring import Row, one_core
from components import CartPole, PixelMaze, TimeLimit
from streams import Environments, closed_loop, run


def microseconds(stages: list[Any], learners: int, environments: int, steps: int) -> float:
    """Per step of one environment, without the time that the networks take to be built."""

    def seconds(length: int) -> float:
        began = process_time()
        run(closed_loop(Environments(environments), *stages, runs=learners, steps=length))
        return process_time() - began

    seconds(1)
    times = [seconds(130 + steps) - seconds(130) for _ in range(2)]
    return min(times) / steps / learners / environments * 1e6


def measure() -> Iterator[Row]:
    if not find_spec("torch"):
        return
    import torch

    from components.deep import ICM, PPO, RND, DoubleDQN

    torch.set_num_threads(1)
    pole = CartPole(), TimeLimit(steps=500)
    dqn = DoubleDQN(hidden=64, batch=32, train_every=1, warm_up=0, capacity=10_000, annealing=1)
    for what, stages, learners, environments in [
        ("PPO on `CartPole`", [*pole, PPO(hidden=64)], 32, 16),
        ("Double DQN on `CartPole`", [*pole, dqn], 256, 1),
        ("RND with PPO on `PixelMaze`", [PixelMaze(), RND(), PPO()], 16, 16),
        ("ICM with PPO on `PixelMaze`", [PixelMaze(), ICM(), PPO()], 16, 16),
    ]:
        with one_core():
            ours = microseconds(stages, learners, environments, 256)
            alone = microseconds(stages, 1, environments, 1024)
        yield Row(
            f"{what}, {learners} learners", ours, alone, "µs a step", "one learner", speedup=1.5
        )
