"""What is filled in on a pod's spec, in a Pod or in a template."""

import re
from functools import lru_cache

from pinnace.kinds.core.claims import default_claim_spec
from pinnace.kinds.core.pods import sizing
from pinnace.kinds.core.pods.probes import HOOKS, PROBES
from pinnace.kinds.core.pods.rules import all_containers, lasting_containers
from pinnace.kinds.core.resources import is_huge_pages, round_resources
from pinnace.meta.objects import Object

_SOURCES: dict[str, Object] = {
    "hostPath": {"type": ""},
    "iscsi": {"iscsiInterface": "default"},
    "rbd": {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},
    "azureDisk": {
        "cachingMode": "ReadWrite",
        "kind": "Shared",
        "fsType": "ext4",
        "readOnly": False,
    },
    "scaleIO": {"storageMode": "ThinProvisioned", "fsType": "xfs"},
    **{
        kind: {"defaultMode": 0o644} for kind in ("secret", "configMap", "downwardAPI", "projected")
    },
}
_RETIRED_ANNOTATIONS = frozenset(
    f"pod.{stage}.kubernetes.io/init-container{ending}"
    for stage in ("alpha", "beta")
    for ending in ("s", "-statuses")
)
_HOST = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_STEP = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_IMAGE = (
    rf"(?P<name>(?:(?P<host>(?:{_HOST}(?:\.{_HOST})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?)/)?"
    rf"{_STEP}(?:/{_STEP})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?"
    r"(?:@(?P<digest>sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}))?"
)
_LONGEST_IMAGE = 1024  # more than the longest valid reference, so that matching stays quick


@lru_cache(maxsize=1024)
def _is_latest(image: str) -> bool:
    """By its tag, or for want of a tag and a digest. A reference that is malformed is not."""
    if "latest" not in image and ":" in image.rpartition("/")[2]:
        return False  # another tag, or a digest, whether well-formed or not
    parts = re.fullmatch(_IMAGE, image, re.ASCII)
    if not parts or re.fullmatch("[a-f0-9]{64}", image):
        return False
    host = parts["host"] or ""
    path = parts["name"].removeprefix(f"{host}/")
    if not ("." in host or ":" in host or host == "localhost" or host != host.lower()):
        path = parts["name"] if host else f"library/{path}"
    if len(path) > 255:
        return False
    return parts["tag"] == "latest" or not (parts["tag"] or parts["digest"])


def default_source(holder: Object) -> None:
    """Of whichever sources a Volume, or a PersistentVolume's spec, holds."""
    for kind, source in holder.items():
        if kind in _SOURCES:
            for name, value in _SOURCES[kind].items():
                source.setdefault(name, value)


def _pull_policy(image: str) -> str:
    return "Always" if len(image) <= _LONGEST_IMAGE and _is_latest(image) else "IfNotPresent"


def _default_volume(volume: Object) -> None:
    if len(volume) == 1:
        volume["emptyDir"] = {}
    default_source(volume)
    holders = [volume]
    if "projected" in volume:
        holders += volume["projected"].get("sources") or ()
    for holder in holders:
        if "downwardAPI" in holder:
            for item in holder["downwardAPI"].get("items", ()):
                if "fieldRef" in item:
                    item["fieldRef"].setdefault("apiVersion", "v1")
        if "serviceAccountToken" in holder:
            holder["serviceAccountToken"].setdefault("expirationSeconds", 3600)
    if "volumeClaimTemplate" in volume.get("ephemeral", ()):
        default_claim_spec(volume["ephemeral"]["volumeClaimTemplate"]["spec"])


def _default_handler(handler: Object) -> None:
    if "httpGet" in handler:
        handler["httpGet"].setdefault("path", "/")
        handler["httpGet"].setdefault("scheme", "HTTP")
    if "grpc" in handler and handler["grpc"].get("service") is None:
        handler["grpc"]["service"] = ""


def round_requirements(resources: Object) -> None:
    round_resources(resources.get("limits"))
    round_resources(resources.get("requests"))


def _default_container(container: Object) -> None:
    if "imagePullPolicy" not in container:
        container["imagePullPolicy"] = _pull_policy(container.get("image", ""))
    container.setdefault("terminationMessagePath", "/dev/termination-log")
    container.setdefault("terminationMessagePolicy", "File")
    for port in container.get("ports", ()):
        port.setdefault("protocol", "TCP")
    for variable in container.get("env", ()):
        if "valueFrom" in variable:
            if "fieldRef" in variable["valueFrom"]:
                variable["valueFrom"]["fieldRef"].setdefault("apiVersion", "v1")
            if "fileKeyRef" in variable["valueFrom"]:
                variable["valueFrom"]["fileKeyRef"].setdefault("optional", False)
    round_requirements(container["resources"])
    for kind in PROBES:
        if kind in container:
            probe = container[kind]
            probe.setdefault("timeoutSeconds", 1)
            probe.setdefault("periodSeconds", 10)
            probe.setdefault("successThreshold", 1)
            probe.setdefault("failureThreshold", 3)
            _default_handler(probe)
    if "lifecycle" in container:
        for hook in HOOKS:
            _default_handler(container["lifecycle"].get(hook, {}))


def default_template(template: Object, features: frozenset[str]) -> None:
    """All that a Pod and a template have in common."""
    meta, spec = template["metadata"], template["spec"]
    if "annotations" in meta and not _RETIRED_ANNOTATIONS.isdisjoint(meta["annotations"]):
        for key in _RETIRED_ANNOTATIONS:
            meta["annotations"].pop(key, None)
    spec.setdefault("dnsPolicy", "ClusterFirst")
    spec.setdefault("restartPolicy", "Always")
    spec.setdefault("securityContext", {})
    spec.setdefault("terminationGracePeriodSeconds", 30)
    spec.setdefault("schedulerName", "default-scheduler")
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account
    for volume in spec.get("volumes", ()):
        _default_volume(volume)
        if "image" in volume and "ImageVolume" in features:
            image = volume["image"]
            image.setdefault("pullPolicy", _pull_policy(image.get("reference", "")))
    for container in all_containers(spec):
        _default_container(container)
    round_resources(spec.get("overhead"))
    if "resources" in spec:
        round_requirements(spec["resources"])


def default_pod(pod: Object, features: frozenset[str]) -> None:
    """Some defaults are kept out of templates, where adding one would restart the workload."""
    default_template(pod, features)
    spec = pod["spec"]
    spec.setdefault("enableServiceLinks", True)
    if spec["terminationGracePeriodSeconds"] < 0:
        spec["terminationGracePeriodSeconds"] = 1
    for container in lasting_containers(spec):
        resources = container["resources"]
        if "limits" in resources:
            resources["requests"] = resources["limits"] | resources.get("requests", {})
        if "hostNetwork" in spec:
            for port in container.get("ports", ()):
                if port["containerPort"]:
                    port.setdefault("hostPort", port["containerPort"])
    if spec.get("resources"):
        _default_pod_level(spec)


def _default_pod_level(spec: Object) -> None:
    resources = spec["resources"]
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    if not limits and not requests:
        return
    for name, total in sizing.of_containers(spec, "limits").items():
        if is_huge_pages(name) and name not in requests:
            limits.setdefault(name, str(total))
    if not limits:
        return
    for name, total in sizing.of_containers(spec, "requests").items():
        if name in sizing.RESIZABLE:
            requests.setdefault(name, str(total))
    requests = {name: text for name, text in limits.items() if sizing.is_pod_level(name)} | requests
    resources["limits"] = limits
    if requests:
        resources["requests"] = requests
