"""Refuses what numba would let through to a wrong result, such as a float put in an integer."""

from collections.abc import Iterator
from typing import Any

from numba import types

from streams.compiler.arrays.calls import ArrayMethod, operand
from streams.compiler.arrays.writing import assigned, set_item
from streams.compiler.internals import AnalysisPass, TypingError, ir, register_pass
from streams.compiler.lanes import MethodType, PartType, Refusal, TableType
from streams.compiler.operation import Operation, is_narrow, is_wide, number
from streams.compiler.provenance import check_provenance
from streams.compiler.rewriting import RULES
from streams.compiler.tables import indexed, is_plain_index

_WIDER = {types.Boolean: (types.Boolean,), types.Integer: (types.Boolean, types.Integer)}


@register_pass(mutates_CFG=False, analysis_only=True)
class Refuse(AnalysisPass):
    _name = "refuse_stage_faults"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        statements = [each for block in state.func_ir.blocks.values() for each in block.body]
        rules = state.func_id.func.__globals__.get(RULES)
        for statement in statements:
            if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
                if fault := _write_fault(statement, state.typemap):
                    raise Refusal(fault, statement.loc)
            elif rules and isinstance(statement, ir.Assign):
                for fault in _value_faults(statement, state, rules):
                    raise Refusal(fault, statement.loc)
        if rules:
            assignments = [each for each in statements if isinstance(each, ir.Assign)]
            results = [each.value.name for each in statements if isinstance(each, ir.Return)]
            check_provenance(state.func_id.func, assignments, results, state.typemap)
        return False


def _write_fault(statement: Any, kinds: Any) -> str | None:
    target, given = kinds[statement.target.name], number(kinds[statement.value.name])
    try:
        if isinstance(target, PartType):
            member = target.member(target, statement.attr)
            assert member is not None
            label, held, writable = f"self.{statement.attr}", member.type, member.writable
            if isinstance(held, TableType) and (writable := held.traits["writable"]):
                assigned(operand(held), operand(given), held)
                return None
        elif isinstance(target, TableType):
            index = kinds[(getattr(statement, "index_var", None) or statement.index).name]
            label, writable = "This table", target.traits["writable"]
            held = indexed(target, index) if is_plain_index(index) else target
            if isinstance(held, TableType):
                set_item(operand(target), operand(index), operand(given))
                return None
        else:
            return None
    except TypingError as error:
        return str(error)
    if not writable:
        return f"{label} cannot be assigned: only writes() and memory() fields can."
    if not isinstance(given, _WIDER.get(type(held), (types.Boolean, types.Integer, types.Float))):
        return f"{label} holds {held}, and cannot take {given}. Convert it first."
    return None


def _value_faults(statement: Any, state: Any, rules: Any) -> Iterator[str]:
    kinds, value = state.typemap, statement.value
    held, operation = kinds[statement.target.name], getattr(value, "op", None)
    if isinstance(held, types.Complex):
        yield "A stage cannot use complex numbers."
    if not operation:
        return
    given = [kinds[each.name] for each in value.list_vars()]
    called = kinds[value.func.name] if operation == "call" else None
    if any(map(is_wide, given)) and not isinstance(called, Operation):
        yield "This integer does not fit in 64 bits. Write it as a float."
    if operation in ("phi", "cast"):
        for each in given:
            if _merges_narrow(each, held):
                yield (
                    f"A value here is NumPy's {each} on one path, and {held} on another. Convert "
                    "it with int() or float()."
                )
    elif operation == "getitem":
        if isinstance(kinds[value.index.name], types.Float):
            yield "An index must be an integer. Convert it with int()."
    elif called and not isinstance(called, Operation | ArrayMethod | MethodType | types.Dispatcher):
        yield from _library_faults(called, value, state, rules)


def _merges_narrow(given: Any, held: Any) -> bool:
    if isinstance(given, types.BaseTuple) and isinstance(held, types.BaseTuple):
        return any(map(_merges_narrow, given, held))
    given, held = number(given), number(held)
    return given not in (held, types.none) and (is_narrow(given) or is_narrow(held))


def _library_faults(called: Any, call: Any, state: Any, rules: Any) -> Iterator[str]:
    """numba's own functions have no guards, and some of them round a float to fit."""
    original = called.typing_key if isinstance(called, types.Function) else None
    if isinstance(called, types.NumberClass) or (original and rules.substitute(original)):
        yield "Call this function by its own name, and not through a variable."
    arguments = [state.typemap[each.name] for each in call.list_vars() if each is not call.func]
    if any(map(_is_function, arguments)):
        yield "A stage cannot pass a function to a library's function. Write a loop."
    wanted = state.calltypes[call].args
    for given, taken in zip((state.typemap[each.name] for each in call.args), wanted, strict=False):
        if isinstance(given, types.Float) and isinstance(taken, types.Integer):
            yield "This function takes an integer, not a float. Convert it with int()."


def _is_function(kind: Any) -> bool:
    """Whether a value holds code of ours, which only code of ours can call."""
    if isinstance(kind, types.BaseTuple):
        return any(map(_is_function, kind))
    return isinstance(kind, Operation | MethodType | types.Dispatcher | types.Generator)
