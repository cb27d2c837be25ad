"""The flow control group. The seeds match no request."""

from pinnace.meta.objects import condition
from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION

# fmt: off
FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1"

SEEDS = [
    Seed(FLOW_CONTROL, "FlowSchema", {"spec": {
        "priorityLevelConfiguration": {"name": "catch-all"},
        "distinguisherMethod": {"type": "ByUser"},
        "rules": [{
            "subjects": [
                {"kind": "User", "user": {"name": "nobody"}},
                {"kind": "Group", "group": {"name": "nobody"}},
                {"kind": "ServiceAccount", "serviceAccount": {"namespace": "{ns}", "name": "*"}}],
            "resourceRules": [
                {"verbs": ["get"], "apiGroups": [""], "resources": ["pods"], "namespaces": ["a"]},
                {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}],
            "nonResourceRules": [{"verbs": ["get"], "nonResourceURLs": ["/healthz/*"]},
                                 {"verbs": ["*"], "nonResourceURLs": ["*"]}]}],
    }}, settled=lambda schema: condition(schema, "Dangling")),
    Seed(FLOW_CONTROL, "PriorityLevelConfiguration", {"spec": {"type": "Limited", "limited": {
        "limitResponse": {"type": "Queue", "queuing": {"queues": 16}},
    }}}, status={"conditions": [CONDITION]}),
]
