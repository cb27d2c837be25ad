"""What an admission plugin is."""

from typing import Any

from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.mirror import Mirror
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource


class Plugin:
    """Overrides `mutate`, `validate` or both, and refuses by raising an ApiError."""

    # For a plugin that only applies stored objects: it is not run while there are none.
    rules: Mirror[Any] | None = None

    def __init__(self, registry: Registry) -> None:
        self.registry = registry

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        """Asked once for each combination, so the answer may depend on nothing else."""
        return True

    async def mutate(self, attempt: Attempt) -> None:
        """What it adds to `attempt.obj` must be as `attempt.form.accept` would leave it."""

    async def validate(self, attempt: Attempt) -> None:
        """Sees the object as it will be stored, and changes nothing."""
