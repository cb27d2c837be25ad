"""Which of the names that a definition asks for are free within its group."""

from pinnace.crds.conditions import set_condition
from pinnace.meta.objects import Object, carry
from pinnace.meta.text import join_messages, quote

_RESOURCE_NAMES = ("plural", "singular", "shortNames")
_KIND_NAMES = ("kind", "listKind")


def accept_names(crd: Object, group: list[Object]) -> None:
    """Sets its accepted names and their condition. The group may include the definition itself."""
    asked, accepted = crd["spec"]["names"], crd["status"]["acceptedNames"]
    refusal = None
    for family in (_RESOURCE_NAMES, _KIND_NAMES):
        taken = {
            name
            for other in group
            for member in family
            for name in _listed(other["status"]["acceptedNames"], member)
        }
        for member in family:
            ours = _listed(accepted, member)
            if clashes := [n for n in _listed(asked, member) if n in taken and n not in ours]:
                message = join_messages(f"{quote(name)} is already in use" for name in clashes)
                refusal = f"{member[0].upper()}{member[1:]}Conflict", message
            else:
                carry(accepted, asked, member)
    carry(accepted, asked, "categories")
    verdict = refusal or ("NoConflicts", "no conflicts found")
    set_condition(crd, "NamesAccepted", refusal is None, *verdict)


def _listed(names: Object, member: str) -> list[str]:
    value = names.get(member) or []
    return [value] if isinstance(value, str) else value
