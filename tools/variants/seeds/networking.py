"""The networking and discovery groups."""

from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION, REFERENCE
from tools.variants.seeds.volumes import LABEL_SELECTOR

# fmt: off
NETWORKING = "networking.k8s.io/v1"
DISCOVERY = "discovery.k8s.io/v1"
TYPED_REFERENCE = {"apiGroup": "example.com", "kind": "Bucket", "name": "files"}

SEEDS = [
    Seed(DISCOVERY, "EndpointSlice", {
        "addressType": "IPv4", "ports": [{"name": "web", "port": 80}, {"protocol": "UDP"}],
        "endpoints": [{
            "addresses": ["192.0.2.10"], "hostname": "web", "nodeName": "one",
            "targetRef": REFERENCE,
            "hints": {"forZones": [{"name": "a"}], "forNodes": [{"name": "one"}]}}],
    }),
    Seed(DISCOVERY, "EndpointSlice", {
        "addressType": "FQDN", "endpoints": [{"addresses": ["web.example"]}],
    }, "of names", only=["addressType", "endpoints.0.addresses", "ports"]),
    Seed(NETWORKING, "Ingress", {
        "metadata": {"annotations": {"kubernetes.io/ingress.class": "web"}},
        "spec": {
            "defaultBackend": {"resource": TYPED_REFERENCE},
            "tls": [{"hosts": ["*.example"], "secretName": "keys"}],
            "rules": [{"host": "web.example", "http": {"paths": [
                {"path": "/", "pathType": "Prefix",
                 "backend": {"service": {"name": "web", "port": {"number": 80}}}},
                {"pathType": "ImplementationSpecific",
                 "backend": {"service": {"name": "web", "port": {"name": "http"}}}}]}}]},
    }, status={"loadBalancer": {"ingress": [
        {"ip": "192.0.2.9", "ports": [{"port": 80, "protocol": "TCP"}]}]}}),
    Seed(NETWORKING, "Ingress", {"spec": {"rules": [{"host": "web.example"}]}}, "bare",
         only=["spec"]),
    Seed(NETWORKING, "IngressClass", {"spec": {
        "controller": "example.com/ingress",
        "parameters": TYPED_REFERENCE | {"scope": "Namespace", "namespace": "default"},
    }}),
    Seed(NETWORKING, "NetworkPolicy", {"spec": {
        "podSelector": LABEL_SELECTOR, "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"ports": [{"port": "http"}], "from": [{"podSelector": {}}]}],
        "egress": [{"ports": [{"port": 53, "endPort": 54}],
                    "to": [{"ipBlock": {"cidr": "192.0.2.0/24", "except": ["192.0.2.0/25"]}}]}],
    }}),
    Seed(NETWORKING, "IPAddress", {"metadata": {"name": "127.98.0.7"}, "spec": {"parentRef": {
        "group": "example.com", "resource": "gateways", "namespace": "default", "name": "web",
    }}}),
    Seed(NETWORKING, "ServiceCIDR", {"spec": {"cidrs": ["127.96.201.0/24"]}},
         status={"conditions": [CONDITION]}),
    Seed(NETWORKING, "ServiceCIDR", {"spec": {"cidrs": ["127.96.202.0/24", "2001:db8:2::/64"]}},
         "of two families", only=["spec"]),
]
