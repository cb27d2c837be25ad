"""Accepts the names of CustomResourceDefinitions, establishes them, and clears them away."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from pinnace.codec import json
from pinnace.crds.conditions import (
    CLEANUP_FINALIZER,
    approval,
    has_broken_ca_bundle,
    holds,
    set_condition,
)
from pinnace.crds.definition import Definition
from pinnace.crds.naming import accept_names
from pinnace.crds.serving import Definitions
from pinnace.meta import log
from pinnace.meta.errors import ApiError
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object, condition
from pinnace.meta.text import join_messages
from pinnace.registry.client import Client
from pinnace.registry.registry import Registry
from pinnace.storage.errors import StorageError
from pinnace.storage.record import Record

_RETRY_SECONDS = 1.0
_DELETES_AT_ONCE = 128


class DefinitionController:
    """Statuses are written one at a time, so that two definitions never win the same name."""

    def __init__(self, registry: Registry, definitions: Definitions) -> None:
        self._registry = registry
        self._definitions = definitions
        self._due = dict.fromkeys(definitions.outlines)
        self._wake = asyncio.Event()
        self._jobs: dict[str, tuple[object, asyncio.Task[None]]] = {}
        definitions.listeners.append(self._notice)

    def _notice(self, name: str) -> None:
        """A change may free a name that another definition of the group is waiting for."""
        group = name.partition(".")[2]
        self._due[name] = None
        for other in self._in_group(group):
            if not holds(other, "NamesAccepted"):
                self._due[other["metadata"]["name"]] = None
        self._wake.set()

    def _in_group(self, group: str) -> list[Object]:
        return [crd for crd in self._definitions.outlines.values() if crd["spec"]["group"] == group]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                while self._due:
                    del self._due[name := next(iter(self._due))]
                    if not await _succeeds(name, partial(self._update_status, name)):
                        asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._notice, name)
                    self._keep_job_current(name, tasks)
                self._wake.clear()
                await self._wake.wait()

    async def _modify(self, name: str, edit: Callable[[Object], object]) -> None:
        client = self._registry.client("apiextensions.k8s.io/v1", "customresourcedefinitions")
        await client.modify(name, "", edit, "status")

    async def _update_status(self, name: str) -> None:
        if outline := self._definitions.outlines.get(name):
            trial = json.copy(outline)
            self._judge(trial)
            legacy = "preserveUnknownFields" in outline["spec"]
            if trial != outline or legacy or condition(outline, "NonStructuralSchema"):
                await self._modify(name, self._judge_whole)

    def _judge_whole(self, crd: Object) -> None:
        self._judge(crd)
        _judge_structure(crd)

    def _judge(self, crd: Object) -> None:
        if crd["spec"]["names"] != crd["status"]["acceptedNames"] or not holds(
            crd, "NamesAccepted"
        ):
            accept_names(crd, self._in_group(crd["spec"]["group"]))
        if not holds(crd, "Established"):
            set_condition(crd, "Established", *_establishment(crd))
        if verdict := approval(crd):
            approved = verdict[0] == "ApprovedAnnotation"
            set_condition(crd, "KubernetesAPIApprovalPolicyConformant", approved, *verdict)

    def _keep_job_current(self, name: str, tasks: asyncio.TaskGroup) -> None:
        """A definition's long work runs apart, and starts again if the definition changes."""
        metadata = self._definitions.outlines.get(name, {}).get("metadata", {})
        definition = self._definitions.established.get(name)
        going = "deletionTimestamp" in metadata and CLEANUP_FINALIZER in metadata.get(
            "finalizers", ()
        )
        state = (metadata.get("uid"), definition, going)
        if name in self._jobs:
            if self._jobs[name][0] == state:
                return
            self._jobs.pop(name)[1].cancel()
        if going:
            work = partial(self._finalize, name, definition)
            self._jobs[name] = state, tasks.create_task(_until_done(name, work))

    async def _finalize(self, name: str, definition: Definition | None) -> None:
        def note(reason: str, message: str) -> Awaitable[None]:
            return self._modify(
                name, lambda crd: set_condition(crd, "Terminating", True, reason, message)
            )

        def release(crd: Object) -> None:
            set_condition(crd, "Terminating", False, *outcome)
            finalizers = crd["metadata"].get("finalizers", ())
            crd["metadata"]["finalizers"] = [f for f in finalizers if f != CLEANUP_FINALIZER]

        if name in self._definitions.built_in_names:
            outcome = (
                "OverlappingBuiltInResource",
                "instances overlap with built-in resources in storage",
            )
        elif definition is None:
            outcome = "NeverEstablished", "resource was never established"
        else:
            outcome = "InstanceDeletionCompleted", "removed all instances"
            terminating = condition(self._definitions.outlines.get(name, {}), "Terminating") or {}
            failing = terminating.get("reason") == "InstanceDeletionFailed"
            if len(self._registry.store.collection(name)) and not failing:
                await note("InstanceDeletionInProgress", "CustomResource deletion is in progress")
            try:
                await _delete_instances(definition)
            except ApiError as error:
                await note("InstanceDeletionFailed", f"could not issue all deletes: {error}")
                raise
        await self._modify(name, release)


