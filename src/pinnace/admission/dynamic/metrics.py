"""What webhooks and policies have done, under the names that dashboards know."""

from pinnace.meta.metrics import counter, histogram

_WEBHOOK, _POLICY = "apiserver_admission_webhook", "apiserver_validating_admission_policy"
_CHECK_LABELS = "policy policy_binding error_type enforcement_action"

_DURATION = histogram(
    f"{_WEBHOOK}_admission_duration_seconds",
    "How long admission webhooks took to answer.",
    "name type operation rejected",
    (0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10, 25),
)
_REQUESTS = counter(
    f"{_WEBHOOK}_request_total", "Calls to admission webhooks.", "name type operation code rejected"
)
_REJECTIONS = counter(
    f"{_WEBHOOK}_rejection_count",
    "Requests refused by an admission webhook, or because it failed.",
    "name type operation error_type rejection_code",
)
_FAILED_OPEN = counter(
    f"{_WEBHOOK}_fail_open_count", "Failures of admission webhooks that were ignored.", "name type"
)
_CHECKS = counter(f"{_POLICY}_check_total", "Failed policy checks, by action.", _CHECK_LABELS)
_CHECK_DURATION = histogram(
    f"{_POLICY}_check_duration_seconds",
    "How long the policy took, for each failed check.",
    _CHECK_LABELS,
    (0.0000005, 0.001, 0.01, 0.1, 1.0),
)
_CONDITION, _CONDITION_LABELS = "apiserver_admission_match_condition", "name kind type operation"
CONDITION_DURATION = histogram(
    f"{_CONDITION}_evaluation_seconds",
    "How long match conditions took, where they were not all true.",
    _CONDITION_LABELS,
    (0.001, 0.005, 0.01, 0.025, 0.1, 0.2, 0.25),
)
CONDITION_ERRORS = counter(
    f"{_CONDITION}_evaluation_errors_total", "Match conditions that failed.", _CONDITION_LABELS
)
EXCLUSIONS = counter(
    f"{_CONDITION}_exclusions_total",
    "Requests kept from a webhook by its match conditions.",
    _CONDITION_LABELS,
)


def webhook_called(
    name: str, phase: str, operation: str, seconds: float, code: int, failed: bool, rejected: bool
) -> None:
    """`failed` says that there was no usable answer."""
    status, refusal = str(min(code, 600)), "true" if rejected else "false"
    _DURATION[name, phase, operation, refusal].observe(seconds)
    _REQUESTS[name, phase, operation, status, refusal].value += 1
    if rejected:
        cause = "calling_webhook_error" if failed else "no_error"
        _REJECTIONS[name, phase, operation, cause, status].value += 1
    elif failed:
        _FAILED_OPEN[name, phase].value += 1


def check_failed(policy: str, binding: str, error_type: str, action: str, seconds: float) -> None:
    labels = policy, binding, error_type, action.lower()
    _CHECKS[labels].value += 1
    _CHECK_DURATION[labels].observe(seconds)
