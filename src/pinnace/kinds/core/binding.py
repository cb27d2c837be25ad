"""Binding: the assignment of a pod to a node."""

from typing import NamedTuple

from pinnace.kinds.core.pods.status import set_condition
from pinnace.meta import errors
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages, quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.client import Client
from pinnace.registry.parts import Action, Part
from pinnace.registry.strategy import Strategy

SUCCESS = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201}


class Subject(NamedTuple):
    """What an error is about, where that is no served resource."""

    group: str
    plural: str


class BindingStrategy(Strategy):
    def parts(self) -> dict[str, Part]:
        return {"": Action(self, bind)}


async def bind(attempt: Attempt) -> Object:
    call, meta = attempt.call, attempt.obj["metadata"]
    name, target = meta.get("name", ""), Field(attempt.obj)["target"]
    if call.subresource and name != call.name:
        raise errors.bad_request("name in URL does not match name in Binding object")
    problems = []
    if target["kind"].text not in ("", "Node"):
        problems.append(target["kind"].unsupported(("Node", "<empty>")))
    if not target["name"]:
        problems.append(target["name"].required())
    if problems:
        raise errors.unexplained(join_messages(map(str, problems)))

    if not name:
        raise errors.bad_request("Name parameter required.")
    pods = attempt.resource.registry.client("v1", "pods").resource

    def assign(pod: Object) -> None:
        for member, label in (("uid", "UID"), ("resourceVersion", "ResourceVersion")):
            if meta.get(member, found := pod["metadata"][member]) != found:
                raise errors.conflict(
                    pods,
                    name,
                    f"Precondition failed: {label} in precondition: {meta[member]}, {label} in "
                    f"object meta: {found}",
                )
        if obstacle := _obstacle(pod):
            raise errors.conflict(Subject("", "pods/binding"), name, obstacle)
        pod["spec"]["nodeName"] = target["name"].value
        if "annotations" in meta:
            pod["metadata"].setdefault("annotations", {}).update(meta["annotations"])
        set_condition(pod, "PodScheduled")

    await Client(pods, dry_run=call.dry_run).overwrite(name, call.namespace, assign)
    return SUCCESS


def _obstacle(pod: Object) -> str:
    meta, spec = pod["metadata"], pod["spec"]
    if "deletionTimestamp" in meta:
        return f"pod {meta['name']} is being deleted, cannot be assigned to a host"
    if "nodeName" in spec:
        return f"pod {meta['name']} is already assigned to node {quote(spec['nodeName'])}"
    if "schedulingGates" in spec:
        return f"pod {meta['name']} has non-empty .spec.schedulingGates"
    return ""
