"""The Kubernetes releases that the server can stand in for, and how their APIs differ."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pinnace.schema import facts
from pinnace.schema.facts import ResourceFacts

FLOW_CONTROL = "flowcontrol.apiserver.k8s.io"


class Release(NamedTuple):
    version: str
    deprecations: dict[str, str]  # warnings, by path
    later: frozenset[str] = frozenset()  # the paths of what it does not serve yet
    older_flow_control: tuple[str, ...] = ()  # versions that it serves as views of v1
    removed_gates: dict[str, bool] = {}  # that it still knows, each as the server behaves

    def resources(self) -> Iterator[ResourceFacts]:
        """With those that came later, which the server still keeps for its own use."""
        for row in facts.resources():
            path = path_of(row)
            parts = {k: v for k, v in row.subresources.items() if f"{path}/{k}" not in self.later}
            yield row if len(parts) == len(row.subresources) else replace(row, subresources=parts)
            for version in self.older_flow_control if row.group == FLOW_CONTROL else ():
                parts = {name: replace(part, version=version) for name, part in parts.items()}
                yield replace(row, version=version, subresources=parts)

    def has(self, row: ResourceFacts) -> bool:
        return self.later.isdisjoint((f"{row.group}/{row.version}", path_of(row)))


def path_of(row: ResourceFacts) -> str:
    """As --runtime-config names a resource: apps/v1/deployments, or /v1/pods."""
    return f"{row.group}/{row.version}/{row.plural}"


_COMPONENT_STATUS = {"/v1/componentstatuses": "v1 ComponentStatus is deprecated in v1.19+"}
_ENDPOINTS = "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"
_FLOW_CONTROL_V1BETA2 = {
    f"{FLOW_CONTROL}/v1beta2/{kind.lower()}s": (
        f"{FLOW_CONTROL}/v1beta2 {kind} is deprecated in v1.26+, unavailable in v1.29+; "
        f"use {FLOW_CONTROL}/v1beta3 {kind}"
    )
    for kind in ("FlowSchema", "PriorityLevelConfiguration")
}

RELEASES = {
    "1.34": Release("1.34.3", _COMPONENT_STATUS | {"/v1/endpoints": _ENDPOINTS}),
    "1.28": Release(
        "1.28.13",
        _COMPONENT_STATUS | _FLOW_CONTROL_V1BETA2,
        later=frozenset({
            "/v1/pods/resize",
            "admissionregistration.k8s.io/v1/validatingadmissionpolicies",
            "admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
            f"{FLOW_CONTROL}/v1",
            "networking.k8s.io/v1/ipaddresses",
            "networking.k8s.io/v1/servicecidrs",
            "resource.k8s.io/v1",
            "storage.k8s.io/v1/volumeattributesclasses",
        }),
        older_flow_control=("v1beta3", "v1beta2"),
        removed_gates={
            "APIListChunking": True,
            "APIPriorityAndFairness": True,
            "AdmissionWebhookMatchConditions": True,
            "AggregatedDiscoveryEndpoint": True,
            "CloudDualStackNodeIPs": True,
            "CustomResourceValidationExpressions": True,
            "JobTrackingWithFinalizers": True,
            "KMSv2": False,
            "PodDisruptionConditions": True,
            "ServerSideApply": True,
            "ServerSideFieldValidation": True,
            "ValidatingAdmissionPolicy": False,
        },
    ),
}  # fmt: skip
