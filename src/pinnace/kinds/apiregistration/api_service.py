"""APIService."""

import base64
from collections.abc import Iterator

from pinnace.kinds.rules import whole_prefix
from pinnace.meta import clock, names
from pinnace.meta.checks import named, one_of, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, condition
from pinnace.meta.text import quote
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

LOCAL = {"status": "True", "reason": "Local", "message": "Local APIServices are always available"}


def set_available(api_service: Object, verdict: Object) -> None:
    """`verdict` is the condition's status, reason and message."""
    old = condition(api_service, "Available")
    if old is None:
        old = {"type": "Available"}
        api_service["status"].setdefault("conditions", []).append(old)
    if old.get("status") != verdict["status"]:
        old["lastTransitionTime"] = clock.timestamp()
    old |= verdict


def says(api_service: Object, verdict: Object) -> bool:
    return verdict.items() <= (condition(api_service, "Available") or {}).items()


def _service(api_service: Object) -> str:
    service = api_service["spec"].get("service")
    return "{namespace}/{name}".format_map(service) if service else "Local"


def _available(api_service: Object) -> str:
    found = condition(api_service, "Available") or {"status": "Unknown"}
    status: str = found["status"]
    return f"{status} ({found['reason']})" if status != "True" and "reason" in found else status


class APIServiceStrategy(Strategy):
    unconditional_update = False
    standard_finalizers = False
    name_rule = staticmethod(names.path_segment)
    status_keeps = (
        "spec", "metadata.labels", "metadata.annotations", "metadata.finalizers",
        "metadata.ownerReferences",
    )  # fmt: skip
    columns = (NAME, Column("Service", _service), Column("Available", _available), AGE)

    def default(self, api_service: Object) -> None:
        if "service" in api_service["spec"]:
            api_service["spec"]["service"].setdefault("port", 443)

    def prepare(self, api_service: Object, old: Object | None) -> None:
        super().prepare(api_service, old)
        if old is None and "service" not in api_service["spec"]:
            set_available(api_service, LOCAL)

    def validate(self, api_service: Object, old: Object | None) -> Iterator[FieldError]:
        spec, meta = Field(api_service)["spec"], Field(api_service)["metadata"]
        group, version = spec["group"], spec["version"]
        wanted = f"{version.text}.{group.text}"
        yield from whole_prefix(api_service)
        for name in (meta["generateName"], meta["name"]):
            if name and name.text != wanted and not names.path_segment(name.text):
                yield name.invalid(f'must be `spec.version+"."+spec.group`: {quote(wanted)}')
        if group:
            yield from named(group, names.dns_subdomain)
        elif version.text != "v1":
            yield group.required("only v1 may have an empty group and it better be legacy kube")
        yield from named(version, names.dns_1035_label)
        for member, most in (("groupPriorityMinimum", 20000), ("versionPriority", 1000)):
            if not 0 < spec[member].number <= most:
                yield spec[member].invalid(
                    f"must be positive and less than {most}", spec[member].number
                )
        yield from _validate_service(spec)

    def validate_status(self, api_service: Object, old: Object) -> Iterator[FieldError]:
        for each in Field(api_service)["status"]["conditions"]:
            yield from one_of(each["status"], ("True", "False", "Unknown"))


def _validate_service(spec: Field) -> Iterator[FieldError]:
    service, bundle, insecure = spec["service"], spec["caBundle"], spec["insecureSkipTLSVerify"]
    if not service.present:
        if bundle:
            size = f"{len(base64.b64decode(bundle.text))} bytes"
            yield bundle.invalid("local APIServices may not have a caBundle", size)
        if insecure:
            yield insecure.invalid("local APIServices may not have insecureSkipTLSVerify")
        return
    yield from required(service["namespace"])
    yield from required(service["name"])
    if not 1 <= service["port"].number <= 65535:
        yield service["port"].invalid("port is not valid: must be between 1 and 65535, inclusive")
    if insecure and bundle:
        yield insecure.invalid("may not be true if caBundle is present")
