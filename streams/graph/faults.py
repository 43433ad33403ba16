"""How a failed run is recorded.

Compiled code cannot raise an exception and still use vector instructions. It sets the run's flag
instead, and `Faults` turns the flag into a sentence.
"""

import dis
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise
from math import isinf, isnan

import numpy as np

from streams.errors import RunError
from streams.fields import Role
from streams.graph.binding import Binding, Slot
from streams.graph.drivers import Checking
from streams.table import SMALL_TABLE

FAULTS = ".faults"
"""The name of the runs' flags in a state and in a saved file."""
REASON_BITS = 20
"""A run's flag is 0, or its first failure: the step, shifted by this much, and a reason's code."""
FAILED, SUSPECT, STUCK = 1, 2, 4
"""The status of a step: a run is flagged; a number is NaN or infinite; a `while` has not ended,
in which case the status is STUCK times the code of the reason."""
MAX_PASSES = 2**30
"""Through one `while` in one call. A loop that needs more is taken to be endless."""
SMALL_LOOP = SMALL_TABLE
"""A loop of up to this many passes is unrolled, and is too short to need watching."""
ENDLESS = -9
"""What a stage's compiled method returns at that limit. numba has no use for this code."""
ARITHMETIC_FAULTS = {
    "zero_division": "divided by zero",
    "undefined": "gave a function or an operator a number outside its domain",
    "overflow": "made a number too large for its type",
}


class Faults:
    """The reasons for which the runs of one graph can fail, numbered from 1."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._raisers: dict[int, list[type]] = {}
        """For each code of an exception, the classes of its stage and of that stage's parts."""
        self._refusals: dict[int, str] = {}
        """For each code of a parameter that is out of range, the field that holds the value."""

    def outside(self, stage: Binding) -> int:
        return self.code(f"{stage.key} indexed outside a table at step")

    def raised(self, stage: Binding) -> int:
        code = self.code(f"{stage.key} raised an exception, which debug=True shows, at step")
        self._raisers[code] = [type(e.part) for e in stage.walk() if isinstance(e, Binding)]
        return code

    def arithmetic(self, stage: Binding, fault: str) -> int:
        return self.code(f"{stage.key} {ARITHMETIC_FAULTS[fault]} at step")

    def caught(self, stage: Binding, error: Exception) -> int:
        """An exception from a stage that runs as Python."""
        line = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{line.filename}:{line.lineno}"
        return self.code(f"{stage.key} raised {type(error).__name__} ({place}) at step")

    def diverged(self, stage: Binding, slot: Slot | None = None) -> int:
        if isinstance(stage.part, Checking):
            code = self.code(f"{stage.key} must be {stage.part.declared.rule()}, but was")
            self._refusals[code] = f"{stage.key}.refused"
            return code
        what = slot.key if slot else "a table"
        return self.code(f"{what} from {stage.key} became NaN or infinite at step")

    def reported(self, stage: Binding, reason: str) -> int:
        return self.code(f"{stage.key} {reason} at step")

    def endless(self, stage: Binding) -> int:
        return self.code(f"{stage.key} made {MAX_PASSES:,} passes through a `while` in one step")

    def reason(self, code: int) -> str:
        return self.reasons[code - 1]

    def decayed(self, slot: Slot) -> int:
        return self.code(f"{slot.key} was NaN or infinite by step")

    @property
    def reasons(self) -> list[str]:
        return list(self._codes)

    def code(self, reason: str) -> int:
        return self._codes.setdefault(reason, len(self._codes) + 1)

    def explain(
        self, ids: np.ndarray, flags: np.ndarray, read: Callable[[str], np.ndarray]
    ) -> dict[int, str]:
        """The failed runs, earliest failure first. `read` gives a field's values."""
        reasons = self.reasons
        failed = np.flatnonzero(flags)
        codes, steps = flags % 2**REASON_BITS, flags >> REASON_BITS
        hints = {code: _hint(parts) for code, parts in self._raisers.items() if code in codes}
        refused = {code: read(key) for code, key in self._refusals.items() if code in codes}

        def told(at: int) -> str:
            value = f" {refused[codes[at]][at]} at step" if codes[at] in refused else ""
            return f"{reasons[codes[at] - 1]}{value} {steps[at]}{hints.get(codes[at], '')}"

        return {int(ids[at]): told(at) for at in failed[np.argsort(flags[failed], kind="stable")]}


def run_error(failures: dict[int, str], ids: np.ndarray, slots: Iterable[Slot]) -> RunError:
    """The error that tells the first of the failures, with the parameter values of its run."""
    run, reason = next(iter(failures.items()))
    index = int(np.flatnonzero(ids == run)[0])
    settings = ", ".join(
        f"{slot.key}={slot.value[index] if slot.value.ndim else slot.value}"
        for slot in slots
        if slot.role is Role.PARAMETER
    )
    others = f" {len(failures) - 1} more failed too." if len(failures) > 1 else ""
    return RunError(
        f"Run {run} failed: {reason}. Its settings: {settings or 'none'}.{others}", failures
    )


def run_lengths(lengths: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """In a graph whose runs can end, a run also ends with the step in which it fails."""
    return (
        np.where(flags, (flags >> REASON_BITS) + 1, lengths) if np.count_nonzero(flags) else lengths
    )


def _hint(parts: list[type]) -> str:
    """Compiled code drops an exception's message, so quote those that the stage could give."""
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


def is_watched(slot: Slot) -> bool:
    """Whether it is an output that is checked at every step."""
    is_output = slot.role is Role.WRITES and not slot.shape
    return is_output and can_diverge(slot) and not may_be_infinite(slot)


def watched(stage: Binding) -> list[Slot]:
    return list(filter(is_watched, stage.slots()))


def checked_on_write(slot: Slot) -> bool:
    """Whether each write to the slot is checked for NaN. A large table is too slow to search."""
    return can_diverge(slot) and slot.is_large


def swept(stage: Binding) -> list[Slot]:
    """The stage's other floats, which are searched for NaN before each event.

    A field that changes only by `+=` and the like keeps a NaN until then, and checking it at every
    step would cost a quarter more. The kernel does check the others at every step.
    """
    return [s for s in stage.slots() if can_diverge(s) and not s.is_large and not is_watched(s)]


def may_be_infinite(slot: Slot) -> bool:
    return (
        isinf(slot.value) if type(slot.value) in (int, float) else bool(np.isinf(slot.value).any())
    )


def can_diverge(slot: Slot) -> bool:
    if not slot.writable or np.dtype(slot.kind).kind != "f":
        return False
    return not (
        isnan(slot.value) if type(slot.value) in (int, float) else np.isnan(slot.value).any()
    )
