"""Stops compiled code where Python would raise, and where a loop does not end.

A `raise` is a branch, and would keep runs from sharing vector instructions. So arithmetic only
notes its fault and carries on, and the kernel reads the notes once the stage has returned. They
lie behind numba's pointer to the exception, which every function hands on to those that it calls.
LLVM removes each guard that it can prove needless.
"""

from functools import cache
from typing import Any

from llvmlite import binding
from llvmlite import ir as llvm
from numba import types
from numba.extending import intrinsic

from streams.compiler.arrays.lowering import ArrayLowering
from streams.compiler.internals import (
    NativeLowering,
    callconv,
    cgutils,
    codegen,
    cpu,
    ir,
    register_pass,
)
from streams.compiler.kernel import NOTES
from streams.compiler.lanes import PartType, TableType, mark_overwriting, note, note_address, word
from streams.graph.faults import ENDLESS, MAX_PASSES, SMALL_LOOP

EXACT = 2**53
"""Every integer up to this size is also a float."""
_LONG_LOOP = 4096
"""A longer loop counts each of its passes. A shorter one counts them all as it begins."""
_PATIENCE = 2**22
"""The number of passes through loops after which a step checks for Ctrl-C."""
# `native` defines this. numba never runs our code, but refuses a symbol that has no address.
binding.add_symbol("curiosity_interrupted", 1)


