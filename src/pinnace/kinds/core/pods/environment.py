"""A container's environment variables."""

from collections.abc import Iterator

from pinnace.kinds.core.pods import downward
from pinnace.kinds.core.pods.rules import Rule, where_set
from pinnace.meta import names
from pinnace.meta.checks import named, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.notes import noted

_NAME_RULE = (
    "a valid environment variable name must consist only of printable ASCII characters other "
    "than '='"
)


def _is_name(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=" not in text


def _key_ref(ref: Field) -> Errors:
    return (
        *named(ref["name"], names.dns_subdomain),
        *required_name(ref["key"], names.config_key),
    )


_SOURCES: dict[str, Rule] = {
    "fieldRef": lambda ref: downward.validate_field_ref(ref, downward.IN_ENVIRONMENT),
    "resourceFieldRef": lambda ref: downward.validate_resource_ref(ref, in_file=False),
    "configMapKeyRef": _key_ref,
    "secretKeyRef": _key_ref,
}


@noted
def validate_env(env: Field) -> Iterator[FieldError]:
    for index, variable in enumerate(env.value):
        name = variable["name"]
        if not name:
            yield env.at(index, "name").required()
        elif not _is_name(name):
            yield env.at(index, "name").invalid(_NAME_RULE)
        if "valueFrom" not in variable:
            continue
        source = env.at(index, "valueFrom")
        yield from where_set(source, _SOURCES)
        if not source.value:
            yield source.invalid(
                "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or "
                "`secretKeyRef`",
                "",
            )
        elif "value" in variable:
            yield source.invalid("may not be specified when `value` is not empty", "")
        elif len(source.value) > 1:
            yield source.invalid("may not have more than one field specified at a time", "")


def validate_env_from(sources: Field) -> Iterator[FieldError]:
    for source in sources:
        if not _is_name(source["prefix"].text):
            yield source["prefix"].invalid(_NAME_RULE)
        refs = [source[kind] for kind in ("configMapRef", "secretRef") if kind in source.value]
        for ref in refs:
            name = ref["name"]
            if not name:
                yield name.required()
                continue
            # The name is checked as a prefix would be, so it may end in a dash.
            whole = name.text[:-2] + "a" if len(name) > 1 and name.text[-1] == "-" else name.text
            yield from (name.invalid(problem) for problem in names.dns_subdomain(whole))
        if not refs:
            yield sources.invalid("must specify one of: `configMapRef` or `secretRef`", "")
        elif len(refs) > 1:
            yield sources.invalid("may not have more than one field specified at a time", "")
