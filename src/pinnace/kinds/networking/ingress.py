"""Ingress."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.core.services.validation import balancer_warnings, validate_balancer_hostname
from pinnace.kinds.rules import (
    NONE,
    balancer_addresses,
    cell,
    optional_name,
    path_segment,
)
from pinnace.meta import names
from pinnace.meta.addresses import legacy_ip, parse_ip, port_number
from pinnace.meta.checks import named, one_of, required, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

CLASS_ANNOTATION = "kubernetes.io/ingress.class"


def _hosts(ingress: Object) -> str:
    rules = ingress["spec"].get("rules", ())
    named_at = [index for index, rule in enumerate(rules) if "host" in rule][:3]
    shown = ",".join(rules[index]["host"] for index in named_at)
    more = len(named_at) == 3 and named_at[-1] < len(rules) - 1
    return f"{shown} + {len(rules) - 3} more..." if more else shown or "*"


class IngressStrategy(Strategy):
    generation_follows = ("spec",)
    columns = (
        NAME,
        Column("Class", cell("spec.ingressClassName", NONE)),
        Column("Hosts", _hosts),
        Column("Address", lambda ingress: ",".join(balancer_addresses(ingress))),
        Column("Ports", lambda ingress: "80, 443" if "tls" in ingress["spec"] else "80"),
        AGE,
    )

    def validate(self, ingress: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(ingress)["spec"]
        if "defaultBackend" in spec:
            yield from _validate_backend(spec["defaultBackend"])
        elif not spec["rules"]:
            yield spec.invalid("either `defaultBackend` or `rules` must be specified", None)
        for rule in spec["rules"]:
            yield from _validate_rule(rule)
        for tls in spec["tls"]:
            for host in tls["hosts"]:
                yield from _validate_host(host)
            yield from optional_name(tls["secretName"], names.dns_subdomain)
        chosen = spec["ingressClassName"]
        yield from optional_name(chosen, names.dns_subdomain)
        annotated = Field(ingress["metadata"])["annotations"][CLASS_ANNOTATION]
        if not old and chosen.present and annotated.present and annotated.value != chosen.value:
            yield annotated.invalid("must match `ingressClassName` when both are specified")

    def warnings(self, ingress: Object, old: Object | None) -> Iterator[str]:
        annotated = dig(ingress, "metadata", "annotations", CLASS_ANNOTATION) is not None
        if annotated and not old and "ingressClassName" not in ingress["spec"]:
            yield (
                f'annotation "{CLASS_ANNOTATION}" is deprecated, please use '
                "'spec.ingressClassName' instead"
            )

    def validate_status(self, ingress: Object, old: Object) -> Iterator[FieldError]:
        for point in Field(ingress)["status"]["loadBalancer"]["ingress"]:
            if point["ip"]:
                yield from legacy_ip(point["ip"])
            yield from validate_balancer_hostname(point["hostname"])

    def status_warnings(self, ingress: Object, old: Object) -> Iterable[str]:
        return balancer_warnings(ingress)


def _validate_host(host: Field) -> Errors:
    return named(host, names.wildcard_dns_subdomain if "*" in host.text else names.dns_subdomain)


def _validate_rule(rule: Field) -> Iterator[FieldError]:
    if host := rule["host"]:
        if parse_ip(host.value):
            yield host.invalid("must be a DNS name, not an IP address")
        yield from _validate_host(host)
    if "http" in rule:
        yield from required(rule["http"]["paths"])
    for route in rule["http"]["paths"]:
        if route["pathType"].present:
            yield from _validate_path(route["path"], route["pathType"])
            yield from _validate_backend(route["backend"])
        else:
            yield route["pathType"].required("pathType must be specified")


def _validate_path(path: Field, kind: Field) -> Iterator[FieldError]:
    yield from one_of(kind, ("Exact", "ImplementationSpecific", "Prefix"))
    strict = kind.value in ("Exact", "Prefix")
    checked = strict or (path and kind.value == "ImplementationSpecific")
    if checked and not path.text.startswith("/"):
        yield path.invalid("must be an absolute path", path.text)
    if strict:
        for part in ("//", "/./", "/../", "%2f", "%2F"):
            if part in path.text:
                yield path.invalid(f"must not contain '{part}'")
        for part in ("/..", "/."):
            if path.text.endswith(part):
                yield path.invalid(f"cannot end with '{part}'")


def _validate_backend(backend: Field) -> Iterator[FieldError]:
    service, resource = backend["service"], backend["resource"]
    if service.present and resource.present:
        yield backend.invalid("cannot set both resource and service backends", "")
    elif resource.present:
        yield from validate_typed_reference(resource)
    elif not service.present:
        yield backend.invalid("resource or service backend is required", "")
    else:
        yield from required_name(service["name"], names.dns_1035_label)
        port = service["port"]
        if port["name"] and port["number"]:
            yield backend.invalid("cannot set both port name & port number", "")
        elif port["name"]:
            yield from named(port["name"], names.port_name)
        elif port["number"]:
            yield from port_number(port["number"])
        else:
            yield backend.required("port name or number is required")


def validate_typed_reference(reference: Field) -> Iterator[FieldError]:
    yield from optional_name(reference["apiGroup"], names.dns_subdomain)
    yield from path_segment(reference["kind"])
    yield from path_segment(reference["name"])
