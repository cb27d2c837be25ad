"""FlowSchema."""

from collections.abc import Iterator

from pinnace.kinds.flowcontrol.common import FlowControlStrategy
from pinnace.kinds.rules import NONE, cell
from pinnace.meta import names
from pinnace.meta.checks import named, one_of, required, required_name
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, condition
from pinnace.registry.columns import AGE, NAME, Column

_VERBS = (
    "create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch",
)  # fmt: skip
_SUBJECT_MEMBERS = {"Group": "group", "ServiceAccount": "serviceAccount", "User": "user"}


def _dangling(schema: Object) -> str:
    return str((condition(schema, "Dangling") or {"status": "?"}).get("status", ""))


class FlowSchemaStrategy(FlowControlStrategy):
    columns = (
        NAME,
        Column("PriorityLevel", cell("spec.priorityLevelConfiguration.name")),
        Column("MatchingPrecedence", cell("spec.matchingPrecedence")),
        Column("DistinguisherMethod", cell("spec.distinguisherMethod.type", NONE)),
        AGE,
        Column("MissingPL", _dangling),
    )
    row_order = staticmethod(cell("spec.matchingPrecedence"))

    def default(self, schema: Object) -> None:
        schema["spec"]["matchingPrecedence"] = schema["spec"]["matchingPrecedence"] or 1000

    def validate(self, schema: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(schema)["spec"]
        precedence = spec["matchingPrecedence"]
        if precedence.value <= 0:
            yield precedence.invalid("must be a positive value")
        elif precedence.value > 10000:
            yield precedence.invalid("must not be greater than 10000")
        elif precedence.value == 1 and schema["metadata"].get("name") != "exempt":
            yield precedence.invalid("only the schema named 'exempt' may have matchingPrecedence 1")
        method = spec["distinguisherMethod"]
        if method.present and method["type"].value not in ("ByNamespace", "ByUser"):
            yield method["type"].unsupported(("ByNamespace", "ByUser"), method.value)
        level = spec["priorityLevelConfiguration"]["name"]
        yield from required_name(level, names.dns_subdomain, "must reference a priority level")
        for rule in spec["rules"]:
            yield from _validate_rule(rule)
        if self.fixed_spec(schema) not in (None, spec.value):
            yield spec.invalid(f"spec of '{schema['metadata']['name']}' must equal the fixed value")


def _validate_rule(rule: Field) -> Iterator[FieldError]:
    yield from required(rule["subjects"], "subjects must contain at least one value")
    for subject in rule["subjects"]:
        yield from _validate_subject(subject)
    if not rule["resourceRules"] and not rule["nonResourceRules"]:
        yield rule.required(
            "at least one of resourceRules and nonResourceRules has to be non-empty"
        )
    for each in rule["resourceRules"]:
        yield from _validate_resource_rule(each)
    for each in rule["nonResourceRules"]:
        yield from _validate_verbs(each["verbs"])
        urls = each["nonResourceURLs"]
        yield from required(urls, "nonResourceURLs must contain at least one value")
        yield from _validate_wildcard(urls, "non-resource URLs")
        for url in () if "*" in urls else urls:
            if problem := _url_problem(url.text):
                yield url.invalid(problem)


def _validate_subject(subject: Field) -> Iterator[FieldError]:
    kind = subject["kind"].text
    if kind not in _SUBJECT_MEMBERS:
        yield from one_of(subject["kind"], _SUBJECT_MEMBERS)
        return
    for name in _SUBJECT_MEMBERS.values():
        if name != _SUBJECT_MEMBERS[kind] and name in subject:
            yield subject[name].forbidden(
                f"{name} is forbidden when subject kind is not '{name[0].upper()}{name[1:]}'"
            )
    member = _SUBJECT_MEMBERS[kind]
    who = subject[member]
    if not who.present:
        yield who.required(f"{member} is required when subject kind is '{kind}'")
        return
    yield from required(who["name"])
    if kind == "ServiceAccount":
        if who["name"].text not in ("", "*"):
            yield from named(who["name"], names.dns_subdomain)
        yield from required_name(
            who["namespace"], names.dns_label, "must specify namespace for service account"
        )


def _validate_resource_rule(rule: Field) -> Iterator[FieldError]:
    yield from _validate_verbs(rule["verbs"])
    for name, one, many in (
        ("apiGroups", "api group", "api groups"),
        ("resources", "resource", "resources"),
    ):
        yield from required(rule[name], f"resource rules must supply at least one {one}")
        yield from _validate_wildcard(rule[name], many)
    namespaces = rule["namespaces"]
    if not namespaces and not rule["clusterScope"]:
        yield namespaces.required(
            "resource rules that are not cluster scoped must supply at least one namespace"
        )
    if "*" in namespaces and len(namespaces) > 1:
        yield namespaces.invalid("if '*' is present, must not specify other namespaces")
    for namespace in () if "*" in namespaces else namespaces:
        for problem in names.dns_label(namespace.text):
            yield namespace.invalid(
                "each member of this list must be '*' or a DNS-1123 label; " + problem
            )


def _validate_verbs(verbs: Field) -> Iterator[FieldError]:
    yield from required(verbs, "verbs must contain at least one value")
    yield from _validate_wildcard(verbs, "verbs")
    if "*" not in verbs and not set(verbs.value or ()).issubset(_VERBS):
        yield verbs.unsupported(_VERBS)


def _validate_wildcard(values: Field, noun: str) -> Iterator[FieldError]:
    if "*" in values and len(values) > 1:
        yield values.invalid(f"if '*' is present, must not specify other {noun}")


def _url_problem(url: str) -> str:
    if not url:
        return "must not be empty"
    if not url.startswith("/"):
        return "must start with slash"
    if " " in url:
        return "must not contain white-space"
    if "//" in url:
        return "must not contain double slash"
    return "wildcard can only do suffix matching" if "*" in url.removesuffix("/*") else ""
