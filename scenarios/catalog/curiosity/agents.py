"""The agents of the commands on curiosity, which differ only in their curiosity signal."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import components as c
from scenarios.command import unknown
from scenarios.command.settings import built, settings_of
from scenarios.comparison import Agent
from streams import Stage

LEARNERS = ("q-learning", "sarsa", "planner")
ON_A_BANDIT = {"predicts": "reward", "extrinsic": 0, "gamma": 0, "epsilon": 0.1, "alpha": 0.01}


def motivated(
    motive: Sequence[Stage],
    learner: str = "q-learning",
    epsilon: float = 0.05,
    alpha: float = 0.1,
    gamma: float = 0.95,
    optimism: float = 0.0,
    backups: int = 20,
    forgetting: float = 0.0,
    predicts: str = "sensation",
    predictor_alpha: float = 1.0,
    meta_rate: float = 0.1,
) -> list[Stage]:
    """An agent that counts transitions, predicts a field, and learns from the field `drive`.

    `motive` lists the stages that write `drive`. For the planner, `alpha` is the least weight that
    a state-action pair's latest drive gets in that pair's average.
    """
    if learner not in LEARNERS:
        raise unknown("learner", learner, LEARNERS)
    aim: dict[str, Any] = {"reward": "drive", "gamma": gamma, "optimism": optimism}
    policy = c.EpsilonGreedy(epsilon=epsilon)
    predictor = c.Autostep(reward=predicts, alpha=predictor_alpha, meta_rate=meta_rate)
    judging = [c.CountModel(forgetting=forgetting), c.Sensor(), predictor, *motive]
    if learner == "planner":
        return [*judging, c.Planner(recency=alpha, backups=backups, **aim), policy]
    if learner == "sarsa":
        return [policy, *judging, c.Sarsa(alpha=alpha, **aim)]
    return [*judging, c.WatkinsQ(alpha=alpha, **aim), policy]


def _suited(world: Sequence[Any], settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """A world with one state is a bandit, whose arms are the things to predict."""
    return ON_A_BANDIT if any(getattr(stage, "states", None) == 1 for stage in world) else {}


def _weights(
    extrinsic: float = 1.0, intrinsic: float = 1.0, normalize: bool = False
) -> list[Stage]:
    return [c.InternalReward(extrinsic=extrinsic, intrinsic=intrinsic, normalize=normalize)]


def _reward_alone(extrinsic: float = 1.0) -> list[Stage]:
    return [c.InternalReward(extrinsic=extrinsic, intrinsic=0, curiosity="reward")]


def _agent(about: str, *parts: Callable[..., list[Stage]]) -> Agent:
    """A `motivated` agent whose motive comes from these functions, with all their settings."""

    def build(**settings: Any) -> list[Stage]:
        motive = [stage for part in parts for stage in built(part, **settings)]
        return built(motivated, motive, **settings)

    defaults = {k: v for each in (*parts, motivated) for k, v in settings_of(each).items()}
    needs = {"backups": ("learner", ["planner"])}
    return Agent(build, about, defaults=defaults, needs=needs, suited=_suited)


_SIGNALS: dict[str, tuple[str, Any]] = {
    "novelty": ("the rarity of the state reached", lambda form="log": [c.Novelty(form=form)]),
    "surprise": (
        "-ln of the transition's predicted probability",
        lambda concentration=1.0: [c.Surprise(concentration=concentration)],
    ),
    "information-gain": (
        "how far the step moves that prediction",
        lambda concentration=1.0: [c.InformationGain(concentration=concentration)],
    ),
    "empowerment": (
        "the control that the next few actions give",
        lambda horizon=2: [c.Empowerment(horizon=horizon)],
    ),
    "absolute-error": ("the size of the predictor's error", lambda: [c.AbsoluteError()]),
    "error-reduction": ("the fall in that error", lambda rate=0.1: [c.ErrorReduction(rate=rate)]),
    "learning-progress": (
        "the fall in that error from one window of tries to the next",
        lambda window=10: [c.LearningProgress(window=window)],
    ),
    "bayesian-surprise": (
        "how far the error moves a Gaussian belief about the prediction",
        lambda noise=1.0, drift=0.0: [c.BayesianSurprise(noise=noise, drift=drift)],
    ),
    "uncertainty-change": (
        "the change in the predictor's mean squared error",
        lambda rate=0.0: [c.UncertaintyChange(rate=rate)],
    ),
    "weight-change": ("how far the step moves the predictor", lambda: [c.WeightChange()]),
    "ude": (
        "the predictor's recent error, over its usual spread",
        lambda reading="listing", beta_0=0.1: [c.UDE(reading=reading, beta_0=beta_0)],
    ),
}
AGENTS = {"none": _agent("no signal; with no reward either, a random walk", _reward_alone)} | {
    name: _agent(about, signal, _weights) for name, (about, signal) in _SIGNALS.items()
}
