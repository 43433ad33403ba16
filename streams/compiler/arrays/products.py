"""The product of two matrices, worked out in blocks that fit the processor's registers.

Each cell adds its terms from first to last, so the size of a block does not change the result.
"""

from llvmlite import ir

from streams.compiler.arrays.expressions import FLOAT, Array, Cells, Code, computed, kept
from streams.compiler.internals import cgutils
from streams.compiler.lanes import word
from streams.compiler.tables import least

ROWS, COLUMNS = 4, 8
_ROW = ir.VectorType(ir.DoubleType(), COLUMNS)
_FIRST = ir.VectorType(cgutils.int32_t, COLUMNS)([0] * COLUMNS)


def suits_blocks(a: Array, b: Array) -> bool:
    return a.shape[0] >= ROWS and b.shape[1] >= COLUMNS


def by_blocks(a: Array, b: Array) -> Array:
    """`a @ b`, for floats. A block that would pass the edge moves back, and repeats some cells."""
    (height, depth), width = a.shape, b.shape[1]

    def fill(code: Code, result: Cells) -> None:
        builder, left, right = code.builder, kept(a).open(code), kept(b).open(code)
        strip = code.local(FLOAT, (depth, COLUMNS))  # some columns of b, in one piece
        rows = builder.bitcast(strip.base, _ROW.as_pointer())
        with code.loops((-(-width // COLUMNS),)) as across:
            column = least(builder, code.offset(across, [COLUMNS]), word(width - COLUMNS))
            with code.loops((depth, COLUMNS)) as (k, j):
                strip.put([k, j], right.at([k, builder.add(column, j)]))
            with code.loops((-(-height // ROWS),)) as down:
                top = least(builder, code.offset(down, [ROWS]), word(height - ROWS))
                sums = {
                    builder.add(top, word(i)): code.variable(_ROW([-0.0] * COLUMNS))
                    for i in range(ROWS)
                }
                with code.loops((depth,)) as (k,):
                    terms = builder.load(builder.gep(rows, [k]), align=8)
                    for i, total in sums.items():
                        factor = builder.insert_element(_ROW(None), left.at([i, k]), word(0))
                        term = builder.fmul(builder.shuffle_vector(factor, factor, _FIRST), terms)
                        builder.store(builder.fadd(builder.load(total), term), total)
                for i, total in sums.items():
                    for j in map(word, range(COLUMNS)):
                        cell = builder.extract_element(builder.load(total), j)
                        result.put([i, builder.add(column, j)], cell)

    return computed(FLOAT, (height, width), fill)
