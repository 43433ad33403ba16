"""Stops compiled code where Python would raise, and where a `while` never ends.

Left to itself, numba gives 0 for an unassigned variable and for an integer divided by zero.
LLVM removes each guard that it can prove needless.
"""

from typing import Any

from numba import types
from numba.core import analysis, callconv, cgutils, ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import intrinsic

from streams.compiler.lanes import word
from streams.faults import ENDLESS, MAX_PASSES

ERROR_MODEL = "curiosity_streams"


class _ErrorModel(callconv.NumpyErrorModel):
    """Floats become infinite or NaN, which is checked later. Integers cannot."""

    def fp_zero_division(self, builder: Any, exc_args: Any = None, loc: Any = None) -> bool:
        if is_integer := bool(exc_args) and exc_args[0].startswith("integer"):
            self.call_conv.return_user_exc(builder, ZeroDivisionError, exc_args, loc)
        return is_integer


callconv.error_models[ERROR_MODEL] = _ErrorModel


@intrinsic
def _require(typing: Any, assigned: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.not_(args[0])):
            context.call_conv.return_user_exc(builder, UnboundLocalError)
        return context.get_dummy_value()

    return types.none(types.boolean), generate


@intrinsic
def _count_pass(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = cgutils.alloca_once(builder, word)  # zero when the function is entered
        passes = builder.add(builder.load(counter), word(1))
        builder.store(passes, counter)
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", passes, word(MAX_PASSES))):
            builder.ret(cgutils.int32_t(ENDLESS))
        return context.get_dummy_value()

    return types.none(), generate


@register_pass(mutates_CFG=False, analysis_only=False)
class AddGuards(FunctionPass):
    _name = "add_stage_guards"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        graph, names = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
        for header in graph.loops():
            block = blocks[header]
            if not any(block.find_exprs("iternext")):
                block.body[:0] = _call(_count_pass, block.scope, block.loc)
        for name in sorted(set().union(*names.usemap.values())):
            if not name.startswith("$") and _may_be_unassigned(name, graph, names):
                _track(name, blocks, blocks[graph.entry_point()])
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


def _may_be_unassigned(name: str, graph: Any, names: Any) -> bool:
    """Whether some path from the entry reaches a use of the variable before an assignment."""
    reached = [graph.entry_point()]
    for label in reached:
        if name in names.usemap[label]:
            return True
        if name not in names.defmap[label]:
            reached += [each for each, _ in graph.successors(label) if each not in reached]
    return False


def _track(name: str, blocks: dict[int, Any], entry: Any) -> None:
    """Notes when the variable is assigned, and requires that at each use."""
    assigned = entry.scope.define(f"{name}_is_assigned$", entry.loc)
    for block in blocks.values():
        body = [ir.Assign(ir.Const(False, entry.loc), assigned, entry.loc)] * (block is entry)
        for statement in block.body:
            target = statement.target.name if isinstance(statement, ir.Assign) else None
            mentions = [each.name for each in statement.list_vars()].count(name)
            if mentions > (target == name):
                body += _call(_require, block.scope, statement.loc, assigned)
            body.append(statement)
            if target == name:
                body.append(ir.Assign(ir.Const(True, statement.loc), assigned, statement.loc))
        block.body = body


def _call(guard: Any, scope: Any, place: Any, *arguments: Any) -> list[Any]:
    function, result = scope.make_temp(place), scope.make_temp(place)
    return [
        ir.Assign(ir.Global("guard", guard, place), function, place),
        ir.Assign(ir.Expr.call(function, arguments, (), place), result, place),
    ]
