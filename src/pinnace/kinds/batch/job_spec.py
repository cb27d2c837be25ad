"""A JobSpec, in a Job or in a CronJob's template."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pinnace.kinds.core.pods.rules import lasting_containers
from pinnace.kinds.core.pods.workload import counts_not_negative
from pinnace.kinds.rules import domain_prefixed_path, required_choice
from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, at_most_items, named, not_negative, one_of
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote

_MANY = 100_000
_MANY_WHEN_HUGE = 10_000  # past _MANY completions, so that the status stays small
_NEEDS_INDEXED = "requires indexed completion mode"
_ACTIONS = ("Count", "FailIndex", "FailJob", "Ignore")


def refused(field: Field, detail: str) -> FieldError:
    """An invalid value that is not worth quoting."""
    return FieldError(field.path, "FieldValueInvalid", f"Invalid value: {detail}")


def default_failure_policy(spec: Object) -> None:
    for rule in dig(spec, "podFailurePolicy", "rules") or ():
        for pattern in rule.get("onPodConditions") or ():
            pattern["status"] = pattern.get("status") or "True"


def parse_indexes(text: str, completions: int) -> list[range]:
    """Of text such as "1,3-5". Raises ValueError."""
    found: list[range] = []
    for interval in text.split(",") if text else ():
        ends = interval.split("-")
        if len(ends) > 2:
            raise ValueError(
                f"the fragment {quote(interval)} violates the requirement that an index interval "
                "can have at most two parts separated by '-'"
            )
        for end in ends:
            if not re.fullmatch(r"\+?[0-9]{1,18}", end):
                raise ValueError(f"cannot convert string to integer for index: {quote(end)}")
            if int(end) >= completions:
                raise ValueError(f"too large index: {quote(end)}")
        first, last = int(ends[0]), int(ends[-1])
        if len(ends) == 2 and first >= last:
            raise ValueError(f"non-increasing order, previous: {first}, current: {last}")
        if found and found[-1][-1] >= first:
            raise ValueError(f"non-increasing order, previous: {found[-1][-1]}, current: {first}")
        found.append(range(first, last + 1))
    return found


def validate_job_spec(spec: Field, template_errors: Errors) -> Iterator[FieldError]:
    """All but the selector."""
    yield from counts_not_negative(
        spec, "parallelism", "completions", "activeDeadlineSeconds", "backoffLimit",
        "ttlSecondsAfterFinished", "backoffLimitPerIndex", "maxFailedIndexes",
    )  # fmt: skip
    if "maxFailedIndexes" in spec and "backoffLimitPerIndex" not in spec:
        yield spec["backoffLimitPerIndex"].required("when maxFailedIndexes is specified")
    if "managedBy" in spec:
        yield from domain_prefixed_path(spec["managedBy"])
        yield from at_most_bytes(spec["managedBy"], 63)
    mode = spec["completionMode"]
    if mode.present:
        yield from one_of(mode, ("NonIndexed", "Indexed"))
    if mode.value == "Indexed":
        yield from _indexed(spec)
    elif mode.value in (None, "NonIndexed"):
        for name in ("backoffLimitPerIndex", "maxFailedIndexes"):
            if name in spec:
                yield spec[name].invalid(_NEEDS_INDEXED)
    if "podFailurePolicy" in spec:
        rules = spec["podFailurePolicy"]["rules"]
        yield from at_most_items(rules, 20)
        for rule in rules:
            yield from _failure_rule(rule, spec.value)
    if "successPolicy" in spec and mode.value != "Indexed":
        yield spec["successPolicy"].invalid(_NEEDS_INDEXED)
    elif "successPolicy" in spec:
        yield from _success_rules(spec["successPolicy"]["rules"], spec["completions"].number)
    if "podReplacementPolicy" in spec:
        allowed = ("Failed",) if "podFailurePolicy" in spec else ("Failed", "TerminatingOrFailed")
        yield from one_of(spec["podReplacementPolicy"], allowed)
    yield from template_errors
    restart = spec["template"]["spec"]["restartPolicy"]
    if restart.value == "Always":
        yield restart.required('valid values: "OnFailure", "Never"')
    elif restart.value not in ("OnFailure", "Never"):
        yield restart.unsupported(("OnFailure", "Never"))
    elif "podFailurePolicy" in spec and restart.value != "Never":
        yield restart.invalid('only "Never" is supported when podFailurePolicy is specified')


def _indexed(spec: Field) -> Iterator[FieldError]:
    completions, parallelism, failures = (
        spec[name] for name in ("completions", "parallelism", "maxFailedIndexes")
    )
    if not completions.present:
        yield completions.required("when completion mode is Indexed")
    if parallelism.number > _MANY:
        yield parallelism.invalid(
            f"must be less than or equal to {_MANY} when completion mode is Indexed"
        )
    if completions.present and failures.present and failures.number > completions.number:
        yield failures.invalid("must be less than or equal to completions")
    if failures.number > _MANY:
        yield failures.invalid(f"must be less than or equal to {_MANY}")
    if completions.number > _MANY and "backoffLimitPerIndex" in spec:
        if not failures.present:
            yield failures.required(f"must be specified when completions is above {_MANY}")
        for count in (parallelism, failures):
            if count.number > _MANY_WHEN_HUGE:
                yield count.invalid(
                    f"must be less than or equal to {_MANY_WHEN_HUGE} when completions are above "
                    f"{_MANY} and used with backoff limit per index"
                )


def _choice(field: Field, *choices: str) -> Errors:
    if not field:
        return (field.required(f"valid values: [{' '.join(map(quote, choices))}]"),)
    return required_choice(field, choices)


def _failure_rule(rule: Field, spec: Object) -> Iterator[FieldError]:
    action, codes, patterns = rule["action"], rule["onExitCodes"], rule["onPodConditions"]
    yield from _choice(action, *_ACTIONS)
    if action.value == "FailIndex" and "backoffLimitPerIndex" not in spec:
        yield action.invalid("requires the backoffLimitPerIndex to be set")
    if codes.present:
        yield from _exit_codes(codes, spec)
    yield from at_most_items(patterns, 20)
    for pattern in patterns:
        yield from named(pattern["type"], names.qualified_name)
        yield from _choice(pattern["status"], "False", "True", "Unknown")
    if codes.present and patterns:
        yield refused(rule, "specifying both OnExitCodes and OnPodConditions is not supported")
    if not codes.present and not patterns:
        yield refused(rule, "specifying one of OnExitCodes and OnPodConditions is required")


def _exit_codes(codes: Field, spec: Object) -> Iterator[FieldError]:
    yield from _choice(codes["operator"], "In", "NotIn")
    name, values = codes["containerName"], codes["values"]
    containers = lasting_containers(spec["template"]["spec"])
    if name.present and all(container["name"] != name.value for container in containers):
        yield name.invalid(
            "must be one of the container or initContainer names in the pod template"
        )
    if not values:
        yield values.invalid("at least one value is required")
    yield from at_most_items(values, 255)
    seen = set()
    for value in values:
        if value.value == 0 and codes["operator"].value == "In":
            yield value.invalid("must not be 0 for the In operator")
        if value.value in seen:
            yield value.duplicate()
        seen.add(value.value)
    if any(first > second for first, second in pairwise(values.value or ())):
        yield values.invalid("must be ordered")


def _success_rules(rules: Field, completions: int) -> Iterator[FieldError]:
    if not rules:
        yield rules.required(
            "at least one rules must be specified when the successPolicy is specified"
        )
    yield from at_most_items(rules, 20)
    for rule in rules:
        indexes, count, total = rule["succeededIndexes"], rule["succeededCount"], 0
        if not rule.value:
            yield rule.required(
                "at least one of succeededCount or succeededIndexes must be specified"
            )
        yield from at_most_bytes(indexes, 64 * 1024)
        try:
            total = sum(map(len, parse_indexes(indexes.text, completions)))
        except ValueError as error:
            yield indexes.invalid(f"error parsing succeededIndexes: {error}")
        yield from not_negative(count)
        if count.present and count.number > completions:
            yield count.invalid(
                f"must be less than or equal to {completions} (the number of specified completions)"
            )
        if indexes.present and count.number > total:
            yield count.invalid(
                f"must be less than or equal to {total} (the number of indexes in the specified "
                "succeededIndexes field)"
            )


def job_spec_warnings(spec: Field) -> Iterator[str]:
    huge = spec["completions"].number > _MANY and spec["parallelism"].number > _MANY_WHEN_HUGE
    if huge and spec["completionMode"].value == "Indexed":
        yield (
            f"{spec.path}: In Indexed Jobs with a number of completions higher than 10^5 and a "
            "parallelism higher than 10^4, Kubernetes might not be able to track completedIndexes "
            "when a big number of indexes fail"
        )
