"""Explicit vectors for numba kernels, built from LLVM's portable vector instructions.

A vector holds `lanes(array)` floats of its array's type. `+ - * /` work lane by lane, with a number
on either side standing for that number in every lane. `< > ==` give an integer with one bit for
each lane, lane 0 lowest. Loads and stores are unchecked unless NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, codegen, config, types
from numba.extending import lower_builtin, models, register_model, type_callable

MAX_LANES = 16
_TABLE_LANES = 8  # up to here, a table indexed by a lane mask stays in the first-level cache
_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _register_bits() -> int:
    """The vector size to ask for. LLVM runs either on any processor; only speed depends on it."""
    features = getattr(config, "CPU_FEATURES", None)
    if features is None:
        features = codegen.get_host_cpu_features()
    can_compress = binding.llvm_version_info >= (20,)
    return 512 if "+avx512f" in features and can_compress else 256


_REGISTER_BITS = _register_bits()


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = _REGISTER_BITS // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        value = ir.VectorType(element, vector.lanes)
        super().__init__(manager, vector, value)  # type: ignore[no-untyped-call]


register_model(_Vector)(_VectorModel)


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(context, builder, signature, *values)` into a function for kernels to call.

    `result` maps the types of the arguments to the type of the result.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def function(*_: Any) -> Any:
            raise TypeError(f"{emit.__name__} works only in compiled code")

        function.__name__, function.__doc__ = emit.__name__, emit.__doc__
        type_callable(function)(lambda _: result)
        lower_builtin(function, types.VarArg(types.Any))(
            lambda context, builder, signature, values: emit(context, builder, signature, *values)
        )
        return function

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's intrinsics that is overloaded on the type of its vector argument."""
    vector = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _integers(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), list(values))


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, _I32(0))
    return builder.shuffle_vector(first, empty, _integers([0] * count))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    return _broadcast(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)


def _as_flags(builder: Any, mask: Any, count: int) -> Any:
    bits = builder.trunc(mask, ir.IntType(count))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), count))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    vector = _Vector(kind.dtype)
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for reached in index, builder.add(index, _I64(vector.lanes - 1)):
            cgutils.do_boundscheck(context, builder, reached, fields.nitems)
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(fields.data, [index]), pointer)


def _table_row(context: Any, builder: Any, name: str, rows: Any, mask: Any) -> Any:
    """Row `mask` of a constant table of lane numbers."""
    count = len(rows[0])
    data = cgutils.make_bytearray(np.array(rows, np.uint8).tobytes())
    table = context.insert_unique_const(builder.module, f".{name}{count}", data)
    table = builder.bitcast(table, ir.VectorType(_I8, count).as_pointer())
    row = builder.load(builder.gep(table, [mask]), align=1)
    return builder.zext(row, ir.VectorType(_I32, count))


def _permute(builder: Any, vector: Any, order: Any) -> Any:
    # LLVM has no shuffle by a variable order, but it recognises this pattern as one.
    result = ir.Constant(vector.type, ir.Undefined)
    for lane in map(_I32, range(vector.type.count)):
        value = builder.extract_element(vector, builder.extract_element(order, lane))
        result = builder.insert_element(result, value, lane)
    return result


