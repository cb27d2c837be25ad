"""Compiles and evaluates expressions in the Common Expression Language.

environment = Environment({"claims": map_of(STRING, DYN)})
program = environment.compile("claims.sub.startsWith('team:')")  # or CompileError
program.evaluate({"claims": {"sub": "team:a"}})  # or EvalError, CostExceeded
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from pinnace.cel.checker import Checker
from pinnace.cel.compiler import Branch, compile_tree
from pinnace.cel.errors import BudgetExceeded, CompileError, CostExceeded, EvalError
from pinnace.cel.estimate import Sizes, estimate_cost
from pinnace.cel.inference import TypeTooLarge
from pinnace.cel.library.catalog import functions
from pinnace.cel.literals import literal_issues
from pinnace.cel.pacing import Budget
from pinnace.cel.parser import parse
from pinnace.cel.tree import Node
from pinnace.cel.types import Type
from pinnace.cel.values import FUEL
from pinnace.meta.text import byte_length

CALL_LIMIT = 1_000_000  # for one evaluation

_MAX_MESSAGE_BYTES = 5 * 1024
_MAX_REMEMBERED_LENGTH = 2_000
_remembered_parse = lru_cache(maxsize=512)(parse)  # definitions repeat their rules


def one_line(result: Any) -> str:
    """The result of a message expression, or nothing if it is unfit to be a message."""
    text = result.strip() if isinstance(result, str) else ""
    return text if byte_length(text) <= _MAX_MESSAGE_BYTES and "\n" not in text else ""


class Program:
    def __init__(self, tree: Node, variables: frozenset[str]) -> None:
        self.type = tree.type
        self.variables = variables  # those that it reads
        self._tree = tree

    def max_cost(self, sizes: Sizes) -> int:
        """`sizes` gives the greatest length of the string, list or map at a path, if it knows."""
        return estimate_cost(self._tree, sizes)

    @cached_property
    def _compiled(self) -> Branch:
        return compile_tree(self._tree)

    def evaluate(self, variables: Mapping[str, Any], budget: Budget | None = None) -> Any:
        """Values are plain JSON, or those of `pinnace.cel.values`. None of them is changed."""
        limit = CALL_LIMIT if budget is None or budget.left > CALL_LIMIT else budget.left
        frame = {**variables, FUEL: limit}
        try:
            run, cost = self._compiled
            frame[FUEL] -= cost
            result = run(frame)
        except KeyError as error:
            raise EvalError(f"no such attribute(s): {error.args[0]}") from None
        except RecursionError:
            raise EvalError("value is nested too deeply") from None
        finally:
            left = frame[FUEL]
            if budget is not None:
                budget.left -= limit - left if left >= 0 else limit + 1
                if budget.left < 0:
                    raise BudgetExceeded from None
        if left < 0:
            raise CostExceeded
        return result


@dataclass(frozen=True)
class Environment:
    variables: Mapping[str, Type]
    # A release reads the libraries that the next one will let people write: here, the list
    # extensions. Set this for expressions that are already stored, or that come from a file.
    stored: bool = False
    bindings: bool = False  # whether there is cel.bind

    def compile(self, source: str) -> Program:
        macros = frozenset(["sortBy"] * self.stored + ["bind"] * self.bindings)
        checker = Checker(self.variables, functions(self.stored))
        try:
            read = _remembered_parse if len(source) <= _MAX_REMEMBERED_LENGTH else parse
            tree = checker.check(read(source, macros))
        except (RecursionError, TypeTooLarge):
            raise CompileError.at(source, [(-1, "max recursion depth exceeded")]) from None
        if issues := checker.issues or list(literal_issues(tree)):
            raise CompileError.at(source, issues)
        return Program(tree, frozenset(checker.used))
