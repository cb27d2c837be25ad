"""Compiles a schema into the checks that a value of each JSON type must pass."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import NoneType
from typing import Any

from pinnace.cel.library.regex import compile_pattern
from pinnace.cel.pacing import QUICK_COST, Budget, Costly
from pinnace.crds.embedded import check_embedded
from pinnace.crds.formats import format_test
from pinnace.crds.places import EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE
from pinnace.crds.problems import Problem, Sort, Step, cut_short, key_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import quote, show
from pinnace.patch.wording import go_value

Check = Callable[[Any], list[Problem] | None]
Checks = dict[type, list[Check]]  # by the type of the value, so that most values need no call

_TYPE_NAMES = {
    NoneType: "null", bool: "boolean", int: "integer", float: "number", str: "string",
    list: "array", dict: "object",
}  # fmt: skip
_PRESENT = [kind for kind in _TYPE_NAMES if kind is not NoneType]
_NO_CHECKS: Checks = {kind: [] for kind in _TYPE_NAMES}
_LARGEST_EXACT = 2**53 - 1
_MOST_PROBLEMS = 10_000  # kept for one list or map, until ratcheting has forgiven what it may
_pattern_budget: ContextVar[Budget] = ContextVar("pattern_budget")


def judge(checks: Checks, value: Any, quickly: bool = False) -> list[Problem]:
    """With `quickly` it raises Costly rather than spend more than a moment on patterns."""
    _pattern_budget.set(Budget(QUICK_COST) if quickly else Budget())
    try:
        return _run(checks, value)
    except Costly:
        if quickly:
            raise
        return _given_up("patterns to match within the cost budget")


def _given_up(why: str) -> list[Problem]:
    return _failure(lambda field: cut_short(field, why))


def _run(checks: Checks, value: Any) -> list[Problem]:
    return [problem for check in checks[type(value)] for problem in check(value) or ()]


def compile_checks(schema: Object) -> Checks:
    checks: Checks = {kind: [] for kind in _TYPE_NAMES}
    for kind, check in _type_checks(schema):
        checks[kind].append(check)
    for check in _junctor_checks(schema):
        for kind in _PRESENT:
            checks[kind].append(check)
    checks[str] += _string_checks(schema)
    checks[int] += _number_checks(schema, int)
    checks[float] += _number_checks(schema, float)
    checks[list] += _list_checks(schema)
    if "enum" in schema:
        for kind, some in checks.items():
            some.append(_enum_check(schema["enum"], kind))
    checks[dict] += _object_checks(schema)
    return checks


def _failure(make: Callable[[Field], FieldError], sort: Sort = Sort.VALUE) -> list[Problem]:
    return [Problem(lambda field, _: [make(field)], sort)]


def _should(value: Any, demand: str) -> list[Problem]:
    def describe(field: Field, name: str) -> list[FieldError]:
        shown = quote(value) if type(value) is str else go_value(value)
        message = f"Invalid value: {shown}: {name} in body should {demand}"
        return [field.invalid("")._replace(message=message)]

    return [Problem(describe)]


def _mistyped(expected: str, found: str) -> list[Problem]:
    detail = f"in body must be of type {expected}: {quote(found)}"
    return [Problem(lambda field, name: [field.wrong_type(f"{name} {detail}", found)])]


def _inside(step: Step, problems: list[Problem]) -> list[Problem]:
    for problem in problems:
        problem.steps.append(step)
    return problems


def _type_checks(schema: Object) -> Iterator[tuple[type, Check]]:
    declared = "integer,string" if INT_OR_STRING in schema else schema.get("type", "")
    form = schema["format"] if format_test(schema.get("format", "")) else ""
    numeric = "integer" in declared or declared == "number"

    def check(value: Any) -> list[Problem] | None:
        kind = type(value)
        if kind is float and "integer" in declared and _is_whole(value):
            return None
        if form and kind not in (str, list, NoneType):
            return _mistyped(form, {int: "int64", float: "float64"}.get(kind, ""))
        return _mistyped(declared, _TYPE_NAMES[kind])

    for kind, name in _TYPE_NAMES.items():
        if kind is NoneType:
            fits = not declared or "nullable" in schema
        elif form and not numeric and kind in (str, list):
            fits = True
        else:
            fits = name in declared or (kind is int and numeric) or not (declared or form)
        if not fits:
            yield kind, check


def _is_whole(number: float) -> bool:
    return abs(number) <= _LARGEST_EXACT and math.isclose(number, round(number), rel_tol=2e-9)


def _enum_check(choices: list[Any], kind: type) -> Check:
    alike = (int, float) if kind in (int, float) else (kind,)
    allowed = [choice for choice in choices if type(choice) in alike and choice is not None]
    pool = frozenset(allowed) if kind is str else allowed

    def check(value: Any) -> list[Problem] | None:
        if value in pool:
            return None
        spelt = (choice if type(choice) is str else show(choice) for choice in choices)
        return _failure(lambda field: field.unsupported(spelt, value))

    return check


def _matches(source: str, text: str) -> bool:
    pattern, budget = compile_pattern(source), _pattern_budget.get()
    budget.left -= pattern.cost(text)
    if budget.left < 0:
        raise Costly
    return pattern.matches(text)


def _string_checks(schema: Object) -> Iterator[Check]:
    longest, shortest = schema.get("maxLength", math.inf), schema.get("minLength", 0)
    pattern, form = schema.get("pattern"), schema.get("format", "")

    def check(text: str) -> list[Problem] | None:
        if len(text) > longest:
            return _failure(lambda field: field.too_long(longest))
        if len(text) < shortest:
            return _should(text, f"be at least {shortest} chars long")
        if pattern and not _matches(pattern, text):
            return _should(text, f"match '{pattern}'")
        return None

    if pattern or shortest or longest != math.inf:
        yield check
    if test := format_test(form):
        yield lambda text: None if test(text) else _mistyped(form, text)


def _number_checks(schema: Object, kind: type) -> Iterator[Check]:
    """For an integer, the schema's numbers are cut to integers too."""

    def bound(keyword: str, exclusive: str, within: Callable[[Any, Any], bool], side: str) -> Check:
        limit, strict = kind(schema[keyword]), exclusive in schema
        demand = f"be {side} than {'' if strict else 'or equal to '}{go_value(limit)}"
        return lambda n: (
            None if within(n, limit) or (n == limit and not strict) else _should(n, demand)
        )

    if "multipleOf" in schema:
        yield _multiple_check(kind(schema["multipleOf"]))
    if "minimum" in schema:
        yield bound("minimum", "exclusiveMinimum", operator.gt, "greater")
    if "maximum" in schema:
        yield bound("maximum", "exclusiveMaximum", operator.lt, "less")


