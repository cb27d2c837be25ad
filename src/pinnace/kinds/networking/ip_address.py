"""IPAddress."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pinnace.kinds.rules import NONE, optional_name, path_segment
from pinnace.meta import names
from pinnace.meta.addresses import canonical_ip
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, qualified
from pinnace.meta.text import quote
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


def _address_name(name: str) -> Sequence[str]:
    prefix = f"Invalid value: {quote(name)}: "
    return [error.message.removeprefix(prefix) for error in canonical_ip(Field(name))]


def _parent(address: Object) -> str:
    if not (parent := address["spec"].get("parentRef")):
        return NONE
    resource = qualified(parent["resource"], parent.get("group", "")).lower()
    return "/".join(filter(None, (resource, parent.get("namespace"), parent["name"])))


class IPAddressStrategy(Strategy):
    name_rule = staticmethod(_address_name)
    columns = (NAME, Column("ParentRef", _parent), replace(AGE, name=""))  # a cell with no column

    def validate(self, address: Object, old: Object | None) -> Iterator[FieldError]:
        parent = Field(address)["spec"]["parentRef"]
        if old:
            yield from immutable(parent, old["spec"]["parentRef"])
        if not parent.present:
            yield parent.required()
            return
        yield from optional_name(parent["group"], names.dns_subdomain)
        yield from path_segment(parent["resource"])
        yield from path_segment(parent["name"])
        yield from optional_name(parent["namespace"], names.path_segment)
