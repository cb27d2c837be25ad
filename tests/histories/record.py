"""What clients saw. Each write stores a token that is used once, which names that state."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple


class Version(NamedTuple):
    key: str
    revision: int
    token: str
    before: str  # the token that it replaced; "" when it was created


@dataclass
class Operation:
    verb: str  # get, create, swap, patch or delete
    key: str
    start: float
    end: float = inf  # stays so when the client never learnt the outcome
    token: str = ""  # what it writes
    expects: str = ""  # what a swap means to replace
    code: int = 0
    answer: Version | None = None  # of a delete: the last state, at the deletion's revision


@dataclass
class Listing:
    start: float
    end: float  # of its first page
    revisions: list[int]  # of each page
    items: list[Version]


class Event(NamedTuple):
    type: str
    version: Version
    time: float


@dataclass
class Stream:
    """One watch request."""

    since: int
    events: list[Event] = field(default_factory=list)

    @property
    def position(self):
        return self.events[-1].version.revision if self.events else self.since


@dataclass
class History:
    operations: list[Operation] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    streams: list[Stream] = field(default_factory=list)
