"""What a controller may write in a Job's status."""

from collections.abc import Iterator

from pinnace.kinds.batch.job_spec import parse_indexes, refused
from pinnace.kinds.core.pods.spec import new_errors
from pinnace.kinds.core.pods.workload import counts_not_negative
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object

_TERMINAL = ("Failed", "Complete", "FailureTarget")
_MET = "SuccessCriteriaMet"


def true_conditions(status: Object) -> set[str]:
    return {c["type"] for c in status.get("conditions", ()) if c["status"] == "True"}


def validate_job_status(status: Field, old: Object, spec: Object) -> Iterator[FieldError]:
    yield from counts_not_negative(status, "active", "succeeded", "failed", "ready", "terminating")
    seen = set()
    for outcome in ("succeeded", "failed"):
        for uid in status["uncountedTerminatedPods"][outcome]:
            if not uid:
                yield uid.invalid("must not be empty")
            elif uid.value in seen:
                yield uid.duplicate()
            seen.add(uid.value)
    yield from new_errors(lambda given: _consistency(given, spec), status, old)
    yield from _progress(status, old, spec)


def _consistency(status: Field, spec: Object) -> Iterator[FieldError]:
    holds, conditions = true_conditions(status.value), status["conditions"]
    start, end = status["startTime"], status["completionTime"]
    complete = "Complete" in holds
    if complete and "Failed" in holds:
        yield refused(conditions, "cannot set Complete=True and Failed=true conditions")
    if complete and "FailureTarget" in holds:
        yield refused(conditions, "cannot set Complete=True and FailureTarget=true conditions")
    if end and not complete:
        yield end.invalid("cannot set completionTime when there is no Complete=True condition")
    if complete and not end:
        yield end.required("completionTime is required for Complete jobs")
    if start and end and end.text < start.text:
        yield end.invalid("must be equal to or after `startTime`")
    if complete and _MET not in holds:
        yield _unannounced(conditions, "Complete", _MET)
    if complete or "Failed" in holds:
        yield from _finished(status, spec)
    yield from _indexes(status, spec)
    if (complete or "Failed" in holds) and status["terminating"].number > 0:
        yield status["terminating"].invalid("terminating>0 is invalid for finished job")
    if status["ready"].present and status["ready"].number > status["active"].number:
        yield status["ready"].invalid("cannot set more ready pods than active")
    for other in ("Failed", "FailureTarget"):
        if _MET in holds and other in holds:
            yield refused(conditions, f"cannot set {_MET}=True and {other}=true conditions")
    if complete and _MET not in holds and "successPolicy" in spec:
        yield refused(
            conditions, f"cannot set Complete=True for Job with SuccessPolicy unless {_MET}=True"
        )


def _unannounced(conditions: Field, outcome: str, herald: str) -> FieldError:
    return refused(
        conditions, f"cannot set {outcome}=True condition without the {herald}=true condition"
    )


def _finished(status: Field, spec: Object) -> Iterator[FieldError]:
    if status["active"].number > 0:
        yield status["active"].invalid("active>0 is invalid for finished job")
    never_started = spec["suspend"] and spec.get("completions") == 0
    if not status["startTime"] and not never_started:
        yield status["startTime"].required("startTime is required for finished job")
    if status["uncountedTerminatedPods"]:
        yield status["uncountedTerminatedPods"].invalid("must be empty for finished job")


def _indexes(status: Field, spec: Object) -> Iterator[FieldError]:
    completed, failed = status["completedIndexes"], status["failedIndexes"]
    parsed = []
    for name in ("completedIndexes", "failedIndexes") if "completions" in spec else ():
        if name == "failedIndexes" and "backoffLimitPerIndex" not in spec:
            continue
        try:
            parsed.append(parse_indexes(status[name].text, spec["completions"]))
        except ValueError as error:
            yield status[name].invalid(f"error parsing {name}: {error}")
    if completed and spec["completionMode"] != "Indexed":
        yield completed.invalid(
            "cannot set non-empty completedIndexes when non-indexed completion mode"
        )
    if failed.present and "backoffLimitPerIndex" not in spec:
        yield failed.invalid("cannot set non-null failedIndexes when backoffLimitPerIndex is null")
    reach = 0
    for interval in sorted((i for each in parsed for i in each), key=lambda i: i.start):
        if interval.start < reach:
            yield failed.invalid(
                f"failedIndexes and completedIndexes overlap at index: {interval.start}"
            )
            return
        reach = interval.stop


def _progress(status: Field, old: Object, spec: Object) -> Iterator[FieldError]:
    holds, held, conditions = (
        true_conditions(status.value),
        true_conditions(old),
        status["conditions"],
    )
    for kind in _TERMINAL:
        if kind in held - holds:
            yield refused(conditions, f"cannot disable the terminal {kind}=True condition")
    fails_anew = "Failed" not in held or status["failedIndexes"].value != old.get("failedIndexes")
    if fails_anew and "Failed" in holds and "FailureTarget" not in holds:
        yield _unannounced(conditions, "Failed", "FailureTarget")
    # An elastic Indexed Job loses successes when it is scaled down.
    elastic = spec["completionMode"] == "Indexed" and spec["completions"] == spec["parallelism"]
    for name in ("failed",) if elastic else ("failed", "succeeded"):
        if status[name].number < old.get(name, 0):
            yield status[name].invalid(f"cannot decrease the {name} counter", status[name].number)
    start, end = status["startTime"], status["completionTime"]
    if end and old.get("completionTime", end.value) != end.value:
        yield end.invalid("field is immutable")
    # The controller starts the clock again as it resumes a Job.
    resumes = "Suspended" in held and any(
        (each["type"], each["status"]) == ("Suspended", "False") for each in conditions.value or ()
    )
    if old.get("startTime", start.value) != start.value and not (spec["suspend"] or resumes):
        yield start.required("startTime cannot be removed for unsuspended job")
    if _MET in held - holds:
        yield refused(conditions, f"cannot disable the {_MET}=True condition")
    if _MET in holds - held and "Complete" in held:
        yield refused(
            conditions, f"cannot set {_MET}=True for Job already has Complete=true conditions"
        )
