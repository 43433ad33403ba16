"""Tells whether a stage carries anything of its own from one step to the next."""

import dis
from inspect import isfunction
from typing import Any

from components.domains.time_limit import TimeLimit
from streams import BatchStage, Declared, Random, Role, declarations, is_part


def may_learn(stage: Any) -> bool:
    """Whether the stage could hold something that a run which is resumed would need.

    A domain and its time limit do not count, since a resumed run begins new episodes.
    """
    if not isinstance(stage, Declared) or type(stage) is TimeLimit:
        return False
    fields = declarations(stage).values()
    written = {field.name for field in fields if field.role is Role.WRITES}
    if written & {"next_state", "next_observation"} and "reward" in written:
        return False
    if isinstance(stage, BatchStage) and written and type(stage).start is not BatchStage.start:
        return True
    return bool(written & _attributes_read(type(stage))) or any(
        field.role is Role.MEMORY
        or (field.role is Role.PART and field.kind is not Random)
        or (field.role is Role.WRITES and is_part(field.kind))
        for field in fields
    )


def _attributes_read(kind: type) -> set[str]:
    """The names of the attributes that the class's methods read. `self.total += 1` reads one."""
    methods = [each for base in kind.__mro__ for each in vars(base).values() if isfunction(each)]
    instructions = (each for method in methods for each in dis.get_instructions(method))
    return {each.argval for each in instructions if each.opname in ("LOAD_ATTR", "LOAD_METHOD")}