def _establishment(crd: Object) -> tuple[bool, str, str]:
    if not holds(crd, "NamesAccepted"):
        return False, "NotAccepted", "not all names are accepted"
    if has_broken_ca_bundle(crd):
        return False, "InvalidCABundle", "The conversion webhook CABundle is invalid"
    return True, "InitialNamesAccepted", "the initial names have been accepted"


def _judge_structure(crd: Object) -> None:
    """Only a definition from before Kubernetes 1.22, found in etcd, can fail this."""
    spec = Field(crd)["spec"]
    if not spec["preserveUnknownFields"] and not condition(crd, "NonStructuralSchema"):
        return
    from pinnace.crds.places import places
    from pinnace.crds.structural import structural_errors

    errors = [spec["preserveUnknownFields"].invalid("must be false")] * (
        "preserveUnknownFields" in spec
    )
    for version in spec["versions"]:
        if root := version["schema"]["openAPIV3Schema"]:
            errors += structural_errors(places(root.value, root.path))
    if errors:
        set_condition(
            crd, "NonStructuralSchema", True, "Violations", join_messages(map(str, errors))
        )
    else:
        crd["status"]["conditions"].remove(condition(crd, "NonStructuralSchema"))


async def _delete_instances(definition: Definition) -> None:
    """Returns once they are gone, which those with finalizers may take any time to be."""
    resource = definition.resources[definition.storage_version]
    client, collection = Client(resource), resource.collection
    pending: list[Record] = []
    changed = asyncio.Event()

    def notice(old: Record | None, new: Record | None) -> None:
        pending.extend([new] if new and not old else [])
        changed.set()

    def delete(record: Record) -> Awaitable[None]:
        return _unless_gone(client.delete(record.name, record.namespace, admit=False))

    await definition.registry.store.catch_up()
    stop = collection.observe(notice)
    try:
        while len(collection):
            changed.clear()
            while batch := pending[-_DELETES_AT_ONCE:]:
                del pending[-_DELETES_AT_ONCE:]
                await asyncio.gather(*map(delete, batch))
            if len(collection):
                await changed.wait()
    finally:
        stop()


async def _succeeds(name: str, work: Callable[[], Awaitable[object]]) -> bool:
    try:
        await _unless_gone(work())
    except (ApiError, StorageError) as error:
        log.error("Could not bring a CustomResourceDefinition up to date", name=name, err=error)
    except Exception:  # one definition must not stop the work on all the others
        log.exception("Failed on a CustomResourceDefinition", name=name)
    else:
        return True
    return False


async def _unless_gone(work: Awaitable[object]) -> None:
    try:
        await work
    except ApiError as error:
        if error.reason != "NotFound":
            raise


async def _until_done(name: str, work: Callable[[], Awaitable[object]]) -> None:
    while not await _succeeds(name, work):
        await asyncio.sleep(_RETRY_SECONDS)
