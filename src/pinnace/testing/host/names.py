"""Finds a resource by any of the names that kubectl takes."""

from pinnace.meta import errors
from pinnace.meta.objects import qualified
from pinnace.registry.resource import Resource, ResourceTable


def resolve(table: ResourceTable, name: str) -> Resource:
    """A plural, singular, kind or short name, then perhaps `.group` or `.version.group`."""
    wanted = name.lower()
    found = [resource for resource in table if wanted in _spellings(resource)]
    if not found:
        from difflib import get_close_matches

        close = get_close_matches(wanted, {resource.plural for resource in table}, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "apply its definition first"
        raise errors.bad_request(f"the server has no resource {name!r}: {hint}")
    first = found[0]
    if first.custom and len(groups := {resource.group for resource in found}) > 1:
        choices = " or ".join(sorted(qualified(wanted, group) for group in groups))
        raise errors.bad_request(f"{name!r} is in several groups: say {choices}")
    return first


def _spellings(resource: Resource) -> set[str]:
    names = (resource.plural, resource.singular, resource.kind.lower(), *resource.short_names)
    endings = ("", resource.group, f"{resource.version}.{resource.group}".rstrip("."))
    return {qualified(name, ending) for name in names for ending in endings}
