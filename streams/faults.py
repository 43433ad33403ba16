"""How a failed run is recorded. A `raise` would stop a loop vectorising, so runs are flagged."""

import numpy as np

from streams.binding import Binding, Slot
from streams.fields import Role

REASON_BITS = 20
"""A run's flag is 0, or its first failure: the step, shifted by this much, and a reason's code."""


class Faults:
    """The reasons for which the runs of one graph can fail, numbered from 1."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def outside(self, stage: Binding) -> int:
        return self._code(f"{stage.key} indexed outside a table at step")

    def raised(self, stage: Binding) -> int:
        return self._code(f"{stage.key} raised an exception, which debug=True shows, at step")

    def diverged(self, stage: Binding, slot: Slot) -> int:
        return self._code(f"{slot.key} from {stage.key} became NaN or infinite at step")

    def decayed(self, slot: Slot) -> int:
        return self._code(f"{slot.key} was NaN or infinite by step")

    def _code(self, reason: str) -> int:
        return self._codes.setdefault(reason, len(self._codes) + 1)

    def explain(self, ids: np.ndarray, flags: np.ndarray) -> dict[int, str]:
        """The failed runs, earliest failure first."""
        reasons = list(self._codes)
        failed = np.flatnonzero(flags)
        return {
            int(ids[at]): f"{reasons[flags[at] % 2**REASON_BITS - 1]} {flags[at] >> REASON_BITS}"
            for at in failed[np.argsort(flags[failed], kind="stable")]
        }


def watched(stage: Binding) -> list[Slot]:
    """The outputs that are checked at every step. Other state is checked now and then."""
    return [
        slot
        for slot in stage.slots()
        if slot.role is Role.WRITES and slot.kind is float and not slot.shape
        if np.isfinite(slot.value)
    ]
