"""Builds the auditor that the flags ask for."""

from functools import partial
from pathlib import Path

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.meta import log
from pinnace.observe.audit import Auditor, Backend, Sink
from pinnace.observe.audit_batches import Batches, Batching
from pinnace.observe.audit_formats import as_json, as_legacy
from pinnace.observe.audit_log import AuditLog, Rotation
from pinnace.observe.audit_policy import Policy
from pinnace.observe.audit_webhook import AuditWebhook
from pinnace.server.files import load
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.transport.kubeconfig import Kubeconfig, KubeconfigError

_DEFAULT_MEGABYTES = 100
_LOG_BATCH, _LOG_SECONDS = 400, 0.25


def build_auditor(options: Options) -> Auditor | None:
    if not options.audit_policy_file:
        log.warning("No audit policy file provided, no events will be recorded")
        return None
    policy = load("audit-policy-file", options.audit_policy_file, _parse_policy)
    backends = []
    if options.audit_log_path:
        backends.append(_log(options, options.audit_log_path))
    if options.audit_webhook_config_file:
        backends.append(_webhook(options, options.audit_webhook_config_file))
    if not backends:
        log.warning("No audit log or webhook is given, so no events will be recorded")
    return Auditor(policy, backends) if backends else None


def _parse_policy(data: bytes) -> Policy:
    try:
        return Policy(yaml.parse(data))
    except (DecodeError, TypeError) as error:
        raise ValueError(error) from None


def _log(options: Options, path: Path) -> Backend:
    rotation = Rotation(
        (options.audit_log_maxsize or _DEFAULT_MEGABYTES) << 20,
        options.audit_log_maxbackup,
        options.audit_log_maxage,
        options.audit_log_compress,
    )
    try:
        file = AuditLog(path, rotation)
    except OSError as error:
        raise OptionError(
            f"--audit-log-path: cannot open {path}: {error.strerror}; "
            "name a file that this user can write"
        ) from None
    sink: Sink = file
    if options.audit_log_mode == "batch":
        buffered = options.audit_log_batch_buffer_size
        if not buffered:
            raise OptionError("--audit-log-batch-buffer-size must be greater than 0")
        # Half of the buffer at most, so that the other half can fill during the write.
        batching = Batching(buffered, min(_LOG_BATCH, -(-buffered // 2)), _LOG_SECONDS)
        sink = Batches(file, batching, blocking=False)
    longest = options.audit_log_truncate_enabled * options.audit_log_truncate_max_event_size
    encode = as_legacy if options.audit_log_format == "legacy" else partial(as_json, longest)
    return Backend(sink, encode, options.audit_log_mode == "blocking-strict")


def _webhook(options: Options, path: Path) -> Backend:
    try:
        remote = Kubeconfig(path).remote()
    except KubeconfigError as error:
        raise OptionError(f"--audit-webhook-config-file: {error}") from None
    batching = Batching(
        options.audit_webhook_batch_buffer_size,
        options.audit_webhook_batch_max_size,
        options.audit_webhook_batch_max_wait,
    )
    if min(batching) <= 0:
        raise OptionError("the --audit-webhook-batch flags must be greater than 0")
    mode = options.audit_webhook_mode
    webhook = AuditWebhook(remote, options.audit_webhook_initial_backoff)
    sink = Batches(webhook, batching, blocking=mode != "batch")
    longest = options.audit_webhook_truncate_enabled * options.audit_webhook_truncate_max_event_size
    return Backend(sink, partial(as_json, longest), mode == "blocking-strict")
