"""Checks and table cells that kinds in several groups share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from pinnace.meta import names
from pinnace.meta.checks import immutable, named, one_of
from pinnace.meta.errors import bad_request
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import validate_annotations, validate_labels
from pinnace.meta.objects import Object, dig

NONE = "<none>"
UNSET = "<unset>"
# For `status_keeps`, in a kind whose status subresource changes nothing else.
ALL_BUT_STATUS = (
    "spec",
    *(f"metadata.{name}" for name in ("labels", "annotations", "finalizers", "ownerReferences")),
)


def required_choice(field: Field, choices: Collection[str]) -> Errors:
    return one_of(field, choices) if field.value else (field.required(),)


def optional_choice(field: Field, choices: Collection[str]) -> Errors:
    return one_of(field, choices) if field.present else ()


def optional_name(field: Field, rule: names.NameRule) -> Errors:
    return named(field, rule) if field.present else ()


def immutable_text(field: Field, old: str | None) -> Errors:
    """An absent field counts as the empty text."""
    return immutable(field.holding(field.text), old or "")


def path_segment(field: Field, detail: str = "") -> Errors:
    """A required part of a reference to another object."""
    return named(field, names.path_segment) if field.value else (field.required(detail),)


def whole_prefix(obj: Object) -> Errors:
    """For the kinds that hold a generateName to the rule for a whole name."""
    prefix = Field(obj)["metadata"]["generateName"]
    return named(prefix, names.path_segment) if prefix.value in (".", "..") else ()


def domain_prefixed_path(field: Field) -> Iterator[FieldError]:
    host, _, path = field.text.partition("/")
    if not field:
        yield field.required()
    elif not host or not path:
        yield field.invalid('must be a domain-prefixed path (such as "acme.io/foo")')
    else:
        yield from named(field.holding(host), names.dns_subdomain)
        yield from named(field.holding(path), _url_path)


_url_path = names.pattern_rule(None, "Invalid path", r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+")


def validate_stamped_metadata(meta: Field) -> Iterator[FieldError]:
    """Of a template for claims, which may give them labels and annotations and nothing else."""
    yield from validate_annotations(meta["annotations"])
    yield from validate_labels(meta["labels"])
    for name, value in meta.value.items():
        if name not in ("annotations", "labels") and value is not None:
            yield meta["uID" if name == "uid" else name].forbidden("cannot be set")


def raise_generation(obj: Object, old: Object) -> None:
    """For a change that `generation_follows` would not see."""
    obj["metadata"]["generation"] = old["metadata"].get("generation", 0) + 1


def not_by_namespace(path: str) -> str:
    """For the field selectors of a kind that refuses to be selected by its empty namespace."""
    if path == "metadata.namespace":
        raise bad_request(f"field label not supported: {path}")
    return path


def cell(path: str, absent: Any = "") -> Callable[[Object], Any]:
    """Shows the value at a dotted path."""
    steps = path.split(".")
    return lambda obj: absent if (value := dig(obj, *steps)) is None else value


def abridged(items: Sequence[str], shown: int = 3, absent: str = UNSET) -> str:
    rest = f" + {len(items) - shown} more..." if len(items) > shown else ""
    return ",".join(items[:shown]) + rest or absent


def labels_text(labels: Object | None) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted((labels or {}).items())) or NONE


def balancer_addresses(obj: Object) -> list[str]:
    """Of a Service or an Ingress."""
    points = dig(obj, "status", "loadBalancer", "ingress") or ()
    return sorted({point.get("ip") or point.get("hostname", "") for point in points} - {""})
