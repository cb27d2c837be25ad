"""What a policy rule permits."""

from collections.abc import Iterator, Sequence
from itertools import product

from pinnace.meta.objects import Object

GROUP = "rbac.authorization.k8s.io"
# A Call with no resource is about a path, so a question on a resource with no name uses this.
UNNAMED = " "
EVERYTHING: list[Object] = [
    {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]},
    {"verbs": ["*"], "nonResourceURLs": ["*"]},
]


def permits_resource(rule: Object, verb: str, group: str, plural: str, subresource: str) -> bool:
    """Leaves the rule's resourceNames to the caller."""
    if not (_lists(rule, "verbs", verb) and _lists(rule, "apiGroups", group)):
        return False
    if not subresource:
        return _lists(rule, "resources", plural)
    return _lists(rule, "resources", f"{plural}/{subresource}") or _lists(
        rule, "resources", f"*/{subresource}"
    )


def permits_path(rule: Object, verb: str, path: str) -> bool:
    return _lists(rule, "verbs", verb) and any(
        url == path or (url.endswith("*") and path.startswith(url.rstrip("*")))
        for url in rule.get("nonResourceURLs", ())
    )


def uncovered(held: Sequence[Object], wanted: Sequence[Object]) -> Iterator[Object]:
    """What `wanted` permits and `held` does not, as rules of one verb on one thing."""
    for rule in wanted:
        verbs = rule["verbs"] or ()
        names = rule.get("resourceNames", [None])
        for group, resource, verb in product(
            rule.get("apiGroups", ()), rule.get("resources", ()), verbs
        ):
            plural, _, subresource = resource.partition("/")
            holders = [h for h in held if permits_resource(h, verb, group, plural, subresource)]
            if all("resourceNames" in holder for holder in holders):
                granted = {name for holder in holders for name in holder["resourceNames"]}
                single = {"verbs": [verb], "apiGroups": [group], "resources": [resource]}
                for name in names:
                    if name not in granted:
                        yield single if name is None else single | {"resourceNames": [name]}
        for url, verb in product(rule.get("nonResourceURLs", ()), verbs):
            if not any(permits_path(holder, verb, url) for holder in held):
                yield {"verbs": [verb], "nonResourceURLs": [url]}


def _lists(rule: Object, member: str, value: str) -> bool:
    listed = rule.get(member) or ()
    return value in listed or "*" in listed
