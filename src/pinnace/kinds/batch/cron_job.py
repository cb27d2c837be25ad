"""CronJob."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.batch.job_spec import (
    default_failure_policy,
    job_spec_warnings,
    validate_job_spec,
)
from pinnace.kinds.batch.schedule import check_schedule, check_time_zone
from pinnace.kinds.core.pods.workload import Workload, container_columns, counts_not_negative
from pinnace.meta.checks import one_of
from pinnace.meta.clock import age
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import byte_length
from pinnace.registry.columns import AGE, NAME, Column

_LONGEST_NAME = 52  # its Jobs' names have 11 more characters, and must fit in a label
_NO_ZONE_IN_SCHEDULE = "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"


def _last_schedule(cron_job: Object) -> str:
    last = cron_job["status"].get("lastScheduleTime")
    return age(last) if last else "<none>"


class CronJobStrategy(Workload):
    template_path = ("spec", "jobTemplate", "spec", "template")
    rechecks_prefix = False
    names_its_pods = True
    columns = (
        NAME,
        Column("Schedule", lambda obj: obj["spec"]["schedule"]),
        Column("Timezone", lambda obj: obj["spec"].get("timeZone", "<none>")),
        Column("Suspend", lambda obj: str(obj["spec"]["suspend"]), "boolean"),
        Column("Active", lambda obj: len(obj["status"].get("active", ())), "integer"),
        Column("Last Schedule", _last_schedule),
        AGE,
        *container_columns(*template_path),
        Column("Selector", lambda obj: "<none>", wide=True),  # its template may not have one
    )

    def default(self, cron_job: Object) -> None:
        super().default(cron_job)
        spec = cron_job["spec"]
        spec.setdefault("concurrencyPolicy", "Allow")
        spec.setdefault("suspend", False)
        spec.setdefault("successfulJobsHistoryLimit", 3)
        spec.setdefault("failedJobsHistoryLimit", 1)
        default_failure_policy(spec["jobTemplate"]["spec"])

    def validate(self, cron_job: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(cron_job)["spec"]
        yield from _validate_schedule(spec, dig(old, "spec", "schedule") or "")
        yield from counts_not_negative(spec, "startingDeadlineSeconds")
        if "timeZone" in spec and spec["timeZone"].value != dig(old, "spec", "timeZone"):
            yield from _validate_time_zone(spec["timeZone"])
        yield from one_of(spec["concurrencyPolicy"], ("Allow", "Forbid", "Replace"))
        job = spec["jobTemplate"]["spec"]
        yield from validate_job_spec(job, self.validate_template(job["template"], old))
        if job["selector"].present:
            yield job["selector"].invalid("`selector` will be auto-generated")
        if job["manualSelector"]:
            yield job["manualSelector"].unsupported(("nil", "false"))
        yield from counts_not_negative(spec, "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
        name = Field(cron_job)["metadata"]["name"]
        if old is None and byte_length(name.text) > _LONGEST_NAME:
            yield name.invalid(f"must be no more than {_LONGEST_NAME} characters")

    def warnings(self, cron_job: Object, old: Object | None) -> Iterable[str]:
        yield from super().warnings(cron_job, old)
        if old is None or cron_job["spec"] != old["spec"]:
            yield from job_spec_warnings(Field(cron_job)["spec"]["jobTemplate"]["spec"])
        if "TZ" in cron_job["spec"]["schedule"]:
            yield (
                "cannot use TZ or CRON_TZ in spec.spec.schedule, use timeZone instead, see https://"
                "kubernetes.io/docs/concepts/workloads/controllers/cron-jobs/ for more details"
            )


def _validate_schedule(spec: Field, old: str) -> Iterator[FieldError]:
    schedule = spec["schedule"]
    if not schedule:
        yield schedule.required()
        return
    try:
        check_schedule(schedule.text)
    except ValueError as error:
        yield schedule.invalid(str(error))
    if "TZ" in schedule.text and "TZ" not in old:
        yield schedule.invalid(_NO_ZONE_IN_SCHEDULE)
    elif "TZ" in schedule.text and "timeZone" in spec:
        yield schedule.invalid("cannot use both timeZone field and TZ or CRON_TZ in schedule")


def _validate_time_zone(zone: Field) -> Iterator[FieldError]:
    if not zone:
        yield zone.invalid("timeZone must be nil or non-empty string")
        return
    if zone.text.lower() == "local":
        yield zone.invalid(
            "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"
        )
    try:
        if zone.text != "Local":
            check_time_zone(zone.text)
    except ValueError as error:
        yield zone.invalid(str(error))
