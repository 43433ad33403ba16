"""Global arrays and lists, as compiled code holds them."""

from collections import namedtuple
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.extending import typeof_impl

from streams.compiler.arrays.expressions import local_type
from streams.compiler.arrays.frames import Frame
from streams.compiler.internals import cgutils, lower_constant
from streams.compiler.lanes import TableType, word

MOST_CELLS = 2**19
"""The cells of a global array become part of the code, which would be slow to compile with more."""


class Frozen(np.ndarray):
    """A global array that is compiled as a read-only table, so that array notation can use it."""


def frozen(array: np.ndarray) -> np.ndarray:
    """The array as a table, if a table can hold it. Any other array can only be indexed."""
    fits = array.ndim and 0 < array.size <= MOST_CELLS and array.dtype in (float, np.int64, bool)
    return array.view(Frozen) if fits else array


@typeof_impl.register(Frozen)
def _table_type(array: Frozen, context: Any) -> TableType:
    return local_type(from_dtype(array.dtype), array.shape).changed(writable=False)


@lower_constant(TableType)
def _table(context: Any, builder: Any, table: TableType, array: Frozen) -> Any:
    cells = array.astype(np.int64 if array.dtype == bool else array.dtype).tobytes()
    name = f"frozen.{sha256(cells).hexdigest()}"
    if (stored := builder.module.globals.get(name)) is None:
        stored = cgutils.global_constant(builder.module, name, cgutils.make_bytearray(cells))
        stored.align, stored.unnamed_addr = 64, True
    frame = Frame(builder, list)
    frame.reserve(1)  # only a function with a frame can find its stage, to flag a bad index
    base = stored.bitcast(ir.IntType(8).as_pointer())
    return cgutils.make_anonymous_struct(builder, [base, frame.stage, word(0)])


@cache
def integer_list(length: int) -> Any:
    """The class of tuple that stands for a list of integers.

    It differs from a plain tuple because m[[0, 1]] is two rows, while m[0, 1] is one cell.
    """
    fields = [f"item{at}" for at in range(length)]
    return type("IntegerList", (namedtuple("Items", fields),), {"is_list": True})
