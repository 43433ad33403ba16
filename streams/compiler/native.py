"""Has LLVM link, vectorise and load a kernel."""

import ctypes
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import llvmlite.binding as llvm

from streams.compiler import far_angles
from streams.compiler.cache import cached
from streams.compiler.failures import OVERWRITES
from streams.compiler.kernel import Kernel, has_large_table
from streams.errors import CompileError
from streams.graph.binding import Binding
from streams.graph.faults import Faults
from streams.graph.layout import Layout
from streams.interrupts import uninterrupted
from streams.table import SMALL_TABLE

Entry = Callable[[ctypes.c_void_p], int]
ENTRIES = ("start", "reset", "advance")
# With no types declared for its arguments, a call takes half the time.
# A kernel releases the GIL by itself, so that a signal handler's exception can come back from it.
_prototype = ctypes.PYFUNCTYPE(ctypes.c_int64)
_stopping = ctypes.c_int8(0)
_loaded: dict[str, tuple[Any, dict[str, Entry]]] = {}
_lock = threading.RLock()
_UNROLLING = {
    # Unroll every loop over a small table, since only an innermost loop is vectorised.
    "unroll-threshold-aggressive": (10_000, 300),
    "unroll-full-max-count": (SMALL_TABLE, 2**32 - 1),
    # And no longer one, even in part: on a long chain, the vectoriser's time can be exponential.
    "unroll-partial-threshold": (0, 150),
}
# Past this many uses of the tile, LLVM fears that a recorded column lies in it, and stays scalar.
_ALIASING = {"capture-tracking-max-uses-to-explore": (2000, 100)}

# With only 16 vector registers, a long step spills fewer values if it is scheduled from the top.
_FROM_THE_TOP = {"misched-prera-direction": ("topdown", "bottomup")}

# Decaying traces reach numbers below 1e-308, which slow some x86 processors a hundredfold.
# MXCSR's bit 15 rounds such results to zero.
_X86_MODE = """
declare void @llvm.x86.sse.stmxcsr(ptr)
declare void @llvm.x86.sse.ldmxcsr(ptr)
define void @restore(i32 %mode) {
  %cell = alloca i32
  store i32 %mode, ptr %cell
  call void @llvm.x86.sse.ldmxcsr(ptr %cell)
  ret void
}
define i32 @flush_subnormals() {
  %cell = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %cell)
  %mode = load i32, ptr %cell
  %flushing = or i32 %mode, 32768
  call void @restore(i32 %flushing)
  ret i32 %mode
}
"""
_OTHER_MODE = """
define void @restore(i32 %mode) { ret void }
define i32 @flush_subnormals() { ret i32 0 }
"""
# A long loop inside a stage calls this. Python handles signals in its main thread only.
_INTERRUPTS = """
@curiosity_stopping = external global i8
declare i32 @PyGILState_Ensure()
declare i32 @PyErr_CheckSignals()
declare void @PyGILState_Release(i32)
define i1 @curiosity_interrupted() cold noinline nounwind memory(inaccessiblemem: readwrite) {
  %held = call i32 @PyGILState_Ensure()
  %status = call i32 @PyErr_CheckSignals()
  call void @PyGILState_Release(i32 %held)
  %raised = icmp ne i32 %status, 0
  %stopping = load volatile i8, ptr @curiosity_stopping
  %told = icmp ne i8 %stopping, 0
  %either = or i1 %raised, %told
  ret i1 %either
}
"""
_WITH_CARRY = """
define internal {{ i64, i1 }} {name}(i64 %a, i64 %b) alwaysinline {{
  %result = {operation} i64 %a, %b
  %carry = icmp {carry}
  %half = insertvalue {{ i64, i1 }} poison, i64 %result, 0
  %both = insertvalue {{ i64, i1 }} %half, i1 %carry, 1
  ret {{ i64, i1 }} %both
}}
"""
_OWN_IMPORTS = ("PyEval_SaveThread", "PyEval_RestoreThread", "PyErr_CheckSignals", "PyGILState_")


@contextmanager
def stopping() -> Iterator[None]:
    """Within this block, any long loop inside a stage gives up, in whichever thread it runs."""
    _stopping.value = 1
    try:
        yield
    finally:
        _stopping.value = 0


def load(kernel: Kernel) -> dict[str, Entry]:
    """The kernel's entry points. They release the GIL."""
    with _lock:
        if kernel.text not in _loaded:
            built = cached(f"{_processor()} {kernel.text}", partial(_build, kernel))
            imports, _, code = built.partition(b"\n")
            _resolve(imports.decode().split())
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            entries = {name: _prototype(engine.get_function_address(name)) for name in ENTRIES}
            _loaded[kernel.text] = engine, dict(entries)
        return _loaded[kernel.text][1]


def is_vectorised(stages: Sequence[Binding], layout: Layout) -> bool:
    """Whether the stages' steps share vector instructions."""
    with _lock:
        if layout.width == 1 or any(map(has_large_table, stages)):
            return False
        return _has_vectors(optimised(Kernel(stages, layout, Faults()), ["advance"]))


def _has_vectors(module: Any) -> bool:
    """Whether LLVM has taken up the hint on each loop over lanes, and used vectors for it."""
    text = str(module)
    return "interleave.count" not in text and "store <" in text


