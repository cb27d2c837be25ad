"""One try at a write. A conflict ends it, and the next starts again from the request."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from pinnace.meta.errors import ApiError, forbidden
from pinnace.meta.fields import FieldError
from pinnace.meta.objects import Object
from pinnace.registry.call import Call

if TYPE_CHECKING:
    from pinnace.registry.form import Form
    from pinnace.registry.resource import Resource

Operation = Literal["CREATE", "UPDATE", "DELETE", "CONNECT"]
Step = Callable[[], Awaitable[object]]


@dataclass(slots=True)
class Attempt:
    call: Call
    resource: Resource
    form: Form  # the kind of `obj`: the resource's own, or a Scale, a Binding, an Eviction ...
    operation: Operation
    obj: Object  # empty on DELETE; mutating admission changes or replaces it
    old: Object | None = None  # never to be changed
    errors: list[FieldError] = field(default_factory=list)  # found by `begin`, off the loop
    # Validation that is too long for the loop, and is finished off it.
    slow_checks: list[Callable[[], Awaitable[list[FieldError]]]] = field(default_factory=list)
    reinvocation: Any = None  # set by webhooks that want the mutating plugins run once more
    on_success: list[Step] = field(default_factory=list)
    on_failure: list[Step] = field(default_factory=list)  # run only if nothing can have been stored

    @property
    def name(self) -> str:
        """Empty until a name has been generated."""
        named = self.obj or self.old or {}
        name: str = self.call.name or named.get("metadata", {}).get("name", "")
        return name

    def forbidden(self, why: str) -> ApiError:
        prefix = self.obj.get("metadata", {}).get("generateName", "")
        return forbidden(self.call, self.name or prefix, why)
