"""Volumes, claims, and the admission plugins that look at their classes."""

import time

from tests.cases._objects import (
    CLAIMS,
    INGRESSES,
    NETWORKING,
    STORAGE,
    TIME,
    VOLUMES,
    await_dry_run,
    claim,
    edit,
    ingress,
    named,
    requirement,
    set_status,
    storage_class,
    table,
    temporary,
    volume,
)
from tests.cases._rules import tell, tell_creates, tell_updates

DATA = f"{CLAIMS}/data"
OLD_CLASS = "volume.beta.kubernetes.io/storage-class"


def annotated(body, key, value):
    return edit(body, {"metadata.annotations": {key: value}})


def case_claim_sizes_compare_by_value(api):
    api.post(CLAIMS, claim(size="2Gi"), record=False)
    tell_updates(api, DATA, {"spec.resources.requests.storage": str(2 * 2**30)})
    tell_updates(api, DATA, {"spec.resources.requests.storage": "1Gi"})
    set_status(api, DATA, {"phase": "Bound", "capacity": {"storage": "1Gi"}}, record=False)
    sizes = ("1Gi", "1500Mi", "3Gi")
    tell_updates(api, DATA, *({"spec.resources.requests.storage": size} for size in sizes))
    api.delete(DATA, record=False)
    table(api, DATA)


def case_claim_moves_its_class_out_of_the_annotation(api):
    api.post(CLAIMS, annotated(claim(), OLD_CLASS, "fast"), record=False)
    table(api, DATA)
    tell_updates(
        api,
        DATA,
        {"spec.storageClassName": "fast", "metadata.annotations": None},
        {"spec.storageClassName": "slow", "metadata.annotations": None},
        {"spec.storageClassName": "fast"},
        {"spec.storageClassName": "fast", "metadata.annotations": {OLD_CLASS: "slow"}},
        dry_run=True,
    )


def case_claim_sources_and_modes(api):
    snapshot = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "a"}
    tell_creates(
        api,
        CLAIMS,
        claim(dataSource=snapshot),
        claim(dataSource=snapshot | {"kind": "Backup"}),
        claim(dataSourceRef=snapshot | {"namespace": "default"}),
        claim(accessModes=["ReadWriteOncePod", "ReadOnlyMany"]),
        claim(accessModes=["ReadWriteOncePod", "Often"]),
    )


def case_the_newest_default_class_is_given(api):
    classes = f"{STORAGE}/storageclasses"
    stable, beta = (f"storageclass.{p}kubernetes.io/is-default-class" for p in ("", "beta."))
    with temporary(api, classes, annotated(storage_class("a-older"), stable, "true")):
        time.sleep(1.05)  # creation times count whole seconds
        with (
            temporary(api, classes, annotated(storage_class("b-newer"), beta, "true")) as newer,
        ):
            await_dry_run(api, CLAIMS, claim(), lambda answer: b"b-newer" in answer.raw)
            table(api, newer)
            tell_creates(api, CLAIMS, claim(storageClassName=""), annotated(claim(), OLD_CLASS, ""))
    await_dry_run(api, CLAIMS, claim(), lambda answer: b"storageClassName" not in answer.raw)


def case_an_annotated_ingress_gets_no_default_class(api):
    body = named(api.ns, spec={"controller": "example.com/ingress"})
    default = annotated(body, "ingressclass.kubernetes.io/is-default-class", "true")
    with temporary(api, f"{NETWORKING}/ingressclasses", default):
        await_dry_run(api, INGRESSES, ingress(), lambda answer: b"ingressClassName" in answer.raw)
        tell_creates(api, INGRESSES, annotated(ingress(), "kubernetes.io/ingress.class", ""))
    await_dry_run(api, INGRESSES, ingress(), lambda answer: b"ingressClassName" not in answer.raw)


def case_volume_phase_time(api):
    api.post(VOLUMES, volume(api.ns, claimRef={"namespace": "a", "name": "b"}), record=False)
    item = f"{VOLUMES}/{api.ns}"
    for status in (
        {"lastPhaseTransitionTime": TIME},
        {"lastPhaseTransitionTime": None},
        {"phase": "Failed", "reason": "Broken"},
        {"phase": "Bound", "lastPhaseTransitionTime": TIME},
    ):
        stored = set_status(api, item, status, record=False).json["status"]
        api.note("is the time sent", stored["lastPhaseTransitionTime"] == TIME)
    table(api, item)


def case_volume_changes_that_are_allowed(api):
    def affinity(key):
        term = {"matchExpressions": [requirement(key, "In", "a")]}
        return {"required": {"nodeSelectorTerms": [term]}}

    beta = affinity("failure-domain.beta.kubernetes.io/zone")
    tell(api, api.post(VOLUMES, volume(api.ns, nodeAffinity=beta), record=False))
    tell_updates(
        api,
        f"{VOLUMES}/{api.ns}",
        {"spec.nodeAffinity": affinity("topology.kubernetes.io/zone")},
        {"spec.nodeAffinity": beta},
        {"spec.csi.controllerExpandSecretRef": {"name": "a", "namespace": "b"}},
        {"spec.csi.controllerExpandSecretRef.name": "c"},
    )
    recycled = volume("root", persistentVolumeReclaimPolicy="Recycle", hostPath={"path": "/./"})
    tell_creates(api, VOLUMES, edit(recycled, {"spec.csi": None}))
