"""Times to reach a goal, when some runs end before they reach it.

Such a run is *censored*: its time is only known to be longer than the run. The mean time is then
unknown. What is known is the *restricted mean*, the mean of min(time, horizon), where the
*horizon* is the time at which the first censored run was stopped.
"""

from collections.abc import Mapping

import numpy as np

from scenarios.command import UsageError
from scenarios.comparison.definition import Measure

# `FirstReward` and `Coverage` write these times, so a measure of them needs no `reached`.
_REACHED = {"first_reward": "found", "cover_time": "coverage"}


def goal_of(measure: Measure) -> str:
    """The name of the measure that says whether a run reached the goal, or "" if there is none."""
    field = measure.source or measure.name
    is_final_value = isinstance(field, str) and not measure.late
    return measure.reached or (_REACHED.get(str(field), "") if is_final_value else "")


def average_name(measure: Measure) -> str:
    """What the average of this measure over runs is called."""
    return "restricted mean" if goal_of(measure) else "mean"


def horizon_of(name: str, censored: Mapping[str, np.ndarray]) -> float:
    """The least of the cases' censored times, which is infinite if there are none."""
    for case, times in censored.items():
        if (times <= 0).any():
            raise UsageError(
                f"{name} is {times.min():g} in a run of {case} that did not reach its goal. "
                "In such a run, the measure must be how long the run lasted"
            )
    return float(min(times.min(initial=np.inf) for times in censored.values()))
