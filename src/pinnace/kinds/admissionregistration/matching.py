"""The rules and selectors that say which requests a webhook or a policy sees."""

from collections.abc import Iterator

from pinnace.kinds.rules import optional_choice
from pinnace.meta import names
from pinnace.meta.checks import distinct, named, one_of, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object

FAILURE_POLICIES = ("Fail", "Ignore")

_OPERATIONS = ("*", "CONNECT", "CREATE", "DELETE", "UPDATE")
_SELECTORS = ("namespaceSelector", "objectSelector")
_RULE_LISTS = ("rules", "resourceRules", "excludeResourceRules")


def default_matching(holder: Object) -> None:
    """Of a webhook, a policy's matchConstraints or a binding's matchResources."""
    holder.setdefault("matchPolicy", "Equivalent")
    for name in _SELECTORS:
        holder.setdefault(name, {})
    for name in _RULE_LISTS:
        for rule in holder.get(name, ()):
            rule.setdefault("scope", "*")


def validate_matching(holder: Field, lenient_values: bool = False) -> Iterator[FieldError]:
    yield from optional_choice(holder["matchPolicy"], ("Equivalent", "Exact"))
    for name in _SELECTORS:
        yield from validate_selector(holder[name], lenient_values)
    for name in _RULE_LISTS:
        for rule in holder[name]:
            yield from _validate_rule(rule)


def _validate_rule(rule: Field) -> Iterator[FieldError]:
    for name in rule["resourceNames"]:
        yield from named(name, names.path_segment)
    yield from distinct(rule["resourceNames"])
    for member, noun in (
        ("operations", "operations"),
        ("apiGroups", "API groups"),
        ("apiVersions", "API versions"),
    ):
        yield from required(rule[member])
        if len(rule[member]) > 1 and "*" in rule[member]:
            yield rule[member].invalid(f"if '*' is present, must not specify other {noun}")
    for operation in rule["operations"]:
        yield from one_of(operation, _OPERATIONS)
    for version in rule["apiVersions"]:
        yield from required(version)
    yield from required(rule["resources"]) or _validate_resources(rule["resources"])
    yield from optional_choice(rule["scope"], ("*", "Cluster", "Namespaced"))


def _validate_resources(resources: Field) -> Iterator[FieldError]:
    seen: set[str] = set()
    last_plain = "*"  # only the last one without a subresource is held against "*"
    for entry in resources:
        resource, slash, subresource = entry.text.partition("/")
        yield from required(entry)
        for wider in (f"{resource}/*", f"*/{subresource}"):
            if slash and wider in seen:
                yield entry.invalid(f"if '{wider}' is present, must not specify {entry.text}")
        last_plain = resource if resource and not slash else last_plain
        seen.add(entry.text)
    if len(resources) > 1 and "*/*" in seen:
        yield resources.invalid("if '*/*' is present, must not specify other resources")
    if "*" in seen and last_plain != "*":
        yield resources.invalid(
            "if '*' is present, must not specify other resources without subresources"
        )
