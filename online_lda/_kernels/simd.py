"""Vectors of 16 float32 lanes, for use inside kernels.

LLVM's own vectoriser is made for long loops. The loops over a document's topics are a few
registers long, and would spend most of their time on set-up and tails. LLVM maps these vectors to
whatever the processor has.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
Vector = Any  # exists in compiled code only

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)
_ZERO = ir.Constant(_FLOATS, None)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("online_lda.vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *arguments)` callable from kernels. Arrays reach it as numba structs."""

    def register(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
                values = cgutils.unpack_tuple(builder, packed[0])
                for i, kind in enumerate(kinds):
                    if isinstance(kind, types.Array):
                        values[i] = context.make_array(kind)(context, builder, values[i])
                    elif isinstance(kind, types.Float):
                        values[i] = context.cast(builder, values[i], kind, types.float32)
                result = emit(builder, *values)
                return context.get_dummy_value() if result is None else result

            if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
                return None
            return returns(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typer)

    return register


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _repeat(builder: Any, value: Any) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    vector = builder.insert_element(vector, value, _INT(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTS, None))


def _locate(builder: Any, array: Any, index: Any) -> tuple[Any, Any]:
    """The address of array[*index], and how many elements its row has from there on."""
    row_length = cgutils.unpack_tuple(builder, array.shape)[-1]
    offset = index[-1]
    if len(index) == 2:
        offset = builder.add(builder.mul(index[0], row_length), offset)
    address = builder.bitcast(builder.gep(array.data, [offset]), _FLOATS.as_pointer())
    return address, builder.sub(row_length, index[-1])


def _masked_load(builder: Any, address: Any, room: Any) -> Any:
    """The first `room` lanes at the address, and zeros."""
    room = _repeat(builder, builder.trunc(room, _INT))
    mask = builder.icmp_signed("<", ir.Constant(_INTS, list(range(LANES))), room)
    return _call(builder, "llvm.masked.load.v16f32.p0", _FLOATS, address, _INT(4), mask, _ZERO)


def _store_in_pieces(builder: Any, vector: Any, address: Any, room: Any) -> None:
    """Store the first `room` lanes, a piece for each bit. A masked store is slow on AMD's cores."""
    first = builder.bitcast(address, ir.FloatType().as_pointer())
    for size in 8, 4, 2, 1:
        has_piece = builder.icmp_unsigned("!=", builder.and_(room, room.type(size)), room.type(0))
        with builder.if_then(has_piece):
            piece = _pick(builder, vector, vector, list(range(size)))
            place = builder.gep(first, [builder.and_(room, room.type(-2 * size))])
            builder.store(piece, builder.bitcast(place, piece.type.as_pointer()), align=4)
        later = _pick(builder, vector, vector, [lane + size for lane in range(LANES)])
        vector = builder.select(has_piece, later, vector)


def _load(builder: Any, array: Any, *index: Any) -> Any:
    return builder.load(_locate(builder, array, index)[0], align=4)


def _store(builder: Any, vector: Any, array: Any, *index: Any) -> None:
    builder.store(vector, _locate(builder, array, index)[0], align=4)


def _store_first_four(builder: Any, vector: Any, array: Any, *index: Any) -> None:
    four = _pick(builder, vector, vector, [0, 1, 2, 3])
    address = builder.bitcast(_locate(builder, array, index)[0], four.type.as_pointer())
    builder.store(four, address, align=4)


def _load_within(builder: Any, array: Any, *index: Any) -> Any:
    address, room = _locate(builder, array, index)
    result = cgutils.alloca_once(builder, _FLOATS)
    with builder.if_else(builder.icmp_signed(">=", room, room.type(LANES))) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), result)
        with part:
            builder.store(_masked_load(builder, address, room), result)
    return builder.load(result)


