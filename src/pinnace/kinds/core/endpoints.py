"""Endpoints."""

from collections.abc import Iterator
from itertools import islice

from pinnace.kinds.rules import NONE, optional_name
from pinnace.meta import names
from pinnace.meta.addresses import PROTOCOLS, ip_warnings, legacy_ip, port_number, routable_ip
from pinnace.meta.checks import named, one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_SHOWN = 3


def _targets(endpoints: Object) -> str:
    subsets = endpoints.get("subsets", ())
    count = sum(len(s.get("addresses", ())) * len(s.get("ports", [None])) for s in subsets)
    targets = (
        _target(address["ip"], port)
        for subset in subsets
        for port in subset.get("ports", [None])
        for address in subset.get("addresses", ())
    )
    rest = f" + {count - _SHOWN} more..." if count > _SHOWN else ""
    return ",".join(islice(targets, _SHOWN)) + rest if subsets else NONE


def _target(ip: str, port: Object | None) -> str:
    if port is None:
        return ip
    return f"[{ip}]:{port['port']}" if ":" in ip else f"{ip}:{port['port']}"


class EndpointsStrategy(Strategy):
    create_on_update = True
    columns = (NAME, Column("Endpoints", _targets), AGE)

    def default(self, endpoints: Object) -> None:
        for subset in endpoints.get("subsets", ()):
            for port in subset.get("ports", ()):
                port.setdefault("protocol", "TCP")

    def validate(self, endpoints: Object, old: Object | None) -> Iterator[FieldError]:
        for subset in Field(endpoints)["subsets"]:
            if "addresses" not in subset and "notReadyAddresses" not in subset:
                yield subset.required("must specify `addresses` or `notReadyAddresses`")
            for address in _addresses(subset):
                yield from legacy_ip(address["ip"])
                yield from optional_name(address["hostname"], names.dns_label)
                yield from optional_name(address["nodeName"], names.dns_subdomain)
                yield from routable_ip(address["ip"])
            ports = subset["ports"]
            for port in ports:
                if port["name"]:
                    yield from named(port["name"], names.dns_label)
                elif len(ports) > 1:
                    yield port["name"].required()
                yield from port_number(port["port"])
                yield from one_of(port["protocol"], PROTOCOLS)
                yield from optional_name(port["appProtocol"], names.qualified_name)

    def warnings(self, endpoints: Object, old: Object | None) -> Iterator[str]:
        manager = dig(endpoints, "metadata", "labels", "endpoints.kubernetes.io/managed-by")
        if manager != "endpoint-controller":
            for subset in Field(endpoints)["subsets"]:
                for address in _addresses(subset):
                    yield from ip_warnings(address["ip"])


def _addresses(subset: Field) -> list[Field]:
    return [*subset["addresses"], *subset["notReadyAddresses"]]
