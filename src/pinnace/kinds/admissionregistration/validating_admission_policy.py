"""ValidatingAdmissionPolicy."""

import re
from collections.abc import Iterator

from pinnace.cel.parser import RESERVED
from pinnace.cel.types import DYN, Type
from pinnace.kinds.admissionregistration.expressions import (
    ANNOTATION,
    ANYTHING,
    CONDITION,
    MESSAGE,
    Scope,
    validate_match_conditions,
)
from pinnace.kinds.admissionregistration.matching import (
    FAILURE_POLICIES,
    default_matching,
    validate_matching,
)
from pinnace.kinds.admissionregistration.params import as_go_shows, may_read
from pinnace.kinds.rules import ALL_BUT_STATUS, UNSET, optional_choice
from pinnace.meta import names
from pinnace.meta.checks import distinct, named, required
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.jsonpath import JsonPath
from pinnace.meta.metadata import validate_conditions
from pinnace.meta.objects import Object, dig, split_api_version
from pinnace.meta.text import byte_length
from pinnace.registry.attempt import Attempt
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_MAX_ANNOTATIONS = 20
_MAX_ANNOTATION_BYTES = 5 * 1024
_IDENTIFIER = re.compile(r"[_a-zA-Z][_a-zA-Z0-9]*").fullmatch


def _param_kind(policy: Object) -> str:
    kind = policy["spec"].get("paramKind")
    return UNSET if kind is None else f"{kind.get('apiVersion', '')}/{kind.get('kind', '')}"


