"""Tells a stage whether its graph has too many states and actions for vector instructions."""

from collections.abc import Mapping

from streams.table import SMALL_TABLE


def is_large_world(sizes: Mapping[str, int]) -> bool:
    """Whether a table of states and actions is large, so that runs will go one by one."""
    return sizes.get("states", 1) * sizes.get("actions", 1) > SMALL_TABLE
