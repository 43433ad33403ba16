"""Which of RND's and PPO's parameters change coverage? It needs the `deep` extra.

python -m scenarios.screen examples/study_deep.py
"""

from components import PixelMaze
from components.deep import PPO, RND
from scenarios.study import BoxBehnken, Linear, Log, Study
from sinks import Coverage
from streams import Environments

ENVIRONMENTS = 8


def explorer(rnd_rate, ppo_rate, entropy, gamma, clip):
    signal = RND(learning_rate=rnd_rate, hidden=64)
    learner = PPO(learning_rate=ppo_rate, entropy=entropy, gamma=gamma, clip=clip, hidden=64)
    return [Environments(ENVIRONMENTS), PixelMaze(), signal, learner, Coverage()]


def coverage(last):
    """The share of the maze's cells that any of a learner's environments has visited."""
    return last.visits.reshape(-1, ENVIRONMENTS, last.visits.shape[1]).any(axis=1).mean(axis=1)


study = Study(
    graph=explorer,
    factors=[
        Log("rnd_rate", 1e-4, 1e-2),
        Log("ppo_rate", 1e-4, 1e-2),
        Log("entropy", 1e-3, 0.1),
        Linear("gamma", 0.9, 0.999),
        Linear("clip", 0.1, 0.3),
    ],
    design=BoxBehnken(),
    replicates=4,
    confirmation_runs=12,
    steps=8000,
    responses={"coverage": coverage},
)

if __name__ == "__main__":
    print(study.run())
