"""What a pod may be told of itself, in its environment and in files."""

from collections.abc import Iterator

from pinnace.kinds.core.resources import COMPUTE, HUGE_PAGES
from pinnace.meta import names
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.quantity import parse_quantity

IN_FILES = (
    "metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace",
    "metadata.uid",
)  # fmt: skip
IN_ENVIRONMENT = (
    "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName",
    "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
)  # fmt: skip
_KNOWN = {*IN_FILES, *IN_ENVIRONMENT, "spec.restartPolicy", "spec.schedulerName", "status.phase"}
_RESOURCES = sorted(f"{side}.{name}" for side in ("limits", "requests") for name in COMPUTE)
_BYTE_DIVISORS = (
    "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
)  # fmt: skip
_SIZED = {"memory": "memory", "ephemeral-storage": "local ephemeral storage"}


def validate_field_ref(ref: Field, allowed: tuple[str, ...]) -> Errors:
    version, path = ref.value["apiVersion"], ref.value["fieldPath"]
    if version == "v1" and path in allowed:
        return ()
    if not path:
        return (ref["fieldPath"].required(),)
    path = "spec.nodeName" if path == "spec.host" else path
    base, bracket, key = path.removesuffix("']").partition("['")
    subscripted = base and bracket and path.endswith("']")
    if version != "v1":
        problem = f"unsupported pod version: {version}"
    elif subscripted and base not in ("metadata.annotations", "metadata.labels"):
        problem = f"field label does not support subscript: {path}"
    elif not subscripted and path not in _KNOWN:
        problem = f"field label not supported: {path}"
    elif subscripted:
        problems = names.qualified_name(key if base == "metadata.labels" else key.lower())
        return [ref.invalid(problem, key) for problem in problems]
    else:
        return () if path in allowed else (ref["fieldPath"].unsupported(allowed, path),)
    return (ref["fieldPath"].invalid(f"error converting fieldPath: {problem}"),)


def validate_resource_ref(ref: Field, in_file: bool) -> Iterator[FieldError]:
    resource = ref.value["resource"]
    side, _, name = resource.partition(".")
    known = side in ("limits", "requests") and (name in COMPUTE or name.startswith(HUGE_PAGES))
    if in_file and "containerName" not in ref.value:
        yield ref["containerName"].required()
    elif not resource:
        yield ref["resource"].required()
    elif not known:
        yield ref["resource"].unsupported(_RESOURCES)
    divisor = ref["divisor"]
    if not known or not parse_quantity(divisor.value or "0"):
        return
    if name == "cpu":
        if divisor.value not in ("1m", "1"):
            yield divisor.invalid(
                "only divisor's values 1m and 1 are supported with the cpu resource", resource
            )
    elif divisor.value not in _BYTE_DIVISORS:
        yield divisor.invalid(
            f"only divisor's values {', '.join(_BYTE_DIVISORS)} are supported with the "
            f"{_SIZED.get(name, 'hugepages')} resource",
            resource,
        )
