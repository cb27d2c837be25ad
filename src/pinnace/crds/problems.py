"""What a schema finds wrong with a value, and which of it an update is forgiven."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import Any

from pinnace.crds.places import LIST_KEYS, LIST_TYPE
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object

Step = str | int | tuple[str]  # a declared member, an index, or a map's key

_MOST_REPORTED = 500  # or an answer could be thousands of times the size of its request


class Sort(Enum):
    """The real server finds each sort in a pass of its own, with its own way to forgive."""

    VALUE = auto()  # against a keyword
    RESOURCE = auto()  # in an embedded resource's kind or metadata
    LIST = auto()  # a duplicate in a set or keyed list


@dataclass(slots=True)
class Problem:
    """Found without knowing where: each caller on the way out adds its step."""

    # Given the field and its name as the message spells it.
    describe: Callable[[Field, str], Errors]
    sort: Sort = Sort.VALUE
    steps: list[Step] = field(default_factory=list)  # innermost first
    of_junctor: bool = False  # reported at the root, with the path in its message
    # Of a failed anyOf or oneOf: what each branch found, with the nearest miss first.
    branches: list[list[Problem]] = field(default_factory=list)


def report(problems: list[Problem], sort: Sort, root: Field) -> list[FieldError]:
    chosen = [problem for problem in problems if problem.sort is sort]
    errors = list(islice(_errors(chosen, root, []), _MOST_REPORTED + 1))
    if len(errors) > _MOST_REPORTED:
        errors[-1] = cut_short(root, "errors")
    return list(dict.fromkeys(errors))


def cut_short(field: Field, why: str) -> FieldError:
    """Its reason is one that keeps the rules from running on values that were never checked."""
    message = f"Too many: {why}, no further values will be checked"
    return field.too_many(0, 0)._replace(message=message)


def _errors(problems: list[Problem], root: Field, above: list[Step]) -> Iterator[FieldError]:
    for problem in problems:
        steps = above + problem.steps[::-1]
        by_keyword = problem.sort is Sort.VALUE
        where = Field(None) if by_keyword else root
        for step in steps:
            where = where.child(step[0] if by_keyword and isinstance(step, tuple) else step)
        name = where.path
        if by_keyword:
            where = root.child(name) if name and not problem.of_junctor else root
        yield from problem.describe(where, name)
        if problem.branches:
            yield from _errors(problem.branches[0], root, steps)


def unforgiven(problems: list[Problem], schema: Object, new: Any, old: Any) -> list[Problem]:
    """Ratcheting: a value that an update leaves as it was may stay invalid."""
    return _Ratchet().unforgiven(problems, (schema, new, old))


_Pair = tuple[Object, Any, Any]  # a schema, with the new and the old value there


class _Ratchet:
    """Remembers its comparisons, so that many problems in one large value stay cheap."""

    def __init__(self) -> None:
        self._unchanged: dict[tuple[int, int], bool] = {}
        self._indexes: dict[int, dict[str, Any]] = {}

    def unforgiven(self, problems: list[Problem], top: _Pair) -> list[Problem]:
        return [p for p in problems if p.sort is not Sort.VALUE or not self._forgives(p, top)]

    def _forgives(self, problem: Problem, top: _Pair) -> bool:
        pair: _Pair | None = top
        steps = problem.steps.copy()
        while pair and not self._is_unchanged(pair):
            if not steps:
                problem.branches = [self.unforgiven(found, pair) for found in problem.branches]
                return not all(problem.branches)
            step = steps.pop()
            pair = self._child(pair, step[0] if isinstance(step, tuple) else step)
        return pair is not None

    def _child(self, pair: _Pair, step: str | int) -> _Pair | None:
        """None where nothing in the old value corresponds."""
        schema, new, old = pair
        if type(old) is not type(new):
            return None
        if isinstance(step, str):
            inner = schema.get("properties", {}).get(step, schema.get("additionalProperties"))
            return (inner, new[step], old[step]) if step in old and type(inner) is dict else None
        if schema.get(LIST_TYPE) != "map":
            return None
        keys = schema[LIST_KEYS]
        if id(old) not in self._indexes:
            self._indexes[id(old)] = {repr(key_of(item, keys)): item for item in reversed(old)}
        former = self._indexes[id(old)].get(repr(key_of(new[step], keys)))
        return None if former is None else (schema["items"], new[step], former)

    def _is_unchanged(self, pair: _Pair) -> bool:
        schema, new, old = pair
        if type(new) is not type(old):
            return False
        if type(new) is not dict and (type(new) is not list or schema.get(LIST_TYPE) != "map"):
            return bool(new == old)
        if (id(new), id(old)) not in self._unchanged:
            children = (
                self._child(pair, s) for s in (new if type(new) is dict else range(len(new)))
            )
            same = len(new) == len(old) and all(c and self._is_unchanged(c) for c in children)
            self._unchanged[id(new), id(old)] = same
        return self._unchanged[id(new), id(old)]


def key_of(item: Any, keys: list[str]) -> Object:
    """What identifies an item of a keyed list."""
    return {key: item[key] for key in sorted(keys) if key in item} if type(item) is dict else {}