def _define_operator(symbol: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        vectors = [kind for kind in (left, right) if isinstance(kind, _Vector)]
        return (result or vectors[0]) if vectors else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, _Vector))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair, vector) for pair in pairs))

    type_callable(symbol)(lambda _: typer)
    for operands in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(symbol, *operands)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    # "contract" lets a multiplication and an addition fuse where the processor can.
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _comparison(relation: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        flags = builder.fcmp_ordered(relation, left, right)
        return builder.zext(builder.bitcast(flags, ir.IntType(left.type.count)), _I64)

    return emit


_define_operator(operator.add, _arithmetic("fadd"))
_define_operator(operator.sub, _arithmetic("fsub"))
_define_operator(operator.mul, _arithmetic("fmul"))
_define_operator(operator.truediv, _arithmetic("fdiv"))
_define_operator(operator.lt, _comparison("<"), types.int64)
_define_operator(operator.gt, _comparison(">"), types.int64)
_define_operator(operator.eq, _comparison("=="), types.int64)


@_instruction(lambda array: types.int64)
def lanes(context: Any, builder: Any, signature: Any, array: Any) -> Any:
    """How many of the array's elements a vector holds."""
    return _I64(_Vector(signature.args[0].dtype).lanes)


@_instruction(lambda array, index: _Vector(array.dtype))
def load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`, in a contiguous array."""
    return builder.load(_address(context, builder, signature.args[0], array, index), align=1)


@_instruction(lambda array, index, value: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector, or a number in every lane, from `array[index]` on."""
    kind = signature.args[0]
    value = _as_vector(context, builder, value, signature.args[2], _Vector(kind.dtype))
    builder.store(value, _address(context, builder, kind, array, index), align=1)
    return context.get_dummy_value()


@_instruction(lambda array, number: _Vector(array.dtype))
def splat(context: Any, builder: Any, signature: Any, array: Any, number: Any) -> Any:
    """A vector of the array's type with `number` in every lane."""
    return _as_vector(context, builder, number, signature.args[1], signature.return_type)


@_instruction(lambda array: _Vector(array.dtype))
def lane_numbers(context: Any, builder: Any, signature: Any, array: Any) -> Any:
    """The vector 0, 1, 2, ... of the array's type."""
    vector = signature.return_type
    return ir.Constant(context.get_value_type(vector), list(map(float, range(vector.lanes))))


@_instruction(lambda mask, chosen, other: chosen)
def select(context: Any, builder: Any, signature: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes of `mask`, and `other`, which may be a number, in the rest."""
    vector = signature.return_type
    other = _as_vector(context, builder, other, signature.args[2], vector)
    return builder.select(_as_flags(builder, mask, vector.lanes), chosen, other)


@_instruction(lambda vector: vector)
def square(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """Unlike `*`, this never fuses with an addition, so every processor rounds it alike."""
    return builder.fmul(vector, vector)


@_instruction(lambda before, vector: vector)
def shift_in(context: Any, builder: Any, signature: Any, before: Any, vector: Any) -> Any:
    """The last lane of `before`, then all but the last lane of `vector`."""
    count = vector.type.count
    return builder.shuffle_vector(before, vector, _integers(range(count - 1, 2 * count - 1)))


@_instruction(lambda vector, mask: vector)
def compress(context: Any, builder: Any, signature: Any, vector: Any, mask: Any) -> Any:
    """The lanes of `mask` moved to the front, in order. The other lanes hold anything."""
    count = vector.type.count
    if count > _TABLE_LANES:
        flags, rest = _as_flags(builder, mask, count), ir.Constant(vector.type, None)
        return _call(builder, "experimental.vector.compress", vector.type, vector, flags, rest)
    rows = np.argsort(1 - _mask_bits(count), axis=1, kind="stable")
    return _permute(builder, vector, _table_row(context, builder, "compress", rows, mask))


@_instruction(lambda vector, mask: vector)
def spread(context: Any, builder: Any, signature: Any, vector: Any, mask: Any) -> Any:
    """Repeat lane 0 of `vector`, moving on to its next lane after each lane of `mask`."""
    count = vector.type.count
    if count > _TABLE_LANES:
        masks = _broadcast(builder, builder.trunc(mask, _I32), count)
        below = builder.and_(masks, _integers([(1 << lane) - 1 for lane in range(count)]))
        return _permute(builder, vector, _call(builder, "ctpop", below.type, below))
    rows = _mask_bits(count).cumsum(axis=1) - _mask_bits(count)
    return _permute(builder, vector, _table_row(context, builder, "spread", rows, mask))


def _mask_bits(count: int) -> Any:
    """Every mask of `count` lanes, as a row of zeros and ones."""
    return np.arange(1 << count)[:, None] >> np.arange(count) & 1


@_instruction(lambda vector: vector.dtype)
def total(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    element = vector.type.element
    result = _call(builder, "vector.reduce.fadd", element, element(0), vector)
    result.fastmath.add("reassoc")
    return result


@_instruction(lambda mask: types.int64)
def count_lanes(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """How many lanes a mask has."""
    return builder.ctpop(mask)
