"""Compiles the expressions of one validation rule."""

from pinnace.cel import types
from pinnace.cel.errors import CompileError, ConstantError
from pinnace.cel.program import Environment, Program
from pinnace.meta.objects import Object

# By the member that holds the expression: its type, and how each kind of fault is introduced.
_EXPECTED = {
    "rule": (
        types.BOOL,
        "compilation failed",
        "program instantiation failed",
        "cel expression must evaluate to a bool",
    ),
    "messageExpression": (
        types.STRING,
        "messageExpression compilation failed",
        "messageExpression instantiation failed",
        "messageExpression must evaluate to a string",
    ),
}


def compile_expression(rule: Object, member: str, subject: types.Type, stored: bool) -> Program:
    """Raises CompileError."""
    wanted, malformed, unusable, mistyped = _EXPECTED[member]
    old = types.optional_of(subject) if rule.get("optionalOldSelf") else subject
    try:
        program = Environment({"self": subject, "oldSelf": old}, stored).compile(rule[member])
    except CompileError as error:
        raise CompileError(
            f"{unusable if isinstance(error, ConstantError) else malformed}: {error}"
        ) from None
    if program.type is not wanted:
        raise CompileError(mistyped)
    return program