def _multiple_check(factor: float) -> Check:
    def not_positive(field: Field, name: str) -> list[FieldError]:
        detail = f"factor MultipleOf declared for {name} must be positive: {go_value(factor)}"
        return [field.invalid(detail, factor)]

    def check(number: float) -> list[Problem] | None:
        if factor <= 0:
            return [Problem(not_positive)]
        if number % factor == 0 if type(number) is int else _is_whole(number / factor):
            return None
        return _should(number, f"be a multiple of {go_value(factor)}")

    return check


def _size_checks(schema: Object, what: str) -> Iterator[Check]:
    least, most = schema.get(f"min{what}", 0), schema.get(f"max{what}", math.inf)

    def check(value: Any) -> list[Problem] | None:
        if len(value) < least:
            return _should(len(value), f"have at least {least} {what.lower()}")
        if len(value) > most:
            return _failure(lambda field: field.too_many(most, len(value)))
        return None

    if least or most != math.inf:
        yield check


def _list_checks(schema: Object) -> Iterator[Check]:
    def each_item(items: list[Any]) -> list[Problem]:
        found = []
        for index, item in enumerate(items):
            for check in checks[type(item)]:
                if problems := check(item):
                    found += _inside(index, problems)
                    if len(found) > _MOST_PROBLEMS:
                        return found + _given_up("errors")
        return found

    if "items" in schema:
        checks = compile_checks(schema["items"])
        yield each_item
    yield from _size_checks(schema, "Items")
    if schema.get(LIST_TYPE) == "set":
        yield _duplicates
    elif schema.get(LIST_TYPE) == "map":
        yield lambda items: _keyed_duplicates(items, schema[LIST_KEYS])


def _keyed_duplicates(items: list[Any], keys: list[str]) -> list[Problem] | None:
    for index, item in enumerate(items):
        if type(item) not in (dict, NoneType):
            detail = "must be an object for an array of list-type map"
            failure = _failure(operator.methodcaller("invalid", detail, item), Sort.LIST)
            return _inside(index, failure)
    return _duplicates([key_of(item, keys) for item in items]) if len(items) > 1 else None


def _duplicates(items: list[Any]) -> list[Problem]:
    """Each value that is repeated, at its second place."""
    found: list[Problem] = []
    seen: dict[str, int] = {}
    for index, item in enumerate(items):
        identity = repr(item)
        seen[identity] = seen.get(identity, 0) + 1
        if seen[identity] == 2 and len(found) < _MOST_PROBLEMS:
            found += _inside(index, _failure(operator.methodcaller("duplicate", item), Sort.LIST))
    return found


