"""NetworkPolicy."""

from collections.abc import Iterator

from pinnace.kinds.rules import NONE, optional_choice
from pinnace.meta import names
from pinnace.meta.addresses import cidr_warnings, legacy_cidr, parse_cidr, port_number
from pinnace.meta.checks import named, one_of, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_PEERS_OF = {"ingress": "from", "egress": "to"}


def _selector(policy: Object) -> str:
    try:
        return str(LabelSelector.of(policy["spec"]["podSelector"])) or NONE
    except ValueError:
        return "<error>"


class NetworkPolicyStrategy(Strategy):
    generation_follows = ("spec",)
    columns = (NAME, Column("Pod-Selector", _selector), AGE)

    def default(self, policy: Object) -> None:
        spec = policy["spec"]
        for port in _ports(Field(spec)):
            port.value.setdefault("protocol", "TCP")
        spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])

    def validate(self, policy: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(policy)["spec"]
        lenient = any(validate_selector(Field(old)["spec"]["podSelector"]))
        yield from validate_selector(spec["podSelector"], lenient)
        for port in _ports(spec):
            yield from _validate_port(port)
        for peer in _peers(spec):
            yield from _validate_peer(peer, lenient)
        if len(types := spec["policyTypes"]) > 2:
            yield types.invalid("may not specify more than two policyTypes")
        else:
            for each in types:
                yield from one_of(each, ("Ingress", "Egress"))

    def warnings(self, policy: Object, old: Object | None) -> Iterator[str]:
        for peer in _peers(Field(policy)["spec"]):
            for cidr in (peer["ipBlock"]["cidr"], *peer["ipBlock"]["except"]):
                yield from cidr_warnings(cidr)


def _ports(spec: Field) -> Iterator[Field]:
    return (port for side in _PEERS_OF for rule in spec[side] for port in rule["ports"])


def _peers(spec: Field) -> Iterator[Field]:
    return (peer for side, name in _PEERS_OF.items() for rule in spec[side] for peer in rule[name])


def _validate_port(entry: Field) -> Iterator[FieldError]:
    yield from optional_choice(entry["protocol"], ("TCP", "UDP", "SCTP"))
    port, end = entry["port"], entry["endPort"]
    if isinstance(port.value, int):
        yield from port_number(port)
        if end.present:
            if end.value < port.value:
                yield end.invalid("must be greater than or equal to `port`", port.value)
            yield from port_number(end)
        return
    if end.present:
        why = "non-numeric" if port.present else "not specified"
        yield end.invalid(f"may not be specified when `port` is {why}")
    if port.present:
        yield from named(port, names.port_name)


def _validate_peer(peer: Field, lenient: bool) -> Iterator[FieldError]:
    yield from required(peer, "must specify a peer")
    for name in ("podSelector", "namespaceSelector"):
        yield from validate_selector(peer[name], lenient)
    if "ipBlock" in peer:
        yield from _validate_block(peer["ipBlock"])
        if len(peer) > 1:
            yield peer.forbidden("may not specify both ipBlock and another peer")


def _validate_block(block: Field) -> Iterator[FieldError]:
    whole = parse_cidr(block["cidr"].text)
    if whole is None:
        yield from required(block["cidr"]) or legacy_cidr(block["cidr"])
        return
    for exception in block["except"]:
        part = parse_cidr(exception.text)
        if part is None:
            yield from legacy_cidr(exception)
        elif part.network_address not in whole or part.prefixlen <= whole.prefixlen:
            yield exception.invalid("must be a strict subset of `cidr`")
