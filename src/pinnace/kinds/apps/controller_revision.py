"""ControllerRevision."""

from collections.abc import Iterator

from pinnace.meta.checks import immutable, not_negative
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, qualified, split_api_version
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


def _controller(revision: Object) -> str:
    for owner in revision["metadata"].get("ownerReferences", ()):
        if owner.get("controller"):
            kind = qualified(owner["kind"], split_api_version(owner["apiVersion"])[0])
            return f"{kind.lower()}/{owner['name']}"
    return "<none>"


class ControllerRevisionStrategy(Strategy):
    columns = (
        NAME,
        Column("Controller", _controller),
        Column("Revision", lambda revision: revision["revision"]),
        AGE,
    )

    def validate(self, revision: Object, old: Object | None) -> Iterator[FieldError]:
        data = Field(revision)["data"]
        yield from not_negative(Field(revision)["revision"])
        if old is not None:
            yield from immutable(data, old.get("data"))
        elif not data.present:
            yield data.required("data is mandatory")
        elif not isinstance(data.value, dict):
            yield data.required("data must be a valid JSON object")
