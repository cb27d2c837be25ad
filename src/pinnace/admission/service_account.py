"""ServiceAccount: every pod runs as an account that exists, and gets its token and pull secrets."""

from collections.abc import Iterator
from typing import NamedTuple

from pinnace.admission.plugin import Plugin
from pinnace.kinds.core import references
from pinnace.kinds.core.accounts import ENFORCE_MOUNTABLE_SECRETS, PROJECTED_TOKEN_SECONDS
from pinnace.meta import errors
from pinnace.meta.names import path_segment
from pinnace.meta.objects import Object, dig
from pinnace.meta.suffix import random_suffix
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource

_VOLUME_PREFIX = "kube-api-access-"
_MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_TITLES = {
    "initContainers": "init container",
    "containers": "container",
    "ephemeralContainers": "ephemeral container",
}


class _Account(NamedTuple):
    name: str
    automount: bool
    pull_secrets: list[str]
    secrets: frozenset[str] | None  # all that its pods may use; None for no limit


class ServiceAccount(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._accounts = registry.mirror("serviceaccounts", _digest)

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural) == ("", "pods") and (subresource, operation) in (
            ("", "CREATE"),
            ("ephemeralcontainers", "UPDATE"),
        )

    async def mutate(self, attempt: Attempt) -> None:
        if attempt.old:
            return
        if references.is_mirror(attempt.obj):
            _check_mirror(attempt)
            return
        spec = attempt.obj["spec"]
        if "serviceAccountName" not in spec:
            spec["serviceAccountName"] = spec["serviceAccount"] = "default"
        account = await self._account(attempt)
        if spec.get("automountServiceAccountToken", account.automount):
            _mount_token(spec)
        if account.pull_secrets and not spec.get("imagePullSecrets"):
            spec["imagePullSecrets"] = [{"name": n} if n else {} for n in account.pull_secrets]
        _check_secrets(attempt, account)

    async def validate(self, attempt: Attempt) -> None:
        if not attempt.old and references.is_mirror(attempt.obj):
            _check_mirror(attempt)
        else:
            _check_secrets(attempt, await self._account(attempt))

    async def _account(self, attempt: Attempt) -> _Account:
        name, namespace = attempt.obj["spec"].get("serviceAccountName"), attempt.call.namespace
        if not name:
            raise attempt.forbidden(
                f"no service account specified for pod {namespace}/{attempt.name}"
            )
        if account := self._accounts.get(name, namespace):
            return account
        await self.registry.store.catch_up()
        if account := self._accounts.get(name, namespace):
            return account
        why = f"serviceaccount {quote(name)} not found"
        if problems := path_segment(name):
            why = f"invalid resource name {quote(name)}: [{' '.join(problems)}]"
        raise attempt.forbidden(f"error looking up service account {namespace}/{name}: {why}")


def _digest(account: Object) -> _Account:
    pulled, listed = (
        [each.get("name", "") for each in account.get(member, ())]
        for member in ("imagePullSecrets", "secrets")
    )
    enforced = dig(account, "metadata", "annotations", ENFORCE_MOUNTABLE_SECRETS)
    return _Account(
        account["metadata"]["name"],
        account.get("automountServiceAccountToken", True),
        pulled,
        frozenset(listed) if enforced in ("1", "t", "T", "true", "True", "TRUE") else None,
    )


def _mount_token(spec: Object) -> None:
    existing = None
    for volume in spec.get("volumes", ()):
        if volume["name"].startswith(_VOLUME_PREFIX):
            existing = volume["name"]
            break
    name, mounted = existing or _VOLUME_PREFIX + random_suffix(), False
    for container in (*spec.get("initContainers", ()), *(spec.get("containers") or ())):
        mounts = container.setdefault("volumeMounts", [])
        for mount in mounts:
            if mount["mountPath"] == _MOUNT_PATH:
                break
        else:
            mounts.append({"name": name, "readOnly": True, "mountPath": _MOUNT_PATH})
            mounted = True
    if mounted and not existing:
        spec.setdefault("volumes", []).append(_token_volume(name))


def _token_volume(name: str) -> Object:
    namespace = {"apiVersion": "v1", "fieldPath": "metadata.namespace"}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": PROJECTED_TOKEN_SECONDS, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
    ]
    return {"name": name, "projected": {"sources": sources, "defaultMode": 0o644}}


def _check_mirror(attempt: Attempt) -> None:
    spec = attempt.obj["spec"]
    if "serviceAccountName" in spec:
        raise attempt.forbidden("a mirror pod may not reference service accounts")
    if any(references.pod_secrets(spec)):
        raise attempt.forbidden("a mirror pod may not reference secrets")
    if any(references.projections(spec, "serviceAccountToken")):
        raise attempt.forbidden("a mirror pod may not use ServiceAccountToken volume projections")


def _check_secrets(attempt: Attempt, account: _Account) -> None:
    if account.secrets is None:
        return
    spec = attempt.obj["spec"]
    because = f"is not allowed because service account {account.name} does not reference that"
    for use, secret in _secret_uses(spec, ephemeral=attempt.old is not None):
        if secret not in account.secrets:
            why = f'{use} secret.secretName="{secret}" {because} secret'
            raise errors.unexplained(why) if attempt.old else attempt.forbidden(why)
    for index, each in enumerate(() if attempt.old else spec.get("imagePullSecrets", ())):
        if (name := each.get("name", "")) not in account.pull_secrets:
            raise attempt.forbidden(
                f'imagePullSecrets[{index}].name="{name}" {because} imagePullSecret'
            )


def _secret_uses(spec: Object, ephemeral: bool) -> Iterator[tuple[str, str]]:
    for volume in () if ephemeral else spec.get("volumes", ()):
        if "secret" in volume:
            yield "volume with", volume["secret"].get("secretName", "")
    for member in ("ephemeralContainers",) if ephemeral else ("initContainers", "containers"):
        for container in spec.get(member) or ():
            title = f"{_TITLES[member]} {container['name']} with"
            for variable in container.get("env", ()):
                if (key := dig(variable, "valueFrom", "secretKeyRef")) is not None:
                    yield f"{title} envVar {variable['name']} referencing", key.get("name", "")
            for source in container.get("envFrom", ()):
                if "secretRef" in source:
                    yield f"{title} envFrom referencing", source["secretRef"].get("name", "")
