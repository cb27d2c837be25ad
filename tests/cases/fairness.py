"""API Priority and Fairness, and the request timeout."""

import contextlib

from tests.cases._machinery import CONFIGMAPS, LEASES, nothing, pick
from tests.cases._objects import grant, rule, temporary

FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"


def flow_of(api, answer):
    """The names behind the answer's two headers."""
    return [
        next(
            item["metadata"]["name"]
            for item in api.get(f"{FLOW_CONTROL}/{plural}", record=False).json["items"]
            if item["metadata"]["uid"] == answer.headers[f"X-Kubernetes-PF-{header}-UID"]
        )
        for plural, header in [
            ("flowschemas", "FlowSchema"),
            ("prioritylevelconfigurations", "PriorityLevel"),
        ]
    ]


@contextlib.contextmanager
def unfinished_post(api, user):
    """Holds a seat, as its body never comes."""
    with contextlib.closing(api.server.connect()) as connection:
        connection.putrequest("POST", CONFIGMAPS.replace("{ns}", api.ns))
        connection.putheader("Authorization", f"Bearer {user}")
        connection.putheader("Content-Length", "2")
        connection.endheaders(b"{")
        yield


def schema_for(api, level):
    anything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": [api.ns]}
    alice = {"kind": "User", "user": {"name": "alice"}}
    return {"metadata": {"name": api.ns}, "spec": {
        "priorityLevelConfiguration": {"name": level},
        "matchingPrecedence": 50,
        "rules": [{"subjects": [alice], "resourceRules": [anything]}],
    }}  # fmt: skip


def case_default_flows(api):
    for user, path in [
        ("admin", CONFIGMAPS), ("alice", CONFIGMAPS), (None, "/readyz"), (None, "/version"),
        ("node-1", f"{LEASES}/node-1"), ("node-1", CONFIGMAPS),
    ]:  # fmt: skip
        api.note(f"{user} {path}", flow_of(api, api.get(path, user=user, record=False)))


def case_a_schema_without_its_level_dangles(api):
    with temporary(api, f"{FLOW_CONTROL}/flowschemas", schema_for(api, "absent")) as path:
        api.until("it is judged", lambda: api.get(path, record=False).json["status"])
        api.get(path, keep=pick("status"))
        api.note("flow", flow_of(api, api.get(CONFIGMAPS, user="alice", record=False)))


def case_a_full_level_refuses(api):
    grant(api, "alice", rule("create list", "configmaps"))
    limited = {
        "nominalConcurrencyShares": 0,
        "borrowingLimitPercent": 0,
        "limitResponse": {"type": "Reject"},
    }
    level = {"metadata": {"name": api.ns}, "spec": {"type": "Limited", "limited": limited}}

    def listed():
        return api.get(CONFIGMAPS, user="alice", record=False)

    with (
        temporary(api, f"{FLOW_CONTROL}/prioritylevelconfigurations", level),
        temporary(api, f"{FLOW_CONTROL}/flowschemas", schema_for(api, api.ns)),
    ):
        api.until("in force", lambda: flow_of(api, listed()) == [api.ns, api.ns])
        with unfinished_post(api, "alice"):
            api.until("refused", lambda: listed().code == 429)
            refused = api.get(CONFIGMAPS, user="alice")
            api.note("refusal", [refused.raw.decode(), int(refused.headers["Retry-After"]) >= 1])
            api.get(CONFIGMAPS, keep=nothing)
