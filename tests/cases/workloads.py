"""Workloads: schedules, indexes, scaling and Table rows."""

from tests.cases._objects import (
    APPS,
    BATCH,
    CORE,
    DEPLOYMENTS,
    PRIORITY_CLASSES,
    TIME,
    code_only,
    condition,
    edit,
    field,
    job,
    named,
    requirement,
    set_status,
    table,
    template,
    workload,
)
from tests.cases._wording import creates, updates, worded

JOBS, CRON_JOBS = f"{BATCH}/jobs", f"{BATCH}/cronjobs"


def cron_job(name="nightly"):
    return named(name, spec={"schedule": "0 3 * * *", "jobTemplate": {"spec": job()["spec"]}})


def case_cron_schedules(api):
    schedules = [
        "*/5 0-23/2 ? JAN-dec Mon,fri",
        "5/15 * * * *",
        "1,,2 * * * *",
        "*-3 * * * *",
        "* * * * 7",
        "* * 0 * *",
        "5-1 * * * *",
        "1-2-3 * * * *",
        "*/0 * * * *",
        "*/1/2 * * * *",
        "-1 * * * *",
        "*/-1 * * * *",
        "+1 * * * *",
        "a * * * *",
        "* * * mon *",
        "* * * * * *",
        " ",
        "@daily",
        "@Daily",
        "@every 1h30m",
        "@every soon",
        "@every 5",
        "@every 5x",
        "@every 1h30",
        "@every 5min",
        "@every 1.5.5s",
        "@every 1h 5m",
        "@every .s",
        '@every 5"',
        "@every 9999999h",
        f"@every {'9' * 20}",
        "@every",
        "60/5 * * * *",
        "9" * 20 + " * * * *",
        "TZ=UTC 0 3 * * *",
        "CRON_TZ=Mars/Olympus 0 3 * * *",
        "0\t3 * * * ",
        " @daily",
    ]
    creates(api, CRON_JOBS, cron_job(), *({"spec.schedule": text} for text in schedules))


def case_cron_time_zones(api):
    zones = [
        "UTC",
        "Etc/GMT+5",
        "America/Argentina/Buenos_Aires",
        "europe/paris",
        "Local",
        "local",
        "/etc/localtime",
        "Europe/../UTC",
        "Europe//Paris",
        "Europe/Paris ",
    ]
    creates(api, CRON_JOBS, cron_job(), *({"spec.timeZone": zone} for zone in zones))


def case_job_indexes(api):
    indexed = job(completionMode="Indexed", completions=10, backoffLimitPerIndex=1)
    texts = ["0-9", "1,1", "3-2", "2-2", "1-2-3", "10", "1,", "-1", "+1", "5,1-2", "0,2,4"]
    creates(
        api,
        JOBS,
        indexed,
        *(
            {"spec.successPolicy.rules": [{"succeededIndexes": text, "succeededCount": 4}]}
            for text in texts
        ),
    )
    creates(
        api,
        JOBS,
        indexed,
        {"metadata.name": "n" * 62},
        {"metadata.name": "a.b"},
        {"spec.backoffLimitPerIndex": None, "spec.completions": 100001, "spec.parallelism": 10001},
    )
    api.post(JOBS, indexed, record=False)
    updates(
        api,
        f"{JOBS}/work/status",
        {"completedIndexes": "1-4,7", "failedIndexes": "0,4-5"},
        {"completedIndexes": "1-4,7", "failedIndexes": "0,5"},
        under="status",
    )
    updates(api, f"{JOBS}/work", {"completions": 3, "parallelism": 3}, under="spec")
    updates(api, f"{JOBS}/work/status", {"active": 1}, {"completedIndexes": "1-3"}, under="status")


def case_job_labels(api):
    keep = field("metadata.labels", "spec.template.metadata", "spec.selector")
    creates(
        api,
        JOBS,
        job(),
        {},
        {"metadata.labels": {"own": "label"}},
        {"spec.template.metadata": None},
        {"spec.template.metadata.labels.job-name": "other"},
        keep=keep,
    )


def case_suspended_job_may_be_steered(api):
    api.post(JOBS, job(suspend=True), record=False)
    steering = [
        {"spec.nodeSelector": {"a": "b"}, "metadata.annotations": {"a": "b"}},
        {"spec.tolerations": [{"operator": "Exists"}]},
        {"spec.hostname": "a"},
    ]
    updates(api, f"{JOBS}/work", *steering, under="spec.template")
    set_status(api, f"{JOBS}/work", {"startTime": TIME}, keep=code_only)
    updates(api, f"{JOBS}/work", {"spec.nodeSelector": {"c": "d"}}, under="spec.template")


