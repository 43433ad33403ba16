"""The parts of numba that are not in its public interface.

Any release of numba may move or change these, so the compiler imports them from here, and
pyproject.toml allows no release of numba or llvmlite later than the one that has been tested.
"""

from numba.core import analysis, callconv, cgutils, codegen, config, cpu, ir, ir_utils, lowering
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError
from numba.core.imputils import RefType, iternext_impl, lower_constant
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.core.untyped_passes import LiteralUnroll
from numba.cpython import numbers

__all__ = [
    "AbstractTemplate",
    "AnalysisPass",
    "AttributeTemplate",
    "CompilerBase",
    "DefaultPassBuilder",
    "Dispatcher",
    "FunctionPass",
    "LiteralUnroll",
    "NativeLowering",
    "NopythonTypeInference",
    "NumbaError",
    "RefType",
    "TypingError",
    "UnsupportedBytecodeError",
    "analysis",
    "callconv",
    "cgutils",
    "codegen",
    "config",
    "cpu",
    "cpu_target",
    "infer_global",
    "ir",
    "ir_utils",
    "iternext_impl",
    "lower_constant",
    "lowering",
    "numbers",
    "register_pass",
]
