"""Webhook configurations and admission policies, all on a resource that does not exist."""

from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION

VERSION = "admissionregistration.k8s.io/v1"

# fmt: off
RULE = {"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"],
        "resources": ["nothings", "nothings/status"]}
SELECTOR = {"matchLabels": {"tier": "none"},
            "matchExpressions": [{"key": "zone", "operator": "In", "values": ["none"]}]}
CONDITIONS = [{"name": "named", "expression": "request.name == 'none'"}]
HOOK = {"name": "check.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": "https://127.0.0.1:1/check"}}
MATCH = {"resourceRules": [RULE | {"resourceNames": ["one"]}], "excludeResourceRules": [RULE],
         "objectSelector": SELECTOR}
# It changes nothing, yet the reference raises the generation: to Go, empty is not nil.
EMPTY_BUNDLE = ['update: webhooks.0.clientConfig.caBundle set ""']

SEEDS = [
    Seed(VERSION, "ValidatingWebhookConfiguration", {"webhooks": [HOOK | {
        "rules": [RULE], "namespaceSelector": SELECTOR, "matchConditions": CONDITIONS}]},
         unlike=EMPTY_BUNDLE),
    Seed(VERSION, "MutatingWebhookConfiguration", {"webhooks": [HOOK | {"clientConfig": {
        "service": {"namespace": "none", "name": "none", "path": "/a/b"}}}]},
         unlike=EMPTY_BUNDLE),
    Seed(VERSION, "ValidatingAdmissionPolicy", {"spec": {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": MATCH, "matchConditions": CONDITIONS,
        "variables": [{"name": "limit", "expression": "int(params.data.limit)"}],
        "validations": [{"expression": "object.spec.size <= variables.limit", "message": "too big",
                         "messageExpression": "'over ' + string(variables.limit)"}],
        "auditAnnotations": [{"key": "size", "valueExpression": "string(object.spec.size)"}],
    }}, status={"observedGeneration": 1, "conditions": [CONDITION], "typeChecking": {
        "expressionWarnings": [{"fieldRef": "spec.validations[0].expression", "warning": "odd"}]}}),
    Seed(VERSION, "ValidatingAdmissionPolicyBinding", {"spec": {
        "policyName": "none", "validationActions": ["Deny", "Audit"], "matchResources": MATCH,
        "paramRef": {"name": "limits", "namespace": "none", "parameterNotFoundAction": "Deny"}}}),
    Seed(VERSION, "ValidatingAdmissionPolicyBinding", {"spec": {
        "policyName": "none", "validationActions": ["Warn"],
        "paramRef": {"selector": SELECTOR, "parameterNotFoundAction": "Allow"},
    }}, "selector", only=["spec.paramRef"]),
]