class _Members(dict[str, Checks]):
    """A member's checks are compiled when an object first has it: most of a schema never is."""

    def __init__(self, schema: Object) -> None:
        self.declared = schema.get("properties", {})
        others = schema.get("additionalProperties")
        self._others = compile_checks(others) if type(others) is dict else _NO_CHECKS

    def __missing__(self, name: str) -> Checks:
        if name not in self.declared:
            return self._others
        checks = self[name] = compile_checks(self.declared[name])
        return checks


def _object_checks(schema: Object) -> Iterator[Check]:
    members, required = _Members(schema), schema.get("required", ())

    def each_member(value: Object) -> list[Problem]:
        found = []
        for name, member in value.items():
            for check in members[name][type(member)]:
                if problems := check(member):
                    found += _inside(name if name in members.declared else (name,), problems)
                    if len(found) > _MOST_PROBLEMS and name not in members.declared:
                        return found + _given_up("errors")
        for name in required:
            if name not in value:
                found += _missing(name)
        return found

    def unexpected(value: Object) -> list[Problem]:
        names = [name for name in value if name not in members.declared]
        return list(map(_unexpected, names[:_MOST_PROBLEMS]))

    yield from _size_checks(schema, "Properties")
    if schema.get("additionalProperties") is False:
        yield unexpected
    if not schema.keys().isdisjoint(("properties", "additionalProperties", "required")):
        yield each_member
    if EMBEDDED in schema:
        yield check_embedded


def _missing(name: str) -> list[Problem]:
    return _failure(lambda field: field.child(name).required())


def _unexpected(key: str) -> Problem:
    detail = f"{key} in body is a forbidden property"
    return Problem(lambda field, name: [field.invalid(f"{name}.{detail}", key)])


def _junctor_failure(demand: str) -> Problem:
    def describe(root: Field, name: str) -> list[FieldError]:
        return [root.invalid(f"{quote(name)} must {demand}", "")]

    return Problem(describe, of_junctor=True)


def _junctor_checks(schema: Object) -> Iterator[Check]:
    if "anyOf" in schema:
        yield _choice_check(schema["anyOf"], only_one=False)
    if "oneOf" in schema:
        yield _choice_check(schema["oneOf"], only_one=True)
    if "allOf" in schema:
        yield _all_check([compile_checks(branch) for branch in schema["allOf"]])
    if "not" in schema:
        unwanted, demand = compile_checks(schema["not"]), "not validate the schema (not)"
        yield lambda value: None if _run(unwanted, value) else [_junctor_failure(demand)]


def _all_check(branches: list[Checks]) -> Check:
    def check(value: Any) -> list[Problem] | None:
        results = [_run(branch, value) for branch in branches]
        if not any(results):
            return None
        none = ". None validated" if all(results) else ""
        failure = _junctor_failure(f"validate all the schemas (allOf){none}")
        failure.branches = [[problem for found in results for problem in found]]
        return [failure]

    return check


def _choice_check(schemas: list[Object], only_one: bool) -> Check:
    branches = [compile_checks(schema) for schema in schemas]

    def check(value: Any) -> list[Problem] | None:
        if not only_one and any(not branch[type(value)] for branch in branches):
            return None
        results = [_run(branch, value) for branch in branches]
        passed = results.count([])
        if passed == 1 or (passed and not only_one):
            return None
        found = f"Found {passed} valid alternatives" if passed else "Found none valid"
        one = f"one and only one schema (oneOf). {found}"
        failure = _junctor_failure(f"validate {one if only_one else 'at least one schema (anyOf)'}")
        if not passed:
            order = sorted(range(len(results)), key=lambda n: -_effort(schemas[n], value))
            failure.branches = [results[n] for n in order]
        return [failure]

    return check


def _effort(schema: Object, value: Any) -> int:
    """How many tests of a branch a value meets with. The busiest branch is the nearest miss."""
    if value is None:
        return 1
    effort = 5 + (type(value) in (int, float, list))
    if format_test(schema.get("format", "")):
        effort += 2 + (type(value) is str)
    elif "type" in schema:
        effort += 1 + (schema["type"] == _TYPE_NAMES[type(value)])
    if type(value) is dict:
        members = schema.get("properties", {}).items()
        effort += sum(_effort(inner, value[name]) for name, inner in members if name in value)
    elif type(value) is list and "items" in schema:
        effort += sum(_effort(schema["items"], item) for item in value)
    effort += sum(_effort(branch, value) for branch in schema.get("allOf", ()))
    for keyword in ("anyOf", "oneOf"):
        effort += max((_effort(branch, value) for branch in schema.get(keyword, ())), default=0)
    return effort
