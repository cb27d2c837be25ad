"""ValidatingAdmissionPolicy: what expressions see, failures, parameters, matching and rights."""

import contextlib

from tests.cases._objects import (
    CONFIGMAPS,
    DRY_RUN,
    REGISTRATION,
    await_dry_run,
    cluster_grant,
    code_only,
    grant,
    labelled,
    named,
    note_message,
    note_warnings,
    operations,
    policy,
    rule,
    table,
    temporary,
    try_updates,
)
from tests.cases._policies import send

POLICIES = f"{REGISTRATION}/validatingadmissionpolicies"
BINDINGS = f"{REGISTRATION}/validatingadmissionpolicybindings"
FOREVER = "object.data.l.split('').all(a, object.data.l.split('').all(b, a == b))"


def only_for(name, expression, **fields):
    return {"expression": f"request.name != '{name}' || ({expression})", **fields}


@contextlib.contextmanager
def in_force(api, *validations, binding=None, **spec):
    """Waits until the policy refuses, or warns of, a ConfigMap named probe."""
    spec["validations"] = [*validations, only_for("probe", "false")]
    with policy(api, spec, **binding or {}):
        await_dry_run(
            api, CONFIGMAPS, named("probe"), lambda a: a.code != 201 or a.headers["Warning"]
        )
        yield


def shows(*expressions):
    return [
        {"expression": "false", "messageExpression": f"'{i}: %s'.format([dyn({expression})])"}
        for i, expression in enumerate(expressions)
    ]


def case_what_expressions_see(api):
    api.post(CONFIGMAPS, named("kept", data={"a": "1"}), record=False)
    constraints = {
        "resourceRules": [operations("configmaps", "*")],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": api.ns}},
    }
    seen = shows(
        *(f"request.{name}" for name in ("kind", "requestResource", "name", "options", "dryRun")),
        *("request.userInfo.groups", "request.subResource", "request.namespace", "object.kind"),
        *("object == null", "oldObject.data", "namespaceObject.metadata.labels"),
        *("namespaceObject.status", "has(object.metadata.uid)", "object.metadata.generation"),
    )
    warn = {"validationActions": ["Warn", "Audit"]}
    with in_force(api, *seen, binding=warn, matchConstraints=constraints):
        send(api, "new")
        kept = f"{CONFIGMAPS}/kept"
        note_warnings(api, api.patch(f"{kept}?fieldManager=me", "merge", {"data": {"a": "2"}}))
        note_warnings(api, api.delete(kept, {"gracePeriodSeconds": 0}))


def case_messages_and_reasons(api):
    with in_force(
        api,
        only_for("plain", "false"),
        only_for("forbidden", "false", reason="Forbidden", message=" padded "),
        only_for("large", "false", reason="RequestEntityTooLarge", messageExpression="' a '"),
        only_for("lines", "false", message="fallback", messageExpression=r"'a\nb'"),
        only_for("broken", "false", messageExpression="string(object.absent)"),
        only_for("error", "object.absent == 1", reason="Forbidden"),
        only_for("variable", "variables.bad == 1"),
        only_for("lazy", "variables.size == 0 || variables.bad == 1"),
        only_for("costly", FOREVER),
        variables=[
            {"name": "bad", "expression": "object.absent"},
            {"name": "data", "expression": "object.?data.orValue({})"},
            {"name": "size", "expression": "variables.data.size()"},
        ],
        auditAnnotations=[
            {"key": "k", "valueExpression": "request.name == 'noted' ? string(object.absent) : ''"}
        ],
        matchConditions=[
            {"name": "errs", "expression": "!request.name.startsWith('cond') || object.absent"},
            {"name": "skips", "expression": "request.name != 'condition-false'"},
        ],
    ):
        for name in ("plain", "forbidden", "large", "lines", "broken", "error", "variable", "lazy"):
            send(api, name)
        for name in ("noted", "condition-error", "condition-false"):
            send(api, name)
        send(api, "costly", data={"l": "x" * 2000})


def case_failures_are_ignored_when_asked(api):
    errs = only_for("error", "object.absent == 1")
    with in_force(api, errs, only_for("false", "false"), failurePolicy="Ignore"):
        send(api, "error")
        send(api, "false")


