"""One request to the API: who asks for what, and what is gathered while it is served."""

from dataclasses import dataclass, field
from time import perf_counter

from pinnace.meta.objects import Object, key_of
from pinnace.registry.user import User
from pinnace.storage.record import Record


@dataclass(slots=True)
class Call:
    """Authorizers, admission, flow control and audit all read the request from here."""

    user: User
    verb: str  # get, list, create ...; for a path that names no resource, the HTTP method
    group: str = ""
    version: str = ""
    plural: str = ""  # empty for a path that names no resource
    namespace: str = ""  # for a Namespace, its own name
    name: str = ""
    subresource: str = ""
    path: str = ""
    label_selector: str = ""  # as sent
    field_selector: str = ""

    manager: str = ""
    options: Object = field(default_factory=dict)  # CreateOptions, DeleteOptions ... less the kind
    warnings: list[str] = field(default_factory=list)
    annotations: dict[str, str] = field(default_factory=dict)  # for the audit log
    body_annotations: dict[str, str] = field(default_factory=dict)  # only where it logs bodies
    waited: float = 0  # seconds in a queue or on webhooks
    written: tuple[Record, Object] | None = None  # so that the answer need not parse it again
    steps: list[tuple[str, float]] = field(default_factory=list)  # for the trace of a slow request

    @property
    def dry_run(self) -> bool:
        return "dryRun" in self.options

    def key(self, namespaced: bool) -> str:
        return key_of(self.namespace if namespaced else "", self.name)

    def step(self, done: str) -> None:
        self.steps.append((done, perf_counter()))
