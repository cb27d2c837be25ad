"""What is particular to a kind. The verbs do the rest."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pinnace.meta import errors, names
from pinnace.meta.fields import Errors
from pinnace.meta.objects import Object, carry, dig, qualified
from pinnace.meta.text import quote
from pinnace.patch.ownership import Scope
from pinnace.registry.attempt import Attempt
from pinnace.registry.form import Form
from pinnace.registry.parts import Facet, Part
from pinnace.schema.model import Type
from pinnace.storage.record import Record

if TYPE_CHECKING:
    from pinnace.registry.call import Call
    from pinnace.registry.resource import Resource


class Strategy(Form):
    """A write calls `default`, then (after mutating admission) `begin`, `prepare`, `validate` and
    `warnings`. `old` is None on create, and is never to be changed.

    Objects arrive canonical: a zero that Go omits is absent, and a struct that is no pointer is
    present. The verbs validate the metadata, and make the object canonical again before storing.
    """

    create_on_update = False
    unconditional_update = True  # an update may leave out the resourceVersion
    name_rule: names.NameRule = staticmethod(names.dns_subdomain)
    rechecks_prefix = True  # an update holds generateName to `name_rule` too
    standard_finalizers = True  # a finalizer with no slash must be one that Kubernetes defines
    generation_follows: tuple[str, ...] = ()  # members whose change raises metadata.generation
    status_keeps: tuple[str, ...] = ("spec",)  # dotted paths that a write to status leaves alone
    returns_deleted = False  # a delete answers with the object rather than a Status
    default_propagation: str | None = "Background"  # None: it has no dependents to wait for
    reserves = False  # its hooks take or release something, so a write must run to its end
    ttl: float | None = None
    selectable: Mapping[str, str] = {}  # stored fields to select by, and the text of an absent one
    field_aliases: Mapping[str, str] = {}  # this version's names for them, where those differ
    # For a kind that is never stored: makes its objects on each read.
    compute: Callable[[], Awaitable[list[Object]]] | None = None
    # For a kind that a webhook converts: an object, and its type, in another apiVersion.
    convert_remotely: Callable[[Object, str], Awaitable[tuple[Type, Object]]] | None = None
    # For such a kind, whose fields cannot be stored: the selectable ones of a served object.
    served_fields: Callable[[Object], dict[str, str]] | None = None

    def __init__(self, resource: Resource) -> None:
        super().__init__(resource.api_version, resource.kind)
        self.resource = resource
        self.registry = resource.registry
        self.has_status = "status" in resource.subresources
        self.stored_as = qualified(resource.plural, resource.group)  # the collection's name
        self.stored_version = self.api_version

    def parts(self) -> dict[str, Part]:
        """By subresource; the resource itself is ""."""
        scope = Scope.without("status") if self.has_status else Scope.ALL
        parts: dict[str, Part] = {
            "": Facet(self, scope, self.prepare, self.validate, self.warnings)
        }
        if self.has_status:
            parts["status"] = Facet(
                self,
                Scope.without(*self.status_keeps),
                self.prepare_status,
                self.validate_status,
                self.status_warnings,
            )
        return parts

    # Creating and updating

    async def begin(self, attempt: Attempt) -> None:
        """For what needs the user or other objects. Runs for the status and other facets too."""

    def prepare(self, obj: Object, old: Object | None) -> None:
        """Resets what a client may not set. The verbs then see to `generation_follows`."""
        if self.has_status:
            obj["status"] = old["status"] if old else self.initial_status()

    def initial_status(self) -> Object:
        return {}

    def validate(self, obj: Object, old: Object | None) -> Errors:
        return ()

    def warnings(self, obj: Object, old: Object | None) -> Iterable[str]:
        return ()

    def prepare_status(self, obj: Object, old: Object) -> None:
        for path in self.status_keeps:
            *above, name = path.split(".")
            carry(dig(obj, *above), dig(old, *above), name)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return ()

    def status_warnings(self, obj: Object, old: Object) -> Iterable[str]:
        return ()

    # Deleting

    def grace_period(self, obj: Object, requested: int | None) -> int | None:
        """Seconds that the object gets to go in; None for a kind with no graceful deletion."""
        return None

    def delete_warnings(self, options: Object) -> Iterable[str]:
        return ()

    def begin_termination(self, obj: Object) -> bool:
        """A kind that holds other objects marks itself here on its first delete, and says so."""
        return False

    def is_held(self, obj: Object) -> bool:
        """Whether something other than metadata.finalizers keeps a deleted object from going."""
        return False

    async def deleted(self, call: Call, obj: Object) -> None:
        """For a kind that `reserves`: runs once the object is gone, and never on a dry run."""

    # Stored and served forms

    def stored_field(self, path: str) -> str:
        """The stored field that a client's field selector means."""
        if path in self.field_aliases:
            return self.field_aliases[path]
        if path in ("metadata.name", "metadata.namespace") or path in self.selectable:
            return path
        if self.selectable or self.resource.custom:
            raise errors.bad_request(f"field label not supported: {path}")
        raise errors.bad_request(
            f'{quote(path)} is not a known field selector: only "metadata.name", '
            '"metadata.namespace"'
        )

    def fields_of(self, stored: Object) -> dict[str, str]:
        found = {}
        for path, steps, absent in self._selectable_steps:
            value: Any = stored
            for step in steps:
                value = value.get(step) if type(value) is dict else None
            if type(value) is not str:
                value = absent if value is None else str(value).lower()
            found[path] = value
        return found

    @cached_property
    def _selectable_steps(self) -> list[tuple[str, list[str], str]]:
        return [(path, path.split("."), absent) for path, absent in self.selectable.items()]

    def to_stored(self, obj: Object) -> Object:
        """For a kind whose `stored_version` is another: a new, canonical object in that one."""
        return obj

    def from_stored(self, stored: Object) -> Object:
        """The reverse. The result need not be canonical."""
        return stored

    async def store_form(self, obj: Object) -> Object:
        return self.to_stored(obj)

    async def present(self, records: Sequence[Record]) -> Sequence[Record]:
        """Stored records as this version serves them."""
        if self.stored_version == self.api_version:
            return records
        return [record.derived(self, self._converted) for record in records]

    def _converted(self, record: Record) -> Record:
        return Record.of(self.accept(self.from_stored(record.load())), record.fields)
