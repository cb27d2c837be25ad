"""A container's probes and lifecycle hooks."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.rules import Rule, member_chosen
from pinnace.meta import names
from pinnace.meta.checks import between, named, not_negative, positive, required
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
HOOKS = ("postStart", "preStop")
_TIMINGS = (
    "initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold",
    "failureThreshold",
)  # fmt: skip
_header_name = names.pattern_rule(
    None,
    "a valid HTTP header must consist of alphanumeric characters or '-'",
    "[-A-Za-z0-9]+",
    "X-Header-Name",
)


def _port(action: Field) -> Errors:
    port = action.value.get("port")
    if not isinstance(port, str):
        return between(action["port"], 1, 65535)
    problems = names.port_name(port)
    return map(action["port"].invalid, problems) if problems else ()


def _http_get(action: Field) -> Errors:
    errors = [*_port(action), *member_chosen(action, "scheme", ("HTTP", "HTTPS"))]
    for header in action.value.get("httpHeaders", ()):
        errors += named(action.child("httpHeaders", header["name"]), _header_name)
    return errors


_ACTIONS: dict[str, Rule] = {
    "exec": lambda action: required(action["command"]),
    "httpGet": _http_get,
    "tcpSocket": _port,
    "grpc": _port,
}
_HANDLERS = (*_ACTIONS, "sleep")


def _handler(handler: Field, grace: int) -> Iterator[FieldError]:
    seen = False
    for kind in _HANDLERS:
        if kind not in handler.value:
            continue
        action = handler[kind]
        if seen:
            yield action.forbidden("may not specify more than 1 handler type")
        elif kind != "sleep":
            yield from _ACTIONS[kind](action)
        elif not 0 <= action.value["seconds"] <= grace:
            yield action.invalid(
                f"must be non-negative and less than terminationGracePeriodSeconds ({grace})",
                action.value["seconds"],
            )
        seen = True
    if not seen:
        yield handler.required("must specify a handler type")


def validate_probes(container: Field, spec: Object) -> Iterator[FieldError]:
    """With the hooks: all that only a container that keeps running may have."""
    values = container.value
    grace = spec["terminationGracePeriodSeconds"]
    if "lifecycle" in values:
        for hook in HOOKS:
            if hook in values["lifecycle"]:
                yield from _handler(container["lifecycle"][hook], grace)
    for kind in PROBES:
        if kind not in values:
            continue
        probe, settings = container[kind], values[kind]
        yield from _handler(probe, grace)
        for timing in _TIMINGS:
            if settings.get(timing, 0) < 0:
                yield from not_negative(probe[timing])
        if "terminationGracePeriodSeconds" in settings:
            own_grace = probe["terminationGracePeriodSeconds"]
            yield from positive(own_grace)
            if kind == "readinessProbe":
                yield own_grace.invalid("must not be set for readinessProbes")
        if kind != "readinessProbe" and settings["successThreshold"] != 1:
            yield probe["successThreshold"].invalid("must be 1")
