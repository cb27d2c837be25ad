"""Label and field selectors: parsing and matching. Parsers raise ValueError."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pinnace.meta import names
from pinnace.meta.checks import named
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages, quote

_OPERATORS = {"In": "in", "NotIn": "notin", "Exists": "exists", "DoesNotExist": "!"}
_BINARY = {"=": "=", "==": "==", "!=": "!=", "in": "in", "notin": "notin", ">": "gt", "<": "lt"}
_SYMBOLS = {"!=", "==", "=", "!", "(", ")", ",", ">", "<", ""}  # the last is the end of the text
_TOKENS = re.compile(r"!=|==|[=!(),><]|[^=!(),>< \t\r\n]+").findall
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}").fullmatch
_FIELD_TERMS = re.compile(r"(?:\\.?|[^,\\])+", re.DOTALL).findall
_FIELD_TERM = re.compile(r"(.*?)(!=|==|=)(.*)", re.DOTALL).fullmatch


class Requirement(NamedTuple):
    key: str
    operator: str  # =, ==, !=, in, notin, exists, !, gt or lt
    values: frozenset[str] | tuple[str, ...]  # an object's selector is shown with its repeats

    def matches(self, labels: Mapping[str, str]) -> bool:
        value, operator = labels.get(self.key), self.operator
        if operator in ("=", "in", "=="):
            return value in self.values
        if operator in ("!=", "notin"):
            return value not in self.values
        if operator in ("exists", "!"):
            return (value is None) == (operator == "!")
        if value is None or not _INTEGER(value):
            return False
        bound = int(next(iter(self.values)))
        return int(value) > bound if operator == "gt" else int(value) < bound

    def __str__(self) -> str:
        values = ",".join(sorted(self.values))
        if self.operator in ("in", "notin"):
            return f"{self.key} {self.operator} ({values})"
        if self.operator in ("exists", "!"):
            return f"!{self.key}" if self.operator == "!" else self.key
        return self.key + {"gt": ">", "lt": "<"}.get(self.operator, self.operator) + values


@dataclass(frozen=True, slots=True)
class LabelSelector:
    """False when it has no requirement, and so matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> LabelSelector:
        tokens = ["", *reversed(_TOKENS(text))]
        found = []
        while tokens[-1]:
            if tokens[-1] in _SYMBOLS and tokens[-1] != "!":
                raise ValueError(
                    f"found '{tokens[-1]}', expected: !, identifier, or 'end of string'"
                )
            try:
                found.append(_parse_requirement(tokens))
            except ValueError as error:
                raise ValueError(f"unable to parse requirement: {error}") from None
            if tokens[-1] == ",":
                tokens.pop()
                if tokens[-1] in _SYMBOLS and tokens[-1] != "!":
                    raise ValueError(f"found '{tokens[-1]}', expected: identifier after ','")
            elif tokens[-1]:
                raise ValueError(f"found '{tokens[-1]}', expected: ',' or 'end of string'")
        return cls(tuple(sorted(found, key=lambda requirement: requirement.key)))

    @classmethod
    def of(cls, selector: Object) -> LabelSelector:
        """From the form that objects hold: matchLabels and matchExpressions."""
        found = [_checked(k, "=", [v]) for k, v in (selector.get("matchLabels") or {}).items()]
        for expression in selector.get("matchExpressions") or ():
            operator = expression["operator"]
            if operator not in _OPERATORS:
                raise ValueError(f"{quote(operator)} is not a valid label selector operator")
            values = expression.get("values") or []
            checked = _checked(expression["key"], _OPERATORS[operator], values)
            found.append(checked._replace(values=tuple(values)))
        return cls(tuple(sorted(found, key=lambda requirement: requirement.key)))

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 (twice as quick as a generator)
            if not requirement.matches(labels):
                return False
        return True

    def __bool__(self) -> bool:
        return bool(self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


def _parse_requirement(tokens: list[str]) -> Requirement:
    """Takes one requirement off a stack of tokens."""
    negated = tokens[-1] == "!" and bool(tokens.pop())
    if tokens[-1] in _SYMBOLS:
        raise ValueError(f"found '{tokens[-1]}', expected: identifier")
    key = tokens.pop()
    if negated or tokens[-1] in ("", ","):
        return _checked(key, "!" if negated else "exists", [])
    if tokens[-1] not in _BINARY:
        raise ValueError(f"found '{tokens[-1]}', expected: in, notin, =, ==, !=, gt, lt")
    operator = _BINARY[tokens.pop()]
    if operator in ("in", "notin"):
        return _checked(key, operator, _parse_set(tokens))
    if tokens[-1] in ("", ","):
        return _checked(key, operator, [""])
    if tokens[-1] in _SYMBOLS:
        raise ValueError(f"found '{tokens[-1]}', expected: identifier")
    return _checked(key, operator, [tokens.pop()])


def _parse_set(tokens: list[str]) -> list[str]:
    if tokens[-1] != "(":
        raise ValueError(f"found '{tokens[-1]}' expected: '('")
    values = []
    while tokens.pop() != ")":
        values.append("" if tokens[-1] in _SYMBOLS else tokens.pop())
        if tokens[-1] not in (",", ")"):
            raise ValueError(f"found '{tokens[-1]}', expected: ',' or ')'")
    return values


def _checked(key: str, operator: str, values: list[str]) -> Requirement:
    errors = list(named(Field(key, "key"), names.qualified_name))
    given = Field(values, "values")
    if operator in ("in", "notin") and not values:
        errors.append(given.invalid("for 'in', 'notin' operators, values set can't be empty"))
    if operator in ("exists", "!") and values:
        errors.append(given.invalid("values set must be empty for exists and does not exist"))
    for value in given:
        if operator in ("gt", "lt") and not _INTEGER(value.text):
            errors.append(value.invalid("for 'Gt', 'Lt' operators, the value must be an integer"))
        errors += named(value.child((key,), value.text), names.label_value)
    if errors:
        raise ValueError(join_messages(map(str, errors)))
    return Requirement(key, operator, frozenset(values))


class FieldTerm(NamedTuple):
    path: str
    equal: bool
    value: str


@dataclass(frozen=True, slots=True)
class FieldSelector:
    """False when it has no term, and so matches everything."""

    terms: tuple[FieldTerm, ...] = ()

    @classmethod
    def parse(cls, text: str) -> FieldSelector:
        terms = []
        for term in sorted(_FIELD_TERMS(text)):
            if not (parts := _FIELD_TERM(term)):
                raise ValueError(f"invalid selector: '{text}'; can't understand '{term}'")
            path, operator, escaped = parts.groups()
            value = re.sub(r"\\.?|=", _unescape, escaped, flags=re.DOTALL)
            if path or value:
                terms.append(FieldTerm(path, operator != "!=", value))
        return cls(tuple(terms))

    def exactly(self, path: str) -> str | None:
        """The one value that this field must have, if there is one."""
        return next((term.value for term in self.terms if term.path == path and term.equal), None)

    def matches(self, fields: Mapping[str, str]) -> bool:
        return all((fields.get(path, "") == value) == equal for path, equal, value in self.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        return ",".join(
            path + ("=" if equal else "!=") + re.sub(r"[\\,=]", r"\\\g<0>", value)
            for path, equal, value in self.terms
        )


def _unescape(match: re.Match[str]) -> str:
    if match[0] == "=":
        raise ValueError("invalid field selector: unescaped character in value: 61")
    if match[0][1:] not in ("\\", ",", "="):
        raise ValueError(f"invalid field selector: invalid escape sequence: {match[0]}")
    return match[0][1:]
