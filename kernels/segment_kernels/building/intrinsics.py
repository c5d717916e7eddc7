"""The type of lanes, and the LLVM instructions behind each name in ``lanes.py``."""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending, types

from segment_kernels.lanes import REGISTERS, WIDTH


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


FLOATS, INTS, FLAGS = LanesType(types.float32), LanesType(types.int32), LanesType(types.boolean)
_INT = ir.IntType(32)


@extending.register_model(LanesType)
class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), WIDTH))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's ``intrinsic``, with a type that mypy accepts."""
    return cast(Callable[..., Any], extending.intrinsic(typer))


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _broadcast(builder: Any, value: Any) -> Any:
    """A vector as it is, or a scalar copied into every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    blank = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, value, _INT(0)), blank, [0] * WIDTH)


def _operand_types(lanes: LanesType, *kinds: Any) -> list[Any]:
    """The types to ask for, so that Numba casts each scalar to the lanes' element."""
    return [kind if kind == lanes else lanes.element for kind in kinds]


def _common(*kinds: Any) -> Any:
    """The one lanes type among the operands, or None."""
    found = {kind for kind in kinds if isinstance(kind, LanesType)}
    return found.pop() if len(found) == 1 else None


def _define(
    operations: list[Any], emit: Callable[[Any, LanesType, Any, Any], Any], result: Any = None
) -> None:
    def typer(left: Any, right: Any) -> Any:
        kind = _common(left, right)
        return None if kind is None else (result or kind)(*_operand_types(kind, left, right))

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, _common(*signature.args), *(_broadcast(builder, each) for each in arguments))

    for operation in operations:
        extending.type_callable(operation)(lambda context: typer)
        for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
            extending.lower_builtin(operation, *pair)(lower)


def _arithmetic(on_floats: str, on_ints: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: LanesType, left: Any, right: Any) -> Any:
        if kind == FLOATS:
            # Fused multiply-add is the only liberty taken: NaN keeps its meaning, sums their order.
            return getattr(builder, on_floats)(left, right, flags=("contract",))
        return getattr(builder, on_ints)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: LanesType, left: Any, right: Any) -> Any:
        return (builder.fcmp_ordered if kind == FLOATS else builder.icmp_signed)(symbol, left, right)

    return emit


for _name, _on_floats, _on_ints in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("lshift", "", "shl"),
    ("rshift", "", "lshr"),
]:
    _define(
        [getattr(operator, f"__{form}{_name}__") for form in ("", "i")], _arithmetic(_on_floats, _on_ints)
    )
for _name, _symbol in [("lt", "<"), ("gt", ">"), ("eq", "==")]:
    _define([getattr(operator, _name)], _comparison(_symbol), FLAGS)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    kind = FLOATS if isinstance(value, types.Float) else INTS
    return kind(kind.element), lambda context, builder, signature, arguments: _broadcast(builder, *arguments)


@intrinsic
def where(typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    kind = _common(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*(_broadcast(builder, each) for each in arguments))

    return kind(flags, *_operand_types(kind, chosen, otherwise)), emit


def _conversion(instruction: str, source: LanesType, target: LanesType) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], context.get_value_type(target))

    return intrinsic(lambda typing, value: (target(source), emit))


to_floats = _conversion("sitofp", INTS, FLOATS)
to_ints = _conversion("fptosi", FLOATS, INTS)
bits_of = _conversion("bitcast", FLOATS, INTS)
from_bits = _conversion("bitcast", INTS, FLOATS)


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(arguments[0].type, [arguments[0].type])
        return builder.call(builder.module.declare_intrinsic("llvm.sqrt.v16f32", fnty=shape), arguments)

    return FLOATS(FLOATS), emit


