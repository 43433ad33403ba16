"""Memory for local arrays.

Each place in the code that makes an array has memory of its own in the function's frame, and so
has each call of a function that makes arrays. A function can therefore return a local array. All
sizes are known when the stage is compiled, so nothing is allocated as it runs.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from streams.compiler.internals import cgutils
from streams.compiler.kernel import NOTES
from streams.compiler.lanes import Refusal, word

SIZES: dict[str, int] = {}
"""The bytes in the frame of each compiled function, by its symbol."""
_FRAME, _STAGE = len(NOTES), len(NOTES) + 1
"""A function finds its frame, and the stage's `self`, in these cells after the kernel's notes."""
_ON_STACK = 2**16
_LIMIT = 2**31
_SPARES = 61


class Frame:
    """One function's frame. `in_use` gives the arrays of earlier passes that are still needed."""

    def __init__(self, builder: Any, in_use: Callable[[], Sequence[Any]]) -> None:
        self._builder, self._in_use = builder, in_use

    def _cell(self, number: int) -> Any:
        notes = self._builder.bitcast(
            self._builder.function.args[1], cgutils.voidptr_t.as_pointer()
        )
        return self._builder.gep(notes, [word(number)])

    @cached_property
    def _start(self) -> Any:
        with self._builder.goto_entry_block():
            return self._builder.load(self._cell(_FRAME))

    @property
    def stage(self) -> Any:
        return self._builder.load(self._cell(_STAGE))

    def reserve(self, size: int) -> Any:
        """The address of that many bytes.

        In a loop such as `for ...: v = P @ v`, the array from the last pass is still in use. So
        there is a spare place for each such array, and the code picks a place that is free.
        """
        builder, held, size = self._builder, self._in_use(), -(-size // 64) * 64
        used = SIZES.get(builder.function.name, 0)
        SIZES[builder.function.name] = end = used + size * (len(held) + 1)
        if end > _LIMIT:
            raise Refusal(f"The local arrays of a step may take {_LIMIT // 2**30} GiB in all.")
        free, *others = (builder.gep(self._start, [word(at)]) for at in range(used, end, size))
        for place in others:
            is_taken = cgutils.false_bit
            for address in held:
                distance = builder.sub(
                    builder.ptrtoint(address, word), builder.ptrtoint(free, word)
                )
                is_taken = builder.or_(is_taken, builder.icmp_unsigned("<", distance, word(size)))
            free = builder.select(is_taken, place, free)
        return free

    def lend(self, callee: Any) -> None:
        """Gives a function that is about to be called its frame."""
        if size := SIZES.get(callee.name):
            self._builder.store(self.reserve(size), self._cell(_FRAME))


def with_frame(symbol: str, inner: str, size: int) -> str:
    """The IR of a function that gives a stage's method its frame.

    A small frame lies on the stack, where LLVM can turn it into registers. A large frame is
    allocated once, and waits between steps in a slot that depends on the thread's stack.
    """
    notes = 8 * len(NOTES)
    take, give_back = f"%frame = alloca [{size} x i8], align 64", ""
    if size > _ON_STACK:
        take = f"%frame = call ptr @{symbol}.take()"
        take += "\n  %lacks = icmp eq ptr %frame, null\n  br i1 %lacks, label %fail, label %go"
        take += "\nfail:\n  ret i32 1\ngo:"
        give_back = f"call void @{symbol}.give_back(ptr %frame)"
    return f"""
define i32 @{symbol}(ptr %result, ptr %notes, ptr %self) alwaysinline {{
  %book = alloca [{_STAGE + 1} x i64]
  {take}
  {_copying("%notes", "%book", "in")}
  %frame.cell = getelementptr i8, ptr %book, i64 {notes}
  store ptr %frame, ptr %frame.cell
  %stage.cell = getelementptr i8, ptr %book, i64 {notes + 8}
  store ptr %self, ptr %stage.cell
  %status = call i32 @{inner}(ptr %result, ptr %book, ptr %self)
  {_copying("%book", "%notes", "out")}
  {give_back}
  ret i32 %status
}}
{_SPARE_FRAMES.format(symbol=symbol, size=size + 64, slots=_SPARES) if give_back else ""}"""


def _copying(source: str, target: str, label: str) -> str:
    lines = []
    for at, name in enumerate(NOTES[1:], 1):
        kind, cell = "i64" if name == "passes" else "i1", f"%{name}.{label}"
        lines += [
            f"{cell}.from = getelementptr i64, ptr {source}, i64 {at}",
            f"{cell}.to = getelementptr i64, ptr {target}, i64 {at}",
            f"{cell} = load {kind}, ptr {cell}.from",
            f"store {kind} {cell}, ptr {cell}.to",
        ]
    return "\n  ".join(lines)


# A frame begins at a multiple of 64, and the address that malloc gave lies just before it.
_SPARE_FRAMES = """
@{symbol}.spares = internal global [{slots} x ptr] zeroinitializer
declare ptr @malloc(i64)
declare void @free(ptr)
define internal ptr @{symbol}.slot(ptr %stack) alwaysinline {{
  %address = ptrtoint ptr %stack to i64
  %thread = lshr i64 %address, 16
  %number = urem i64 %thread, {slots}
  %slot = getelementptr ptr, ptr @{symbol}.spares, i64 %number
  ret ptr %slot
}}
define internal noalias align 64 ptr @{symbol}.take() noinline {{
  %stack = alloca i8
  %slot = call ptr @{symbol}.slot(ptr %stack)
  %spare = atomicrmw xchg ptr %slot, ptr null acq_rel
  %none = icmp eq ptr %spare, null
  br i1 %none, label %allocate, label %done
allocate:
  %block = call ptr @malloc(i64 {size})
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %done, label %align
align:
  %address = ptrtoint ptr %block to i64
  %excess = and i64 %address, 63
  %gap = sub i64 64, %excess
  %frame = getelementptr i8, ptr %block, i64 %gap
  %label = getelementptr ptr, ptr %frame, i64 -1
  store ptr %block, ptr %label
  ret ptr %frame
done:
  ret ptr %spare
}}
define internal void @{symbol}.give_back(ptr %frame) noinline {{
  %stack = alloca i8
  %slot = call ptr @{symbol}.slot(ptr %stack)
  %other = atomicrmw xchg ptr %slot, ptr %frame acq_rel
  %none = icmp eq ptr %other, null
  br i1 %none, label %done, label %release
release:
  %label = getelementptr ptr, ptr %other, i64 -1
  %block = load ptr, ptr %label
  call void @free(ptr %block)
  br label %done
done:
  ret void
}}
"""
