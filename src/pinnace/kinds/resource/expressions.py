"""The CEL expressions that select devices. The scheduler runs them; the server only checks them."""

from collections.abc import Sequence

from pinnace.cel.errors import CompileError
from pinnace.cel.program import Environment
from pinnace.cel.types import BOOL, DYN, QUANTITY, STRING, map_of, struct
from pinnace.meta.checks import at_most_bytes
from pinnace.meta.fields import Errors, Field

_EXPRESSION_BYTES = 10 * 1024
_COST_LIMIT = 1_000_000
_DEVICE = struct(
    "kubernetes.DRADevice",
    {
        "driver": STRING,
        "attributes": map_of(STRING, map_of(STRING, DYN)),
        "capacity": map_of(STRING, map_of(STRING, QUANTITY)),
    },
)


def validate_expression(expression: Field, stored: bool) -> Errors:
    if too_long := at_most_bytes(expression, _EXPRESSION_BYTES):
        return too_long
    try:
        program = Environment({"device": _DEVICE}, stored, bindings=True).compile(expression.text)
    except CompileError as error:
        return (expression.invalid(f"compilation failed: {error}"),)
    if program.type is not BOOL and program.type is not DYN:
        found = repr(program.type).replace("dyn", "google.protobuf.Any")
        return (expression.invalid(f"must evaluate to bool or the unknown type, not {found}"),)
    if program.max_cost(_greatest_size) > _COST_LIMIT:
        return (expression.forbidden("too complex, exceeds cost limit"),)
    return ()


def _greatest_size(path: Sequence[str]) -> int | None:
    """What a ResourceSlice's own validation allows there."""
    match path:
        case ["device", "driver"] | ["device", "attributes" | "capacity", "@keys"]:
            return 63
        case ["device", "attributes" | "capacity", *steps] if len(steps) < 2 or steps[1] == "@keys":
            return 32
        case ["device", "attributes", _, _]:
            return 64
    return None