class ValidatingAdmissionPolicyStrategy(Strategy):
    unconditional_update = False
    standard_finalizers = False
    generation_follows = ("spec",)
    status_keeps = ALL_BUT_STATUS
    columns = (
        NAME,
        Column("Validations", lambda obj: len(obj["spec"].get("validations", ())), "integer"),
        Column("ParamKind", _param_kind),
        AGE,
    )

    def default(self, policy: Object) -> None:
        policy["spec"].setdefault("failurePolicy", "Fail")
        if "matchConstraints" in policy["spec"]:
            default_matching(policy["spec"]["matchConstraints"])

    async def begin(self, attempt: Attempt) -> None:
        kind, user = Field(attempt.obj)["spec"]["paramKind"], attempt.call.user
        if (
            attempt.call.subresource
            or not kind
            or kind.value == dig(attempt.old, "spec", "paramKind")
        ):
            return
        if not await may_read(self.registry, user, kind.value, "get", "*", "*"):
            attempt.errors.append(
                kind.forbidden(
                    f'user {as_go_shows(user)} must have "get" permission on all objects of the '
                    f"referenced paramKind (kind={kind['kind'].text}, "
                    f"apiVersion={kind['apiVersion'].text})"
                )
            )

    def validate(self, policy: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(policy)["spec"]
        yield from optional_choice(spec["failurePolicy"], FAILURE_POLICIES)
        if spec["paramKind"].present:
            yield from _validate_param_kind(spec["paramKind"])
        if (constraints := spec["matchConstraints"]).present:
            yield from validate_matching(constraints)
            yield from required(constraints["resourceRules"])
        else:
            yield constraints.required()
        scope = Scope(spec["paramKind"].present, stored=_expressions(Field(old)["spec"]))
        yield from validate_match_conditions(spec["matchConditions"], scope)
        variables: dict[str, Type] = {}
        if spec["variables"]:
            scope = scope.with_variables(variables)
        for variable in spec["variables"]:
            yield from _validate_variable_name(variable["name"])
            found, errors = _check(variable, scope, ANYTHING)
            if variable["expression"].text.strip():
                variables[variable["name"].text] = found
            yield from errors
        if not spec["validations"] and not spec["auditAnnotations"]:
            detail = "validations or auditAnnotations must contain at least one item"
            yield spec["validations"].required(detail)
            yield spec["auditAnnotations"].required(detail)
        for validation in spec["validations"]:
            yield from _validate_validation(validation, scope)
        name = policy["metadata"].get("name", "")
        yield from _validate_annotations(spec["auditAnnotations"], name, scope)

    def validate_status(self, policy: Object, old: Object) -> Iterator[FieldError]:
        status = Field(policy)["status"]
        for warning in status["typeChecking"]["expressionWarnings"]:
            yield from required(warning["warning"])
            yield from _validate_field_ref(
                warning["fieldRef"].holding(warning["fieldRef"].text.strip())
            )
        yield from validate_conditions(status["conditions"])


def _validate_field_ref(ref: Field) -> Errors:
    try:
        JsonPath(ref.text)
    except ValueError as error:
        return (ref.invalid(f"invalid JSONPath: {error}"),)
    return required(ref)


def _expressions(spec: Field) -> frozenset[str]:
    return frozenset(
        text
        for listed in ("matchConditions", "variables", "validations", "auditAnnotations")
        for entry in spec[listed]
        for member in ("expression", "messageExpression", "valueExpression")
        for text in (entry[member].text, entry[member].text.strip())
    )


def _check(
    holder: Field, scope: Scope, wanted: tuple[Type, ...], member: str = "expression"
) -> tuple[Type, Errors]:
    if not holder[member].text.strip():
        return DYN, [holder[member].required(f"{member} is not specified")]
    return scope.check(holder[member], wanted)


def _validate_param_kind(param: Field) -> Iterator[FieldError]:
    api_version, kind = param["apiVersion"], param["kind"]
    group, version = split_api_version(api_version.text)
    if not api_version:
        yield api_version.required()
    elif "/" in group:
        yield api_version.invalid(f"unexpected GroupVersion string: {api_version.text}")
    else:
        if group and (problems := names.dns_subdomain(group)):
            yield api_version.invalid(",".join(problems), group)
        if not version:
            yield api_version.invalid("version must be specified")
        elif problems := names.dns_1035_label(version):
            yield api_version.invalid(",".join(problems), version)
    if not kind:
        yield kind.required()
    elif problems := names.dns_1035_label(kind.text.lower()):
        yield kind.invalid(f"may have mixed case, but should otherwise match: {','.join(problems)}")


def _validate_variable_name(name: Field) -> Iterator[FieldError]:
    if not name.text.strip():
        yield name.required("name is not specified")
    elif not _IDENTIFIER(name.text) or name.text in RESERVED:
        yield name.invalid("must be a valid CEL identifier")


def _validate_validation(validation: Field, scope: Scope) -> Iterator[FieldError]:
    yield from _check(validation, scope, CONDITION)[1]
    computed, message = validation["messageExpression"], validation["message"]
    if computed.text.isspace():
        yield computed.invalid("must be non-empty if specified")
    elif computed:
        yield from scope.check(computed, MESSAGE)[1]
    if message.text.isspace():
        yield message.invalid("must be non-empty if specified")
    elif not {"\n", "\r"}.isdisjoint(message.text.strip()):
        yield message.invalid("must not contain line breaks")
    yield from optional_choice(
        validation["reason"], ("Forbidden", "Invalid", "RequestEntityTooLarge")
    )


def _validate_annotations(annotations: Field, policy: str, scope: Scope) -> Iterator[FieldError]:
    if len(annotations) > _MAX_ANNOTATIONS:
        yield annotations.invalid(f"must not have more than {_MAX_ANNOTATIONS} auditAnnotations")
    for annotation in annotations:
        key, value = annotation["key"], annotation["valueExpression"]
        if policy:
            yield from named(key.holding(f"{policy}/{key.text}"), names.qualified_name)
        else:
            yield key.invalid("requires metadata.name be non-empty")
        if byte_length(value.text.strip()) > _MAX_ANNOTATION_BYTES:
            yield value.required(f"must not exceed {_MAX_ANNOTATION_BYTES} bytes in length")
        else:
            yield from _check(annotation, scope, ANNOTATION, "valueExpression")[1]
    yield from distinct(annotation["key"] for annotation in annotations)
