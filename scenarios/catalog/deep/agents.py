"""The deep agents, and the papers' settings. An agent is a signal and a learner."""

from typing import Any

from components.deep import A2C, ICM, PPO, RND, Disagreement, DoubleDQN, ForwardModel, PseudoCount
from scenarios.command import unknown
from scenarios.comparison import Agent
from streams import Role, declarations

LEARNERS = {"ppo": PPO, "a2c": A2C, "dqn": DoubleDQN}


def _options(stage: Any) -> list[str]:
    fields = declarations(stage) if stage else {}
    return [name for name, field in fields.items() if field.role in (Role.OPTION, Role.PARAMETER)]


def agent(about: str, signal: Any = None, **preset: Any) -> Agent:
    """Its settings are the options of the signal and of any learner; None is the stage's default.

    An option that both have, such as `encoder`, goes to both.
    """
    options = [name for stage in (signal, *LEARNERS.values()) for name in _options(stage)]

    def build(learner: str, **settings: Any) -> list[Any]:
        if learner not in LEARNERS:
            raise unknown("learner", learner, list(LEARNERS))
        return [
            kind(**{n: settings[n] for n in _options(kind) if settings.get(n) is not None})
            for kind in (signal, LEARNERS[learner])
            if kind
        ]

    defaults = {"learner": "ppo", "environments": 16, "weights": "", **dict.fromkeys(options)}
    needs = {
        option: ("learner", [name for name, kind in LEARNERS.items() if option in _options(kind)])
        for option in options
        if option not in _options(signal)
    }
    return Agent(build, about, defaults=defaults | preset, needs=needs)


_ATARI: dict[str, Any] = {"encoder": "mnih", "hidden": 512, "clip_rewards": True}
_BURDA: dict[str, Any] = {
    **_ATARI,
    "environments": 128,
    "dimensions": 512,
    "learning_rate": 1e-4,
    "entropy": 0.001,
    "clip": 0.1,
    "max_norm": 0.0,
}

AGENTS = {
    "none": agent("No bonus."),
    "pseudo-count": agent("Pseudo-counts from a CTS model of pixels.", PseudoCount, learner="dqn"),
    "icm": agent("Surprise in inverse-dynamics features.", ICM),
    "rnd": agent("Random network distillation.", RND),
    "pixels": agent("Surprise in pixels.", ForwardModel, features="pixels"),
    "random-features": agent("Surprise in fixed random features.", ForwardModel, features="random"),
    "vae": agent("Surprise in an autoencoder's features.", ForwardModel, features="vae"),
    "disagreement": agent("Disagreement among an ensemble of forward models.", Disagreement),
    "optimistic": agent("No bonus, and values that start at 1.", learner="dqn", optimism=1.0),
    "bellemare": agent(
        "Pseudo-counts with the Atari settings of Bellemare et al. (2016).",
        PseudoCount,
        **_ATARI,
        learner="dqn",
        environments=1,
        batch=32,
        learning_rate=2.5e-4,
        capacity=1_000_000,
        annealing=1_000_000,
        warm_up=50_000,
        train_every=4,
        target_every=10_000,
    ),
    "pathak": agent(
        "ICM with the VizDoom settings of Pathak et al. (2017).",
        ICM,
        variant="pathak",
        learner="a2c",
        environments=20,
        encoder="pathak",
        hidden=256,
        dimensions=288,
        rollout=20,
        learning_rate=1e-4,
        value_weight=0.25,
        max_norm=2.0,  # the authors' 40 is for a loss summed over a rollout's 20 steps
        beta=0.01,
        normalize=False,
        extrinsic=1.0,
        episodic=True,
        clip_rewards=True,
    ),
    "burda": agent(
        "Curiosity alone, with the settings of Burda et al.'s large-scale study (2019).",
        ForwardModel,
        **_BURDA,
        features="random",
        extrinsic=0.0,
        epochs=3,
        passes=3,
        batch=2048,
    ),
    "burda-rnd": agent(
        "RND with its authors' Atari settings (2019).",
        RND,
        **_BURDA,
        variant="burda",
        passes=4,
        batch=4096,
    ),
}
