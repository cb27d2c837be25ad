"""PodTemplate."""

from pinnace.kinds.core.pods.workload import Workload, container_columns
from pinnace.kinds.rules import labels_text
from pinnace.meta.fields import Errors
from pinnace.meta.objects import Object
from pinnace.registry.columns import NAME, Column


class PodTemplateStrategy(Workload):
    generation_follows = template_path = ("template",)
    rechecks_prefix = False
    returns_deleted = True
    columns = (
        NAME,
        *container_columns("template", wide=False),
        Column("Pod Labels", lambda obj: labels_text(obj["template"]["metadata"].get("labels"))),
    )

    def validate(self, obj: Object, old: Object | None) -> Errors:
        return self.validate_template(self.template(obj), old)
