"""What the kinds that hold a pod template have in common."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.core.pods.defaults import default_template
from pinnace.kinds.core.pods.gates import drop_from_spec
from pinnace.kinds.core.pods.spec import validate_template
from pinnace.kinds.core.pods.warnings import pod_name_warnings, pod_warnings
from pinnace.meta.checks import not_negative, one_of
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.columns import Column
from pinnace.registry.strategy import Strategy

MISMATCH = "`selector` does not match template `labels`"


class Workload(Strategy):
    generation_follows: tuple[str, ...] = ("spec",)
    template_path: tuple[str, ...] = ("spec", "template")
    names_its_pods = False  # so its name ends up in their hostnames

    def template(self, obj: Object) -> Field:
        field = Field(obj)
        for step in self.template_path:
            field = field[step]
        return field

    def default(self, obj: Object) -> None:
        if template := dig(obj, *self.template_path):
            default_template(template, self.registry.settings.features)

    def prepare(self, obj: Object, old: Object | None) -> None:
        super().prepare(obj, old)
        if template := dig(obj, *self.template_path):
            was = dig(old, *self.template_path, "spec")
            drop_from_spec(template["spec"], was, self.registry.settings.features)

    def validate_template(self, template: Field, old: Object | None) -> Errors:
        allow_privileged = self.registry.settings.allow_privileged
        return validate_template(template, dig(old, *self.template_path), allow_privileged)

    def warnings(self, obj: Object, old: Object | None) -> Iterable[str]:
        if old is None and self.names_its_pods:
            yield from pod_name_warnings(obj, "Pod names and hostnames")
        if old is None or self.warns_again(obj, old):
            yield from pod_warnings(self.template(obj))

    def warns_again(self, obj: Object, old: Object) -> bool:
        """Whether an update repeats the warnings about the template."""
        return bool(old["metadata"].get("generation") != obj["metadata"]["generation"])


def parsed_selector(selector: Field) -> LabelSelector | None:
    """None if it is malformed."""
    try:
        return LabelSelector.of(selector.value or {})
    except ValueError:
        return None


def template_mismatch(selector: Field, parsed: LabelSelector, template: Field) -> Errors:
    labels = template["metadata"]["labels"]
    if selector.present and parsed.matches(labels.value or {}):
        return ()
    return (labels.invalid(MISMATCH),)


def runs_forever(template: Field, kind: str) -> Iterator[FieldError]:
    spec = template["spec"]
    yield from one_of(spec["restartPolicy"], ("Always",))
    if "activeDeadlineSeconds" in spec:
        refusal = f"activeDeadlineSeconds in {kind} is not Supported"
        yield spec["activeDeadlineSeconds"].forbidden(refusal)


def counts_not_negative(holder: Field, *counts: str) -> Iterator[FieldError]:
    for name in counts:
        if holder.value.get(name, 0) < 0:
            yield from not_negative(holder[name])


def counts_within(
    status: Field, total: str, *counts: str, called: str = ""
) -> Iterator[FieldError]:
    for name in counts:
        if status.value.get(name, 0) > status.value.get(total, 0):
            detail = f"cannot be greater than {called or f'status.{total}'}"
            yield status[name].invalid(detail, status[name].number)


def selector_text(obj: Object) -> str:
    return str(LabelSelector.of(obj["spec"].get("selector") or {}))


def count_column(name: str, holder: str, member: str) -> Column:
    return Column(name, lambda obj: obj[holder].get(member, 0), "integer")


def container_columns(*path: str, wide: bool = True) -> tuple[Column, Column]:
    def joined(member: str, obj: Object) -> str:
        return ",".join(c.get(member, "") for c in dig(obj, *path, "spec", "containers") or ())

    return (
        Column("Containers", lambda obj: joined("name", obj), wide=wide),
        Column("Images", lambda obj: joined("image", obj), wide=wide),
    )


CONTAINERS = container_columns("spec", "template")
SELECTOR = Column("Selector", lambda obj: selector_text(obj) or "<none>", wide=True)
