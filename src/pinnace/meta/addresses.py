"""IP addresses, CIDRs and ports. Older fields take forms, such as 010.0.0.1, that newer refuse."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from pinnace.meta.checks import between
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.text import quote

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

PROTOCOLS = ("SCTP", "TCP", "UDP")

_LONGEST = 200  # characters; only a run of leading zeros could make an address longer
_DOTTED = re.compile(r"\.".join([r"0*([0-9]{1,3})"] * 4)).fullmatch
_PREFIX_LENGTH = re.compile(r"0*([0-9]{1,3})").fullmatch
_GROUP_PADDING = re.compile(r"(?<![0-9A-Fa-f])0+(?=[0-9A-Fa-f])")
_LEADING_ZERO = re.compile(r"(?:^|[:.])0[0-9]+\.|[./]0[0-9]|[0-9A-Fa-f]{5}").search
_LINK_LOCAL_MULTICAST = IPv4Network("224.0.0.0/24")
_NOT_AN_IP = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)"
_NOT_A_CIDR = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)"
_DOOMED = "will be considered invalid in a future Kubernetes release"


def parse_ip(text: str) -> Address | None:
    """Leading zeros are decimal, and an IPv4-mapped address is IPv4."""
    address = _parse_as_written(text)
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _parse_as_written(text: str) -> Address | None:
    if len(text) > _LONGEST or "%" in text:
        return None
    try:
        if dotted := _DOTTED(text):
            return IPv4Address(bytes(map(int, dotted.groups())))
        return IPv6Address(_GROUP_PADDING.sub("", text))
    except ValueError:
        return None


def parse_cidr(text: str) -> Network | None:
    """Bits beyond the prefix are dropped."""
    host, _, suffix = text.partition("/")
    address = _parse_as_written(host)
    digits = _PREFIX_LENGTH(suffix) if len(suffix) <= _LONGEST else None
    if address is None or not digits or (length := int(digits[1])) > address.max_prefixlen:
        return None
    if isinstance(address, IPv6Address) and address.ipv4_mapped and length >= 96:
        address, length = address.ipv4_mapped, length - 96
    return ip_network((address, length), strict=False)


def family_of(address: Address | Network) -> str:
    return f"IPv{address.version}"


def is_dual_stack(addresses: Iterable[Address | Network | None]) -> bool:
    return {address.version for address in addresses if address is not None} == {4, 6}


def port_number(field: Field) -> Errors:
    """An absent port counts as zero."""
    return between(field if field.present else field.holding(0), 1, 65535)


def legacy_ip(field: Field) -> Errors:
    return (field.invalid(_NOT_AN_IP, field.text),) if parse_ip(field.text) is None else ()


def legacy_cidr(field: Field) -> Errors:
    return (field.invalid(_NOT_A_CIDR, field.text),) if parse_cidr(field.text) is None else ()


def canonical_ip(field: Field) -> Errors:
    address = parse_ip(field.text)
    if address is None:
        return legacy_ip(field)
    if _LEADING_ZERO(field.text):
        return (field.invalid("must not have leading 0s"),)
    if address.version == 4 and ":" in field.text:
        return (field.invalid("must not be an IPv4-mapped IPv6 address"),)
    return _spelt(field, str(address))


def canonical_cidr(field: Field) -> Errors:
    network = parse_cidr(field.text)
    if network is None:
        return legacy_cidr(field)
    if _LEADING_ZERO(field.text):
        return (field.invalid("must not have leading 0s in IP or prefix length"),)
    if network.version == 4 and ":" in field.text:
        return (field.invalid("must not have an IPv4-mapped IPv6 address"),)
    if _host_of(field.text) != network.network_address:
        return (field.invalid("must not have bits set beyond the prefix length"),)
    return _spelt(field, str(network))


def interface_address(field: Field) -> Errors:
    """An address together with the length of its network's prefix."""
    network = parse_cidr(field.text)
    if network is None:
        rule = "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)"
        return (field.invalid(rule),)
    return _spelt(field, f"{_host_of(field.text)}/{network.prefixlen}")


def _spelt(field: Field, canonical: str) -> Errors:
    if field.value == canonical:
        return ()
    return (field.invalid(f"must be in canonical form ({quote(canonical)})"),)


def _host_of(cidr: str) -> Address | None:
    return parse_ip(cidr.partition("/")[0])


def routable_ip(field: Field) -> Iterator[FieldError]:
    """An address that traffic may be sent on to: not one that means "this machine" or its link."""
    address = parse_ip(field.text)
    if address is None:
        yield field.invalid("must be a valid IP address", field.text)
    elif address.is_unspecified:
        yield field.invalid(f"may not be unspecified ({field.text})")
    elif address.is_loopback:
        yield field.invalid("may not be in the loopback range (127.0.0.0/8, ::1/128)")
    elif address.is_link_local:
        yield field.invalid("may not be in the link-local range (169.254.0.0/16, fe80::/10)")
    elif address in _LINK_LOCAL_MULTICAST or int(address) >> 112 & 0xFF0F == 0xFF02:
        yield field.invalid(
            "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)"
        )


def ip_warnings(field: Field) -> Iterator[str]:
    address = parse_ip(field.text)
    if address is not None and str(address) != field.value:
        yield _respelling(field, address, "IP address", "IPv6 address")


def cidr_warnings(field: Field) -> Iterator[str]:
    network, host = parse_cidr(field.text), _host_of(field.text)
    if network is None or str(network) == field.value:
        return
    ambiguous = host != network.network_address
    if ambiguous:
        yield (
            f"{field.path}: CIDR value {quote(field.text)} is ambiguous in this context "
            f'(should be "{network}" or "{host}/{128 if ":" in field.text else 32}"?)'
        )
    if not ambiguous or _is_nonstandard(field.text, network):
        yield _respelling(field, network, "CIDR value", "IPv6 CIDR value")


def _is_nonstandard(text: str, parsed: Address | Network) -> bool:
    return bool(_LEADING_ZERO(text)) or (parsed.version == 4 and ":" in text)


def _respelling(field: Field, parsed: Address | Network, noun: str, ipv6_noun: str) -> str:
    sent = quote(field.text)
    if _is_nonstandard(field.text, parsed):
        return f'{field.path}: non-standard {noun} {sent} {_DOOMED}: use "{parsed}"'
    return f'{field.path}: {ipv6_noun} {sent} should be in RFC 5952 canonical format ("{parsed}")'
