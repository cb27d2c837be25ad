"""Which objects a node needs, through the pods that are bound to it."""

from pinnace.kinds.core import references
from pinnace.meta.objects import Object, dig, key_of
from pinnace.storage.record import Record
from pinnace.storage.store import Store

_Need = tuple[str, str]  # plural and key


class NodeGraph:
    """A pod is parsed only when its node asks for something, so writing pods stays cheap."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unread: dict[str, dict[str, Record]] = {}  # by node, and then by the pod's key
        self._needs: dict[str, dict[str, frozenset[_Need]]] = {}  # likewise
        self._volumes: dict[str, dict[str, str]] = {}  # a secret's key: its volumes' claims
        store.collection("pods").observe(self._pod_changed)
        store.collection("persistentvolumes").observe(self._volume_changed)

    def relates(self, node: str, plural: str, key: str) -> bool:
        if plural == "pods":
            pod = self._store.collection("pods").get(key)
            return pod is not None and pod.fields.get("spec.nodeName") == node
        if plural in ("volumeattachments", "resourceslices"):
            group = "storage" if plural == "volumeattachments" else "resource"
            return self._spec(f"{plural}.{group}.k8s.io", key).get("nodeName") == node
        if plural == "persistentvolumes":
            claim = _claim_of(self._spec(plural, key))
            return self._pods_need(node, ("persistentvolumeclaims", claim))
        claims = self._volumes.get(key, {}).values() if plural == "secrets" else ()
        return self._pods_need(
            node, (plural, key), *(("persistentvolumeclaims", c) for c in claims)
        )

    def _spec(self, collection: str, key: str) -> Object:
        record = self._store.collection(collection).get(key)
        return record.load()["spec"] if record else {}

    def _pods_need(self, node: str, *any_of: _Need) -> bool:
        for key, record in self._unread.pop(node, {}).items():
            self._needs.setdefault(node, {})[key] = _needs_of(record.load())
        wanted = frozenset(any_of)
        return not all(map(wanted.isdisjoint, self._needs.get(node, {}).values()))

    def _pod_changed(self, old: Record | None, new: Record | None) -> None:
        if old and (node := old.fields.get("spec.nodeName")):
            for index in (self._unread, self._needs):
                pods = index.get(node)
                if pods and pods.pop(old.key, None) is not None and not pods:
                    del index[node]
        if new and (node := new.fields.get("spec.nodeName")):
            self._unread.setdefault(node, {})[new.key] = new

    def _volume_changed(self, old: Record | None, new: Record | None) -> None:
        if old:
            for secret in _secrets_of(old.load()["spec"]):
                del self._volumes[secret][old.name]
                if not self._volumes[secret]:
                    del self._volumes[secret]
        if new:
            spec = new.load()["spec"]
            for secret in _secrets_of(spec):
                self._volumes.setdefault(secret, {})[new.name] = _claim_of(spec)


def _claim_of(volume: Object) -> str:
    claim = volume.get("claimRef", {})
    return f"{claim.get('namespace', '')}/{claim.get('name', '')}"


def _secrets_of(volume: Object) -> set[str]:
    return {key_of(*secret) for secret in references.volume_secrets(volume)}


def _needs_of(pod: Object) -> frozenset[_Need]:
    # A node makes its own mirror pods, and could so name whatever it wanted to read.
    if references.is_mirror(pod):
        return frozenset()
    spec, namespace = pod["spec"], pod["metadata"]["namespace"]
    extended = dig(pod, "status", "extendedResourceClaimStatus", "resourceClaimName")
    named = {
        "secrets": references.pod_secrets(spec),
        "configmaps": references.pod_config_maps(spec),
        "persistentvolumeclaims": references.pod_claims(pod),
        "resourceclaims": filter(None, (*references.pod_resource_claims(pod), extended)),
        "serviceaccounts": filter(None, [spec.get("serviceAccountName")]),
    }
    return frozenset(
        (plural, key_of(namespace, name)) for plural, names in named.items() for name in names
    )
