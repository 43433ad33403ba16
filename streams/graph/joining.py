"""Which of the stages piped after a loop can share its kernel, with no change in any outcome."""

from collections.abc import Sequence
from typing import Any

from streams.fields import Role
from streams.graph.episodes import RUN_ENDED
from streams.graph.feedback import ENDINGS
from streams.numerics.randomness import Random
from streams.parameter_list import followed
from streams.parts import Part, is_part
from streams.stage import Declared, Stage, ports, recorded


def joining(own: Sequence[Any], piped: Sequence[Any], every: int) -> int:
    """How many of the first `piped` operators can join a loop of the operators `own`.

    A piped stage may feed the other piped stages, but never the loop. It takes every step, while a
    piped log takes only the events that the loop emits after `every` steps.
    """
    feeding = {*ENDINGS, RUN_ENDED, *(port for each in own for port in ports(each, Role.READS))}
    carried = {
        port.removeprefix("next_")
        for each in own
        for port in ports(each, Role.WRITES)
        if port.startswith("next_")
    }
    feeding |= carried | {port for each in own for port in followed(each)}
    written = carried | {port for each in (*own, *piped) for port in ports(each, Role.WRITES)}
    names = {each.name for each in own if isinstance(each, Declared)}

    def can_join(operator: Any) -> bool:
        if not isinstance(operator, Declared):
            return every == 1 or getattr(operator, "when", None) is not None
        outputs = ports(operator, Role.WRITES)
        if operator.follows_recordings:
            outputs = [*{*outputs} - recorded(own)]
        return not (
            any(port in feeding or port.removeprefix("next_") not in outputs for port in outputs)
            or operator.name in names
            or _awaited(operator) - written
        )

    count = next((at for at, each in enumerate(piped) if not can_join(each)), len(piped))
    left_out = {port for each in piped[count:] for port in ports(each, Role.WRITES)}
    for at in reversed(range(count)):  # a reader stays with the later stage that writes for it
        if left_out & {*ENDINGS, *ports(piped[at], Role.READS), *followed(piped[at])}:
            left_out.update(port for each in piped[at:count] for port in ports(each, Role.WRITES))
            count = at
    return count


def _awaited(stage: Declared) -> set[str]:
    """The inputs that the stage needs, and that a stage piped later may still supply."""
    return followed(stage).keys() | {
        stage._settings[name]
        for name, field in stage._fields.items()
        if field.role is Role.READS and field.default is None
        if field.delayed or field.dimensions or is_part(field.kind)
    }


def is_same_in_every_run(operator: Any) -> bool:
    """Whether the operator is a compiled stage that draws no random numbers."""
    return isinstance(operator, Stage) and not _draws(operator)


def _draws(part: Part) -> bool:
    inner = (part._settings[n] for n, field in part._fields.items() if field.role is Role.PART)
    return isinstance(part, Random) or any(map(_draws, inner))