def _guard(name: str) -> Any:
    def guard(typing: Any, failed: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            note(builder, name, args[0])
            return context.get_dummy_value()

        return types.none(types.boolean), generate

    return intrinsic(guard)


zero_division, undefined, overflow = map(_guard, ("zero_division", "undefined", "overflow"))


@intrinsic
def require_assigned(typing: Any, assigned: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.not_(args[0])):
            context.call_conv.return_user_exc(builder, UnboundLocalError)
        return context.get_dummy_value()

    return types.none(types.boolean), generate


@intrinsic
def count_pass(typing: Any) -> Any:
    """Counts a pass through a `while`, and ends the loop if it has made too many."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = cgutils.alloca_once(builder, word)  # zero when the function is entered
        passes = builder.add(builder.load(counter), word(1))
        builder.store(passes, counter)
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", passes, word(SMALL_LOOP))):
            for name in NOTES[2:]:  # after a fault, the loop may be waiting on a NaN
                with builder.if_then(builder.load(note_address(builder, name, llvm.IntType(1)))):
                    context.call_conv.return_user_exc(builder, ArithmeticError)
            with builder.if_then(builder.icmp_signed(">", passes, word(MAX_PASSES))):
                builder.ret(cgutils.int32_t(ENDLESS))
            _spend(builder, word(1))
        return context.get_dummy_value()

    return types.none(), generate


def _spend(builder: Any, passes: Any) -> None:
    """Counts passes through loops, and after every few million lets Python handle its signals."""
    counter = note_address(builder, "passes", word)
    spent = builder.add(builder.load(counter), passes)
    builder.store(spent, counter)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", spent, word(_PATIENCE))):
        builder.store(word(0), counter)
        kind = llvm.FunctionType(llvm.IntType(1), [])
        look = cgutils.get_or_insert_function(builder.module, kind, "curiosity_interrupted")
        with builder.if_then(builder.call(look, [])):
            builder.ret(cgutils.int32_t(ENDLESS))


class _SharedNotes(callconv.CPUCallConv):
    """Makes each function pass its notes of faults on to the functions that it calls."""

    def call_function(self, builder: Any, callee: Any, *args: Any, **options: Any) -> Any:
        if hasattr(builder, "before_call"):
            builder.before_call(callee)
        block = builder.block
        result = super().call_function(builder, callee, *args, **options)
        call = next(
            each
            for each in reversed(block.instructions)
            if isinstance(each, llvm.CallInstr) and each.callee is callee
        )
        call.replace_usage(call.args[1], builder.function.args[1])
        return result


class _Context(cpu.CPUContext):
    @property
    def call_conv(self) -> Any:
        return _SharedNotes(self)

    def get_executable(self, library: Any, *details: Any) -> Any:
        """numba files a function under a built-in that calls it. Ours needs only a unique key."""
        library.finalize()
        return [].copy


class _Library(codegen.CPUCodeLibrary):
    """Holds a function's IR, and spares numba the making of machine code that would never run."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Lower(ArrayLowering):
    """Adds the checks that need to know the types of variables, as numba writes the IR."""

    def __init__(self, context: Any, *args: Any, **options: Any) -> None:
        super().__init__(context, *args, **options)
        self._is_long = cache(lambda loop: cgutils.alloca_once(self.builder, llvm.IntType(1)))

    def lower_inst(self, statement: Any) -> None:
        if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            self._mark_overwriting(statement)
        elif isinstance(statement, ir.Assign):
            value, operation = statement.value, getattr(statement.value, "op", None)
            if isinstance(value, ir.Var) or operation == "cast":
                self._guard_merging(value.value if operation else value, statement.target)
            elif operation == "getiter":
                self._begin_loop(value)
            elif operation == "iternext" and not _is_small(self.typeof(value.value.name)):
                loop = self._definition(value.value)
                is_known = getattr(loop, "op", None) == "getiter"
                is_long = self.builder.load(self._is_long(id(loop))) if is_known else None
                with cgutils.if_unlikely(self.builder, is_long or cgutils.true_bit):
                    _spend(self.builder, word(1))
        super().lower_inst(statement)

    def _definition(self, variable: Any) -> Any:
        try:
            return self.func_ir.get_definition(variable)
        except KeyError:
            return None

    def _guard_merging(self, source: Any, target: Any) -> None:
        """A variable that is an integer on one path and a float on another becomes a float."""
        given, held = self.typeof(source.name), self.typeof(target.name)
        if types.unliteral(given) == types.int64 and isinstance(held, types.Float):
            shifted = self.builder.add(self.loadvar(source.name), word(EXACT))
            note(
                self.builder, "overflow", self.builder.icmp_unsigned(">", shifted, word(2 * EXACT))
            )

    def _begin_loop(self, loop: Any) -> None:
        builder, kind = self.builder, self.typeof(loop.value.name)
        is_long = cgutils.true_bit
        if isinstance(kind, types.RangeType | TableType | types.UniTuple | types.Array):
            signature = self.context.typing_context.resolve_function_type(len, (kind,), {})
            length = self.context.get_function(len, signature)(
                builder, [self.loadvar(loop.value.name)]
            )
            length = self.context.cast(builder, length, signature.return_type, types.int64)
            is_long = builder.icmp_unsigned(">", length, word(_LONG_LOOP))
            with builder.if_then(builder.icmp_unsigned(">", length, word(SMALL_LOOP))):
                _spend(builder, builder.select(is_long, word(0), length))
        builder.store(is_long, self._is_long(id(loop)))

    def _mark_overwriting(self, statement: Any) -> None:
        """Tells the kernel of a write that could hide a NaN. One such as `x += y` keeps it."""
        target = self.typeof(statement.target.name)
        if not isinstance(target, PartType | TableType) or getattr(statement, "accumulates", False):
            return
        name = statement.attr if isinstance(target, PartType) else target.traits["name"]
        mark_overwriting(self.module, name)


def _is_small(iterator: Any) -> bool:
    """Whether an `enumerate` or a `zip` is known to end within a few passes."""
    if isinstance(iterator, types.EnumerateType):
        return _is_small(iterator.source_type)
    if isinstance(iterator, types.ZipType):
        return any(map(_is_small, iterator.source_types))
    if isinstance(iterator, types.UniTupleIter):
        return len(iterator.container) <= SMALL_LOOP
    return hasattr(iterator, "table") and iterator.table.shape[0] <= SMALL_LOOP


@register_pass(mutates_CFG=True, analysis_only=False)
class GuardedLowering(NativeLowering):
    _name = "guarded_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.targetctx = state.targetctx.subtarget()
        state.targetctx.__class__ = _Context
        return super().run_pass(state)
