"""EndpointSlice."""

from collections.abc import Iterator

from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.kinds.rules import (
    abridged,
    cell,
    immutable_text,
    optional_name,
    raise_generation,
    required_choice,
)
from pinnace.meta import names
from pinnace.meta.addresses import (
    PROTOCOLS,
    family_of,
    ip_warnings,
    legacy_ip,
    parse_ip,
    routable_ip,
)
from pinnace.meta.checks import at_most_items, distinct, named, one_of, required
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column

_CONTROLLERS = ("endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io")


def _ports(slice_: Object) -> str:
    return abridged([str(port.get("port", port["name"])) for port in slice_["ports"] or ()])


def _addresses(slice_: Object) -> str:
    return abridged([a for each in slice_["endpoints"] or () for a in each["addresses"]])


class EndpointSliceStrategy(EmptyListStrategy):
    empty_lists = ("endpoints", "ports")
    generation_follows = ("addressType", "endpoints", "ports")
    columns = (
        NAME,
        Column("AddressType", cell("addressType")),
        Column("Ports", _ports),
        Column("Endpoints", _addresses),
        AGE,
    )

    def default(self, slice_: Object) -> None:
        for port in slice_["ports"] or ():
            port.setdefault("name", "")
            port.setdefault("protocol", "TCP")

    def prepare(self, slice_: Object, old: Object | None) -> None:
        changed = not old or (slice_["endpoints"] or None) != old["endpoints"]
        if old and (changed or slice_["metadata"].get("labels") != old["metadata"].get("labels")):
            raise_generation(slice_, old)
        if changed:
            for endpoint in slice_["endpoints"] or ():
                endpoint.pop("deprecatedTopology", None)

    def validate(self, slice_: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(slice_)
        kind = root["addressType"]
        yield from required_choice(kind, ("FQDN", "IPv4", "IPv6"))
        yield from at_most_items(root["ports"], 20000) or _validate_ports(root["ports"])
        if not old or slice_["endpoints"] != old["endpoints"]:
            endpoints = root["endpoints"]
            yield from at_most_items(endpoints, 1000) or _validate_endpoints(endpoints, kind.text)
        if old:
            yield from immutable_text(kind, old["addressType"])

    def warnings(self, slice_: Object, old: Object | None) -> Iterator[str]:
        manager = dig(slice_, "metadata", "labels", "endpointslice.kubernetes.io/managed-by")
        if slice_["addressType"] == "FQDN" and not old:
            yield "spec.addressType: FQDN endpoints are deprecated"
        if manager not in _CONTROLLERS:
            for endpoint in Field(slice_)["endpoints"]:
                for address in endpoint["addresses"]:
                    yield from ip_warnings(address)


def _validate_ports(ports: Field) -> Iterator[FieldError]:
    for port in ports:
        if port["name"]:
            yield from named(port["name"], names.dns_label)
        yield from one_of(port["protocol"], PROTOCOLS)
        yield from optional_name(port["appProtocol"], names.qualified_name)
    yield from distinct(port["name"] for port in ports)


def _validate_endpoints(endpoints: Field, kind: str) -> Iterator[FieldError]:
    for endpoint in endpoints:
        addresses = endpoint["addresses"]
        yield from required(addresses, "must contain at least 1 address")
        yield from at_most_items(addresses, 100)
        for address in addresses:
            if kind == "FQDN":
                yield from _validate_domain(address)
            elif kind in ("IPv4", "IPv6"):
                yield from _validate_ip(address, addresses, kind)
        yield from optional_name(endpoint["nodeName"], names.dns_subdomain)
        yield from optional_name(endpoint["hostname"], names.dns_label)
        if hints := endpoint["hints"]:
            yield from _validate_hints(hints["forZones"], names.label_value)
            yield from _validate_hints(hints["forNodes"], names.dns_subdomain)


def _validate_ip(address: Field, addresses: Field, family: str) -> Iterator[FieldError]:
    parsed = parse_ip(address.text)
    if parsed is None:
        yield from legacy_ip(address)
        return
    if family_of(parsed) != family:
        yield addresses.invalid(f"must be an {family} address", address.value)
    yield from routable_ip(address)


def _validate_domain(address: Field) -> Errors:
    if not address:
        return required(address)
    name = address.text.removesuffix(".")
    if problems := names.dns_subdomain(name):
        return (address.invalid(",".join(problems), name),)
    if "." not in name:
        rule = "should be a domain with at least two segments separated by dots"
        return (address.invalid(rule, name),)
    labels = (label for label in name.split(".") if names.dns_label(label))
    return [address.invalid(",".join(names.dns_label(label)), label) for label in labels][:1]


def _validate_hints(hints: Field, rule: names.NameRule) -> Iterator[FieldError]:
    if len(hints) > 8:
        yield hints.too_many(8)
        return
    yield from distinct(hint["name"] for hint in hints)
    for hint in hints:
        yield from named(hint["name"], rule)
