"""ResourceClaimTemplate."""

from collections.abc import Iterator

from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.kinds.resource import claim_spec
from pinnace.kinds.rules import validate_stamped_metadata
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME


class ResourceClaimTemplateStrategy(EmptyListStrategy):
    empty_lists = ("spec.spec.devices.requests",)
    returns_deleted = True
    columns = (NAME, AGE)

    def default(self, template: Object) -> None:
        claim_spec.default_spec(template["spec"]["spec"])

    def prepare(self, template: Object, old: Object | None) -> None:
        claim_spec.drop_disabled(template["spec"]["spec"])

    def validate(self, template: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(template)["spec"]
        meta = spec["metadata"]
        if old:
            yield from immutable(spec, old["spec"])
        else:
            asked = claim_spec.admin_requests(spec["spec"].value)
            yield from claim_spec.validate_admin_access(self.registry, template, asked)
        yield from validate_stamped_metadata(meta)
        yield from claim_spec.validate_spec(spec["spec"], stored=old is not None)
