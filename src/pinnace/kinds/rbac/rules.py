"""What a policy rule permits."""

from pinnace.meta.objects import Object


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


def _lists(rule: Object, member: str, value: str) -> bool:
    listed = rule.get(member) or ()
    return value in listed or "*" in listed
