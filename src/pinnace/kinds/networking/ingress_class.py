"""IngressClass."""

from collections.abc import Iterator

from pinnace.kinds.networking.ingress import validate_typed_reference
from pinnace.kinds.rules import NONE, cell, domain_prefixed_path, immutable_text
from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, named, one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, qualified
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


def _parameters(ingress_class: Object) -> str:
    given = ingress_class["spec"].get("parameters")
    return (
        f"{qualified(given['kind'], given.get('apiGroup') or '')}/{given['name']}"
        if given
        else NONE
    )


class IngressClassStrategy(Strategy):
    generation_follows = ("spec",)
    columns = (
        NAME,
        Column("Controller", cell("spec.controller")),
        Column("Parameters", _parameters),
        AGE,
    )

    def default(self, ingress_class: Object) -> None:
        parameters = ingress_class["spec"].get("parameters")
        if parameters and parameters["scope"] is None:
            parameters["scope"] = "Cluster"

    def validate(self, ingress_class: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(ingress_class)["spec"]
        yield from at_most_bytes(spec["controller"], 250)
        yield from domain_prefixed_path(spec["controller"])
        if old:
            yield from immutable_text(spec["controller"], old["spec"].get("controller"))
        if parameters := spec["parameters"]:
            yield from validate_typed_reference(parameters)
            yield from _validate_scope(parameters["scope"], parameters["namespace"])


def _validate_scope(scope: Field, namespace: Field) -> Iterator[FieldError]:
    yield from one_of(scope, ("Cluster", "Namespace"))
    if scope.value == "Cluster" and namespace.present:
        yield namespace.forbidden("`parameters.scope` is set to 'Cluster'")
    elif scope.value == "Namespace" and namespace.present:
        yield from named(namespace, names.dns_label)
    elif scope.value == "Namespace":
        yield namespace.required("`parameters.scope` is set to 'Namespace'")
