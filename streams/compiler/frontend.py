"""Has numba turn one method of one stage into LLVM IR."""

import inspect
import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types

from streams.compiler import substitutes
from streams.compiler.arrays import frames
from streams.compiler.failures import OVERWRITES
from streams.compiler.fingerprint import unwrapped
from streams.compiler.internals import (
    NumbaError,
    UnsupportedBytecodeError,
    config,
    cpu_target,
    numbers,
)
from streams.compiler.kernel import HEADER, stage_digest
from streams.compiler.lanes import REFUSED, ChoiceType, Member, MethodType, PartType, TableType
from streams.compiler.notation.catalog import with_arrays
from streams.compiler.rules import PYTHON_ONLY, Rules
from streams.errors import CompileError
from streams.fields import Role
from streams.graph.binding import Binding, Slot
from streams.graph.drivers import Scheduling
from streams.graph.faults import can_diverge, checked_on_write, may_be_infinite
from streams.graph.layout import stored_as
from streams.table import SMALL_TABLE

_TYPING = cpu_target.typing_context
_RULES = Rules(with_arrays(substitutes.NUMBERS))
# If numba vectorised a stage's own loops, LLVM could no longer vectorise the loop over runs.
# NUMBA_DISABLE_JIT is meant for the user's own numba code: stages have CURIOSITY_DEBUG.
_SETTINGS = {"LOOP_VECTORIZE": False, "DISABLE_JIT": False}
_UNKNOWN_FUNCTION = (
    r"(?:NumPy function 'numpy\.|of function Function\(<function (?=.*\s+>>> .*Table\[))(\w+)"
)
_FORBIDDEN = {
    r"@numba_(get_\w+_random_state|rnd_)": "draws from a global generator, so a run could not be "
    "replayed. Declare `random: Random = part()` and use self.random",
    r"@numba\.dynamic\.globals": "uses a large global array or a foreign function. Pass the array "
    "as a data() field",
}


@contextmanager
def _configured() -> Iterator[None]:
    config.reload_config()  # else numba may do so while compiling, and undo these settings
    usual = {name: getattr(config, name) for name in _SETTINGS}
    vars(config).update(_SETTINGS)
    # numba promises LLVM that signed integers never overflow. Ours wrap around, and with that
    # promise LLVM would drop a check such as the one for a division by zero.
    promises, numbers._int_arith_flags = numbers._int_arith_flags, lambda kind: []
    try:
        yield
    finally:
        vars(config).update(usual)
        numbers._int_arith_flags = promises


@_configured()
def translate(stage: Binding, hook: str, wide: bool, symbol: str) -> str:
    """The IR of the stage's method `hook`, as a function `i32 symbol(result, notes, self)`.

    `wide` says whether several runs will share the function's vector instructions.
    """
    rules = _RULES
    method = getattr(type(stage.part), hook)
    rule, signature = rules.of(method), (_part_type(stage, wide, rules),)
    try:
        rule.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise CompileError(_explained(stage, method, error, rules.files)) from None
    text = rule.inspect_llvm(signature)
    for pattern, fault in _FORBIDDEN.items():
        if re.search(pattern, text):
            code = method.__code__
            raise CompileError(f"{stage.key} ({code.co_filename}:{code.co_firstlineno}) {fault}.")
    # Mangled names count compilations, so those from different processes can collide.
    entry = rule.overloads[signature].fndesc.llvm_func_name
    size = frames.SIZES.get(entry)
    inner = f"{symbol}.framed" if size else symbol
    text = re.sub(rf'@"?{re.escape(entry)}"?\(', f"@{inner}(", text)
    if size:
        text += frames.with_frame(symbol, inner, size)
    if hook == "start":  # no step has yet made a NaN that it could hide
        text = text.replace(f"@{OVERWRITES}.", "@initialises.")
    return re.sub(r"^define (linkonce_odr|weak_odr) ", "define internal ", text, flags=re.M)


