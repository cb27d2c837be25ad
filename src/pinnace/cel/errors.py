"""The ways in which an expression fails."""

from collections.abc import Iterable

_MAX_SHOWN_ISSUES = 100
_MAX_SHOWN_LINE = 16_384

Issue = tuple[int, str]  # where in the source (-1 for nowhere), and what


class CompileError(Exception):
    """The text is not an expression that can be run."""

    @classmethod
    def at(cls, source: str, issues: Iterable[Issue]) -> "CompileError":
        ordered = sorted(issues, key=lambda issue: issue[0])[:_MAX_SHOWN_ISSUES]
        return cls("\n".join(_point_at(source, *issue) for issue in ordered))


class ConstantError(CompileError):
    """The expression is well typed, but a constant in it is unusable."""


class EvalError(Exception):
    """An evaluation has no value. `||`, `&&`, `all` and `exists` may still find an answer."""


class CostExceeded(Exception):
    """An evaluation passed its cost limit. Nothing inside an expression absorbs this."""

    def __str__(self) -> str:
        return "operation cancelled: actual cost limit exceeded"


class BudgetExceeded(CostExceeded):
    """The evaluations that share a budget have used it up."""

    def __str__(self) -> str:
        return (
            "validation failed due to running out of cost budget, "
            "no further validation rules will be run"
        )


def no_overload() -> EvalError:
    return EvalError("no such overload")


def _point_at(source: str, offset: int, message: str) -> str:
    if offset < 0:
        return f"ERROR: <input>:-1:0: {message}"
    start = source.rfind("\n", 0, offset) + 1
    row, column = source.count("\n", 0, start) + 1, offset - start
    heading = f"ERROR: <input>:{row}:{column + 1}: {message}"
    line = source[start:].partition("\n")[0].replace("\t", " ")
    if not source or len(line) > _MAX_SHOWN_LINE:
        return heading
    dots = "".join("." if char.isascii() else "\uff0e" for char in line[:column])
    caret = "^" if line[column : column + 1].isascii() else "\uff3e"
    return f"{heading}\n | {line}\n | {dots}{caret}"
