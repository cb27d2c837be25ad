"""Pod."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.core.binding import bind
from pinnace.kinds.core.pods import annotations, gates, resize, status, updates
from pinnace.kinds.core.pods.affinity import merge_label_keys
from pinnace.kinds.core.pods.columns import POD_COLUMNS, completion
from pinnace.kinds.core.pods.containers import validate_image_spelling
from pinnace.kinds.core.pods.defaults import default_pod
from pinnace.kinds.core.pods.eviction import EvictionForm, evict
from pinnace.kinds.core.pods.rules import WHOLE
from pinnace.kinds.core.pods.sizing import qos_class
from pinnace.kinds.core.pods.spec import new_errors, validate_spec
from pinnace.kinds.core.pods.warnings import USE_APP_ARMOR, pod_name_warnings, pod_warnings
from pinnace.kinds.core.references import is_mirror
from pinnace.meta import clock
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, carry
from pinnace.patch.ownership import Scope
from pinnace.registry.attempt import Attempt
from pinnace.registry.form import Form
from pinnace.registry.parts import Action, Facet, Part
from pinnace.registry.strategy import Strategy

_USERS_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


class PodStrategy(Strategy):
    generation_follows = ("spec",)
    status_keeps = ("spec", "metadata.deletionTimestamp", "metadata.ownerReferences")
    returns_deleted = True
    columns = POD_COLUMNS
    selectable = {
        "spec.nodeName": "",
        "spec.restartPolicy": "",
        "spec.schedulerName": "",
        "spec.serviceAccountName": "",
        "spec.hostNetwork": "false",
        "status.phase": "",
        "status.podIP": "",
        "status.nominatedNodeName": "",
    }
    field_aliases = {"spec.host": "spec.nodeName", "status.podIPs": "status.podIPs"}

    def parts(self) -> dict[str, Part]:
        scope = Scope.without("status")
        return super().parts() | {
            "binding": Action(Form("v1", "Binding"), bind, keeps_uid=True),
            "eviction": Action(EvictionForm(), evict),
            "ephemeralcontainers": Facet(
                self, scope, self.prepare_ephemeral, self.validate_ephemeral
            ),
            "resize": Facet(self, scope, self.prepare_resize, self.validate_resize),
        }

    def default(self, pod: Object) -> None:
        default_pod(pod, self.registry.settings.features)
        if pod["status"]:
            status.default_status(pod["status"])

    async def begin(self, attempt: Attempt) -> None:
        if attempt.old is None and "annotations" in attempt.obj["metadata"]:
            for key in annotations.adopt_app_armor(attempt.obj):
                attempt.call.warnings.append(f"metadata.annotations[{key}]: {USE_APP_ARMOR}")

    def prepare(self, pod: Object, old: Object | None) -> None:
        spec = pod["spec"]
        gates.drop_from_spec(spec, old and old["spec"], self.registry.settings.features)
        if old is not None:
            pod["status"] = old["status"]
            return
        pod["status"] = {"phase": "Pending", "qosClass": qos_class(spec)}
        if "schedulingGates" in spec:
            gated = {
                "type": "PodScheduled",
                "status": "False",
                "reason": "SchedulingGated",
                "message": "Scheduling is blocked due to non-empty scheduling gates",
                "lastTransitionTime": clock.timestamp(),
            }
            pod["status"]["conditions"] = [gated]
        if "affinity" in spec or "topologySpreadConstraints" in spec:
            merge_label_keys(pod)

    def validate(self, pod: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(pod["spec"], "spec")
        notes = Field(pod["metadata"].get("annotations"), "metadata.annotations")
        if notes.value:
            yield from annotations.validate_pod_annotations(notes, spec.value)
        yield from self._validate_spec(pod, old)
        if old is not None:
            yield from annotations.validate_annotation_changes(notes, _annotations(old))
            if spec.value != old["spec"]:
                yield from updates.validate_spec_change(spec, old["spec"])
            return
        if "ephemeralContainers" in spec.value:
            yield spec["ephemeralContainers"].forbidden("cannot be set on create")
        if "nodeName" in spec.value and "schedulingGates" in spec.value:
            yield spec["nodeName"].forbidden(
                "cannot be set until all schedulingGates have been cleared"
            )
        if notes.value:
            yield from annotations.validate_profile_agreement(notes.value, spec)

    def _validate_spec(self, pod: Object, old: Object | None) -> Errors:
        def validate(spec: Field) -> list[FieldError]:
            errors = validate_spec(spec, pod["metadata"], self.registry.settings.allow_privileged)
            if "serviceAccountName" not in spec.value:
                errors += _tokens_without_account(spec)
            for kind in resize.LISTS:
                if spec.value.get(kind):
                    containers = spec[kind]
                    for index in range(len(containers.value)):
                        errors += validate_image_spelling(containers, index)
            return errors

        return new_errors(validate, Field(pod["spec"], "spec"), old and old["spec"])

    def warnings(self, pod: Object, old: Object | None) -> Iterable[str]:
        if old is not None:
            return ()
        return pod_name_warnings(pod, "the Pod's hostname") + pod_warnings(Field(pod), False)

    def prepare_status(self, pod: Object, old: Object) -> None:
        super().prepare_status(pod, old)
        status.keep_what_old_clients_drop(pod["status"], old["status"])
        gates.drop_from_status(pod["status"], old["status"])

    def validate_status(self, pod: Object, old: Object) -> Iterator[FieldError]:
        if _annotations(pod) != _annotations(old):
            notes = Field(pod)["metadata"]["annotations"].holding(_annotations(pod))
            yield from annotations.validate_annotation_changes(notes, _annotations(old))
            yield from annotations.validate_pod_annotations(notes, pod["spec"])
        yield from status.validate_status(Field(pod)["status"], old["status"], pod["spec"])

    def status_warnings(self, pod: Object, old: Object) -> Iterable[str]:
        return status.status_warnings(Field(pod)["status"])

    def prepare_ephemeral(self, pod: Object, old: Object) -> None:
        spec = dict(old["spec"])
        carry(spec, pod["spec"], "ephemeralContainers")
        _keep_all_but(spec, pod, old)

    def validate_ephemeral(self, pod: Object, old: Object) -> Errors:
        if is_mirror(old):
            return (WHOLE.forbidden("static pods do not support ephemeral containers"),)
        changes = updates.validate_ephemeral_change(Field(pod)["spec"], old["spec"])
        return (*self._validate_spec(pod, old), *changes)

    def prepare_resize(self, pod: Object, old: Object) -> None:
        _keep_all_but(resize.only_resized(pod["spec"], old["spec"]), pod, old)

    def validate_resize(self, pod: Object, old: Object) -> Errors:
        if refusal := resize.refusal(old):
            return (WHOLE.forbidden(refusal),)
        return (*self._validate_spec(pod, old), *resize.validate_resize(Field(pod)["spec"], old))

    def grace_period(self, pod: Object, requested: int | None) -> int | None:
        if "nodeName" not in pod["spec"] or status.is_finished(pod):
            return 0  # nothing is running that could use the time
        return pod["spec"]["terminationGracePeriodSeconds"] if requested is None else requested

    def row_conditions(self, pod: Object) -> list[Object]:
        return completion(pod)


def _annotations(pod: Object) -> Object:
    found: Object = pod["metadata"].get("annotations", {})
    return found


def _keep_all_but(spec: Object, pod: Object, old: Object) -> None:
    carry(pod["metadata"], old["metadata"], *_USERS_METADATA)
    pod["spec"], pod["status"] = spec, old["status"]
    gates.drop_from_spec(spec, old["spec"], frozenset())  # its volumes are the stored ones


def _tokens_without_account(spec: Field) -> Iterator[FieldError]:
    for volume in spec["volumes"]:
        for source in volume["projected"]["sources"]:
            if "serviceAccountToken" in source:
                yield source["serviceAccountToken"].forbidden(
                    "must not be specified when serviceAccountName is not set"
                )
