"""PersistentVolume, once for each source, and PersistentVolumeClaim."""

from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION

# fmt: off
SECRET = {"name": "keys", "namespace": "default"}
CSI = {"driver": "disk.example.com", "volumeHandle": "one"}
NODE_SELECTOR = {"nodeSelectorTerms": [{
    "matchExpressions": [{"key": "beta.kubernetes.io/os", "operator": "In", "values": ["linux"]}],
    "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["one"]}],
}]}
LABEL_SELECTOR = {
    "matchLabels": {"app": "web"},
    "matchExpressions": [{"key": "beta.kubernetes.io/os", "operator": "In", "values": ["linux"]}],
}
VOLUME = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "4", "iops": "1"}}}
SOURCES = {
    "hostPath": {"path": "/data"},
    "gcePersistentDisk": {"pdName": "one"},
    "awsElasticBlockStore": {"volumeID": "one"},
    "glusterfs": {"endpoints": "web", "path": "data"},
    "flocker": {"datasetName": "one"},
    "nfs": {"server": "files.example", "path": "/data"},
    "rbd": {"monitors": ["one"], "image": "disk", "secretRef": SECRET},
    "quobyte": {"registry": "files.example:7861", "volume": "one"},
    "cephfs": {"monitors": ["one"], "secretRef": SECRET},
    "iscsi": {"targetPortal": "files.example:3260", "iqn": "iqn.2015-02.example.com:one", "lun": 1,
              "initiatorName": "iqn.2015-02.example.com:two", "chapAuthSession": True,
              "secretRef": SECRET},
    "cinder": {"volumeID": "one", "secretRef": SECRET},
    "fc": {"targetWWNs": ["one"], "lun": 1},
    "flexVolume": {"driver": "example.com/disk", "secretRef": SECRET},
    "azureFile": {"secretName": "keys", "shareName": "one"},
    "vsphereVolume": {"volumePath": "one"},
    "photonPersistentDisk": {"pdID": "one"},
    "portworxVolume": {"volumeID": "one"},
    "azureDisk": {"diskName": "one", "diskURI": "https://files.example/one"},
    "scaleIO": {"gateway": "files", "system": "one", "volumeName": "one", "secretRef": SECRET},
    "storageos": {"volumeName": "one", "secretRef": SECRET},
}

SEEDS = [
    Seed("v1", "PersistentVolume", {"spec": {
        **VOLUME, "csi": CSI | {"nodePublishSecretRef": SECRET}, "storageClassName": "fast",
        "volumeAttributesClassName": "gold",
    }}, status={"phase": "Available"}),
    Seed("v1", "PersistentVolume", {
        "metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "fast"}},
        "spec": {**VOLUME, "local": {"path": "/data"}, "nodeAffinity": {"required": NODE_SELECTOR}},
    }, "local", only=["spec.local", "spec.nodeAffinity"]),
    Seed("v1", "PersistentVolume", {
        "metadata": {"annotations": {"volume.beta.kubernetes.io/mount-options": "ro"}},
        "spec": {**VOLUME, "nfs": SOURCES["nfs"]},
    }, "mount options", only=["spec.nfs", "spec.hostPath", "spec.volumeAttributesClassName"]),
    *(Seed("v1", "PersistentVolume", {"spec": {**VOLUME, name: source}}, name,
           only=[f"spec.{name}"]) for name, source in SOURCES.items()),

    Seed("v1", "PersistentVolumeClaim", {"spec": {
        **CLAIM, "selector": LABEL_SELECTOR,
        "dataSource": {"kind": "PersistentVolumeClaim", "name": "source"},
    }}),
    Seed("v1", "PersistentVolumeClaim", {"spec": {
        **CLAIM, "storageClassName": "{ns}", "volumeName": "one",
        "volumeAttributesClassName": "gold",
        "dataSourceRef": {"apiGroup": "example.com", "kind": "Backup", "name": "source"},
    }}, "bound", only=["spec", "status"], status={
        "phase": "Bound", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "3"},
        "allocatedResources": {"storage": "4"}, "conditions": [CONDITION],
        "allocatedResourceStatuses": {"storage": "NodeResizePending"},
        "currentVolumeAttributesClassName": "gold",
    }, needs=[Seed("storage.k8s.io/v1", "StorageClass", {
        "metadata": {"name": "{ns}"}, "provisioner": "disk", "allowVolumeExpansion": True,
    })]),
    Seed("v1", "PersistentVolumeClaim", {
        "metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "other"}},
        "spec": CLAIM,
    }, "class in an annotation", status={"phase": "Bound"},
         only=["metadata.annotations", "spec.storageClassName", "spec.resources"]),
]
