"""Domains, policies, predictors, curiosity signals and learners, joined by field name alone."""

from components.domains.arms import Arm, Constant, Noise, RandomWalk, Sine
from components.domains.bandit import Bandit
from components.domains.curiosity_bandit import CuriosityBandit
from components.domains.grid import GridWorld
from components.domains.hard_exploration import Chain, RiverSwim, SixArms
from components.domains.outcomes import Outcomes
from components.domains.pixel_maze import PixelMaze
from components.domains.tabular import TabularMDP
from components.domains.time_limit import TimeLimit
from components.dynamic_programming import greedy_return, greedy_values, optimal_values
from components.gym.discrete import SteppedGym, gym_domain
from components.learners.optimal import OptimalValues
from components.learners.planner import Planner
from components.learners.sarsa import Sarsa
from components.learners.watkins_q import WatkinsQ
from components.models.count_model import CountModel
from components.models.counts import Counts
from components.policies.epsilon_greedy import EpsilonGreedy
from components.policies.policy import Policy
from components.predictors.td_lambda import TDLambda
from components.signals.bonuses import BEB, MBIEEB, CountBonus, RMax
from components.signals.ude import UDE

__all__ = [
    "BEB",
    "MBIEEB",
    "UDE",
    "Arm",
    "Bandit",
    "Chain",
    "Constant",
    "CountBonus",
    "CountModel",
    "Counts",
    "CuriosityBandit",
    "EpsilonGreedy",
    "GridWorld",
    "Noise",
    "OptimalValues",
    "Outcomes",
    "PixelMaze",
    "Planner",
    "Policy",
    "RMax",
    "RandomWalk",
    "RiverSwim",
    "Sarsa",
    "Sine",
    "SixArms",
    "SteppedGym",
    "TDLambda",
    "TabularMDP",
    "TimeLimit",
    "WatkinsQ",
    "greedy_return",
    "greedy_values",
    "gym_domain",
    "optimal_values",
]