def case_job_rows_and_selection(api):
    statuses = {
        "suspended": {"conditions": [condition("Suspended")]},
        "failing": {"conditions": [condition("FailureTarget")], "succeeded": 2},
        "failed": {
            "conditions": [condition("FailureTarget"), condition("Failed")],
            "startTime": TIME,
        },
        "met": {"conditions": [condition("SuccessCriteriaMet")]},
    }
    for name, status in statuses.items():
        api.post(JOBS, job(name, parallelism=len(name) - 2), record=False)
        set_status(api, f"{JOBS}/{name}", status, keep=code_only)
    api.delete(f"{JOBS}/met", keep=field("metadata.finalizers"))
    table(api, JOBS)
    for selector in ("status.successful=2", "status.succeeded=2"):
        worded(
            api, api.get(f"{JOBS}?fieldSelector={selector}", keep=lambda found: len(found["items"]))
        )


def case_deleting_a_job_warns_of_its_pods(api):
    for index, options in enumerate([None, {"propagationPolicy": "Background"}]):
        api.post(JOBS, job(f"work-{index}"), record=False)
        worded(api, api.delete(f"{JOBS}/work-{index}", options, keep=field("kind")))
    worded(api, api.delete(JOBS, keep=field("kind")))


def case_what_a_delete_answers_with(api):
    bodies = {
        f"{CORE}/replicationcontrollers": named("web", spec={"template": template()}),
        f"{CORE}/podtemplates": named("web", template=template()),
        f"{CORE}/resourcequotas": named("web"),
        f"{CORE}/limitranges": named("web"),
        f"{APPS}/controllerrevisions": named("web", data={}),
        CRON_JOBS: cron_job("web"),
        "/apis/policy/v1/namespaces/{ns}/poddisruptionbudgets": named("web"),
        **{
            f"{APPS}/{plural}": workload()
            for plural in ("deployments", "replicasets", "statefulsets", "daemonsets")
        },
    }
    for path, body in bodies.items():
        api.put(f"{path}/web", body, keep=code_only)
        api.post(path, body, keep=code_only)
        api.put(f"{path}/web", body, keep=code_only)
        for selector in ("status.replicas=0", "status.successful=0", "metadata.name=web"):
            worded(
                api,
                api.get(f"{path}?fieldSelector={selector}", keep=lambda found: len(found["items"])),
            )
        api.delete(f"{path}/web", keep=field("kind", "metadata.finalizers"))


def case_status_keeps_some_metadata(api):
    meta = {"metadata.labels": {"a": "b"}, "metadata.annotations": {"c": "d"}}
    for plural in ("deployments", "replicasets", "statefulsets", "daemonsets"):
        api.post(f"{APPS}/{plural}", workload(), record=False)
        updates(api, f"{APPS}/{plural}/web/status", meta, keep=field("metadata"))


def case_apply_of_each_workload(api):
    for kind in ("Deployment", "StatefulSet", "DaemonSet"):
        body = workload() | {"apiVersion": "apps/v1", "kind": kind}
        path = f"{APPS}/{kind.lower()}s/web?fieldManager=own"
        for each in (
            body,
            body,
            edit(body, {"spec.template.spec.serviceAccountName": "robot"}),
            body,
        ):
            api.patch(path, "apply", each, keep=field("metadata", "spec.template.spec"))


def case_selector_in_a_scale_and_a_row(api):
    expressions = [requirement("tier", "NotIn", "b", "a"), requirement("gone", "DoesNotExist")]
    api.post(
        DEPLOYMENTS, edit(workload(), {"spec.selector.matchExpressions": expressions}), record=False
    )
    api.get(f"{DEPLOYMENTS}/web/scale", keep=field("status"))
    table(api, DEPLOYMENTS)
    table(api, f"{DEPLOYMENTS}/web/scale")
    api.post(
        f"{CORE}/replicationcontrollers", named("web", spec={"template": template()}), record=False
    )
    table(api, f"{CORE}/replicationcontrollers/web/scale")


def case_daemon_set_template_generation(api):
    notes = ({"deprecated.daemonset.template.generation": text} for text in ("7", "-1", "x"))
    creates(
        api,
        f"{APPS}/daemonsets",
        workload(),
        *({"metadata.annotations": n} for n in notes),
        keep=field("metadata.annotations"),
    )


def case_system_priority_classes(api):
    creates(
        api,
        PRIORITY_CLASSES,
        named("system-own", value=1),
        {},
        {"metadata.name": "system-node-critical"},
    )
    worded(api, api.delete(f"{PRIORITY_CLASSES}/system-node-critical?dryRun=All"))
    table(api, f"{PRIORITY_CLASSES}/system-node-critical")
