"""How a webhook is reached, and which reviews it reads. Conversion webhooks have these too."""

from collections.abc import Iterator

from pinnace.cel.urls import parse_url
from pinnace.meta import names
from pinnace.meta.checks import named, required
from pinnace.meta.fields import Field, FieldError

REVIEW_VERSIONS = ("v1", "v1beta1")

_FORM = "; desired format: https://host[/path]"


def validate_client_config(config: Field) -> Iterator[FieldError]:
    url, service = config["url"], config["service"]
    if url.present == service.present:
        yield config.required("exactly one of url or service is required")
    elif url.present:
        yield from _validate_url(url)
    else:
        # Kubernetes reports a missing name as a missing namespace, and the other way round.
        for member, other in (("name", "namespace"), ("namespace", "name")):
            yield from required(service[member].holding(service[other].value))
        if not 1 <= service["port"].number <= 65535:
            yield service["port"].invalid(
                "port is not valid: must be between 1 and 65535, inclusive"
            )
        yield from _validate_path(service["path"])


def _validate_url(field: Field) -> Iterator[FieldError]:
    try:
        url = parse_url(field.text)
    except ValueError as error:
        yield field.required(f"url must be a valid URL: {error}{_FORM}")
        return
    if url.scheme != "https":
        yield field.invalid(f"'https' is the only allowed URL scheme{_FORM}", url.scheme)
    if not url.host:
        yield field.invalid(f"host must be specified{_FORM}", "")
    if url.user is not None:
        yield field.invalid("user information is not permitted in the URL", url.user)
    if url.fragment:
        yield field.invalid("fragments are not permitted in the URL", url.fragment)
    if url.query:
        yield field.invalid("query parameters are not permitted in the URL", url.query)


def _validate_path(path: Field) -> Iterator[FieldError]:
    if path.text in ("", "/"):
        return
    if not path.text.startswith("/"):
        yield path.invalid("must start with a '/'")
    for index, segment in enumerate(path.text[1:].removesuffix("/").split("/")):
        if not segment:
            yield path.invalid(f"segment[{index}] may not be empty")
        else:
            for problem in names.dns_subdomain(segment):
                yield path.invalid(f"segment[{index}]: {problem}")


def validate_review_versions(versions: Field) -> Iterator[FieldError]:
    """Of a list that is not empty."""
    seen = set()
    for version in versions:
        if version.value in seen:
            yield version.invalid("duplicate version")
        else:
            yield from named(version, names.dns_1035_label)
        seen.add(version.value)
    if seen.isdisjoint(REVIEW_VERSIONS):
        yield versions.invalid(f"must include at least one of {', '.join(REVIEW_VERSIONS)}")
