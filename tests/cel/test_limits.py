"""Whatever an expression does, it stops at its limit. Without one, each of these runs for hours."""

import pytest

from pinnace.cel import types
from pinnace.cel.errors import BudgetExceeded, CompileError, CostExceeded, EvalError
from pinnace.cel.pacing import Budget
from pinnace.cel.program import Environment

ENVIRONMENT = Environment(dict.fromkeys(["many", "text", "deep"], types.DYN), True, True)
VALUES = {"many": list(range(100_000)), "text": "a" * 1_000_000}


def doubled(start, step):
    """Binds x to `start`, then to `step` of itself, sixty times."""
    return lambda last: f"cel.bind(x, {start}, " + f"cel.bind(x, {step}, " * 60 + last + ")" * 61


SHARED = doubled("dyn([1])", "dyn([x, x])")
RUNAWAYS = {
    "loops": "many.all(a, many.all(b, true))",
    "loops that fail": "many.exists(a, many.exists(b, b.absent))",
    "free terms": "many.all(a, " + " && ".join(["true"] * 5000) + ")",
    "filters": "many.map(a, many.filter(b, false))",
    "a string that doubles": doubled("'a'", "x + x")("x"),
    "a list that doubles": doubled("[1]", "x + x")("x"),
    "equality of shared parts": SHARED("x == x"),
    "membership of shared parts": SHARED("x in [x]"),
    "printing shared parts": SHARED("'%s'.format([x])"),
    "flattening shared parts": SHARED("x.flatten(100)"),
    "replace": "text.replace('a', text)",
    "join": "many.map(a, a < 9000, '').join(text)",
    "range": "lists.range(9223372036854775807)",
    "comparing strings": "cel.bind(copy, text + '', many.all(a, text == copy))",
    "sets": "sets.intersects(many, many)",
    "a long program": "text.matches('(a{1000}){1}b|(.{999})c|[ab]{998}d')",
    "searches that rescan": "text.substring(800000).findAll('a*b|a')",
    "new patterns": "many.all(a, !'b'.matches('\\\\pL{9}' + string(a)))",
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_is_stopped(name):
    with pytest.raises(CostExceeded):
        ENVIRONMENT.compile(RUNAWAYS[name]).evaluate(VALUES, Budget(300_000))


def test_one_evaluation_has_a_limit_of_its_own():
    budget = Budget()
    with pytest.raises(CostExceeded, match="actual cost limit exceeded"):
        ENVIRONMENT.compile(RUNAWAYS["loops"]).evaluate(VALUES, budget)
    assert budget.left == 9_000_000 - 1


def test_a_pattern_that_backtracks_elsewhere_is_linear():
    program = ENVIRONMENT.compile("text.matches('^(a+)+$')")
    assert program.evaluate({"text": "a" * 100_000 + "b"}) is False


def test_evaluations_share_a_budget():
    program, budget = ENVIRONMENT.compile("many.all(a, a >= 0)"), Budget(1000)
    assert program.evaluate({"many": [1] * 100}, budget) is True
    assert budget.left == 1000 - (2 + 5 * 100)
    with pytest.raises(BudgetExceeded):
        program.evaluate({"many": [1] * 100}, budget)


TOO_DEEP = {
    "parentheses": "(" * 30_000 + "1" + ")" * 30_000,
    "lists": "[" * 30_000,
    "sums": "1" + " + 1" * 20_000,
    "fields": "deep" + ".a" * 30_000,
    "choices": "true ? 1 : " * 5000 + "1",
    "types": "[1]" + ".map(a, {a: a})" * 100,
    "length": "'" + "a" * 100_000 + "'",
}


@pytest.mark.parametrize("name", TOO_DEEP)
def test_what_is_too_deep_or_long_is_refused(name):
    with pytest.raises(CompileError, match=r"recursion|exceeds limit"):
        ENVIRONMENT.compile(TOO_DEEP[name])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(" * 99 + "1" + ")" * 99, 1),
        ("size([" * 49 + "1" + "])" * 49, 1),
        ("deep" + " + 1" * 250, 250),
        (" || ".join(["deep == 1"] * 5000), False),
        ("!" * 50_001 + "true", False),
    ],
    ids=["parentheses", "calls", "sums", "terms", "negations"],
)
def test_what_is_within_the_limits_runs(text, value):
    program = ENVIRONMENT.compile(text)
    assert program.max_cost(lambda _: 1) >= 0
    assert program.evaluate({"deep": 0}) == value


def test_a_value_too_deep_to_compare_is_an_error():
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(EvalError, match="nested too deeply"):
        ENVIRONMENT.compile("deep == deep").evaluate({"deep": deep})


def test_a_map_never_loses_a_key_to_one_that_python_finds_equal():
    with pytest.raises(EvalError, match="both true and 1"):
        Environment({}).compile("{dyn(1): 'a', dyn(true): 'b'}").evaluate({})
