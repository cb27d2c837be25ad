"""The selectors in an access review: each is raw text, or a list of requirements."""

import re
from collections.abc import Iterator

from pinnace.meta.checks import required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object
from pinnace.meta.selectors import FieldSelector, LabelSelector

_FIELD_OPERATORS = {"In": "=", "NotIn": "!="}


def validate_selector_attributes(attributes: Field) -> Iterator[FieldError]:
    for member in ("fieldSelector", "labelSelector"):
        selector = attributes[member]
        raw, requirements = selector["rawSelector"], selector["requirements"]
        if raw and requirements:
            yield raw.invalid("may not specified at the same time as requirements")
        if selector.present and not raw and not requirements:
            yield requirements.required(
                f"when {selector.path} is specified, requirements or rawSelector is required"
            )
        yield from _validate_requirements(requirements, of_fields=member == "fieldSelector")


def _validate_requirements(requirements: Field, of_fields: bool) -> Iterator[FieldError]:
    """As in a LabelSelector, but a newer client may know operators that we do not."""
    for requirement in requirements:
        if of_fields:
            yield from required(requirement["key"], "must be specified")
        for error in validate_selector(Field({"matchExpressions": [requirement.value]})):
            member = error.path.partition(".")[2]
            if member == "values" or (member != "operator" and not of_fields):
                yield error._replace(path=f"{requirement.path}.{member}")


def selector_text(attributes: Object, member: str, notes: list[str]) -> str:
    """What cannot be read is left out, which only widens the question, and is noted."""
    selector = attributes.get(member)
    if not selector:
        return ""
    of_fields = member == "fieldSelector"
    terms, failed = [], False
    for part in selector.get("requirements") or [selector["rawSelector"]]:
        try:
            if isinstance(part, str):
                terms.append(str((FieldSelector if of_fields else LabelSelector).parse(part)))
            elif of_fields:
                terms.append(_field_term(part))
            else:
                terms.append(str(LabelSelector.of({"matchExpressions": [part]})))
        except ValueError:
            failed = True
    if failed:
        extent = "partially ignored" if terms else "ignored"
        notes.append(f"spec.resourceAttributes.{member} {extent} due to parse error")
    return ",".join(terms)


def _field_term(requirement: Object) -> str:
    key, values = requirement["key"], requirement.get("values", ())
    operator = _FIELD_OPERATORS.get(requirement["operator"])
    if not operator or len(values) != 1 or re.search(r"[\\,=]", key):
        raise ValueError("not a term of a field selector")
    return str(key + operator + re.sub(r"[\\,=]", r"\\\g<0>", values[0]))
