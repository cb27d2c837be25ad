"""The beta versions found in etcd that have the same fields, and numbers, as their kind's v1.

An object stays in the version that it was last written in, so a cluster that has been upgraded
holds many of these. 1.34 itself still writes some, so that 1.33 can read them after a rollback.
"""

_ADMISSION, _FLOW = "admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io"

LIKE_V1 = {
    f"{_ADMISSION}/v1beta1": [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
    ],
    "apiregistration.k8s.io/v1beta1": ["APIService"],
    "apps/v1beta2": ["ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
    "batch/v1beta1": ["CronJob"],
    "coordination.k8s.io/v1beta1": ["Lease"],
    f"{_FLOW}/v1beta2": ["FlowSchema"],
    f"{_FLOW}/v1beta3": ["FlowSchema", "PriorityLevelConfiguration"],
    "networking.k8s.io/v1beta1": ["IngressClass", "IPAddress", "ServiceCIDR"],
    "node.k8s.io/v1beta1": ["RuntimeClass"],
    "rbac.authorization.k8s.io/v1beta1": [
        "ClusterRole",
        "ClusterRoleBinding",
        "Role",
        "RoleBinding",
    ],
    "resource.k8s.io/v1beta1": ["DeviceClass"],
    "resource.k8s.io/v1beta2": [
        "DeviceClass",
        "ResourceClaim",
        "ResourceClaimTemplate",
        "ResourceSlice",
    ],
    "scheduling.k8s.io/v1beta1": ["PriorityClass"],
    "storage.k8s.io/v1beta1": [
        "CSIDriver",
        "CSINode",
        "CSIStorageCapacity",
        "StorageClass",
        "VolumeAttachment",
        "VolumeAttributesClass",
    ],
}


def read_as(api_version: str, kind: str) -> str:
    if kind in LIKE_V1.get(api_version, ()):
        return f"{api_version.partition('/')[0]}/v1"
    return api_version


def written_as(api_version: str, kind: str) -> str:
    if api_version == "resource.k8s.io/v1":
        return "resource.k8s.io/v1beta2"
    return "storage.k8s.io/v1beta1" if kind == "VolumeAttributesClass" else api_version
