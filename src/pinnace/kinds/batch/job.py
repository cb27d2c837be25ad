"""Job."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.batch.job_spec import (
    default_failure_policy,
    job_spec_warnings,
    validate_job_spec,
)
from pinnace.kinds.batch.job_status import true_conditions, validate_job_status
from pinnace.kinds.core.pods import workload
from pinnace.kinds.core.pods.rules import INT32
from pinnace.kinds.core.pods.workload import Workload
from pinnace.meta import clock, errors, names
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.columns import AGE, NAME, Column

_PREFIX = "batch.kubernetes.io/"
_FIXED = (
    "completionMode",
    "podFailurePolicy",
    "backoffLimitPerIndex",
    "managedBy",
    "successPolicy",
)
_SCHEDULING = ("nodeSelector", "tolerations", "schedulingGates")


def _state(job: Object) -> str:
    holds = true_conditions(job["status"])
    if "deletionTimestamp" in job["metadata"]:
        holds.add("Terminating")
    order = (
        "Complete",
        "Failed",
        "Terminating",
        "Suspended",
        "FailureTarget",
        "SuccessCriteriaMet",
    )
    return next((state for state in order if state in holds), "Running")


def _completions(job: Object) -> str:
    spec, succeeded = job["spec"], job["status"].get("succeeded", 0)
    if "completions" in spec:
        return f"{succeeded}/{spec['completions']}"
    return f"{succeeded}/1" + (f" of {spec['parallelism']}" if spec["parallelism"] > 1 else "")


def _duration(job: Object) -> str:
    start, end = job["status"].get("startTime"), job["status"].get("completionTime")
    if start and end:
        return clock.human_duration(clock.parse_time(end) - clock.parse_time(start))
    return clock.age(start) if start else ""


class JobStrategy(Workload):
    names_its_pods = True
    default_propagation = "Orphan"
    selectable = {"status.succeeded": "0"}
    columns = (
        NAME,
        Column("Status", _state),
        Column("Completions", _completions),
        Column("Duration", _duration),
        AGE,
        *workload.CONTAINERS,
        workload.SELECTOR,
    )

    def default(self, job: Object) -> None:
        super().default(job)
        spec = job["spec"]
        if "parallelism" not in spec:
            spec.setdefault("completions", 1)
            spec["parallelism"] = 1
        spec.setdefault("backoffLimit", INT32 if "backoffLimitPerIndex" in spec else 6)
        spec.setdefault("completionMode", "NonIndexed")
        spec.setdefault("suspend", False)
        spec.setdefault("manualSelector", False)
        replaced_when = "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed"
        spec.setdefault("podReplacementPolicy", replaced_when)
        default_failure_policy(spec)
        _share_labels(job)

    def prepare(self, job: Object, old: Object | None) -> None:
        super().prepare(job, old)
        spec = job["spec"]
        if old is None and not spec["manualSelector"]:
            labels = spec["template"]["metadata"].setdefault("labels", {})
            labels |= _generated_labels(job) | labels
            selector = spec["selector"] = spec.get("selector") or {}
            uid = job["metadata"]["uid"]
            selector.setdefault("matchLabels", {}).setdefault(f"{_PREFIX}controller-uid", uid)

    def to_stored(self, job: Object) -> Object:
        """The labels that were generated for the template are a default for the Job's own too."""
        if "labels" in job["metadata"]:
            return job
        return self.accept(job)

    def validate(self, job: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(job)["spec"]
        selector, template = spec["selector"], spec["template"]
        if not spec["manualSelector"] and selector.present:
            yield from _validate_generated(job, spec, old)
        yield from validate_job_spec(spec, self.validate_template(template, old))
        if not selector.present:
            yield selector.required()
        yield from validate_selector(selector)
        if (parsed := workload.parsed_selector(selector)) is not None:
            yield from workload.template_mismatch(selector, parsed, template)
        if spec["completionMode"].value == "Indexed" and spec["completions"].number > 0:
            name = Field(job)["metadata"]["name"]
            if names.dns_label(last := f"{name.text}-{spec['completions'].number - 1}"):
                yield name.invalid(
                    f"will not able to create pod with invalid DNS label: {last}", name.text
                )
        if old is not None:
            yield from _validate_change(spec, old)

    def warnings(self, job: Object, old: Object | None) -> Iterable[str]:
        yield from super().warnings(job, old)
        if old is None or job["spec"] != old["spec"]:
            yield from job_spec_warnings(Field(job)["spec"])

    def delete_warnings(self, options: Object) -> Iterable[str]:
        if "propagationPolicy" not in options and "orphanDependents" not in options:
            yield (
                "child pods are preserved by default when jobs are deleted; set "
                "propagationPolicy=Background to remove them or set propagationPolicy=Orphan to "
                "suppress this warning"
            )

    def stored_field(self, path: str) -> str:
        if path == "status.successful":
            return "status.succeeded"
        if path not in ("metadata.name", "metadata.namespace"):
            raise errors.bad_request(f"field label {quote(path)} not supported for Job")
        return path

    def validate_status(self, job: Object, old: Object) -> Errors:
        return validate_job_status(Field(job)["status"], old["status"], job["spec"])


def _share_labels(job: Object) -> None:
    """A Job with no labels has its template's: the same dict, so generated ones reach both."""
    if labels := job["spec"]["template"]["metadata"].get("labels"):
        job["metadata"].setdefault("labels", labels)


def _generated_labels(job: Object) -> dict[str, str]:
    name, uid = job["metadata"].get("name", ""), job["metadata"]["uid"]
    return {
        "controller-uid": uid,
        "job-name": name,
        f"{_PREFIX}job-name": name,
        f"{_PREFIX}controller-uid": uid,
    }


def _validate_generated(job: Object, spec: Field, old: Object | None) -> Iterator[FieldError]:
    expected, labels = _generated_labels(job), spec["template"]["metadata"]["labels"]
    if old and f"{_PREFIX}job-name" not in old["spec"]["template"]["metadata"].get("labels", ()):
        # It was made before there were labels with a prefix.
        expected = {key: value for key, value in expected.items() if not key.startswith(_PREFIX)}
    for key, value in expected.items():
        if key not in labels:
            yield labels.key(key).required(f"must be '{value}'")
        elif labels.value[key] != value:
            yield labels.key(key).invalid(f"must be '{value}'", labels.value)
    parsed = workload.parsed_selector(spec["selector"])
    if parsed is not None and not parsed.matches(expected):
        yield spec["selector"].invalid("`selector` not auto-generated")


def _validate_change(spec: Field, old: Object) -> Iterator[FieldError]:
    was, completions = old["spec"], spec["completions"]
    if spec["completionMode"].value != "Indexed":
        yield from immutable(completions, was.get("completions"))
    elif completions.present and completions.value not in (
        was.get("completions"),
        spec["parallelism"].value,
    ):
        yield completions.invalid("can only be modified in tandem with spec.parallelism")
    yield from immutable(spec["selector"], was.get("selector"))
    template = spec["template"]
    if was["suspend"] and "startTime" not in old["status"]:
        if _less_scheduling(template.value) != _less_scheduling(was["template"]):
            yield template.invalid("field is immutable")
    else:
        yield from immutable(template, was["template"])
    for name in _FIXED:
        yield from immutable(spec[name], was.get(name))


def _less_scheduling(template: Object) -> object:
    """What stays fixed even in a Job that has yet to start, where a queue may steer its pods."""
    meta = {k: v for k, v in template["metadata"].items() if k not in ("labels", "annotations")}
    spec = {k: v for k, v in template["spec"].items() if k not in (*_SCHEDULING, "affinity")}
    return (
        meta,
        spec,
        [dig(template["spec"], "affinity", k) for k in ("podAffinity", "podAntiAffinity")],
    )
