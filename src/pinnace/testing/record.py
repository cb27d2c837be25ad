"""The record of the requests that a test made."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinnace.meta.objects import key_of, qualified

_SHOWN = 100


@dataclass(frozen=True, repr=False)
class Request:
    verb: str  # get, list, watch, create ...; for a path that names no resource, the HTTP method
    group: str
    resource: str  # the plural; empty for a path that names no resource
    subresource: str
    namespace: str
    name: str
    user: str
    path: str
    status: int | None  # None if no answer has been sent
    message: str  # of a refusal
    faulted: bool

    def __repr__(self) -> str:
        what = self.path
        if self.resource:
            kind = "/".join(filter(None, (qualified(self.resource, self.group), self.subresource)))
            namespace = "" if self.resource == "namespaces" else self.namespace
            what = f"{kind} {key_of(namespace, self.name)}".rstrip()
        line = f"{self.status or '---'} {self.verb} {what} by {self.user}"
        return line + " [fault]" * self.faulted + (f": {self.message}" if self.message else "")


def report(requests: Sequence[Request]) -> str:
    earlier = [f"... {len(requests) - _SHOWN} earlier requests"] * (len(requests) > _SHOWN)
    return "\n".join((*earlier, *map(repr, requests[-_SHOWN:])))
