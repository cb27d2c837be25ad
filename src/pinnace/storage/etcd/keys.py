"""Where each collection lives in etcd."""

from functools import cache

from pinnace.meta.objects import qualified
from pinnace.schema import facts
from pinnace.storage.encryption import UNSERVED

_HISTORICAL = {
    "endpoints": "services/endpoints",
    "ingresses.networking.k8s.io": "ingress",
    "nodes": "minions",
    "replicationcontrollers": "controllers",
    "services": "services/specs",
}
# These two were added as if they were custom, so they too are JSON in a folder of their group.
EXTENSIONS = (
    "customresourcedefinitions.apiextensions.k8s.io",
    "apiservices.apiregistration.k8s.io",
)


@cache
def built_in() -> dict[str, str]:
    """The folder of each built-in collection but the extensions."""
    folders = {
        qualified(resource.plural, resource.group): resource.plural
        for resource in facts.resources()
        if "watch" in resource.verbs
    }
    for name in (*EXTENSIONS, "events.events.k8s.io"):
        folders.pop(name, None)
    return folders | _HISTORICAL | {name: name for name in UNSERVED}


class Keys:
    """The Node n1 is /registry/minions/n1; a Widget, /registry/example.com/widgets/default/w."""

    def __init__(self, prefix: str) -> None:
        self.root = "/" + "".join(f"{part}/" for part in prefix.split("/") if part)
        self._names = {folder: name for name, folder in built_in().items()}

    def span(self) -> tuple[bytes, bytes]:
        """The range of etcd that holds them all."""
        return self.root.encode(), self.root.encode()[:-1] + b"0"

    def path(self, name: str, key: str) -> str:
        if folder := built_in().get(name):
            return f"{self.root}{folder}/{key}"
        plural, _, group = name.partition(".")
        return f"{self.root}{group}/{plural}/{key}"

    def locate(self, path: bytes) -> tuple[str, str] | None:
        """The collection and key, or None for what is somebody else's."""
        text = path.decode(errors="replace")
        if not text.startswith(self.root):
            return None
        first, _, rest = text[len(self.root) :].partition("/")
        if first in self._names:
            return self._names[first], rest
        second, _, key = rest.partition("/")
        name = f"{second}.{first}" if "." in first else self._names.get(f"{first}/{second}")
        return (name, key) if name and key else None
