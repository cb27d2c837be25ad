"""Checks that many kinds make of one field. Those on numbers pass a field that is absent."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.names import NameRule
from pinnace.meta.text import byte_length


def required(field: Field, detail: str = "") -> Errors:
    return () if field.value else (field.required(detail),)


def positive(field: Field) -> Errors:
    if field.value is None or field.value > 0:
        return ()
    return (field.invalid("must be greater than 0"),)


def not_negative(field: Field) -> Errors:
    if field.value is None or field.value >= 0:
        return ()
    return (field.invalid("must be greater than or equal to 0"),)


def between(field: Field, low: int, high: int) -> Errors:
    if field.value is None or low <= field.value <= high:
        return ()
    return (field.invalid(f"must be between {low} and {high}, inclusive"),)


def one_of(field: Field, choices: Collection[str]) -> Errors:
    """An absent field counts as the empty text. The choices are listed in the order given."""
    text = field.value or ""
    return () if text in choices else (field.unsupported(choices, text),)


def named(field: Field, rule: NameRule) -> Errors:
    """An absent field counts as the empty text."""
    text = field.value or ""
    problems = rule(text)
    return [field.invalid(problem, text) for problem in problems] if problems else ()


def required_name(field: Field, rule: NameRule, detail: str = "") -> Errors:
    return named(field, rule) if field.value else (field.required(detail),)


def at_most_bytes(field: Field, limit: int) -> Errors:
    return (field.too_long(limit),) if field.value and byte_length(field.value) > limit else ()


def at_most_items(field: Field, limit: int) -> Errors:
    return (field.too_many(limit),) if len(field) > limit else ()


def immutable(field: Field, old: Any) -> Errors:
    return () if field.value == old else (field.invalid("field is immutable"),)


def distinct(fields: Iterable[Field]) -> Iterator[FieldError]:
    """Reports each field whose value an earlier one had."""
    seen: set[Hashable] = set()
    for field in fields:
        if field.value in seen:
            yield field.duplicate()
        seen.add(field.value)
