"""The innermost loop of every convolution, written as vector instructions.

numba's own vectoriser does not keep a tile of sums in registers, which is where nearly all the
speed of a matrix product comes from. LLVM lowers these generic vectors for any processor.
"""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
# As many rows of sums as the processor's vector registers hold. A standalone build may name an older one.
ROWS = 10 if binding.get_host_cpu_features().get("avx512f") and config.CPU_NAME != "x86-64-v3" else 6

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_SPLAT = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
_FAST = ("contract",)


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    def address(position: int) -> Any:
        return context.make_array(signature.args[position])(context, builder, arguments[position]).data

    def vector_at(pointer: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(pointer, [offset]), _VECTOR.as_pointer())

    source, rows, steps, matrix, sums = map(address, range(5))
    first_row, row_count, first_step, last_step, column, width = arguments[5:]
    last_row = builder.sub(row_count, row_count.type(1))
    sources, targets, totals = [], [], []
    for offset in range(ROWS):
        # Rows past the end repeat the last one, so that no edge needs code of its own.
        row = builder.add(first_row, first_row.type(offset))
        row = builder.select(builder.icmp_signed("<", row, last_row), row, last_row)
        sources.append(builder.gep(source, [builder.load(builder.gep(rows, [row]))]))
        targets.append(vector_at(sums, builder.add(builder.mul(row, width), column)))
        totals.append(cgutils.alloca_once_value(builder, builder.load(targets[-1], align=4)))
    with cgutils.for_range(builder, last_step, start=first_step) as loop:
        step = builder.load(builder.gep(steps, [loop.index]))
        factors = builder.load(
            vector_at(matrix, builder.add(builder.mul(loop.index, width), column)), align=4
        )
        for start, total in zip(sources, totals, strict=True):
            value = builder.load(builder.gep(start, [step]))
            lane = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
            product = builder.fmul(builder.shuffle_vector(lane, lane, _SPLAT), factors, flags=_FAST)
            builder.store(builder.fadd(builder.load(total), product, flags=_FAST), total)
    for target, total in zip(targets, totals, strict=True):
        builder.store(builder.load(total), target, align=4)


@intrinsic
def add_tile(context: Any, source: Any, rows: Any, steps: Any, matrix: Any, sums: Any, bounds: Any) -> Any:
    """sums[r, c] += Σ source[rows[r] + steps[k]] · matrix[k, c], for ROWS rows and LANES columns.

    `bounds` is (first row, number of rows, first k, last k, first column, columns of `matrix`).
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _emit_tile(
            context, builder, signature, [*arguments[:5], *cgutils.unpack_tuple(builder, arguments[5])]
        )

    return types.void(source, rows, steps, matrix, sums, bounds), emit