@intrinsic
def any_of(typing: Any, flags: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.icmp_unsigned(
            "!=", builder.bitcast(arguments[0], ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)
        )

    return types.boolean(FLAGS), emit


@intrinsic
def total(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.fpext(arguments[0], ir.VectorType(ir.DoubleType(), WIDTH))
        while half := vector.type.count // 2:
            halves = (_shuffle(builder, vector, vector, list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, _INT(0))

    return types.float64(FLOATS), emit


@intrinsic
def add_products(typing: Any, axes: Any, rows: Any, row: Any, weight: Any, values: Any) -> Any:
    size = len(axes) + 1
    pairs = [(a, 0) for a in range(size)] + [(a, b) for a in range(1, size) for b in range(1, a + 1)]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, array, index, factor, pointer = arguments
        point = ir.VectorType(ir.DoubleType(), size)([1.0] * size)
        for axis in range(1, size):
            point = builder.insert_element(
                point, builder.load(builder.gep(pointer, [_INT(axis - 1)])), _INT(axis)
            )
        factor = builder.insert_element(point, factor, _INT(0))
        weighted = builder.fmul(point, _shuffle(builder, factor, factor, [0] * size))
        left = _shuffle(builder, weighted, weighted, [a for a, _ in pairs])
        products = builder.fmul(
            left, _shuffle(builder, point, point, [b for _, b in pairs]), flags=("contract",)
        )
        first = _element_pointer(context, builder, rows, array, [index, index.type(0)])
        target = builder.bitcast(first, products.type.as_pointer())
        builder.store(
            builder.fadd(builder.load(target, align=8), products, flags=("contract",)), target, align=8
        )

    return types.none(axes, rows, types.intp, types.float64, values), emit


def _element_pointer(context: Any, builder: Any, kind: Any, value: Any, index: list[Any]) -> Any:
    if kind.layout != "C" or kind.ndim != len(index):
        raise TypeError(f"lanes need a C-contiguous array and an index for each axis, not {kind}")
    array, offset = context.make_array(kind)(context, builder, value), index[0]
    for axis in range(1, kind.ndim):
        offset = builder.add(builder.mul(offset, builder.extract_value(array.shape, axis)), index[axis])
    return builder.gep(array.data, [offset])


def _index_type(index: Any) -> Any:
    return types.UniTuple(types.intp, len(index)) if isinstance(index, types.BaseTuple) else types.intp


def _vector_pointer(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    index = [arguments[1]]
    if isinstance(kinds[1], types.BaseTuple):
        index = [builder.extract_value(arguments[1], axis) for axis in range(len(kinds[1]))]
    pointer = _element_pointer(context, builder, kinds[0], arguments[0], index)
    return builder.bitcast(pointer, ir.VectorType(context.get_value_type(kinds[0].dtype), WIDTH).as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    kind = FLOATS if array.dtype == types.float32 else INTS

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_vector_pointer(context, builder, signature.args, arguments), align=1)
        return builder.zext(value, context.get_value_type(kind)) if array.dtype.bitwidth < 32 else value

    return kind(array, _index_type(index)), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _vector_pointer(context, builder, signature.args, arguments)
        stored = ir.VectorType(context.get_value_type(array.dtype), WIDTH)
        narrow = array.dtype.bitwidth < 32
        builder.store(builder.trunc(arguments[2], stored) if narrow else arguments[2], pointer, align=1)

    return types.none(array, _index_type(index), value), emit


@intrinsic
def nonzero_bytes(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), 64)
        pointer = builder.bitcast(
            _vector_pointer(context, builder, signature.args, arguments), block.as_pointer()
        )
        return builder.bitcast(
            builder.icmp_unsigned("!=", builder.load(pointer, align=1), block(None)), ir.IntType(64)
        )

    return types.int64(array, _index_type(index)), emit


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, sig, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def load_records(typing: Any, address: Any, stride: Any) -> Any:
    if not isinstance(stride, types.IntegerLiteral):
        return None
    size = stride.literal_value
    order = [
        lane * size + byte if byte < size else WIDTH * size for lane in range(WIDTH) for byte in range(4)
    ]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        records = ir.VectorType(ir.IntType(8), WIDTH * size)
        raw = builder.load(builder.inttoptr(arguments[0], records.as_pointer()), align=1)
        return builder.bitcast(_shuffle(builder, raw, records(None), order), context.get_value_type(INTS))

    return INTS(types.intp, stride), emit


@intrinsic
def gather_bytes(typing: Any, address: Any, stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, step = arguments
        gathered = ir.VectorType(ir.IntType(8), WIDTH)(None)
        for lane in range(WIDTH):
            pointer = builder.inttoptr(
                builder.add(start, builder.mul(step, step.type(lane))), ir.IntType(8).as_pointer()
            )
            gathered = builder.insert_element(gathered, builder.load(pointer), _INT(lane))
        return builder.zext(gathered, context.get_value_type(INTS))

    return INTS(types.intp, types.intp), emit


def _stack(kind: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.alloca(context.get_value_type(kind), arguments[0])

    return intrinsic(lambda typing, count: (types.CPointer(kind)(types.intp), emit))


def _within(kind: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, (array, row) = ir.IntType(64), arguments
        start = builder.ptrtoint(context.make_array(signature.args[0])(context, builder, array).data, word)
        aligned = builder.and_(builder.add(start, word(4 * WIDTH - 1)), word(-4 * WIDTH))
        address = builder.add(aligned, builder.mul(row, word(4 * WIDTH)))
        return builder.inttoptr(address, context.get_value_type(kind).as_pointer())

    return intrinsic(lambda typing, array, row: (types.CPointer(kind)(array, types.int64), emit))


def _registers(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.ArrayType(context.get_value_type(FLOATS), REGISTERS)
        with builder.goto_entry_block():  # LLVM moves only the entry block's allocations into registers
            space = builder.alloca(kind)
            builder.store(kind(None), space)
        return builder.gep(space, [_INT(0), _INT(0)], inbounds=True)

    return types.CPointer(FLOATS)(), emit


@intrinsic
def lanes_at_hand(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        features = context.codegen().magic_tuple()[2]
        return context.get_constant(types.intp, 16 if "+avx512f" in features else 4)

    return types.intp(), emit


lanes_in = _within(FLOATS)
floats_in = _within(types.float32)
doubles_in = _within(types.float64)
stack_lanes = _stack(FLOATS)
stack_floats = _stack(types.float32)
stack_doubles = _stack(types.float64)
registers = intrinsic(_registers)
