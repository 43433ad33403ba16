"""Sinks: operators that measure or log what happens, and pass every event on unchanged."""

from importlib.util import find_spec
from pathlib import Path

if (_streams := find_spec("streams")) and _streams.origin:  # noqa: SIM102
    if Path(_streams.origin).parent.parent != Path(__file__).parent.parent:
        raise ImportError(
            f"{_streams.origin} hides the package 'streams' of curiosity-streams, as Python finds "
            "it first. Rename it, or work in another folder."
        )

from sinks.counts import ActionCounts
from sinks.coverage import Coverage
from sinks.csv_log import LogCSV
from sinks.episode_log import LogEpisodes
from sinks.first_reward import FirstReward
from sinks.frame_log import LogFrame
from sinks.likelihood import LogLikelihood
from sinks.occupancy import Occupancy
from sinks.parquet_log import LogParquet
from sinks.prediction_error import RMSError
from sinks.regret import OptimalActions, Regret
from sinks.returns import Return
from sinks.step_log import LogSteps
from sinks.tracking_error import TrackingError

__all__ = [
    "ActionCounts",
    "Coverage",
    "FirstReward",
    "LogCSV",
    "LogEpisodes",
    "LogFrame",
    "LogLikelihood",
    "LogParquet",
    "LogSteps",
    "Occupancy",
    "OptimalActions",
    "RMSError",
    "Regret",
    "Return",
    "TrackingError",
]
