"""What the plugins that look only at pods share."""

from pinnace.admission.plugin import Plugin
from pinnace.registry.attempt import Operation
from pinnace.registry.resource import Resource


class PodPlugin(Plugin):
    operations: tuple[Operation, ...] = ("CREATE", "UPDATE")

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        is_pod = (resource.group, resource.plural, subresource) == ("", "pods", "")
        return is_pod and operation in self.operations
