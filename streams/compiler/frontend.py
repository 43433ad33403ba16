"""Has numba turn one method of one stage into LLVM IR."""

import builtins
import inspect
import linecache
import re
from enum import Enum
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import config
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.registry import cpu_target

from streams.binding import Binding, Slot
from streams.compiler.assignments import CheckingCompiler
from streams.compiler.fingerprint import fingerprint, globals_in, names_in, unwrapped
from streams.compiler.kernel import stage_digest
from streams.compiler.lanes import HEADER, ChoiceType, Member, MethodType, PartType, TableType
from streams.compiler.origins import is_library
from streams.errors import CompileError
from streams.fields import Role
from streams.layout import SMALL_TABLE, stored_as
from streams.table import Table

_rule = numba.njit(
    error_model="numpy",
    boundscheck=True,
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
    pipeline_class=CheckingCompiler,
)
_TYPING = cpu_target.typing_context
_rules: dict[tuple[str, str, int], Any] = {}
_PYTHON_ONLY = ("print", "breakpoint", "input", "open")
_FORBIDDEN = {
    r"@numba_(get_\w+_random_state|rnd_)": "draws from a global generator, so a run could not be "
    "replayed. Declare `random: Random = part()` and use self.random",
    r"@numba\.dynamic\.globals": "uses a large global array or a foreign function. Pass the array "
    "as a data() field",
}


def translate(stage: Binding, hook: str, width: int, symbol: str) -> str:
    """A module that defines `i32 symbol(ptr result, ptr exception, ptr self)`."""
    method = getattr(type(stage.part), hook)
    rule, signature = compiled(method), (_part_type(stage, width),)
    # Were numba to vectorise a stage's own loops, the loop over lanes could no longer be.
    usual = config.LOOP_VECTORIZE
    config.LOOP_VECTORIZE = usual and width == 1
    try:
        rule.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise CompileError(_explained(stage, method, error)) from None
    finally:
        config.LOOP_VECTORIZE = usual
    text = rule.inspect_llvm(signature)
    for pattern, fault in _FORBIDDEN.items():
        if re.search(pattern, text):
            code = method.__code__
            raise CompileError(f"{stage.key} ({code.co_filename}:{code.co_firstlineno}) {fault}.")
    # Mangled names count compilations, so those from different processes can collide.
    entry = rule.overloads[signature].fndesc.llvm_func_name
    text = re.sub(rf'@"?{re.escape(entry)}"?\(', f"@{symbol}(", text)
    return re.sub(r"^define (linkonce_odr|weak_odr) ", "define internal ", text, flags=re.M)


def compiled(function: Any) -> Any:
    """The function as a numba rule. The plain functions that it calls become rules too."""
    function = unwrapped(function)
    if not isinstance(function, FunctionType) or is_library(function.__globals__.get("__name__")):
        return function
    code = function.__code__
    key = fingerprint(function), code.co_filename, code.co_firstlineno
    if key not in _rules:
        names, used = names_in(code), globals_in(code)
        scope = {"__name__": function.__module__, "__builtins__": builtins}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        twin = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
        twin.__kwdefaults__ = function.__kwdefaults__
        _rules[key] = _rule(twin)
        scope |= dict.fromkeys(used.intersection(_PYTHON_ONLY), _PythonOnly())
        if "sum" in used:
            scope["sum"] = compiled(_sum)
        for name in used & function.__globals__.keys():
            scope[name] = _reached(function.__globals__[name], names)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = _reached(original.cell_contents, names)
    return _rules[key]


def _sum(values: Any, start: Any = 0) -> Any:
    """numba's own `sum` takes only the containers that it knows."""
    for value in values:
        start += value
    return start


class _PythonOnly:
    """Stands in for a builtin that needs the interpreter, so that numba points at its use."""


def _frozen(constant: Any) -> Any:
    """A constant as compiled code can hold it: functions as rules, and lists as tuples."""
    return tuple(map(_frozen, constant)) if isinstance(constant, list) else compiled(constant)


