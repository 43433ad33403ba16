"""Refuses what numba would let through to a wrong result, such as a float put in an integer."""

import operator
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.errors import TypingError

from streams.compiler.lanes import PartType, TableType
from streams.compiler.tables import indexed

_WIDER = {types.Boolean: (types.Boolean,), types.Integer: (types.Boolean, types.Integer)}
_POWER = (
    "Compiled, an integer to a negative power is 0. Make one of them a float, as in 2.0 ** n; "
    "or for a whole power of two, write 1 << n."
)


@register_pass(mutates_CFG=False, analysis_only=True)
class CheckAssignments(AnalysisPass):
    _name = "check_stage_assignments"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts((ir.SetAttr, ir.SetItem, ir.StaticSetItem)):
                if fault := _fault(statement, state.typemap):
                    raise TypingError(fault, loc=statement.loc)
            for power in block.find_exprs():
                if _may_truncate(power, state):
                    raise TypingError(_POWER, loc=power.loc)
        return False


def _fault(statement: Any, kinds: Any) -> str | None:
    target, given = kinds[statement.target.name], types.unliteral(kinds[statement.value.name])
    if isinstance(target, PartType):
        member = target.member(target, statement.attr)
        assert member is not None
        label, held, writable = f"self.{statement.attr}", member.type, member.writable
    elif isinstance(target, TableType):
        index = getattr(statement, "index_var", None) or statement.index
        label, writable = "This table", target.traits["writable"]
        try:
            held = indexed(target, kinds[index.name])
        except TypingError as error:
            return str(error)
    else:
        return None
    if isinstance(held, TableType):
        return "Assign a table one cell at a time, or use its fill()."
    if not writable:
        return f"{label} cannot be assigned: only writes() and memory() fields can."
    if not isinstance(given, _WIDER.get(type(held), (types.Boolean, types.Integer, types.Float))):
        return f"{label} holds {held}, and cannot take {given}. Convert it first."
    return None


def _may_truncate(expression: Any, state: Any) -> bool:
    if expression.op not in ("binop", "inplace_binop"):
        return False
    operands = (state.typemap[each.name] for each in (expression.lhs, expression.rhs))
    if expression.fn not in (operator.pow, operator.ipow) or not all(
        isinstance(each, types.Integer | types.Boolean) for each in operands
    ):
        return False
    return getattr(state.typemap[expression.rhs.name], "literal_value", -1) < 0
