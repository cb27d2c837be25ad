"""What FlowSchema and PriorityLevelConfiguration have in common."""

from collections.abc import Iterator

from pinnace.kinds.rules import ALL_BUT_STATUS
from pinnace.meta.checks import distinct, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.strategy import Strategy
from pinnace.schema import facts


class FlowControlStrategy(Strategy):
    generation_follows = ("spec",)
    status_keeps = ALL_BUT_STATUS

    def fixed_spec(self, obj: Object) -> Object | None:
        """Two objects of each kind must always exist, and as they were made."""
        name = obj["metadata"].get("name")
        if name not in ("exempt", "catch-all"):
            return None
        made = facts.bootstrap_objects(self.resource.plural)
        spec: Object = next(self.accept(o)["spec"] for o in made if o["metadata"]["name"] == name)
        return spec

    def validate_status(self, obj: Object, old: Object) -> Iterator[FieldError]:
        types = [condition["type"] for condition in Field(obj)["status"]["conditions"]]
        yield from distinct(kind.holding(kind.text) for kind in types)
        for kind in types:
            yield from required(kind)
