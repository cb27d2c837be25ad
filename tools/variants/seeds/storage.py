"""The storage group."""

from tools.variants.seed import Seed
from tools.variants.seeds.core import TIME
from tools.variants.seeds.volumes import CSI, LABEL_SELECTOR

# fmt: off
STORAGE = "storage.k8s.io/v1"
DRIVER = "disk.example.com"

SEEDS = [
    Seed(STORAGE, "StorageClass", {
        "provisioner": DRIVER, "parameters": {"speed": "high"}, "allowedTopologies": [
            {"matchLabelExpressions": [{"key": "beta.kubernetes.io/os", "values": ["linux"]}]}],
    }),
    Seed(STORAGE, "VolumeAttributesClass", {"driverName": DRIVER, "parameters": {"iops": "100"}}),
    Seed(STORAGE, "CSIDriver", {"spec": {
        "volumeLifecycleModes": ["Ephemeral"],
        "tokenRequests": [{"audience": "disk", "expirationSeconds": 600}],
    }}),
    Seed(STORAGE, "CSINode", {"spec": {"drivers": [
        {"name": DRIVER, "nodeID": "one", "topologyKeys": ["zone"], "allocatable": {"count": 3}},
    ]}}),
    Seed(STORAGE, "CSIStorageCapacity", {
        "storageClassName": "fast", "capacity": "1Ti", "nodeTopology": LABEL_SELECTOR,
    }),
    Seed(STORAGE, "VolumeAttachment", {"spec": {
        "attacher": DRIVER, "nodeName": "one", "source": {"persistentVolumeName": "one"},
    }}, status={"attached": True, "attachError": {"time": TIME, "message": "no"}}),
    Seed(STORAGE, "VolumeAttachment", {"spec": {
        "attacher": DRIVER, "nodeName": "one",
        "source": {"inlineVolumeSpec": {"accessModes": ["ReadWriteOnce"], "csi": CSI}},
    }}, "inline", only=["spec.source"]),
]
