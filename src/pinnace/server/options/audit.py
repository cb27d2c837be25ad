"""Flags for the audit log and webhook."""

from pathlib import Path

from pinnace.server.options.flag import Seconds, choice, flag

_MODE = choice("batch", "blocking", "blocking-strict")
_VERSION = choice("audit.k8s.io/v1")


class Audit:
    """Audit"""

    audit_policy_file: Path | None = flag(None, "Which requests to record. Without it, none are.")
    audit_log_path: Path | None = flag(None, "The audit log; - is standard output.")
    audit_log_maxsize: int = flag(100, "The megabytes at which the log is rotated.")
    audit_log_maxbackup: int = flag(0, "How many old logs to keep; 0 is all.")
    audit_log_maxage: int = flag(0, "For how many days to keep old logs; 0 is for ever.")
    audit_log_compress: bool = flag(False, "Compress old logs with gzip.")
    audit_log_format: str = flag(
        "json", "json, or legacy for plain text.", choice("json", "legacy")
    )
    audit_log_version: str = flag("audit.k8s.io/v1", "The events' version.", _VERSION)
    audit_log_mode: str = flag(
        "blocking",
        "batch writes in the background; blocking-strict refuses a request that cannot be "
        "recorded.",
        _MODE,
    )
    audit_log_batch_buffer_size: int = flag(10000, "Waiting events past this many are lost.")
    audit_log_truncate_enabled: bool = flag(False, "Leave the objects out of long events.")
    audit_log_truncate_max_event_size: int = flag(102400, "The bytes past which an event is long.")
    audit_webhook_config_file: Path | None = flag(None, "The kubeconfig of the audit webhook.")
    audit_webhook_version: str = flag("audit.k8s.io/v1", "The events' version.", _VERSION)
    audit_webhook_mode: str = flag(
        "batch",
        "blocking holds each request until its events are sent; blocking-strict also refuses it "
        "if they cannot be.",
        _MODE,
    )
    audit_webhook_initial_backoff: Seconds = flag(10.0, "The wait before the first retry.")
    audit_webhook_batch_buffer_size: int = flag(10000, "Waiting events past this many are lost.")
    audit_webhook_batch_max_size: int = flag(400, "The most events in a batch.")
    audit_webhook_batch_max_wait: Seconds = flag(30.0, "The longest that an event waits.")
    audit_webhook_truncate_enabled: bool = flag(False, "Leave the objects out of long events.")
    audit_webhook_truncate_max_event_size: int = flag(
        102400, "The bytes past which an event is long."
    )