def _reached(thing: Any, names: frozenset[str]) -> Any:
    """A user's module or class becomes a module of just the named attributes, compiled."""
    if isinstance(thing, ModuleType):
        opened = not is_library(thing.__name__)
    else:
        opened = isinstance(thing, type) and not is_library(thing.__module__)
        opened = opened and not issubclass(thing, Enum | tuple)
    if not opened:
        return _frozen(thing)
    module = ModuleType(thing.__name__)
    for name in names.intersection(dir(thing)):
        setattr(module, name, _reached(getattr(thing, name), names - {name}))
    return module


_TABLE_METHODS = {
    name: types.Dispatcher(compiled(getattr(Table, name))) for name in ("max", "min", "sum", "fill")
}


def _part_type(binding: Binding, width: int) -> PartType:
    members = {"t": Member(types.int64, 0, stored=types.int64)}
    index = HEADER
    for name, inner in binding.members.items():
        if isinstance(inner, Binding):
            members[name] = Member(_part_type(inner, width), index)
            index += sum(HEADER if isinstance(each, Binding) else 1 for each in inner.walk())
        else:
            writable = inner.writable and not inner.shape
            stored = _slot_type(inner, width)
            kind = stored if inner.shape else _number_type(inner.field.kind)
            members[name] = Member(kind, index, writable=writable, stored=stored)
            index += 1
    owner, constants = type(binding.part), binding.constants

    def member(part: PartType, name: str) -> Member | None:
        if name in members:
            return members[name]
        if name in constants:
            return _constant(constants[name])
        found = inspect.getattr_static(owner, name, None)
        if isinstance(unwrapped(found), FunctionType):
            return Member(MethodType(part, types.Dispatcher(compiled(found))))
        if isinstance(found, property):
            getter = types.Dispatcher(compiled(found.fget))
            return Member(getter.get_call_type(_TYPING, (part,), {}).return_type, getter=getter)
        return None if found is None else _constant(getattr(owner, name))

    name = f"{owner.__name__}<{stage_digest(binding, width)[:16]}>"
    return PartType(name, member, [*members, *constants])


def _number_type(kind: Any) -> Any:
    return types.boolean if kind is bool else numba.from_dtype(np.dtype(stored_as(kind)))


def _slot_type(slot: Slot, width: int) -> Any:
    dtype = _number_type(slot.kind)
    if not slot.shape:
        return dtype
    return TableType(
        dtype,
        slot.shape,
        slot.cells,
        stride=1 if slot.field.role is Role.DATA else width,
        writable=slot.writable,
        selected=slot.cells <= (SMALL_TABLE if width > 1 else 4),
        methods=_TABLE_METHODS,
    )


def _constant(value: Any) -> Member:
    if isinstance(value, str):
        return Member(ChoiceType(value))
    value = _frozen(value)
    return Member(_TYPING.resolve_value_type(value), constant=value)


def _explained(stage: Binding, method: FunctionType, error: Exception) -> str:
    """numba's report, cut down to the cause and the deepest line that the user wrote."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    files = {file for _, file, _ in _rules}
    found = re.findall(r'File "(.+?)", line (\d+)|at (\S+) \((\d+)\)', report)
    spots = [(quoted or bare, int(line or other)) for quoted, line, bare, other in found]
    code = method.__code__
    own = [
        (name, line) for file, line in spots for name in files if name.endswith(file.lstrip("./"))
    ]
    file, line = own[0] if own else (code.co_filename, code.co_firstlineno)
    lines = [
        each for each in report.splitlines() if each.strip() and "Failed in nopython" not in each
    ]
    cause = " ".join(each.strip() for each in lines[:2] if not each.startswith(("During", "File")))
    if "_PythonOnly" in report:
        cause = f"{', '.join(_PYTHON_ONLY)} need the interpreter."
    elif re.search(r"NRT required|numpy\.\w+_like|function (zeros|ones|empty|full|array)", report):
        cause += " A stage cannot make lists or arrays: declare a memory() table."
    source = linecache.getline(file, line).strip()
    return (
        f'{stage.key} cannot be compiled.\n  File "{file}", line {line}\n    {source}\n{cause}\n'
        "To run it as plain Python, pass debug=True or set CURIOSITY_DEBUG=1."
    )
