"""The core group, but for pods, their controllers and volumes."""

from tools.variants.seed import Seed

TIME = "2024-05-06T07:08:09Z"
MICRO_TIME = "2024-05-06T07:08:09.000001Z"
CONDITION = {"type": "Ready", "status": "True", "reason": "Checked", "message": "as observed",
             "lastTransitionTime": TIME}  # fmt: skip
REFERENCE = {"kind": "Pod", "name": "web", "namespace": "{ns}"}

# fmt: off
SEEDS = [
    Seed("v1", "Namespace", {
        "metadata": {"name": "{ns}-inner"}, "spec": {"finalizers": ["example.com/keep"]},
    }, status={"phase": "Active", "conditions": [CONDITION]}, facets={"finalize": "spec"}),
    Seed("v1", "ConfigMap", {"data": {"a.conf": "text"}, "binaryData": {"blob": "/wA="}}),
    Seed("v1", "ConfigMap", {
        "data": {"a": "text"}, "binaryData": {"other": "/wA="}, "immutable": True,
    }, "immutable", skip=["metadata"]),
    Seed("v1", "ConfigMap", {"metadata": {"generation": 2, "ownerReferences": [
        {"apiVersion": "v1", "kind": "Pod", "name": "web", "uid": "other", "controller": True},
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "2"},
    ]}}, "owned", only=["metadata.ownerReferences", "metadata.generation"]),
    Seed("v1", "Secret", {"data": {"a": "/wA="}, "stringData": {"b": "text"}}),
    Seed("v1", "Secret", {"data": {"a": "/wA="}, "immutable": True}, "immutable",
         skip=["metadata"]),
    *(Seed("v1", "Secret", {"type": f"kubernetes.io/{kind}", "data": dict.fromkeys(keys, "e30=")},
           kind, only=["data", "type"]) for kind, keys in {
        "tls": ["tls.crt", "tls.key"], "basic-auth": ["username"], "ssh-auth": ["ssh-privatekey"],
        "dockercfg": [".dockercfg"], "dockerconfigjson": [".dockerconfigjson"]}.items()),
    Seed("v1", "Secret", {
        "metadata": {"annotations": {"kubernetes.io/service-account.name": "default"}},
        "type": "kubernetes.io/service-account-token",
    }, "token", only=["metadata.annotations"]),

    Seed("v1", "Service", {"spec": {
        "selector": {"app": "web"}, "clusterIP": "127.96.0.101", "externalIPs": ["192.0.2.9"],
        "ports": [{"name": "dns", "port": 53, "protocol": "UDP", "targetPort": "dns"},
                  {"name": "web", "port": 80, "appProtocol": "http"}],
        "sessionAffinity": "ClientIP", "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 9}},
    }}),
    Seed("v1", "Service", {"spec": {
        "type": "NodePort", "ports": [{"port": 80, "nodePort": 30041}],
        "clusterIP": "127.96.0.102", "clusterIPs": ["127.96.0.102"], "ipFamilies": ["IPv4"],
        "ipFamilyPolicy": "PreferDualStack",
    }}, "node port", only=["spec"]),
    Seed("v1", "Service", {
        "metadata": {"annotations": {
            "service.kubernetes.io/topology-mode": "Auto",
            "service.kubernetes.io/topology-aware-hints": "Auto",
            "service.beta.kubernetes.io/load-balancer-source-ranges": "192.0.2.0/24"}},
        "spec": {
            "type": "LoadBalancer", "clusterIP": "127.96.0.103",
            "ports": [{"name": "a", "port": 53, "protocol": "UDP", "nodePort": 30042},
                      {"name": "b", "port": 53, "nodePort": 30042}],
            "externalTrafficPolicy": "Local", "healthCheckNodePort": 30043,
            "loadBalancerClass": "example.com/balancer", "loadBalancerIP": "192.0.2.9"},
    }, "load balancer", only=["spec", "status", "metadata.annotations"], status={
        "loadBalancer": {"ingress": [
            {"ip": "192.0.2.9", "ports": [{"port": 53, "protocol": "TCP"}]},
            {"hostname": "balancer.example"}]},
        "conditions": [CONDITION]}),
    Seed("v1", "Service", {"spec": {
        "type": "LoadBalancer", "clusterIP": "127.96.0.104", "ports": [{"port": 80}],
        "allocateLoadBalancerNodePorts": False, "loadBalancerSourceRanges": ["192.0.2.0/24"],
    }}, "load balancer without node ports", only=["spec"]),
    Seed("v1", "Service", {"spec": {"clusterIP": "None"}}, "headless", only=["spec"]),
    Seed("v1", "Service", {"spec": {
        "clusterIP": "None", "selector": {"app": "web"}, "ports": [{"port": 80}],
    }}, "headless with a selector", only=["spec"]),
    Seed("v1", "Service", {"spec": {
        "type": "ExternalName", "externalName": "web.example.", "ports": [{"port": 80}],
    }}, "external name", only=["spec"]),

    Seed("v1", "Endpoints", {"subsets": [{
        "addresses": [{"ip": "192.0.2.10", "hostname": "web", "nodeName": "one",
                       "targetRef": REFERENCE}],
        "notReadyAddresses": [{"ip": "192.0.2.11"}],
        "ports": [{"name": "a", "port": 80}, {"name": "b", "port": 81, "appProtocol": "http"}],
    }]}),

    Seed("v1", "Node", {"spec": {
        "podCIDR": "10.1.0.0/24", "podCIDRs": ["10.1.0.0/24", "2001:db8:1::/64"],
        "providerID": "example://one",
        "taints": [{"key": "a", "value": "b", "effect": "NoExecute"}],
    }}, status={
        "capacity": {"cpu": "4", "pods": "110", "example.com/gpu": "1"},
        "allocatable": {"cpu": "3", "hugepages-2Mi": "4Mi"}, "conditions": [CONDITION],
        "addresses": [{"type": "InternalIP", "address": "127.3.0.1"}],
        "nodeInfo": {"kubeletVersion": "v1.34.0", "swap": {"capacity": 1}},
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "runtimeHandlers": [{"name": "runc", "features": {"userNamespaces": True}}],
        "config": {"active": {"configMap": {
            "namespace": "a", "name": "b", "kubeletConfigKey": "c", "uid": "d",
            "resourceVersion": "1"}}},
    }),
    Seed("v1", "Node", {"metadata": {"annotations": {
        "scheduler.alpha.kubernetes.io/taints": '[{"key":"a","effect":"NoSchedule"}]',
        "scheduler.alpha.kubernetes.io/preferAvoidPods": "{}",
    }, "labels": {"beta.kubernetes.io/os": "linux"}}}, "bare",
         only=["metadata.annotations", "spec", "status.capacity"]),

    Seed("v1", "Event", {
        "involvedObject": REFERENCE, "reason": "Pulled", "message": "here", "type": "Normal",
        "count": 2, "source": {"component": "kubelet"}, "firstTimestamp": TIME,
    }),
    Seed("v1", "Event", {
        "involvedObject": REFERENCE, "reason": "Pulled", "action": "Pull", "eventTime": MICRO_TIME,
        "reportingComponent": "example.com/agent", "reportingInstance": "agent-1",
        "series": {"count": 2, "lastObservedTime": MICRO_TIME},
    }, "with an event time", skip=["metadata"]),
    Seed("events.k8s.io/v1", "Event", {
        "regarding": REFERENCE, "eventTime": MICRO_TIME, "type": "Warning", "reason": "Failed",
        "action": "Pull", "note": "no", "reportingController": "example.com/agent",
        "reportingInstance": "agent-1", "series": {"count": 2, "lastObservedTime": MICRO_TIME},
    }),
    Seed("coordination.k8s.io/v1", "Lease", {"spec": {
        "holderIdentity": "one", "leaseDurationSeconds": 15, "renewTime": MICRO_TIME,
    }}),
]
