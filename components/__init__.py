"""Domains, policies, predictors, curiosity signals and learners, joined by field name alone."""

from importlib.util import find_spec
from pathlib import Path

if (_streams := find_spec("streams")) and _streams.origin:  # noqa: SIM102
    if Path(_streams.origin).parent.parent != Path(__file__).parent.parent:
        raise ImportError(
            f"{_streams.origin} hides the package 'streams' of curiosity-streams, as Python finds "
            "it first. Rename it, or work in another folder."
        )

from components.domains.acrobot import Acrobot
from components.domains.arms import Arm, Constant, Noise, RandomWalk, Sine
from components.domains.bandit import Bandit
from components.domains.cart_pole import CartPole
from components.domains.curiosity_bandit import CuriosityBandit
from components.domains.deep_sea import DeepSea
from components.domains.drifter_distractor import DrifterDistractor
from components.domains.four_rooms import FourRooms
from components.domains.grid import GridWorld
from components.domains.hard_exploration import Chain, RiverSwim, SixArms
from components.domains.hungry_thirsty import ConditionReward, HungryThirsty
from components.domains.mountain_car import MountainCar
from components.domains.optimism_task import OptimismTask
from components.domains.outcomes import Outcomes
from components.domains.pen_robot import PenRobot
from components.domains.pixel_maze import PixelMaze
from components.domains.sensor import Sensor
from components.domains.stationary import (
    AUER_PROBLEMS,
    BernoulliBandit,
    GaussianBandit,
    GaussianTestbed,
)
from components.domains.tabular import TabularMDP
from components.domains.television import TVGrid, TVMaze
from components.domains.time_limit import TimeLimit
from components.dynamic_programming import greedy_return, greedy_values, optimal_values
from components.evaluation import evaluate
from components.features.fourier import FourierBasis
from components.features.tile_coder import TileCoder
from components.gym.continuous import BoxGym
from components.gym.discrete import SteppedGym, gym_domain, gym_table
from components.learners.bootstrapped_q import BootstrappedQ
from components.learners.gradient_bandit import GradientBandit
from components.learners.habit import Habit
from components.learners.informed_planner import InformedPlanner
from components.learners.jittered_q import JitteredQ
from components.learners.kalman import KalmanLearner
from components.learners.naive_q import NaiveQ
from components.learners.optimal import OptimalValues
from components.learners.planner import Planner
from components.learners.posterior_sampling import PosteriorSampling
from components.learners.sample_average import SampleAverage
from components.learners.sarsa import Sarsa
from components.learners.state_planner import StatePlanner
from components.learners.value_sum import ActionBias, ValueSum
from components.learners.watkins_q import WatkinsQ
from components.models.change_model import ChangeModel
from components.models.count_model import CountModel
from components.models.counts import Counts
from components.models.state_rewards import StateRewards
from components.policies.epsilon_greedy import DecayingEpsilonGreedy, EpsilonGreedy, Greedy
from components.policies.policy import Policy
from components.policies.softmax import Logit, Softmax
from components.policies.thompson import BetaThompson, GaussianThompson
from components.policies.ucb import UCB1
from components.predictors.autostep import Autostep
from components.predictors.gtd import GTD
from components.predictors.gvf import GVF
from components.predictors.horde import Horde
from components.predictors.td_lambda import TDLambda
from components.predictors.true_online import TrueOnlineTD
from components.regret_bounds import auer_bound, lai_robbins_constant
from components.signals.absolute_error import AbsoluteError
from components.signals.bayesian_surprise import BayesianSurprise
from components.signals.bonuses import BEB, MBIEEB, CountBonus, RMax
from components.signals.empowerment import Empowerment
from components.signals.error_reduction import ErrorReduction
from components.signals.error_signal import ErrorSignal
from components.signals.information_gain import InformationGain
from components.signals.internal_reward import InternalReward, weighted_sum
from components.signals.learning_progress import LearningProgress
from components.signals.novelty import Novelty
from components.signals.state_novelty import StateNovelty
from components.signals.surprise import Surprise
from components.signals.ude import UDE
from components.signals.uncertainty_change import UncertaintyChange
from components.signals.weight_change import WeightChange

__all__ = [
    "AUER_PROBLEMS",
    "BEB",
    "GTD",
    "GVF",
    "MBIEEB",
    "UCB1",
    "UDE",
    "AbsoluteError",
    "Acrobot",
    "ActionBias",
    "Arm",
    "Autostep",
    "Bandit",
    "BayesianSurprise",
    "BernoulliBandit",
    "BetaThompson",
    "BootstrappedQ",
    "BoxGym",
    "CartPole",
    "Chain",
    "ChangeModel",
    "ConditionReward",
    "Constant",
    "CountBonus",
    "CountModel",
    "Counts",
    "CuriosityBandit",
    "DecayingEpsilonGreedy",
    "DeepSea",
    "DrifterDistractor",
    "Empowerment",
    "EpsilonGreedy",
    "ErrorReduction",
    "ErrorSignal",
    "FourRooms",
    "FourierBasis",
    "GaussianBandit",
    "GaussianTestbed",
    "GaussianThompson",
    "GradientBandit",
    "Greedy",
    "GridWorld",
    "Habit",
    "Horde",
    "HungryThirsty",
    "InformationGain",
    "InformedPlanner",
    "InternalReward",
    "JitteredQ",
    "KalmanLearner",
    "LearningProgress",
    "Logit",
    "MountainCar",
    "NaiveQ",
    "Noise",
    "Novelty",
    "OptimalValues",
    "OptimismTask",
    "Outcomes",
    "PenRobot",
    "PixelMaze",
    "Planner",
    "Policy",
    "PosteriorSampling",
    "RMax",
    "RandomWalk",
    "RiverSwim",
    "SampleAverage",
    "Sarsa",
    "Sensor",
    "Sine",
    "SixArms",
    "Softmax",
    "StateNovelty",
    "StatePlanner",
    "StateRewards",
    "SteppedGym",
    "Surprise",
    "TDLambda",
    "TVGrid",
    "TVMaze",
    "TabularMDP",
    "TileCoder",
    "TimeLimit",
    "TrueOnlineTD",
    "UncertaintyChange",
    "ValueSum",
    "WatkinsQ",
    "WeightChange",
    "auer_bound",
    "evaluate",
    "greedy_return",
    "greedy_values",
    "gym_domain",
    "gym_table",
    "lai_robbins_constant",
    "optimal_values",
    "weighted_sum",
]
