"""Users' regular expressions, which run in linear time on RE2."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from time import thread_time
from typing import Any

from pinnace.cel.errors import EvalError, no_overload
from pinnace.cel.functions import Operand, function, method
from pinnace.cel.types import BOOL, INT, STRING, list_of
from pinnace.cel.values import Frame, Step, charge, scan_cost

_COST_PER_SECOND = 1_000_000  # for work that sizes do not bound: compiling, and repeated searches
_MAX_MEMORY = 2 << 20  # for each pattern, with the states that matching adds
_GO_WORDING = {
    "missing )": "missing closing )",
    "missing ]": "missing closing ]",
    "invalid perl operator": "invalid or unsupported Perl syntax",
    "no argument for repetition operator": "missing argument to repetition operator",
    "bad repetition operator": "invalid nested repetition operator",
    "invalid repetition size": "invalid repeat count",
    "trailing \\": "trailing backslash at end of expression",
}


class Pattern:
    def __init__(self, text: str) -> None:
        import re2

        self._text = text
        self._options = re2.Options()
        self._options.log_errors = False
        self._options.never_capture = True
        self._options.max_mem = _MAX_MEMORY
        try:
            self._regexp = re2.compile(text, self._options)
        except re2.error as error:
            problem, _, where = error.args[0].decode(errors="replace").partition(": ")
            problem = _GO_WORDING.get(problem, problem)
            raise EvalError(f"error parsing regexp: {problem}: `{where}`") from None
        # Counted repeats make a short pattern a long program, and each step may run all of it.
        self._weight: int = max((len(text) + 3) // 4, self._regexp.programsize // 40, 1)

    @cached_property
    def _search(self) -> Any:
        """A set of one pattern builds no match object, which makes it several times quicker."""
        import re2

        patterns = re2.Set.SearchSet(self._options)
        try:
            patterns.Add(self._text)
            patterns.Compile()
        except re2.error:  # a set needs room for a DFA, and this pattern leaves none
            return self._regexp.search
        return patterns.Match

    def cost(self, text: str) -> int:
        return (len(text) + 10) // 10 * self._weight

    def matches(self, text: str) -> bool:
        return self._search(text) is not None

    def occurrences(self, text: str) -> Iterator[str]:
        end = -1
        for match in self._regexp.finditer(text):
            if match.end() != end:  # Go leaves out an empty match just after another
                yield match[0]
            end = match.end()


compile_pattern = lru_cache(maxsize=512)(Pattern)


def _charge_since(frame: Frame, started: float) -> float:
    now = thread_time()
    charge(frame, int((now - started) * _COST_PER_SECOND))
    return now


def _prepared(frame: Frame, text: str, source: str) -> Pattern:
    charge(frame, len(source) // 4)
    started = thread_time()
    try:
        pattern = compile_pattern(source)
    finally:
        _charge_since(frame, started)
    charge(frame, pattern.cost(text))
    return pattern


def _matches(frame: Frame, text: str, source: str) -> bool:
    return _prepared(frame, text, source).matches(text)


def constant_matcher(operand: Step, source: str) -> Step:
    pattern = compile_pattern(source)

    def run(frame: Frame) -> bool:
        text = operand(frame)
        if type(text) is not str:
            raise no_overload()
        charge(frame, pattern.cost(text))
        return pattern.matches(text)

    return run


def _find_all(frame: Frame, text: str, source: str, limit: int = -1) -> list[str]:
    try:
        pattern = _prepared(frame, text, source)
    except EvalError as error:
        raise EvalError(f"Illegal regex: {error}") from None
    found, started = [], thread_time()
    for match in islice(pattern.occurrences(text), None if limit < 0 else limit):
        found.append(match)
        started = _charge_since(frame, started)
    return found


def _find(frame: Frame, text: str, source: str) -> str:
    return "".join(_find_all(frame, text, source, 1))


def _estimate(text: Operand, pattern: Operand, *_: Operand) -> tuple[int, int]:
    return scan_cost(text.size + 1) * ((pattern.size + 3) // 4), text.size


_SEARCH: dict[str, Any] = {"metered": True, "estimate": _estimate}

OVERLOADS = [
    function("matches", [STRING, STRING], BOOL, _matches, metered=True),
    method(
        "matches",
        [STRING, STRING],
        BOOL,
        _matches,
        metered=True,
        estimate=lambda text, pattern: (_estimate(text, pattern)[0], None),
    ),
    method("find", [STRING, STRING], STRING, _find, **_SEARCH),
    method("findAll", [STRING, STRING], list_of(STRING), _find_all, **_SEARCH),
    method("findAll", [STRING, STRING, INT], list_of(STRING), _find_all, **_SEARCH),
]
