"""Operators that record what happens, and pass every event on."""

from sinks.counts import ActionCounts
from sinks.csv_log import LogCSV
from sinks.frame_log import LogFrame
from sinks.parquet_log import LogParquet
from sinks.prediction_error import RMSError
from sinks.returns import Return
from sinks.step_log import LogSteps

__all__ = ["ActionCounts", "LogCSV", "LogFrame", "LogParquet", "LogSteps", "RMSError", "Return"]