def _store_within(builder: Any, vector: Any, array: Any, *index: Any) -> None:
    address, room = _locate(builder, array, index)
    with builder.if_else(builder.icmp_signed(">=", room, room.type(LANES))) as (whole, part):
        with whole:
            builder.store(vector, address, align=4)
        with part:
            _store_in_pieces(builder, vector, address, room)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _lanes_above(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _pick(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    """Shuffle a and b into one vector. In `lanes`, a's are numbered from 0, and then b's."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _across(builder: Any, combine: Callable[..., Any], vector: Any, distances: list[int]) -> Any:
    """Combine each lane with the one at each of these distances, in turn."""
    for distance in distances:
        partners = [lane ^ distance for lane in range(LANES)]
        vector = combine(vector, _pick(builder, vector, vector, partners))
    return vector


def _total(builder: Any, vector: Any) -> Any:
    return builder.extract_element(_across(builder, builder.fadd, vector, [8, 4, 2, 1]), _INT(0))


def _largest(builder: Any, vector: Any) -> Any:
    return _across(builder, partial(_maximum, builder), vector, [8, 4, 2, 1])


def _totals(builder: Any, *vectors: Any) -> Any:
    """It narrows the vectors first, and interleaves them by shuffles that processors do cheaply."""

    def added(x: Any, y: Any, lanes: list[int], distance: int) -> Any:
        partners = [lane + distance for lane in lanes]
        return builder.fadd(_pick(builder, x, y, lanes), _pick(builder, x, y, partners))

    a, b, c, d = (added(x, x, list(range(8)), 8) for x in vectors)
    ab, cd = (added(x, y, [0, 8, 1, 9, 4, 12, 5, 13], 2) for x, y in ((a, b), (c, d)))
    halves = added(ab, cd, [0, 1, 8, 9, 4, 5, 12, 13], 2)
    sums = added(halves, halves, [0, 1, 2, 3], 4)
    return _pick(builder, sums, sums, [lane % 4 for lane in range(LANES)])


def _scatter(builder: Any, vector: Any, array: Any, places: Any, keys: Any, first: Any) -> None:
    # Some processors hold a load back until the addresses of all earlier stores are known. So every
    # place is read before the first store, which is then over twice as fast as a plain loop.
    def element(source: Any, index: Any) -> Any:
        return builder.zext(builder.load(builder.gep(source.data, [index])), first.type)

    lanes = range(LANES)
    targets = [element(places, element(keys, builder.add(first, first.type(i)))) for i in lanes]
    for lane, target in zip(lanes, targets, strict=True):
        builder.store(
            builder.extract_element(vector, _INT(lane)), builder.gep(array.data, [target])
        )


# load(array, i) or load(array, row, i). The array must have a whole vector there.
load = _operation(_VECTOR)(_load)
# store(vector, array, i) or store(vector, array, row, i), likewise.
store = _operation(types.void)(_store)
# The same, but only lanes 0 to 3, which is where `totals` leaves its sums.
store_first_four = _operation(types.void)(_store_first_four)
# `load` and `store` for a row of any length: lanes past its end read as 0, and are not written.
load_within = _operation(_VECTOR)(_load_within)
store_within = _operation(types.void)(_store_within)
# scatter(vector, array, places, keys, i): array[places[keys[i:i + LANES]]] = vector.
scatter = _operation(types.void)(_scatter)
# splat(x): x in every lane.
splat = _operation(_VECTOR)(_repeat)
# maximum(a, b): lane by lane.
maximum = _operation(_VECTOR)(_maximum)
# lanes_above(a, b): a number whose bit i is set if a > b in lane i.
lanes_above = _operation(types.uint64)(_lanes_above)
# sqrt(vector): lane by lane.
sqrt = _operation(_VECTOR)(lambda builder, x: _call(builder, "llvm.sqrt.v16f32", _FLOATS, x))
# total(vector): the sum of the lanes.
total = _operation(types.float32)(_total)
# totals(a, b, c, d): the four vectors' sums, in lanes 0 to 3 and then over again.
totals = _operation(_VECTOR)(_totals)
# largest(vector): the greatest lane, in every lane.
largest = _operation(_VECTOR)(_largest)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _VECTOR if a == b == _VECTOR else None

    type_callable(symbol)(lambda _: typer)
    lower_builtin(symbol, _VectorType, _VectorType)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values)
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
