"""Reads a URL by Go's rules, which refuse much that Python's accept."""

import re
from dataclasses import dataclass
from urllib.parse import quote as escape
from urllib.parse import unquote, unquote_to_bytes

from pinnace.cel import types
from pinnace.cel.values import Value
from pinnace.meta.text import quote

_CONTROL = re.compile(r"[\x00-\x1f\x7f]").search
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*+):").match
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2}).{0,2}").search
_BAD_HOST_ESCAPE = re.compile(r"%(?!25|[89A-Fa-f][0-9A-Fa-f]).{0,2}").search
_BAD_IN_HOST = re.compile(r"[ #/?@\\^`{|}]").search
_USER = re.compile(r"[-\w.:~!$&'()*+,;=%@]*", re.ASCII).fullmatch
_PORT = re.compile(r"(?::[0-9]*)?").fullmatch
_ESCAPED_PATH = re.compile(r"[-\w.~!$&'()*+,;=:@\[\]%/]*", re.ASCII).fullmatch


@dataclass(frozen=True, slots=True)
class Url(Value):
    TYPE = types.URL
    scheme: str
    user: str | None
    host: str  # with the port
    escaped_path: str
    query: str
    fragment: str
    opaque: str = ""  # what follows "mailto:", say

    @property
    def port(self) -> str:
        _, colon, port = self.host.rpartition(":")
        return port if colon and _PORT(colon + port) else ""

    @property
    def hostname(self) -> str:
        name = self.host.removesuffix(f":{self.port}")
        return name[1:-1] if name.startswith("[") and name.endswith("]") else name

    def parameters(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for pair in self.query.replace("+", " ").split("&"):
            if pair and ";" not in pair and not _BAD_ESCAPE(pair):
                name, _, value = pair.partition("=")
                found.setdefault(unquote(name), []).append(unquote(value))
        return found


def parse_url(text: str, request: bool = False) -> Url:
    """A `request` URL is absolute or starts with a slash, and has no fragment. Or ValueError."""
    rest, _, fragment = (text, "", "") if request else text.partition("#")
    try:
        return _parse(rest, _checked(fragment), request)
    except ValueError as error:
        raise ValueError(f"parse {quote(text)}: {error}") from None


def _parse(text: str, fragment: str, request: bool) -> Url:
    if _CONTROL(text):
        raise ValueError("net/url: invalid control character in URL")
    if request and not text:
        raise ValueError("empty url")
    if text.startswith(":"):
        raise ValueError("missing protocol scheme")
    scheme = found[1].lower() if (found := _SCHEME(text)) else ""
    path, _, query = text[len(scheme) + bool(scheme) :].partition("?")
    if not path.startswith("/") and text != "*":
        if scheme:
            return Url(scheme, None, "", "", query, fragment, path)
        if request:
            raise ValueError("invalid URI for request")
        if ":" in path.partition("/")[0]:
            raise ValueError("first path segment in URL cannot contain colon")
    user, host = None, ""
    if path.startswith("//") and (scheme or not (request or path.startswith("///"))):
        authority, slash, path = path[2:].partition("/")
        user, host = _parse_authority(authority)
        path = slash + path
    if not _ESCAPED_PATH(_checked(path)):
        path = escape(unquote_to_bytes(path), safe="/$&+,:;=@")
    return Url(scheme, user, host, path, query, fragment)


def _parse_authority(authority: str) -> tuple[str | None, str]:
    user, at, host = authority.rpartition("@")
    if host.startswith("["):
        if "]" not in host:
            raise ValueError("missing ']' in host")
        port = host.rpartition("]")[2]
    else:
        port = host[host.rfind(":") :] if ":" in host else ""
    if not _PORT(port):
        raise ValueError(f"invalid port {quote(port)} after host")
    if bad := _BAD_HOST_ESCAPE(host):
        raise ValueError(f"invalid URL escape {quote(bad[0])}")
    if bad := _BAD_IN_HOST(host):
        raise ValueError(f"invalid character {quote(bad[0])} in host name")
    if not _USER(user):
        raise ValueError("net/url: invalid userinfo")
    return _checked(user) if at else None, unquote(host)


def _checked(text: str) -> str:
    if bad := _BAD_ESCAPE(text):
        raise ValueError(f"invalid URL escape {quote(bad[0])}")
    return text
