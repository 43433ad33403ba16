"""Domains, policies, predictors, curiosity signals and learners, joined by field name alone."""

from components.domains.curiosity_bandit import CuriosityBandit
from components.learners.watkins_q import WatkinsQ
from components.policies.epsilon_greedy import EpsilonGreedy
from components.policies.policy import Policy
from components.predictors.td_lambda import TDLambda
from components.signals.ude import UDE

__all__ = ["UDE", "CuriosityBandit", "EpsilonGreedy", "Policy", "TDLambda", "WatkinsQ"]
