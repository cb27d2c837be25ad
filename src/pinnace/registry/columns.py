"""The columns of a Table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pinnace.meta.clock import age
from pinnace.meta.objects import Object


@dataclass(frozen=True)
class Column:
    name: str
    cell: Callable[[Object], Any]  # must not change the object
    type: str = "string"
    wide: bool = False  # shown by `kubectl get -o wide` only
    format: str = ""
    description: str = ""

    def definition(self) -> Object:
        return {
            "name": self.name,
            "type": self.type,
            "format": self.format,
            "description": self.description,
            "priority": int(self.wide),
        }


NAME = Column("Name", lambda obj: obj["metadata"]["name"], format="name")
AGE = Column("Age", lambda obj: age(obj["metadata"].get("creationTimestamp")))
CREATED_AT = Column("Created At", lambda obj: obj["metadata"]["creationTimestamp"], type="date")
