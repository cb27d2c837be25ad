"""IP addresses, and ranges of them in CIDR notation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

from pinnace.cel.functions import Overload, function, method, parsers, scans
from pinnace.cel.types import BOOL, CIDR, INT, IP, STRING
from pinnace.cel.values import Value, scan_cost
from pinnace.meta.text import quote

_LONGEST = 64
_BITS = re.compile(r"0|[1-9][0-9]{0,2}").fullmatch
_UNREADABLE = "parse error during conversion from string"


@dataclass(frozen=True, slots=True)
class Ip(Value):
    TYPE = IP
    address: IPv4Address | IPv6Address

    def __str__(self) -> str:
        return str(self.address)

    def leading(self, bits: int) -> int:
        return int(self.address) >> (self.address.max_prefixlen - bits)

    def is_link_local_multicast(self) -> bool:
        if self.address.version == 4:
            return self.leading(24) == 0xE00000
        return self.leading(16) & 0xFF0F == 0xFF02

    def is_global_unicast(self) -> bool:
        it = self.address
        special = it.is_unspecified or it.is_loopback or it.is_multicast or it.is_link_local
        return not special and str(it) != "255.255.255.255"


@dataclass(frozen=True, slots=True)
class Cidr(Value):
    TYPE = CIDR
    ip: Ip  # as written, host bits and all
    bits: int

    def __str__(self) -> str:
        return f"{self.ip}/{self.bits}"

    def masked(self) -> "Cidr":
        address = self.ip.address
        start = self.ip.leading(self.bits) << (address.max_prefixlen - self.bits)
        return Cidr(Ip(type(address)(start)), self.bits)

    def contains_ip(self, ip: Ip) -> bool:
        same_family = ip.address.version == self.ip.address.version
        return same_family and ip.leading(self.bits) == self.ip.leading(self.bits)

    def contains(self, other: "Cidr") -> bool:
        return self.bits <= other.bits and self.contains_ip(other.ip)


def _parse_ip(text: str) -> Ip:
    try:
        address = ip_address(text[:_LONGEST])
    except ValueError:
        shown = quote(text)
        problem = f"ParseAddr({shown}): unable to parse IP"
        raise ValueError(f"IP Address {shown} {_UNREADABLE}: {problem}") from None
    if "%" in text:
        raise ValueError(f"IP address {quote(text)} with zone value is not allowed")
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        raise ValueError(f"IPv4-mapped IPv6 address {quote(text)} is not allowed")
    return Ip(address)


def _parse_cidr(text: str) -> Cidr:
    address, slash, bits = text.rpartition("/")
    try:
        if not slash:
            raise ValueError("no '/'")
        ip = _parse_ip(address)
        if not _BITS(bits) or int(bits) > ip.address.max_prefixlen:
            raise ValueError("prefix length out of range")
    except ValueError as error:
        problem = f"netip.ParsePrefix({quote(text)}): {error}"
        raise ValueError(f"network address {_UNREADABLE}: " * 2 + problem) from None
    return Cidr(ip, int(bits))


def _containment(
    name: str, test: Callable[..., bool], parse: Overload, cost: int
) -> list[Overload]:
    return [
        method(name, [CIDR, parse.result], BOOL, test, estimate=lambda *_: (cost, None)),
        method(
            name,
            [CIDR, STRING],
            BOOL,
            lambda cidr, text: test(cidr, parse.run(text)),
            cost=lambda _, text: cost + scan_cost(len(text)),
            estimate=lambda _, text: (cost + scan_cost(text.size), None),
        ),
    ]


_TO_IP, _IS_IP = parsers("ip", "isIP", IP, _parse_ip)
_TO_CIDR, _IS_CIDR = parsers("cidr", "isCIDR", CIDR, _parse_cidr)

OVERLOADS = [
    *(_TO_IP, _IS_IP, _TO_CIDR, _IS_CIDR),
    function("string", [IP], STRING, str),
    function("string", [CIDR], STRING, str),
    function(
        "ip.isCanonical", [STRING], BOOL, lambda text: str(_TO_IP.run(text)) == text, **scans(2)
    ),
    method("family", [IP], INT, lambda ip: ip.address.version),
    method("isUnspecified", [IP], BOOL, lambda ip: ip.address.is_unspecified),
    method("isLoopback", [IP], BOOL, lambda ip: ip.address.is_loopback),
    method("isLinkLocalUnicast", [IP], BOOL, lambda ip: ip.address.is_link_local),
    method("isLinkLocalMulticast", [IP], BOOL, Ip.is_link_local_multicast),
    method("isGlobalUnicast", [IP], BOOL, Ip.is_global_unicast),
    method("ip", [CIDR], IP, lambda cidr: cidr.ip),
    method("prefixLength", [CIDR], INT, lambda cidr: cidr.bits),
    method("masked", [CIDR], CIDR, Cidr.masked),
    *_containment("containsIP", Cidr.contains_ip, _TO_IP, 4),
    *_containment("containsCIDR", Cidr.contains, _TO_CIDR, 7),
]
