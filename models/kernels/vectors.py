"""A vector of numbers for numba, which cannot keep a block of sums in registers by itself.

LLVM maps it onto whatever registers the CPU has. Nothing here checks bounds. Numba's cache does not
notice a change to this file: delete `__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import models, overload, register_model

_CHOSEN = vars(config)["CPU_FEATURES"]  # numba makes its settings at run time, so its stubs lack them
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
HAS_AVX512 = "+avx512f" in _FEATURES
# Two registers wide, so that six sums keep both of a core's multipliers busy.
LANES = 32 if HAS_AVX512 else 16
LINE = 16  # numbers in a cache line
_INT32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its stubs do not know that callers leave out the first argument


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the element that the first two arguments, an array and a tuple of indices, name."""
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    indices = zip(cgutils.unpack_tuple(builder, arguments[1]), index_types, strict=True)
    widened = [context.cast(builder, index, kind, types.intp) for index, kind in indices]
    return cgutils.get_item_pointer(context, builder, array_type, array, widened)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, LANES), list(lanes)))


def _repeated(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, LANES)(ir.Undefined)
    return _pick(builder, builder.insert_element(empty, number, _INT32(0)), [0] * LANES)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(
            builder.bitcast(_address(context, builder, signature, arguments), pointer), align=4
        )

    return _Vector(array.dtype)(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=4)

    return types.void(array, index, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the second-level cache. It may lie beyond the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return types.void(array, index), generate


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    """A vector of one float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0])

    return _Vector(types.float32)(types.float32), generate


@intrinsic
def load_repeated(_: Any, array: Any, index: Any) -> Any:
    """A vector of `array[index]`, without numba's check for negative indices."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, builder.load(_address(context, builder, signature, arguments)))

    return _Vector(array.dtype)(array, index), generate


@intrinsic
def keep_rolled(_: Any) -> Any:
    """An empty instruction that stops LLVM from unrolling a loop, whose sums would then spill to memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

    return types.void(), generate


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`. An int32 factor holds two int16, and both of their products are added."""

    def of_floats(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[1:], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    def of_pairs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        products = builder.mul(
            *(builder.sext(builder.bitcast(pairs, narrow), wide) for pairs in arguments[1:])
        )
        halves = (_pick(builder, products, range(first, 2 * LANES, 2)) for first in (0, 1))
        return builder.add(arguments[0], builder.add(*halves))

    return total(total, left, right), of_floats if total.dtype == types.float32 else of_pairs


@intrinsic
def to_floats(_: Any, integers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return _Vector(types.float32)(integers), generate


@intrinsic
def zeros_for(_: Any, array: Any) -> Any:
    vector = _Vector(array.dtype)
    return vector(array), lambda context, *_: context.get_value_type(vector)(None)


def _define(function: Callable[..., Any], build: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, signature, arguments: build(builder, *arguments)

    @overload(function)
    def _of_vectors(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if left == right == _Vector(types.float32):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
