"""Resource quantities."""

import math
import re
from dataclasses import dataclass, field

from pinnace.cel.errors import EvalError
from pinnace.cel.functions import function, method, orderings, parsers, sign_of
from pinnace.cel.types import BOOL, DOUBLE, INT, QUANTITY
from pinnace.cel.values import MAX_INT, Value
from pinnace.meta.quantity import NANO, parse_quantity

_PARTS = re.compile(r"[+-]?0*([0-9]*)\.?([0-9]*)(.*)")


@dataclass(frozen=True, slots=True)
class Amount(Value):
    TYPE = QUANTITY
    nanos: int
    # Kubernetes goes by how it was written: 2 is an integer, while 2.0, 2000m and 1Ei are not.
    is_fractional: bool = field(default=False, compare=False)

    def is_integer(self) -> bool:
        return not (self.is_fractional or self.nanos % NANO) and abs(self.nanos) <= MAX_INT * NANO

    def as_integer(self) -> int:
        if not self.is_integer():
            raise EvalError("cannot convert value to integer")
        return self.nanos // NANO

    def as_float(self) -> float:
        try:
            return self.nanos / NANO
        except OverflowError:
            return math.inf * sign_of(self.nanos)

    def plus(self, other: "Amount | int", sign: int = 1) -> "Amount":
        other = Amount(other * NANO) if isinstance(other, int) else other
        return Amount(self.nanos + sign * other.nanos, self.is_fractional or other.is_fractional)

    def minus(self, other: "Amount | int") -> "Amount":
        return self.plus(other, -1)


def parse_amount(text: str) -> Amount:
    nanos = parse_quantity(text).nanos
    whole, fraction, suffix = _PARTS.findall(text)[0]
    if suffix.endswith("i"):
        plain = not fraction and len(whole or "0") + 3 * " KMGTPE".index(suffix[0]) <= 14
    else:
        unit = parse_quantity(f"1{suffix}").nanos
        plain = len(whole + fraction) <= 18 and unit >= NANO * 10 ** len(fraction)
    return Amount(nanos, not plain)


OVERLOADS = [
    *parsers("quantity", "isQuantity", QUANTITY, parse_amount),
    *orderings(QUANTITY, lambda one, other: sign_of(one.nanos, other.nanos)),
    function("sign", [QUANTITY], INT, lambda amount: sign_of(amount.nanos)),
    method("isInteger", [QUANTITY], BOOL, Amount.is_integer),
    method("asInteger", [QUANTITY], INT, Amount.as_integer),
    method("asApproximateFloat", [QUANTITY], DOUBLE, Amount.as_float),
    *(method("add", [QUANTITY, other], QUANTITY, Amount.plus) for other in (QUANTITY, INT)),
    *(method("sub", [QUANTITY, other], QUANTITY, Amount.minus) for other in (QUANTITY, INT)),
]
