"""No text and no value makes the engine fail in a way that it has not planned for."""

import os
from contextlib import suppress
from random import Random

from pinnace.cel import types
from pinnace.cel.errors import CompileError, CostExceeded, EvalError
from pinnace.cel.program import Environment
from pinnace.cel.values import KeyedList
from tests.cel.expressions import OVERLOADS, Writer

ROUNDS = int(os.environ.get("PINNACE_FUZZ_ROUNDS", 1500))
VALUES = {
    "s": "text",
    "n": 3,
    "words": KeyedList(["b", "a"], ()),
    "any": {"list": [1, 2.5, None, {"a": []}], "text": "", "none": None},
}
ENVIRONMENT = Environment(
    {"s": types.STRING, "n": types.INT, "words": types.list_of(types.STRING), "any": types.DYN},
    stored=True,
    bindings=True,
)
LEAVES = {
    "string": ["s", "any.text", "any.none"],
    "int": ["n", "any.list[0]", "any.list[3]"],
    "list(string)": ["words", "any.list", "any"],
}
SCRAPS = [
    *"()[]{}?:.,'\"`\\-!<=&|%\n\0é𝄞 ",
    *(
        "'''",
        "r'",
        "b'",
        r"\u",
        r"\U00110000",
        r"\ud800",
        "0x",
        "1e",
        "u",
        "//",
        ".?",
        "[?",
        " in ",
    ),
    *("has(", ".all(", ".map(x,", "cel.bind(x,", ".sortBy(x,", ".transformMapEntry(k,v,", "null"),
]


def attempt(text):
    """Whether it compiled."""
    try:
        with suppress(EvalError, CostExceeded):
            program = ENVIRONMENT.compile(text)
            assert program.max_cost(lambda path: len(path) % 3 or None) >= 0
            program.evaluate(VALUES)
    except CompileError as error:
        assert str(error)
        return False
    except Exception as error:
        raise AssertionError(text) from error
    return True


def expression(random):
    writer = Writer(random, LEAVES)
    return writer.write(writer.filled(random.choice(OVERLOADS).result, {}), random.randint(1, 3))


def test_random_expressions_give_a_value_or_a_planned_error():
    random = Random(1)
    compiled = sum(attempt(expression(random)) for _ in range(ROUNDS))
    assert compiled > ROUNDS / 2


def test_damaged_expressions_are_refused_cleanly():
    random, refused = Random(2), 0
    for _ in range(ROUNDS // 3):
        whole = expression(random)
        for _ in range(12):
            text = whole
            for _ in range(random.randint(1, 3)):
                at = random.randint(0, len(text))
                scrap = random.choice([*SCRAPS, "", text[at // 2 : at]])
                text = text[:at] + scrap + text[at + random.choice([0, 1, 4, 1000]) :]
            refused += not attempt(text)
    assert refused > ROUNDS
