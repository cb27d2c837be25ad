"""Where a pod may run: node selectors, affinity to other pods, and topology spread."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.rules import choice, where_set
from pinnace.meta import names
from pinnace.meta.checks import named, one_of, required
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_INCLUSION = dict.fromkeys(("nodeAffinityPolicy", "nodeTaintsPolicy"), choice("Honor", "Ignore"))


def validate_node_selector(selector: Field, lenient_values: bool = False) -> Iterator[FieldError]:
    terms = selector["nodeSelectorTerms"]
    yield from required(terms, "must have at least one node selector term")
    for term in terms:
        yield from validate_node_selector_term(term, lenient_values)


def validate_node_selector_term(term: Field, lenient_values: bool = False) -> Iterator[FieldError]:
    for requirement in term["matchExpressions"]:
        yield from _node_label_requirement(requirement, lenient_values)
    for requirement in term["matchFields"]:
        yield from validate_node_field_requirement(requirement)


def _node_label_requirement(requirement: Field, lenient_values: bool) -> Iterator[FieldError]:
    operator, values = requirement["operator"], requirement["values"]
    if operator.value in ("In", "NotIn"):
        yield from required(values, "must be specified when `operator` is 'In' or 'NotIn'")
    elif operator.value in ("Exists", "DoesNotExist"):
        if values:
            yield values.forbidden(
                "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"
            )
    elif operator.value not in ("Gt", "Lt"):
        yield operator.invalid("not a valid selector operator")
    elif len(values) != 1:
        yield values.required("must be specified single value when `operator` is 'Lt' or 'Gt'")
    yield from named(requirement["key"], names.qualified_name)
    if not lenient_values:
        for value in values:
            yield from named(value, names.label_value)


def validate_node_field_requirement(requirement: Field) -> Iterator[FieldError]:
    operator, values = requirement["operator"], requirement["values"]
    if operator.value not in ("In", "NotIn"):
        yield operator.invalid("not a valid selector operator")
    elif len(values) != 1:
        yield values.required(
            "must be only one value when `operator` is 'In' or 'NotIn' for node field selector"
        )
    if requirement["key"].value != "metadata.name":
        yield requirement["key"].invalid("not a valid field selector key")
    else:
        for value in values:
            yield from named(value, names.dns_subdomain)


def _weight(term: Field) -> Errors:
    if 0 < term.value["weight"] <= 100:
        return ()
    return (term["weight"].invalid("must be in the range 1-100"),)


def validate_affinity(affinity: Field) -> Iterator[FieldError]:
    if nodes := affinity["nodeAffinity"]:
        if REQUIRED in nodes.value:
            yield from validate_node_selector(nodes[REQUIRED])
        for term in nodes[PREFERRED]:
            yield from _weight(term)
            yield from validate_node_selector_term(term["preference"], lenient_values=True)
    for kind in ("podAffinity", "podAntiAffinity"):
        if pods := affinity[kind]:
            for term in pods[REQUIRED]:
                yield from _pod_term(term)
            for term in pods[PREFERRED]:
                yield from _weight(term)
                yield from _pod_term(term["podAffinityTerm"])


def pod_terms(affinity: Field) -> Iterator[Field]:
    for kind in ("podAffinity", "podAntiAffinity"):
        if pods := affinity[kind]:
            yield from pods[REQUIRED]
            yield from (weighted["podAffinityTerm"] for weighted in pods[PREFERRED])


def _pod_term(term: Field) -> Iterator[FieldError]:
    values = term.value
    for selector in ("labelSelector", "namespaceSelector"):
        if selector in values:
            yield from validate_selector(term[selector])
    for namespace in values.get("namespaces", ()):
        yield from named(term.child("namespace", namespace), names.dns_label)
    if "matchLabelKeys" in values or "mismatchLabelKeys" in values:
        yield from _label_keys(term)
    yield from required(term["topologyKey"], "can not be empty")
    yield from named(term["topologyKey"], names.qualified_name)


def _label_keys(holder: Field) -> Iterator[FieldError]:
    selector = holder["labelSelector"]
    matched, mismatched = holder["matchLabelKeys"], holder["mismatchLabelKeys"]
    for keys in (matched, mismatched):
        if keys and not selector.present:
            yield keys.forbidden("must not be specified when labelSelector is not set")
            continue
        for key in keys:
            yield from named(key, names.qualified_name)
    # A pod's selector has had each key merged into it once, so only a second use is a clash.
    position = {key: index for index, key in enumerate(matched.value or ())}
    seen = set(selector["matchLabels"].value or ())
    for expression in selector["matchExpressions"].value or ():
        key = expression["key"]
        if key in position and key in seen:
            clash = holder.child(position[key], key)
            yield clash.invalid("exists in both matchLabelKeys and labelSelector")
        seen.add(key)
    both = set(mismatched.value or ())
    for key in matched:
        if key.value in both:
            yield key.invalid("exists in both matchLabelKeys and mismatchLabelKeys")


def validate_spread(constraints: Field) -> Iterator[FieldError]:
    pairs = [(c["topologyKey"], c["whenUnsatisfiable"]) for c in constraints.value]
    last = {pair: index for index, pair in enumerate(pairs)}
    for index, constraint in enumerate(constraints):
        key, action = pairs[index]
        if constraint.value["maxSkew"] <= 0:
            yield constraint["maxSkew"].invalid("must be greater than zero")
        yield from required(constraint["topologyKey"], "can not be empty")
        yield from one_of(constraint["whenUnsatisfiable"], ("DoNotSchedule", "ScheduleAnyway"))
        if last[key, action] != index:
            yield constraint["{topologyKey, whenUnsatisfiable}"].duplicate(f"{{{key}, {action}}}")
        if (domains := constraint["minDomains"]).present:
            if domains.number <= 0:
                yield domains.invalid("must be greater than zero")
            if action != "DoNotSchedule":
                yield domains.invalid(
                    f"can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"
                )
        yield from where_set(constraint, _INCLUSION)
        if "matchLabelKeys" in constraint.value:
            yield from _label_keys(constraint)
        yield from validate_selector(constraint["labelSelector"])


def merge_label_keys(pod: Object) -> None:
    """Puts a new pod's own values for matchLabelKeys and mismatchLabelKeys in its selectors."""
    spec, labels = pod["spec"], pod["metadata"].get("labels", {})
    holders = [term.value for term in pod_terms(Field(spec.get("affinity")))]
    for holder in (*holders, *spec.get("topologySpreadConstraints", ())):
        if "labelSelector" not in holder:
            continue
        for keys, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
            for key in holder.get(keys, ()):
                if key in labels:
                    expression = {"key": key, "operator": operator, "values": [labels[key]]}
                    holder["labelSelector"].setdefault("matchExpressions", []).append(expression)
