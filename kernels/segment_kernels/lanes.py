"""Sixteen float32 or int32 values as one value in a kernel, with the usual operators.

LLVM vectorises some loops and not others, and versions differ. Code written on lanes is always SIMD code:
one AVX-512 register, two AVX2 registers or four NEON ones, summed in the same order on each.
"""

from typing import Any

from segment_kernels.declarations import Intrinsic

WIDTH = 16
REGISTERS = 153  # enough for the moments of 16 channels: 1 + 16 + 16 * 17 / 2
Lanes = Any

splat = Intrinsic("splat")  # (number): in every lane
where = Intrinsic("where")  # (flags, chosen, otherwise): one of the two choices may be a scalar
any_of = Intrinsic("any_of")  # (flags)
total = Intrinsic("total")  # (floats): their sum, in float64
sqrt = Intrinsic("sqrt")
to_floats = Intrinsic("to_floats")
to_ints = Intrinsic("to_ints")  # rounds towards zero
bits_of = Intrinsic("bits_of")
from_bits = Intrinsic("from_bits")

# (array, index): along the last axis from there on; the array is C-contiguous, of float32 or integers up to 32 bits.
load = Intrinsic("load")
# (array, index, lanes): integers are cut to the array's width.
store = Intrinsic("store")
# (address, size): sixteen records of 1, 3 or 4 bytes, with the first byte lowest. The size is a constant.
load_records = Intrinsic("load_records")
# (address, stride): the first byte of each. It is slower, but the stride need not be known when compiling.
gather_bytes = Intrinsic("gather_bytes")
# (array, index): an integer whose bit i says whether the i-th of 64 bytes is not 0.
nonzero_bytes = Intrinsic("nonzero_bytes")
trailing_zeros = Intrinsic("trailing_zeros")
# (axes, rows, row, weight, values): add the weight times 1, each value and each product of two to a float64 row.
add_products = Intrinsic("add_products")

# (room, row): scratch space that grows with the model, from a row on of a (rows + 1, WIDTH) float32 array.
lanes_in = Intrinsic("lanes_in")
floats_in = Intrinsic("floats_in")
doubles_in = Intrinsic("doubles_in")
# (count): small, uninitialised scratch space, indexed like a list. Call these outside loops.
stack_lanes = Intrinsic("stack_lanes")
stack_floats = Intrinsic("stack_floats")
stack_doubles = Intrinsic("stack_doubles")
# (): REGISTERS lanes. Indexed by unrolled loops, they live in registers.
registers = Intrinsic("registers")
# (): a constant: how many lanes of sums fit in half of this processor's registers, 16 or 4.
lanes_at_hand = Intrinsic("lanes_at_hand")
