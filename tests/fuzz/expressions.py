"""Random CEL, well typed or damaged."""

from contextlib import suppress

from pinnace.cel import types
from pinnace.cel.errors import CompileError, CostExceeded, EvalError
from pinnace.cel.program import Environment
from pinnace.cel.values import KeyedList
from tests.cel.expressions import OVERLOADS, Writer
from tests.fuzz.mutation import damaged_text

_VALUES = {
    "s": "text",
    "n": 3,
    "words": KeyedList(["b", "a"], ()),
    "any": {"list": [1, 2.5, None, {"a": []}], "text": "", "none": None},
}
_ENVIRONMENT = Environment(
    {"s": types.STRING, "n": types.INT, "words": types.list_of(types.STRING), "any": types.DYN},
    stored=True,
    bindings=True,
)
_LEAVES = {
    "string": ["s", "any.text", "any.none"],
    "int": ["n", "any.list[0]", "any.list[3]"],
    "list(string)": ["words", "any.list", "any"],
}
_SCRAPS = [
    *("`", "'''", "r'", "b'", r"\u", r"\U00110000", r"\ud800", "0x", "1e", "u", "//", ".?", "[?"),
    *("has(", ".all(", ".map(x,", "cel.bind(x,", ".sortBy(x,", ".transformMapEntry(k,v,", " in "),
]


def expression(random):
    writer = Writer(random, _LEAVES)
    text = writer.write(writer.filled(random.choice(OVERLOADS).result, {}), random.randint(1, 3))
    return damaged_text(text, random, _SCRAPS) if random.random() < 0.5 else text


def run_expression(text):
    try:
        program = _ENVIRONMENT.compile(text)
    except CompileError as error:
        assert str(error)
        raise
    assert program.max_cost(lambda path: len(path) % 3 or None) >= 0
    with suppress(EvalError, CostExceeded):
        program.evaluate(_VALUES)
