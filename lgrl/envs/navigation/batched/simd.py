"""SIMD vectors of 16 lanes, as Numba types with arithmetic operators.

Numba does not auto-vectorise the renderer's short loops and table lookups. These types are LLVM vectors, which compile
for any processor. Elements have 32 bits, scalars are broadcast, and indices are not bounds-checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
SimdVector = Any  # these values exist only inside compiled code


class _VectorType(types.Type):
    def __init__(self, element: types.Type, llvm_type: ir.Type) -> None:
        self.element, self.llvm_type = element, ir.VectorType(llvm_type, LANES)
        super().__init__(f"lanes({element})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


_FLOATS = _VectorType(types.float32, ir.FloatType())
_INTS = _VectorType(types.int32, ir.IntType(32))
_MASK = _VectorType(types.boolean, ir.IntType(1))
_VECTOR_TYPES = {vector_type.element: vector_type for vector_type in (_FLOATS, _INTS)}


def _shuffle_vectors(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order)))


def _concatenate_vectors(builder: ir.IRBuilder, parts: Sequence[ir.Value]) -> ir.Value:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle_vectors(builder, first, second, range(2 * first.type.count)) for first, second in pairs]
    return parts[0]


def _cast_to_vector(
    vector_type: _VectorType, context: Any, builder: ir.IRBuilder, value: ir.Value, numba_type: types.Type
) -> ir.Value:
    if numba_type == vector_type:
        return value
    if isinstance(numba_type, _VectorType):
        return (builder.sitofp if vector_type == _FLOATS else builder.fptosi)(value, vector_type.llvm_type)
    scalar = context.cast(builder, value, numba_type, vector_type.element)
    first = builder.insert_element(ir.Constant(vector_type.llvm_type, None), scalar, ir.IntType(32)(0))
    return _shuffle_vectors(builder, first, first, [0] * LANES)


def _get_common_type(*numba_types: types.Type) -> _VectorType:
    if any(numba_type == _FLOATS or isinstance(numba_type, types.Float) for numba_type in numba_types):
        return _FLOATS
    return _MASK if _MASK in numba_types else _INTS


def _define_operator(function: Any, generate_ir: Callable[..., ir.Value], result: _VectorType | None = None) -> None:
    """Overload `function` for vectors. `generate_ir` takes the builder, `is_float` and the two operands."""

    def infer_type(left: types.Type, right: types.Type) -> _VectorType | None:
        numba_types = left, right
        if any(isinstance(type_, _VectorType) for type_ in numba_types) and all(
            isinstance(type_, operand_types) for type_ in numba_types
        ):
            return result or _get_common_type(*numba_types)
        return None

    def lower_operator(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        vector_type = _get_common_type(*signature.args)
        values = (
            _cast_to_vector(vector_type, context, builder, *pair)
            for pair in zip(arguments, signature.args, strict=True)
        )
        return generate_ir(builder, vector_type == _FLOATS, *values)

    operand_types = _VectorType, types.Number
    type_callable(function)(lambda _: infer_type)
    for pair in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(function, *pair)(lower_operator)


def _make_instruction(int_opcode: str, float_opcode: str) -> Callable[..., ir.Value]:
    return lambda builder, is_float, a, b: getattr(builder, float_opcode if is_float else int_opcode)(a, b)


def _make_comparison(predicate: str) -> Callable[..., ir.Value]:
    return lambda builder, is_float, a, b: (builder.fcmp_ordered if is_float else builder.icmp_signed)(predicate, a, b)


def _make_extremum(predicate: str) -> Callable[..., ir.Value]:
    return lambda builder, is_float, a, b: builder.select(_make_comparison(predicate)(builder, is_float, a, b), a, b)


for _name, _int_opcode, _float_opcode in (
    ("add", "add", "fadd"),
    ("sub", "sub", "fsub"),
    ("mul", "mul", "fmul"),
    ("truediv", "", "fdiv"),
    ("and", "and_", ""),
    ("or", "or_", ""),
    ("xor", "xor", ""),
    ("lshift", "shl", ""),
    ("rshift", "ashr", ""),
):
    for _method in (f"__{_name}__", f"__i{_name}__"):
        _define_operator(getattr(operator, _method), _make_instruction(_int_opcode, _float_opcode))
for _name, _predicate in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _make_comparison(_predicate), _MASK)
_define_operator(min, _make_extremum("<"))
_define_operator(max, _make_extremum(">"))


def _make_conversion(vector_type: _VectorType) -> Any:
    def convert_value(_: Any, value: Any) -> Any:
        return vector_type(value), lambda context, builder, _, arguments: _cast_to_vector(
            vector_type, context, builder, arguments[0], value
        )

    return intrinsic(convert_value)


# Both accept a scalar or a vector. `to_ints` rounds towards zero.
to_floats, to_ints = _make_conversion(_FLOATS), _make_conversion(_INTS)


@intrinsic
def get_lane_indices(_: Any) -> Any:
    """Return the vector [0, 1, ..., 15]."""
    return _INTS(), lambda *_: ir.Constant(_INTS.llvm_type, list(range(LANES)))


@intrinsic
def reinterpret_bits(_: Any, vector: Any) -> Any:
    """Bit-cast a float vector to an int vector, or the reverse."""
    result_type = _INTS if vector == _FLOATS else _FLOATS
    return result_type(vector), lambda _, builder, __, arguments: builder.bitcast(arguments[0], result_type.llvm_type)


@intrinsic
def where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    vector_type = _get_common_type(if_true, if_false)

    def generate_ir(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> ir.Value:
        values = (
            _cast_to_vector(vector_type, context, builder, *pair)
            for pair in ((arguments[1], if_true), (arguments[2], if_false))
        )
        return builder.select(arguments[0], *values)

    return vector_type(mask, if_true, if_false), generate_ir


@intrinsic
def pack_mask_bits(_: Any, mask: Any) -> Any:
    """Return an integer whose bit n is lane n of `mask`. It is nonzero if any lane is set."""

    def generate_ir(_: Any, builder: ir.IRBuilder, __: Any, arguments: Any) -> ir.Value:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), generate_ir


@intrinsic
def extract_lane(_: Any, vector: Any, lane_index: Any) -> Any:
    return vector.element(vector, types.int64), lambda _, builder, __, arguments: builder.extract_element(*arguments)


@intrinsic
def gather_contiguous(_: Any, array: Any, start_index: Any, offsets: Any) -> Any:
    """Return `gather(array, start_index + offsets)` for `offsets` in [0, 7]. AVX2 does 8 lanes per instruction."""

    def generate_ir(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> ir.Value:
        window, halves = _load_vector(context, builder, array, arguments[0], arguments[1], 8), []
        for first_lane in (0, 8):
            half_offsets = _shuffle_vectors(builder, arguments[2], arguments[2], range(first_lane, first_lane + 8))
            window_indices = (
                builder.extract_element(half_offsets, ir.IntType(32)(lane_index)) for lane_index in range(8)
            )
            halves.append(_build_vector(builder, [builder.extract_element(window, index) for index in window_indices]))
        return _concatenate_vectors(builder, halves)

    return _VECTOR_TYPES[array.dtype](array, types.int64, _INTS), generate_ir


@intrinsic
def sum_lane_quads(_: Any, vector: Any) -> Any:
    """Return, in each lane, the sum of its aligned group of four int lanes."""

    def generate_ir(_: Any, builder: ir.IRBuilder, __: Any, arguments: Any) -> ir.Value:
        (total,) = arguments
        for step in (1, 2):
            total = builder.add(
                total, _shuffle_vectors(builder, total, total, [lane_index ^ step for lane_index in range(LANES)])
            )
        return total

    return _INTS(_INTS), generate_ir


def _get_element_address(
    context: Any, builder: ir.IRBuilder, numba_type: types.Array, array: ir.Value, index: ir.Value
) -> ir.Value:
    """Return the address of the element at the flat `index` of a contiguous `array` of any shape."""
    return builder.gep(context.make_array(numba_type)(context, builder, array).data, [index])


def _load_vector(
    context: Any, builder: ir.IRBuilder, numba_type: types.Array, array: ir.Value, index: ir.Value, count: int = LANES
) -> ir.Value:
    pointer = ir.VectorType(_VECTOR_TYPES[numba_type.dtype].llvm_type.element, count).as_pointer()
    return builder.load(
        builder.bitcast(_get_element_address(context, builder, numba_type, array, index), pointer), align=4
    )


@intrinsic
def load(_: Any, array: Any, start_index: Any) -> Any:
    signature = _VECTOR_TYPES[array.dtype](array, types.int64)
    return signature, lambda context, builder, _, arguments: _load_vector(context, builder, array, *arguments)


@intrinsic
def store(_: Any, array: Any, start_index: Any, vector: Any) -> Any:
    vector_type = _VECTOR_TYPES[array.dtype]

    def generate_ir(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> None:
        address = _get_element_address(context, builder, array, arguments[0], arguments[1])
        builder.store(arguments[2], builder.bitcast(address, vector_type.llvm_type.as_pointer()), align=4)

    return types.void(array, types.int64, vector_type), generate_ir


def _extract_indices(builder: ir.IRBuilder, indices: ir.Value) -> list[ir.Value]:
    elements = (builder.extract_element(indices, ir.IntType(32)(lane_index)) for lane_index in range(LANES))
    return [builder.zext(element, ir.IntType(64)) for element in elements]


def _build_vector(builder: ir.IRBuilder, values: Sequence[ir.Value]) -> ir.Value:
    vector = ir.Constant(ir.VectorType(values[0].type, len(values)), None)
    for lane_index, value in enumerate(values):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane_index))
    return vector


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    vector_type = _VECTOR_TYPES[array.dtype]

    def generate_ir(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> ir.Value:
        addresses = (
            _get_element_address(context, builder, array, arguments[0], index)
            for index in _extract_indices(builder, arguments[1])
        )
        return _build_vector(builder, list(map(builder.load, addresses)))

    return vector_type(array, _INTS), generate_ir


@intrinsic
def load_columns(_: Any, table: Any, row_indices: Any) -> Any:
    """Return the 16 columns of `table[row_indices]`, one float vector each.

    It loads four floats at a time, so that the remaining shuffles stay within 128 bits, where they are cheap.
    """

    def generate_ir(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> ir.Value:
        starts = [builder.mul(row, row.type(LANES)) for row in _extract_indices(builder, arguments[1])]
        interleave_orders = [
            [4 * (n // 4) + half + n % 4 // 2 + n % 2 * LANES for n in range(LANES)] for half in (0, 2)
        ]
        columns = []
        for column in range(0, LANES, 4):
            quads = [
                _load_vector(context, builder, table, arguments[0], builder.add(start, start.type(column)), 4)
                for start in starts
            ]
            vectors = [_concatenate_vectors(builder, quads[first::4]) for first in range(4)]
            for _round in range(2):
                vectors = [
                    _shuffle_vectors(builder, vectors[n], vectors[n + 2], order)
                    for n in range(2)
                    for order in interleave_orders
                ]
            columns += vectors
        return cgutils.pack_array(builder, columns)

    return types.UniTuple(_FLOATS, LANES)(table, _INTS), generate_ir