def case_authorizer(api):
    grant(api, "alice", rule("create get", "configmaps"))
    secrets = "group('').resource('secrets').namespace(request.namespace)"
    with in_force(
        api,
        only_for("own", "!authorizer.requestResource.check('get').allowed()"),
        only_for("other", f"authorizer.{secrets}.check('get').allowed()"),
        only_for("path", "variables.health && !authorizer.path('/metrics').check('get').allowed()"),
        only_for(
            "account", f"authorizer.serviceAccount('a', 'b').{secrets}.check('get').allowed()"
        ),
        only_for(
            "nameless", "authorizer.serviceAccount('a', '!').path('/').check('get').errored()"
        ),
        only_for("thrice", "['a', 'b', 'c'].all(v, !authorizer.path('/').check(v).errored())"),
        variables=[
            {"name": "health", "expression": "authorizer.path('/healthz').check('get').allowed()"}
        ],
    ):
        for name in ("own", "other", "path", "account", "nameless", "thrice"):
            send(api, name, user="alice")
        send(api, "other")


def case_parameters_by_selector(api):
    # Not ConfigMaps, which another case has: the reference stops following a kind for good when
    # the last policy that has it for its parameters goes.
    accounts = "/api/v1/namespaces/{ns}/serviceaccounts"
    for name in ("a", "b"):
        api.post(accounts, labelled(named(name), use="yes"), record=False)
    ref = {"selector": {"matchLabels": {"use": "yes"}}, "parameterNotFoundAction": "Deny"}
    with in_force(
        api,
        {
            "expression": "request.name != 'x' + params.metadata.name",
            "messageExpression": "string(params.kind)",
        },
        binding={"paramRef": ref},
        paramKind={"apiVersion": "v1", "kind": "ServiceAccount"},
    ):
        await_dry_run(api, CONFIGMAPS, named("xc"), 201)
        for name in ("xa", "xb"):
            send(api, name)
        for path in (POLICIES, BINDINGS):
            table(api, f"{path}/{api.ns}")
        api.delete(f"{accounts}?labelSelector=use", record=False)
        await_dry_run(api, CONFIGMAPS, named("xc"), 422)
        send(api, "xc")


def case_parameters_of_an_unknown_kind(api):
    with in_force(api, paramKind={"apiVersion": "none.example.com/v1", "kind": "Nothing"}):
        send(api, "any")


def case_bindings_narrow_a_policy(api):
    narrowed = {
        "resourceRules": [operations("configmaps", "*") | {"resourceNames": ["probe", "a", "b"]}],
        "excludeResourceRules": [operations("configmaps") | {"resourceNames": ["b"]}],
        "objectSelector": {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]},
    }
    with in_force(api, {"expression": "false"}, binding={"matchResources": narrowed}):
        for name in "abc":
            send(api, name)
        api.post(CONFIGMAPS, labelled(named("a"), skip="yes"), keep=code_only)
        path = f"{CONFIGMAPS}/a"
        try_updates(api, path, {"data": {"a": "1"}}, {"metadata.labels": None}, keep=code_only)


def case_parameters_must_be_readable(api):
    spec = {
        "paramKind": {"apiVersion": "v1", "kind": "Secret"},
        "matchConstraints": {"resourceRules": [operations("nothings")]},
        "validations": [{"expression": "true"}],
    }

    def bind(target, **ref):
        ref |= {"namespace": api.ns, "parameterNotFoundAction": "Deny"}
        bound = {"policyName": target, "validationActions": ["Deny"], "paramRef": ref}
        api.post(BINDINGS + DRY_RUN, named(api.ns, spec=bound), user="bob", keep=code_only)

    plurals = "validatingadmissionpolicies validatingadmissionpolicybindings"
    grant(api, "bob", rule("get", "secrets", names="mine"))
    with cluster_grant(api, "bob", rule("create", plurals, "admissionregistration.k8s.io")):
        note_message(api, api.post(POLICIES + DRY_RUN, named(api.ns, spec=spec), user="bob"))
        with temporary(api, POLICIES, named(api.ns, spec=spec)):
            bind(api.ns, name="mine")
            bind(api.ns, name="theirs")
            bind(api.ns, selector={})
            bind("absent", name="mine")