def optimised(kernel: Kernel, entries: Sequence[str] = ENTRIES) -> Any:
    """The kernel with its stages inlined and vectorised, as an LLVM module."""
    machine = _machine()
    sources = [_X86_MODE if machine.triple.startswith("x86_64") else _OTHER_MODE, _INTERRUPTS]
    for symbol in kernel.needs:
        key = f"{_processor()} {symbol}"
        sources.append(cached(key, partial(_translate, kernel, symbol)).decode())
    marks = set(re.findall(rf"{OVERWRITES}\.\w+", "".join(sources)))
    flags = (f"@{flag} = constant i1 {int(mark in marks)}" for flag, mark in kernel.flags.items())
    sources.append("\n".join(flags))
    has_angles = any(name in text for name in far_angles.SYMBOLS.values() for text in sources)
    module = _parsed(kernel.text + (far_angles.declarations() if has_angles else ""), machine)
    for source in sources:
        module.link_in(_parsed(source, machine))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in entries and value.name[:5] != "llvm.":
            value.linkage = "internal"
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.loop_interleaving = True
    # A lone run can put the cells of a row in a vector instead, which pays from about five.
    rows = [s.shape[-1] for stage in kernel.stages for s in stage.slots() if len(s.shape) > 1]
    is_long = any(4 < cells <= SMALL_TABLE for cells in rows)
    options.slp_vectorization = kernel.layout.width == 1 and is_long
    builder = llvm.create_pass_builder(machine, options)
    with _options(_UNROLLING | _ALIASING):
        builder.getModulePassManager().run(module, builder)
    if has_angles:
        module.link_in(_parsed(far_angles.definitions(), machine))
        inliner = llvm.create_new_module_pass_manager()
        inliner.add_always_inliner_pass()
        inliner.run(module, llvm.create_pass_builder(machine, options))
    return module


def _parsed(text: str, machine: Any) -> Any:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


@contextmanager
def _options(settings: Mapping[str, tuple[object, object]]) -> Iterator[None]:
    """Sets some of LLVM's options, and then restores them, as they affect the whole process."""
    for name, (ours, _) in settings.items():
        llvm.set_option("", f"-{name}={ours}")
    try:
        yield
    finally:
        for name, (_, default) in settings.items():
            llvm.set_option("", f"-{name}={default}")


# An interrupted import would leave numba broken, and LLVM's callbacks would lose the interrupt.
@uninterrupted(may_hang=False)
@_options(_UNROLLING)
def _translate(kernel: Kernel, symbol: str) -> bytes:
    from streams.compiler.frontend import translate  # numba takes a while to import

    return _without_carries(translate(*kernel.needs[symbol], symbol)).encode()


def _without_carries(text: str) -> str:
    """Replaces additions with a carry, which have no vector form. `n + 1 == 0` becomes one."""
    for operation, carry in ("add", "ult i64 %result, %a"), ("sub", "ult i64 %a, %b"):
        theirs, ours = f"@llvm.u{operation}.with.overflow.i64", f"@{operation}.with.carry"
        if theirs in text:
            text = text.replace(theirs, ours)
            text = re.sub(f"^declare .*{ours}.*", "", text, flags=re.M)
            text += _WITH_CARRY.format(name=ours, operation=operation, carry=carry)
    return text


def _build(kernel: Kernel) -> bytes:
    """Compiles the kernel. Returns a line of the names that it imports, then its object file."""
    module, layout = optimised(kernel), kernel.layout
    small = [stage for stage in kernel.stages if layout.width > 1 and not has_large_table(stage)]
    if small and not _has_vectors(module) and not is_vectorised(small, layout):
        apart = [stage for stage in small if not is_vectorised([stage], layout)]
        module = optimised(Kernel(kernel.nodes, layout, kernel.faults, kernel.endings, apart))
    values = (*module.functions, *module.global_variables)
    imports = [v.name for v in values if v.is_declaration and not v.name.startswith("llvm.")]
    is_avx2 = "+avx2" in _processor()[1] and "+avx512f" not in _processor()[1]
    with _options(_FROM_THE_TOP if is_avx2 and layout.width > 1 else {}):
        code = _machine().emit_object(_unmasked(module) if is_avx2 else module)
    return " ".join(imports).encode() + b"\n" + code


def _unmasked(module: Any) -> Any:
    """Keeps LLVM from turning a store of a select into a masked store.

    AVX2's masked store takes a dozen cycles on AMD's processors. A volatile store is left alone.
    """
    text = str(module)
    selects = set(re.findall(r"(%[\w.]+) = select <", text))
    return llvm.parse_assembly(
        re.sub(
            r"store (<\d+ x \w+> (%[\w.]+),)",
            lambda store: f"store volatile {store[1]}" if store[2] in selects else store[0],
            text,
        )
    )


@uninterrupted(may_hang=False)
def _resolve(imports: list[str]) -> None:
    """Checks that each imported name exists, as LLVM would end the process if one did not."""
    llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())  # exposes the process's own
    llvm.add_symbol("curiosity_stopping", ctypes.addressof(_stopping))
    if sys.platform == "win32":
        # Until numba is imported, LLVM finds these in msvcrt. Its last digits are not Python's.
        for name in (f"{each}{f}" for each in dir(math) if each[0] != "_" for f in ("", "f")):
            if function := getattr(ctypes.cdll.ucrtbase, name, None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    if not all(map(llvm.address_of_symbol, imports)):
        from numba.core.registry import cpu_target

        cpu_target.target_context.refresh()
    for name in imports:
        if "numba.unresolved" in name or name.startswith("_ZN"):
            raise CompileError("A stage calls a function that calls itself. Write it as a loop.")
        is_pythons = name.startswith(("Py", "_Py", "NRT_")) and not name.startswith(_OWN_IMPORTS)
        if is_pythons or not llvm.address_of_symbol(name):
            raise CompileError(f"A stage needs the interpreter ({name}). Make it a BatchStage.")


@cache
def _processor() -> tuple[str, str]:
    """The host's name and features, unless numba's own variables for them are set."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def _machine() -> Any:
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)
