"""Gives an Ingress that names no IngressClass the default one."""

from pinnace.admission.default_storage_class import newest_default
from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import Object, dig
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource


class DefaultIngressClass(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural, subresource, operation) == (
            "networking.k8s.io", "ingresses", "", "CREATE",
        )  # fmt: skip

    async def mutate(self, attempt: Attempt) -> None:
        from pinnace.kinds.networking.ingress import CLASS_ANNOTATION

        spec, annotations = attempt.obj["spec"], attempt.obj["metadata"].get("annotations", ())
        if "ingressClassName" not in spec and CLASS_ANNOTATION not in annotations:
            classes = self.registry.store.collection("ingressclasses.networking.k8s.io")
            if name := newest_default(classes, _is_default):
                spec["ingressClassName"] = name


def _is_default(ingress_class: Object) -> bool:
    annotations = dig(ingress_class, "metadata", "annotations") or {}
    return bool(annotations.get("ingressclass.kubernetes.io/is-default-class") == "true")
