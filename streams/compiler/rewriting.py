"""Rewrites a function before numba works out its types.

Each operator becomes a call to its `Operation`. Each `while` counts its passes, and each variable
that may be unassigned is checked, where numba would give 0.
"""

import operator
from collections.abc import Iterator
from enum import IntEnum
from itertools import takewhile
from types import ModuleType
from typing import Any

from streams.compiler.guards import count_pass, require_assigned
from streams.compiler.internals import (
    Dispatcher,
    FunctionPass,
    analysis,
    ir,
    ir_utils,
    register_pass,
)
from streams.compiler.lanes import KNOWN_SHAPE, Refusal

RULES = "__rules__"
"""The global name under which a function finds the `Rules` that made it, if it is to be checked."""
_ACCUMULATING = (operator.iadd, operator.isub, operator.imul, operator.itruediv)
_FEW_CHOICES = 32
_KEYWORDS = {"np.clip": ("a", "a_min", "a_max"), "np.round": ("a", "decimals")}
_TAKING_LENGTHS = (
    "slice",
    "np.zeros",
    "np.ones",
    "np.empty",
    "np.full",
    "np.arange",
    "np.eye",
    "np.identity",
)


@register_pass(mutates_CFG=False, analysis_only=False)
class Rewrite(FunctionPass):
    _name = "rewrite_stage"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, blocks = state.func_ir, state.func_ir.blocks
        function._definitions = ir_utils.build_definitions(blocks)
        if rules := state.func_id.func.__globals__.get(RULES):
            statements = [each for block in blocks.values() for each in block.body]
            for each in statements:
                if isinstance(each, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
                    update = _update(function, each)
                    each.in_place, each.accumulates = bool(update), update in _ACCUMULATING
            for each in statements:
                _prepare_call(function, getattr(each, "value", None))
                _replace_lists(function, each)
            for block in blocks.values():
                block.body = [
                    new for old in block.body for new in _rewritten(function, block, old, rules)
                ]
        graph, names = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
        for header in graph.loops():
            block = blocks[header]
            if not any(block.find_exprs("iternext")):
                block.body[:0] = _call(count_pass, block.scope, block.loc)
        for name in sorted(set().union(*names.usemap.values())):
            if not name.startswith("$") and _may_be_unassigned(name, graph, names):
                _track(name, blocks, blocks[graph.entry_point()])
        function._definitions = ir_utils.build_definitions(blocks)
        return True


def _definition(function: Any, variable: Any) -> Any:
    return ir_utils.guard(ir_utils.get_definition, function, variable)


def _constant(function: Any, variable: Any) -> Any:
    """The variable's value if it is a literal, a global or a module's attribute; else None."""
    found = _definition(function, variable)
    if isinstance(found, ir.Const | ir.Global | ir.FreeVar):
        return found.value
    if getattr(found, "op", None) == "getattr":
        owner = _constant(function, found.value)
        return getattr(owner, found.attr, None) if isinstance(owner, ModuleType) else None
    return None


def _prepare_call(function: Any, call: Any) -> None:
    """Keeps the values of lengths known, and puts keywords such as `np.clip`'s in order."""
    called = _constant(function, call.func) if getattr(call, "op", None) == "call" else None
    label = getattr(called, "label", None)
    callee = _definition(function, call.func) if getattr(call, "op", None) == "call" else None
    if label in _TAKING_LENGTHS or called is slice or getattr(callee, "attr", None) == "reshape":
        _keep_values(function, call.args, renames_shape=called is not slice)
    if label in _KEYWORDS:
        named = dict(call.kws)
        order = [*takewhile(named.__contains__, _KEYWORDS[label][len(call.args) :])]
        call.args, call.kws = [*call.args, *map(named.pop, order)], list(named.items())


def _replace_lists(function: Any, statement: Any) -> None:
    """Makes a tuple of each list that NumPy would read as an array, as in `x - [1, 2]`.

    An index that is a list gets a tuple around it too, as x[[0, 1]] means x[(0, 1),].
    """
    value: Any = getattr(statement, "value", None)
    kind, pending = getattr(value, "op", None), []
    index = value.index if kind == "getitem" else getattr(statement, "index", None)
    if kind == "call":
        pending = [*value.args] * _is_numpys(_constant(function, value.func))
    elif kind in ("binop", "inplace_binop") and value.fn not in (operator.eq, operator.ne):
        pending = value.list_vars()
    elif isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
        pending = [value]
    if kind == "static_getitem" or isinstance(statement, ir.StaticSetItem):
        index = (value if kind else statement).index_var
    pending += [index] if isinstance(index, ir.Var) else []
    for variable in pending:
        found = _definition(function, variable)
        made = getattr(found, "op", None)
        if variable.is_temp and made in ("build_list", "build_tuple"):
            if made == "build_list":
                vars(found).update(op="build_tuple", is_index=variable is index)
            pending += found.items


def _keep_values(function: Any, variables: Any, renames_shape: bool) -> None:
    """Marks the arithmetic behind a shape or a slice, so that its values are kept in its types."""
    for found in (_definition(function, variable) for variable in variables):
        kind = getattr(found, "op", None)
        if kind in ("binop", "unary", "build_tuple", "static_getitem", "exhaust_iter"):
            vars(found)["is_length"] = True
            _keep_values(function, found.list_vars(), renames_shape)
        elif kind == "getattr" and found.attr == "shape" and renames_shape:
            found.attr = KNOWN_SHAPE


def _is_numpys(called: Any) -> bool:
    """Whether this is our substitute for one of NumPy's functions."""
    if isinstance(called, Dispatcher):
        return called.py_func.__module__ == "streams.compiler.notation.recipes"
    return str(getattr(called, "label", "")).startswith("np.")


def _update(function: Any, write: Any) -> Any:
    """The operator, if the write is the last part of a statement such as `self.x += y`."""
    update = _definition(function, write.value)
    if getattr(update, "op", None) != "inplace_binop":
        return None
    # Both halves of one statement use the same temporary; a local variable could be reused.
    read = _definition(function, update.lhs)
    is_read = getattr(read, "op", None) in ("getattr", "getitem", "static_getitem")
    return update.fn if is_read and update.lhs.is_temp and write.value.is_temp else None


def _rewritten(function: Any, block: Any, statement: Any, rules: Any) -> Iterator[Any]:
    place, made = statement.loc, []

    def let(value: Any) -> Any:
        made.append(ir.Assign(value, block.scope.make_temp(place), place))
        return made[-1].target

    def call(original: Any, *arguments: Any) -> Any:
        usual = rules.substitute(original)
        chosen = usual.for_lengths if vars(value).get("is_length") else None
        operation = let(ir.Global("operation", chosen or usual, place))
        return ir.Expr.call(operation, arguments, (), place)

    value: Any = statement.value if isinstance(statement, ir.Assign) else None
    kind = getattr(value, "op", None)
    if isinstance(value, ir.Global | ir.FreeVar):
        if value.name == "mark_try_block":
            raise Refusal("A stage cannot use `try`. Test for the case with `if`.", place)
        if isinstance(value.value, Dispatcher):  # numba makes one of each nested function
            value.value = rules.adopted(value.value)
    elif (
        kind == "binop"
        and value.fn is operator.contains
        and (choices := _choices(function, value.lhs, let))
    ):
        found = ir.Const(False, place)
        for choice in choices:
            found = call(operator.or_, let(found), let(call(operator.eq, value.rhs, choice)))
        statement.value = call(operator.truth, let(found))
    elif kind in ("binop", "inplace_binop", "unary"):
        original = value.fn
        if kind == "inplace_binop" and not rules.substitute(original):
            original = value.immutable_fn
        if rules.substitute(original):
            operands = [value.value] if kind == "unary" else [value.lhs, value.rhs]
            statement.value = call(original, *operands)
    elif kind == "call":  # a class such as `int` is replaced only where it is called
        if operation := rules.substitute(_constant(function, value.func)):
            value.func = let(ir.Global("operation", operation, place))
    elif kind == "build_tuple" and vars(value).get("is_index"):
        statement.value = ir.Expr.build_tuple([let(value)], place)
    elif kind == "getitem":
        value.index = let(call(operator.getitem, value.index))
    elif kind == "static_getitem" and isinstance(value.index, IntEnum):
        value.index = int(value.index)
        value.index_var = let(ir.Const(value.index, place))
    yield from made
    yield statement


def _choices(function: Any, container: Any, let: Any) -> list[Any]:
    """The items of a short tuple on the right of `in`. Each may have a type of its own."""
    found, items = _definition(function, container), _constant(function, container)
    if getattr(found, "op", None) == "build_tuple":
        return list(found.items)
    if isinstance(items, tuple | frozenset) and len(items) <= _FEW_CHOICES:
        return [let(ir.Global("choice", each, container.loc)) for each in items]
    return []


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
                body += _call(require_assigned, block.scope, statement.loc, assigned)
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
