"""Dynamic resource allocation."""

from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION
from tools.variants.seeds.volumes import NODE_SELECTOR

# fmt: off
RESOURCE = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
SELECTORS = [{"cel": {"expression": "device.driver == 'a'"}}]
OPAQUE = {"opaque": {"driver": DRIVER, "parameters": {"shared": True}}}
POOL = {"driver": DRIVER, "pool": {"name": "main", "generation": 1, "resourceSliceCount": 1}}
DEVICE = {"driver": DRIVER, "pool": "main", "device": "gpu-0"}
SIMPLE = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
ALLOCATION = {"devices": {"results": [{"request": "gpu", **DEVICE}]}}

SEEDS = [
    Seed(RESOURCE, "DeviceClass", {"spec": {"selectors": SELECTORS, "config": [OPAQUE]}}),
    Seed(RESOURCE, "ResourceSlice", {"spec": {**POOL, "nodeName": "one", "devices": [{
        "name": "gpu-0", "capacity": {"memory": {"value": "8Gi"}},
        "attributes": {"cores": {"int": 8}, "example.com/firmware": {"version": "1.2.3-rc.1"}},
    }]}}),
    Seed(RESOURCE, "ResourceSlice", {"spec": {**POOL, "nodeSelector": NODE_SELECTOR}},
         "for some nodes", only=["spec.nodeSelector", "spec.nodeName", "spec.allNodes"]),
    Seed(RESOURCE, "ResourceClaim", {"spec": {"devices": {
        "requests": [
            {"name": "gpu", "exactly": {"deviceClassName": "gpu", "selectors": SELECTORS,
                                        "tolerations": [{"key": "hot", "value": "yes"}]}},
            {"name": "any", "firstAvailable": [{"name": "big", "deviceClassName": "gpu"}]}],
        "constraints": [{"requests": ["any/big"], "matchAttribute": "example.com/bus"}],
        "config": [{"requests": ["gpu"], **OPAQUE}],
    }}}),
    Seed(RESOURCE, "ResourceClaim", {"spec": SIMPLE}, "allocated", only=["status"], status={
        "allocation": ALLOCATION, "reservedFor": [{"resource": "pods", "name": "web", "uid": "1"}],
        "devices": [{**DEVICE, "conditions": [CONDITION], "data": {"a": 1},
                     "networkData": {"interfaceName": "eth1", "ips": ["192.0.2.5/24"]}}],
    }),
    Seed(RESOURCE, "ResourceClaim", {"spec": SIMPLE}, "being allocated",
         only=["status.allocation"], pending={"status": {"allocation": {
             "nodeSelector": NODE_SELECTOR,
             "devices": ALLOCATION["devices"] | {"config": [{"source": "FromClass", **OPAQUE}]},
         }}}),
    Seed(RESOURCE, "ResourceClaimTemplate", {"spec": {
        "metadata": {"labels": {"app": "web"}}, "spec": SIMPLE,
    }}),
]
