"""Operators that record what happens, and pass every event on."""

from sinks.counts import ActionCounts
from sinks.prediction_error import RMSError
from sinks.returns import Return

__all__ = ["ActionCounts", "RMSError", "Return"]
