"""Builds the auditor that the flags ask for."""

from collections.abc import Iterator

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.meta import log
from pinnace.observe.audit import Auditor, Backend
from pinnace.observe.audit_log import AuditLog
from pinnace.observe.audit_policy import Policy
from pinnace.observe.audit_webhook import AuditWebhook, Batching
from pinnace.server.files import load
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.transport.kubeconfig import Kubeconfig, KubeconfigError


def build_auditor(options: Options) -> Auditor | None:
    if not options.audit_policy_file:
        log.warning("No audit policy file provided, no events will be recorded")
        return None
    policy = load("audit-policy-file", options.audit_policy_file, _parse_policy)
    backends = list(_backends(options))
    return Auditor(policy, backends) if backends else None


def _parse_policy(data: bytes) -> Policy:
    try:
        return Policy(yaml.parse(data))
    except (DecodeError, TypeError) as error:
        raise ValueError(error) from None


def _backends(options: Options) -> Iterator[Backend]:
    if path := options.audit_log_path:
        try:
            sink = AuditLog(
                path,
                options.audit_log_maxsize,
                options.audit_log_maxbackup,
                options.audit_log_maxage,
                options.audit_log_compress,
            )
        except OSError as error:
            raise OptionError(f"--audit-log-path: cannot open {path}: {error.strerror}") from None
        longest = options.audit_log_truncate_enabled * options.audit_log_truncate_max_event_size
        yield Backend(sink, options.audit_log_mode == "blocking-strict", longest)
    if path := options.audit_webhook_config_file:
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
        mode, backoff = options.audit_webhook_mode, options.audit_webhook_initial_backoff
        yield Backend(
            AuditWebhook(
                remote, backoff, batching if mode == "batch" else batching._replace(size=1)
            ),
            mode == "blocking-strict",
            options.audit_webhook_truncate_enabled * options.audit_webhook_truncate_max_event_size,
        )