def _part_type(binding: Binding, wide: bool, rules: Rules) -> PartType:
    members = {"t": Member(types.int64, 0, stored=types.int64)}
    index = len(HEADER)
    for name, inner in binding.members.items():
        if isinstance(inner, Binding):
            members[name] = Member(_part_type(inner, wide, rules), index)
            index += sum(len(HEADER) if isinstance(each, Binding) else 1 for each in inner.walk())
        else:
            writable = inner.writable and not inner.shape
            stored = _slot_type(inner, wide)
            kind = stored if inner.shape else _number_type(inner.field.kind)
            members[name] = Member(kind, index, writable=writable, stored=stored, kind=inner.kind)
            index += 1
    owner, constants = type(binding.part), binding.constants

    def member(part: PartType, name: str) -> Member | None:
        if name in members:
            return members[name]
        if name in constants:
            return _constant(rules.of(constants[name]))
        found = inspect.getattr_static(owner, name, None)
        if isinstance(unwrapped(found), FunctionType):
            return Member(MethodType(part, types.Dispatcher(rules.of(found))))
        if isinstance(found, property):
            getter = types.Dispatcher(rules.of(found.fget))
            return Member(getter.get_call_type(_TYPING, (part,), {}).return_type, getter=getter)
        return None if found is None else _constant(rules.of(getattr(owner, name)))

    name = f"{owner.__name__}<{stage_digest(binding, wide)[:16]}>"
    return PartType(name, member, [*members, *constants])


def _number_type(kind: Any) -> Any:
    return types.boolean if kind is bool else numba.from_dtype(np.dtype(stored_as(kind)))


def _slot_type(slot: Slot, wide: bool) -> Any:
    dtype = _number_type(slot.kind)
    if slot.writable and np.dtype(slot.kind).char in "egFDG":
        raise CompileError(f"A stage cannot write {slot.key} as {slot.kind.__name__}. Use float.")
    if not slot.shape:
        return dtype
    return TableType(
        dtype,
        slot.shape,
        slot.cells,
        strided=slot.field.role is not Role.DATA and not slot.is_large,
        writable=slot.writable,
        selected=slot.cells <= (SMALL_TABLE if wide else 4),
        refuses_nan=checked_on_write(slot),
        refuses_infinity=checked_on_write(slot) and not may_be_infinite(slot),
        local=False,
        is_number=can_diverge(slot),
        name=slot.field.name,
        kind=slot.kind,
    )


def _constant(value: Any) -> Member:
    if isinstance(value, str):
        return Member(ChoiceType(value))
    kind = types.literal(value) if type(value) is int else _TYPING.resolve_value_type(value)
    return Member(kind, constant=value)


def _explained(stage: Binding, method: FunctionType, error: Exception, files: set[str]) -> str:
    """Shortens numba's error report to its cause, and to the user's line that led to it."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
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
    if "PythonOnly" in report:
        cause = f"{', '.join(PYTHON_ONLY)} need the interpreter."
    elif "LongList" in report:
        cause = "A list this long must hold only numbers, or rows of numbers of equal length."
    elif unknown := re.search(_UNKNOWN_FUNCTION, report):
        cause = (
            f"A stage cannot call `{unknown[1]}` in this way. docs/arrays.md lists what it can "
            "use. Write a loop, or make the stage a BatchStage, which can call anything."
        )
    elif refusal := re.search(f"{REFUSED}(.*)", report):
        cause = refusal[1]
    elif re.search(r"NRT required|numpy\.\w+_like|function (zeros|ones|empty|full|array)", report):
        cause += " A stage cannot make lists: use np.zeros(n), or a memory() table."
    if isinstance(stage.part, Scheduling):
        cause += (
            "\nA schedule must give one number. If it uses an array with a value for each run, it "
            "must name the array itself, as in lambda t: start / (1 + t) or decay(t, start)."
        )
    source = linecache.getline(file, line).strip()
    return (
        f'{stage.key} cannot be compiled.\n  File "{file}", line {line}\n    {source}\n{cause}\n'
        "To run it as plain Python, pass debug=True or set CURIOSITY_DEBUG=1."
    )
