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


def check_failed(policy: str, binding: str, erred: bool, action: str, seconds: float) -> None:
    labels = policy, binding, "invalid_error" if erred else "no_error", action.lower()
    _CHECKS[labels].value += 1
    _CHECK_DURATION[labels].observe(seconds)
