"""Who is asking."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pinnace.meta.objects import Object

MASTERS = "system:masters"
AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
NODES = "system:nodes"


@dataclass(frozen=True, slots=True)
class User:
    name: str
    uid: str = ""
    groups: tuple[str, ...] = ()
    extra: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def node_name(self) -> str | None:
        """The name of the node that this user is, if it is one."""
        if self.name.startswith("system:node:") and NODES in self.groups:
            return self.name.removeprefix("system:node:")
        return None

    def info(self) -> Object:
        """As the API's UserInfo."""
        extra = {key: list(values) for key, values in self.extra.items()}
        parts = {
            "username": self.name,
            "uid": self.uid,
            "groups": list(self.groups),
            "extra": extra,
        }
        return {key: value for key, value in parts.items() if value}


ANONYMOUS = User("system:anonymous", groups=(UNAUTHENTICATED,))
APISERVER = User("system:apiserver", groups=(MASTERS, AUTHENTICATED))
