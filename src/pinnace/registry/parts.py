"""The ways in which a resource, or one of its subresources, is written."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pinnace.meta.fields import Errors
from pinnace.meta.objects import Object
from pinnace.patch.ownership import Scope
from pinnace.registry.attempt import Attempt
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.form import Form


@dataclass(frozen=True)
class Facet:
    """An update of the object itself, under rules of its own: status, resize, finalize ..."""

    form: Form
    scope: Scope  # the fields that a manager comes to own by writing here
    # Each takes the object and the old one, which only the resource's own facet gets as None.
    prepare: Callable[[Object, Any], None]
    validate: Callable[[Object, Any], Errors]
    warnings: Callable[[Object, Any], Iterable[str]] = lambda obj, old: ()


@dataclass(frozen=True)
class Action:
    """A POST that stores nothing of its own: a review, a binding, an eviction, a token.

    `run` gets the attempt once admission has passed it, and returns the answer with its kind.
    """

    form: Form
    run: Callable[[Attempt], Awaitable[Object]]
    scope: Scope = Scope.ALL
    keeps_uid: bool = False  # a Binding's uid is a precondition


class _Scale(Form):
    columns = (
        Column("Name", NAME.cell),
        Column("Desired", lambda scale: scale["spec"].get("replicas", 0), "integer"),
        Column("Available", lambda scale: scale["status"]["replicas"], "integer"),
        AGE,
    )


SCALE = _Scale("autoscaling/v1", "Scale")


@dataclass(frozen=True)
class Scaling:
    """The `scale` subresource. `selector` gives the object's label selector as text."""

    selector: Callable[[Object], str]
    replicas_path: str = "spec.replicas"
    status_replicas_path: str = "status.replicas"
    form: Form = SCALE
    scope: Scope = Scope.ALL


Part = Facet | Action | Scaling
