"""Domains, policies, predictors, curiosity signals and learners, joined by field name alone."""

from components.domains.arms import Arm, Constant, Noise, RandomWalk, Sine
from components.domains.bandit import Bandit
from components.domains.curiosity_bandit import CuriosityBandit
from components.domains.time_limit import TimeLimit
from components.learners.watkins_q import WatkinsQ
from components.policies.epsilon_greedy import EpsilonGreedy
from components.policies.policy import Policy
from components.predictors.td_lambda import TDLambda
from components.signals.ude import UDE

__all__ = [
    "UDE",
    "Arm",
    "Bandit",
    "Constant",
    "CuriosityBandit",
    "EpsilonGreedy",
    "Noise",
    "Policy",
    "RandomWalk",
    "Sine",
    "TDLambda",
    "TimeLimit",
    "WatkinsQ",
]
