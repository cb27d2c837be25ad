"""The scopes to which a quota is confined."""

from pinnace.meta.objects import Object, dig


def scopes_of(quota: Object) -> list[Object]:
    """Every requirement that an object must meet to be counted."""
    plain = [{"scopeName": name, "operator": "Exists"} for name in quota["spec"].get("scopes", ())]
    return plain + (dig(quota, "spec", "scopeSelector", "matchExpressions") or [])
