"""A pod's ports, name resolution and host aliases."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.rules import required_choice
from pinnace.meta import names
from pinnace.meta.addresses import PROTOCOLS, legacy_ip
from pinnace.meta.checks import between, named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.notes import noted
from pinnace.meta.text import byte_length

_UNDERSCORED = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_search_domain = names.pattern_rule(
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' "
    "or '.', and must start and end with an alphanumeric character",
    rf"{_UNDERSCORED}(\.{_UNDERSCORED})*",
    "example.com",
)


@noted
def validate_ports(ports: Field) -> Iterator[FieldError]:
    seen = set()
    for index, port in enumerate(ports.value):
        if "name" in port:
            if problems := names.port_name(port["name"]):
                yield from map(ports.at(index, "name").invalid, problems)
            elif port["name"] in seen:
                yield ports.at(index, "name").duplicate()
            seen.add(port["name"])
        if not port["containerPort"]:
            yield ports.at(index, "containerPort").required()
        for member in ("containerPort", "hostPort"):
            if not 0 <= port.get(member, 0) <= 65535:
                yield from between(ports.at(index, member), 1, 65535)
        if port.get("protocol") not in PROTOCOLS:
            yield from required_choice(ports.at(index, "protocol"), PROTOCOLS)


def host_port_conflicts(containers: Iterable[Field]) -> Iterator[FieldError]:
    """Among containers that run at the same time."""
    taken = set()
    for container in containers:
        for index, port in enumerate(container.value.get("ports", ())):
            if "hostPort" in port:
                key = f"{port['protocol']}/{port.get('hostIP', '')}/{port['hostPort']}"
                if key in taken:
                    yield container["ports"].child(index)["hostPort"].duplicate(key)
                taken.add(key)


def validate_host_network_ports(spec: Field, is_pod: bool) -> Iterator[FieldError]:
    """A template may leave hostPort out, as it is filled in on each pod."""
    for container in spec["containers"]:
        for port in container["ports"]:
            host = port["hostPort"]
            if (is_pod or host) and host.number != port["containerPort"].number:
                yield host.invalid(
                    "must match `containerPort` when `hostNetwork` is true", host.number
                )


def validate_dns(spec: Field) -> Iterator[FieldError]:
    config = spec["dnsConfig"]
    servers, searches = config["nameservers"], config["searches"]
    if spec.value["dnsPolicy"] == "None" and not servers:
        if config.present:
            yield servers.required(
                "must provide at least one DNS nameserver when `dnsPolicy` is None"
            )
        else:
            yield config.required("must provide `dnsConfig` when `dnsPolicy` is None")
        return
    if len(servers) > 3:
        yield servers.invalid("must not have more than 3 nameservers")
    for server in servers:
        yield from legacy_ip(server)
    if len(searches) > 32:
        yield searches.invalid("must not have more than 32 search paths")
    if byte_length(" ".join(searches.value or ())) > 2048:
        yield searches.invalid(
            "must not have more than 2048 characters (including spaces) in the search list"
        )
    for search in searches:
        if search.value != ".":
            yield from named(search.holding(search.text.removesuffix(".")), _search_domain)
    for option in config["options"]:
        if not option["name"]:
            yield option.required("must not be empty")


def validate_host_aliases(aliases: Field) -> Iterator[FieldError]:
    for alias in aliases:
        yield from legacy_ip(alias["ip"])
        for hostname in alias["hostnames"]:
            yield from named(hostname, names.dns_subdomain)
