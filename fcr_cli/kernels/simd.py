"""A vector of 16 int32 or float32 lanes for use in kernels, with `+ - * / & | << >>`.

LLVM lowers it for any processor. Nothing is reordered or fused, so results are the same on all.
`load` and `store` take a flat index into a C-ordered array. Like any indexing in a kernel, they
check bounds only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_INT = ir.IntType(32)


def whole_vectors(count: int) -> int:
    """`count` rounded up to a multiple of the number of lanes."""
    return -(-count // LANES) * LANES


class Vector(types.Type):
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        super().__init__(f"Vector({lane})")


INTS, FLOATS = Vector(types.int32), Vector(types.float32)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.lane).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


def _holding(number: Any) -> Vector:
    return FLOATS if isinstance(number, types.Float) else INTS


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(order))(order))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.lane), _INT(0))
    return _shuffled(builder, first, [0] * LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = signature.args[0]
    given = context.make_array(array)(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, end, given.nitems)
    stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
    return builder.bitcast(builder.gep(given.data, [index]), stored.as_pointer()), stored


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Sixteen elements from `index` on. Narrow integers are widened."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, stored = _address(context, builder, signature, arguments)
        value = builder.load(address, align=1, typ=stored)
        widen = builder.sext if narrow and array.dtype.signed else builder.zext
        return widen(value, ir.VectorType(_INT, LANES)) if narrow else value

    narrow = array.dtype.bitwidth < 32
    return _holding(array.dtype)(array, index), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, stored = _address(context, builder, signature, arguments)
        value = builder.trunc(arguments[2], stored) if array.dtype.bitwidth < 32 else arguments[2]
        builder.store(value, address, align=1)

    return types.void(array, index, _holding(array.dtype)), build


@intrinsic
def splat(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], signature.args[0], signature.return_type)

    return _holding(number)(number), build


@intrinsic
def lane_numbers(_: Any) -> Any:
    return INTS(), lambda *_: ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The place of a number's lowest bit that is set."""
    return number(number), lambda _, builder, __, given: builder.cttz(given[0], cgutils.true_bit)


@intrinsic
def highest_bit(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], cgutils.true_bit)
        return builder.sub(zeros.type(number.bitwidth - 1), zeros)

    return number(number), build


@intrinsic
def failures(_: Any, test: Any) -> Any:
    """A number with a bit set for each lane in which a test does not hold."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fails = builder.icmp_signed(">=", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.zext(builder.bitcast(fails, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(INTS), build


def _unary(given: Vector, result: Vector, emit: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, arguments[0], context.get_value_type(result))

    return intrinsic(lambda _, vector: (result(given), build) if vector == given else None)


def _emit_root(builder: Any, vector: Any, kind: Any) -> Any:
    name, signature = f"llvm.sqrt.v{LANES}f32", ir.FunctionType(kind, [kind])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [vector])


root = _unary(FLOATS, FLOATS, _emit_root)
to_floats = _unary(INTS, FLOATS, lambda builder, vector, kind: builder.sitofp(vector, kind))
to_ints = _unary(FLOATS, INTS, lambda builder, vector, kind: builder.fptosi(vector, kind))
bits = _unary(FLOATS, INTS, lambda builder, vector, kind: builder.bitcast(vector, kind))


def _compare(builder: Any, how: str, first: Any, second: Any) -> Any:
    compare = builder.icmp_signed if first.type.element == _INT else builder.fcmp_ordered
    return compare(how, first, second)


def _emit_larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(_compare(builder, ">", first, second), first, second)


def _emitter(on_ints: str, on_floats: str) -> Callable[..., Any]:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        return getattr(builder, on_ints if first.type.element == _INT else on_floats)(first, second)

    return emit


def _binary(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The second operand may be a number, which stands for that number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        second = _spread(context, builder, arguments[1], signature.args[1], signature.args[0])
        return emit(builder, arguments[0], second)

    return build


@intrinsic
def larger(_: Any, vector: Any, other: Any) -> Any:
    return vector(vector, other), _binary(_emit_larger)


def _test(how: str) -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        return builder.sext(_compare(builder, how, first, second), ir.VectorType(_INT, LANES))

    return intrinsic(lambda _, vector, other: (INTS(vector, other), _binary(emit)))


equal, less = _test("=="), _test("<")  # -1 in the lanes where they hold, else 0


@intrinsic
def choose(_: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        holds = builder.icmp_signed("<", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.select(holds, arguments[1], arguments[2])

    return chosen(INTS, chosen, chosen), build


def _reduction(emit: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for half in (8, 4, 2, 1):
            halves = (list(range(start, start + half)) for start in (0, half))
            vector = emit(builder, *(_shuffled(builder, vector, each) for each in halves))
        return builder.extract_element(vector, _INT(0))

    return intrinsic(lambda _, vector: (vector.lane(vector), build))


largest, total = _reduction(_emit_larger), _reduction(_emitter("add", "fadd"))


def _register(operation: Any, emit: Callable[..., Any]) -> None:
    def result(first: Any, second: Any) -> Any:
        fits = isinstance(first, Vector) and (first == second or isinstance(second, types.Number))
        return first if fits else None

    type_callable(operation)(lambda _: result)
    lower_builtin(operation, Vector, types.Any)(_binary(emit))


for _name, _emit in {
    "add": _emitter("add", "fadd"),
    "sub": _emitter("sub", "fsub"),
    "mul": _emitter("mul", "fmul"),
    "truediv": _emitter("sdiv", "fdiv"),
    "lshift": _emitter("shl", "shl"),
    "rshift": _emitter("ashr", "ashr"),
    "and": _emitter("and_", "and_"),
    "or": _emitter("or_", "or_"),
}.items():
    _register(getattr(operator, f"__{_name}__"), _emit)
    _register(getattr(operator, f"__i{_name}__"), _emit)
