"""How a failed run is recorded. A `raise` would stop a loop vectorising, so runs are flagged."""

import dis
from functools import cache
from itertools import pairwise

import numpy as np

from streams.binding import Binding, Slot
from streams.fields import Role

REASON_BITS = 20
"""A run's flag is 0, or its first failure: the step, shifted by this much, and a reason's code."""


class Faults:
    """The reasons for which the runs of one graph can fail, numbered from 1."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._raisers: dict[int, Binding] = {}

    def outside(self, stage: Binding) -> int:
        return self._code(f"{stage.key} indexed outside a table at step")

    def raised(self, stage: Binding) -> int:
        code = self._code(f"{stage.key} raised an exception, which debug=True shows, at step")
        self._raisers[code] = stage
        return code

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
        codes, steps = flags % 2**REASON_BITS, flags >> REASON_BITS
        hints = {code: _hint(stage) for code, stage in self._raisers.items() if code in codes}
        return {
            int(ids[at]): f"{reasons[codes[at] - 1]} {steps[at]}{hints.get(codes[at], '')}"
            for at in failed[np.argsort(flags[failed], kind="stable")]
        }


def _hint(stage: Binding) -> str:
    """Compiled code drops an exception's message, so quote those that the stage could give."""
    parts: list[type] = [type(each.part) for each in stage.walk() if isinstance(each, Binding)]
    messages = dict.fromkeys(message for part in parts for message in _messages(part))
    return f" (it can raise {' or '.join(map(repr, messages))})" if messages else ""


@cache
def _messages(part: type) -> list[str]:
    """The text of each `raise Error("text")` in the class's methods, but for the engine's own."""
    bases = [base for base in part.__mro__ if not base.__module__.startswith("streams.")]
    methods = [m for base in bases for m in vars(base).values() if hasattr(m, "__code__")]
    found = []
    for method in methods:
        steps = [each for each in dis.get_instructions(method) if "CALL" not in each.opname]
        found += [
            loaded.argval
            for loaded, following in pairwise(steps)
            if (loaded.opname, following.opname) == ("LOAD_CONST", "RAISE_VARARGS")
            if method.__name__ != "__init__"
        ]
    return found


def watched(stage: Binding) -> list[Slot]:
    """The outputs that are checked at every step. Other state is checked now and then."""
    return [
        slot
        for slot in stage.slots()
        if slot.role is Role.WRITES and slot.kind is float and not slot.shape
        if np.isfinite(slot.value)
    ]
