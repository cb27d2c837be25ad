"""TokenRequest, which is posted to a ServiceAccount's `token`."""

from collections.abc import Iterator

from pinnace.meta import clock, errors
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, new_uid, split_api_version
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.client import Client
from pinnace.registry.form import Form
from pinnace.registry.registry import Registry

_BINDABLE = {"Pod": "pods", "Secret": "secrets", "Node": "nodes"}


class TokenRequest(Form):
    def __init__(self) -> None:
        super().__init__("authentication.k8s.io/v1", "TokenRequest")

    def default(self, request: Object) -> None:
        if request["spec"].get("expirationSeconds") is None:
            request["spec"]["expirationSeconds"] = 3600

    async def grant(self, attempt: Attempt) -> Object:
        call, request, registry = attempt.call, attempt.obj, attempt.resource.registry
        meta, spec = request["metadata"], request["spec"]
        if meta.setdefault("name", call.name) != call.name:
            problem = Field(request)["metadata"]["name"].invalid(
                "must match the service account name if specified"
            )
            raise errors.invalid(self.group, self.kind, call.name, [problem])
        account = await Client(attempt.resource).get(call.name, call.namespace)
        uid = account["metadata"]["uid"]
        if meta.setdefault("uid", uid) != uid:
            raise errors.conflict(
                Call(call.user, call.verb, self.group, plural=self.kind),
                call.name,
                f"the UID in the token request ({meta['uid']}) does not match the UID of the "
                f"service account ({uid})",
            )
        if problems := list(_validate(Field(request)["spec"])):
            raise errors.invalid(self.group, self.kind, "", problems)
        reference, asked = spec.get("boundObjectRef"), spec["expirationSeconds"]
        bound = [] if reference is None else await _bound_objects(registry, call, reference)
        meta["creationTimestamp"] = clock.timestamp()
        token_id = new_uid()
        request["status"] = registry.token_issuer.issue(account, spec, bound, token_id)
        call.annotations["authentication.kubernetes.io/issued-credential-id"] = f"JTI={token_id}"
        if (granted := spec["expirationSeconds"]) != asked:
            call.warnings.append(
                f"requested expiration of {asked} seconds shortened to {granted} seconds"
            )
        return request


def _validate(spec: Field) -> Iterator[FieldError]:
    seconds = spec["expirationSeconds"]
    if seconds.number < 600:
        yield seconds.invalid("may not specify a duration less than 10 minutes")
    if seconds.number > 2**32:
        yield seconds.invalid("may not specify a duration larger than 2^32 seconds")


async def _bound_objects(registry: Registry, call: Call, reference: Object) -> list[Object]:
    group, version = split_api_version(reference.get("apiVersion", ""))
    kind, name = reference.get("kind", ""), reference.get("name", "")
    # An apiVersion that cannot be parsed counts as none.
    if (group and "/" not in group) or kind not in _BINDABLE:
        raise errors.bad_request(
            f"cannot bind token to object of type {group}/{version}, Kind={kind}"
        )
    if not name:
        raise errors.bad_request("Name parameter required.")
    obj = await registry.client("v1", _BINDABLE[kind]).get(name, call.namespace)
    bound = [obj]
    if kind == "Pod":
        if obj["spec"].get("serviceAccountName") != call.name:
            raise errors.bad_request(
                f"cannot bind token for serviceaccount {quote(call.name)} to pod running with "
                "different serviceaccount name."
            )
        if node := obj["spec"].get("nodeName"):
            unregistered = {"kind": "Node", "metadata": {"name": node}}
            bound.append(registry.peek("nodes", node) or unregistered)
    uid = obj["metadata"]["uid"]
    if reference.get("uid", uid) != uid:
        raise errors.conflict(
            Call(call.user, call.verb, plural=kind), name, uid_mismatch(reference)
        )
    return bound


def uid_mismatch(reference: Object) -> str:
    return (
        f"the UID in the bound object reference ({reference['uid']}) does not match the UID in "
        "record. The object might have been deleted and then recreated"
    )
