"""Q-learning's whole deep-sea sweep, beside a plain Python agent in a plain Python world."""

import random
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.measuring import Row, seconds
from components import DeepSea
from scenarios import deep_sea
from scenarios.catalog.deep_sea import SIZES
from scenarios.catalog.mdps import AGENTS
from streams import closed_loop, run

EPISODES, RUNS = 10_000, 5


class Sea:
    def __init__(self, size: int) -> None:
        self.size, self.right = size, [random.randrange(2) for _ in range(size * size)]

    def reset(self) -> int:
        self.row = self.column = 0
        return 0

    def step(self, action: int) -> tuple[int, float, bool]:
        n, reward = self.size, 0.0
        if action == self.right[self.row * n + self.column]:
            reward = (self.column == n - 1) - 0.01 / n
            self.column = min(self.column + 1, n - 1)
        else:
            self.column = max(self.column - 1, 0)
        self.row += 1
        return self.row * n + self.column, reward, self.row == n


class Agent:
    def __init__(self, states: int) -> None:
        self.values = [[0.0, 0.0] for _ in range(states)]

    def act(self, state: int) -> int:
        first, second = self.values[state]
        if random.random() < 0.1 or first == second:
            return int(random.random() < 0.5)
        return int(second > first)

    def learn(self, state: int, action: int, reward: float, following: int, ended: bool) -> None:
        future = 0.0 if ended else 0.95 * max(self.values[following])
        self.values[state][action] += 0.1 * (reward + future - self.values[state][action])


def plain() -> None:
    for size in SIZES:
        sea, agent = Sea(size), Agent(size * (size + 1))
        for _ in range(EPISODES):
            state, ended = sea.reset(), False
            while not ended:
                action = agent.act(state)
                following, reward, ended = sea.step(action)
                agent.learn(state, action, reward, following, ended)
                state = following


def loops() -> None:
    for size in SIZES:
        graph = DeepSea(size, room=SIZES[-1]), *AGENTS["q-learning"].build()
        run(closed_loop(*graph, runs=RUNS, steps=size * EPISODES, workers=1))


def comparison() -> None:
    with TemporaryDirectory() as folder:
        deep_sea.comparison().run(folder, agents=["q-learning"], runs=RUNS, report=False, workers=1)


def measure() -> Iterator[Row]:
    python = seconds(plain, 1)
    for what, sweep in (("loops", loops), ("a saved and checked comparison", comparison)):
        ours = seconds(sweep, 3) / RUNS
        yield Row(f"Each of {RUNS} sweeps, as {what}", ours, python, "s", "Python", speedup=50)
