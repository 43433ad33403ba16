"""Turns the values that a function takes from outside itself into arguments.

Compiled code would freeze the `start` of `lambda t: start / (1 + t)`. As an argument, `start` can
change without compiling again, and can differ from run to run.
"""

import dis
import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import pairwise
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

import numpy as np

_DATA = (Number, np.generic, np.ndarray, list, tuple)
_REDUCTIONS = ("len", "sum", "min", "max", "mean", "median", "prod", "std", "var", "any", "all")
_NO_LINE = b"\xf8"
"""The entry in a table of line numbers for one instruction that belongs to no line."""


def captures(function: FunctionType) -> dict[str, Any]:
    """The function's defaults, the variables of its closure, and the global data that it reads."""
    code, found = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that is not yet assigned
            found[name] = cell.cell_contents
    for name in _plain_globals(code):
        if isinstance(function.__globals__.get(name), _DATA):
            found[name] = function.__globals__[name]
    for name, argument in inspect.signature(function, follow_wrapped=False).parameters.items():
        if argument.default is not argument.empty:
            found[name] = argument.default
    return {
        name: deepcopy(each) if isinstance(each, _DATA) else each for name, each in found.items()
    }


def indexed(code: CodeType) -> set[str]:
    """The names that the code uses as tables: `x[...]`, `x.attribute`, `max(x)` and so on."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "PUSH_NULL"]
    loads = [each for each in steps if each.opname.startswith("LOAD_")]
    uses = ("BINARY_SUBSCR", "BINARY_SLICE", "LOAD_ATTR", "LOAD_METHOD")
    starts = {_start(each) for each in steps if each.opname in uses or each.argrepr == "[]"}
    reduced = {
        argument.argval
        for function, argument, call in zip(steps, steps[1:], steps[2:], strict=False)
        if function.argval in _REDUCTIONS and "CALL" in call.opname
    }
    return (
        reduced
        | _interpolated(steps)
        | {_first_name(each) for each in loads if _start(each) in starts}
    )


def _interpolated(steps: list[dis.Instruction]) -> set[str]:
    """The names that are given to `np.interp` as its two tables."""
    starts = {_start(before) for before, each in pairwise(steps) if each.argval == "interp"}
    calls = (
        at for at, each in enumerate(steps) if "CALL" in each.opname and _start(each) in starts
    )
    names = set()
    for at in calls:
        for each in steps[at - 2 : at]:
            if each.opname.startswith("LOAD_") and each.opname != "LOAD_CONST":
                names |= set(each.argval) if isinstance(each.argval, tuple) else {each.argval}
    return names


def takes_powers(code: CodeType) -> bool:
    """Whether the code has `**` or `pow`, which need to know an integer as it is compiled."""
    return any(each.argrepr[:2] == "**" or each.argval == "pow" for each in dis.Bytecode(code))


def with_arguments(
    function: FunctionType, arguments: Sequence[str], fixed: Mapping[str, Any]
) -> FunctionType:
    """The function, taking the named `arguments` in order. Its other captures are `fixed`."""
    code = _without_globals(function.__code__, [*arguments, *fixed])
    count = code.co_argcount + code.co_kwonlyargcount
    code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    # A closure lists its variables alphabetically, so number them in the order of the code's own.
    names = dict.fromkeys([*code.co_freevars, *arguments, *fixed])
    alias = {name: f"v{at:03}" for at, name in enumerate(names)}

    def listed(names: Any) -> str:
        return "".join(f"{alias[name]}, " for name in names)

    source = (
        f"def close({listed(fixed)}):\n"
        f" def outer({listed(arguments)}):\n"
        f"  def inner(): return ({listed(code.co_freevars)})\n"
        f"  return inner({listed(code.co_varnames[:count])})\n"
        " return outer"
    )
    module = compile("\n" * (code.co_firstlineno - 1) + source, code.co_filename, "exec")
    close = _with_innermost(module.co_consts[0], code)
    return FunctionType(close, function.__globals__)(*fixed.values())


def _with_innermost(outer: CodeType, code: CodeType) -> CodeType:
    """The nested functions `outer`, with `code` in the place of the innermost one."""
    if outer.co_name == "inner":
        return code
    constants = [
        _with_innermost(c, code) if isinstance(c, CodeType) else c for c in outer.co_consts
    ]
    return outer.replace(co_consts=tuple(constants))


def _plain_globals(code: CodeType) -> list[str]:
    """The globals that the code reads but does not call, if their instructions can be swapped."""
    loads = [each for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    unfit = {each.argval for each in loads if (each.arg or 0) & 1}
    is_plain = not code.co_exceptiontable and len(code.co_names + code.co_varnames) < 100
    return sorted({each.argval for each in loads} - unfit) if is_plain else []


def _without_globals(code: CodeType, names: Sequence[str]) -> CodeType:
    """The code, reading those of its globals from its closure instead."""
    moved = [name for name in _plain_globals(code) if name in names]
    if not moved:
        return code
    free, words = (*code.co_freevars, *moved), bytearray(code.co_code)
    variables = list(dict.fromkeys([*code.co_varnames, *code.co_cellvars, *free]))
    for each, after in pairwise(dis.get_instructions(code)):
        if each.opname == "LOAD_GLOBAL" and each.argval in moved:
            load = bytes([dis.opmap["LOAD_DEREF"], variables.index(each.argval)])
            filling = bytes([dis.opmap["NOP"], 0]) * ((after.offset - each.offset) // 2 - 1)
            words[each.offset : after.offset] = load + filling
    opening = bytes([dis.opmap["COPY_FREE_VARS"], len(free)])
    body, lines = (words[2:], b"") if code.co_freevars else (words, _NO_LINE)
    return code.replace(
        co_code=opening + body, co_freevars=free, co_linetable=lines + code.co_linetable
    )


def _start(instruction: dis.Instruction) -> Any:
    place = instruction.positions
    return place and (place.lineno, place.col_offset)


def _first_name(load: dis.Instruction) -> Any:
    """From Python 3.13 on, one instruction may load two variables."""
    return load.argval[0] if isinstance(load.argval, tuple) and load.argval else load.argval
