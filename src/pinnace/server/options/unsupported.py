"""kube-apiserver's flags that pinnace does not act on."""

_GO = "it tunes the Go server"
_CACHE = "every object is in memory"
_NO_PROFILER = "there is no profiler to expose"
_OFF = "its feature is off"
_EXACT = "an emulated release serves only its own APIs"

# Accepted and logged. Each gives why ignoring it is harmless.
WITHOUT_EFFECT = {
    **dict.fromkeys(
        (
            "audit-log-batch-max-size", "audit-log-batch-max-wait",
            "audit-log-batch-throttle-burst", "audit-log-batch-throttle-enable",
            "audit-log-batch-throttle-qps", "audit-log-truncate-max-batch-size",
        ),
        "in batch mode, events are written four times a second",
    ),
    **dict.fromkeys(
        (
            "audit-webhook-batch-throttle-burst", "audit-webhook-batch-throttle-enable",
            "audit-webhook-batch-throttle-qps", "audit-webhook-truncate-max-batch-size",
        ),
        "batches are sent one at a time, bounded by their count of events",
    ),
    "disabled-metrics": "metrics cannot be left out; they hold no secret and are bounded",
    "contention-profiling": _NO_PROFILER,
    "coordinated-leadership-lease-duration": _OFF,
    "coordinated-leadership-renew-deadline": _OFF,
    "coordinated-leadership-retry-period": _OFF,
    "debug-socket-path": _NO_PROFILER,
    "delete-collection-workers": _GO,
    "etcd-count-metric-poll-period": _CACHE,
    "etcd-db-metric-poll-interval": _GO,
    "etcd-healthcheck-timeout": "etcd is checked every second, apart from any probe",
    "etcd-readycheck-timeout": "etcd is checked every second, apart from any probe",
    "lease-reuse-duration-seconds": "Events share a lease for up to a minute",
    "default-watch-cache-size": _CACHE,
    "kubelet-timeout": "dialling always has 30 s",
    "kubelet-read-only-port": "it is never dialled",
    "goaway-chance": _GO,
    "livez-grace-period": "the port opens only once start-up is over",
    "log-flush-frequency": "each line is written at once",
    "log-json-info-buffer-size": "each line is written at once",
    "log-text-info-buffer-size": "each line is written at once",
    "permit-address-sharing": "the address is always shared",
    "profiling": _NO_PROFILER,
    "show-hidden-metrics-for-version": "no metric is hidden",
    "shutdown-send-retry-after": "the port closes as soon as the stop begins",
    "shutdown-watch-termination-grace-period": "watches end at once",
    "storage-initialization-timeout": "the port opens only once start-up is over",
    "vmodule": _GO,
    "watch-cache": _CACHE,
    "watch-cache-sizes": _CACHE,
}  # fmt: skip
# Those of them that need no value.
BOOLEANS = {
    "contention-profiling", "permit-address-sharing", "profiling", "shutdown-send-retry-after",
    "watch-cache", "audit-log-batch-throttle-enable", "audit-webhook-batch-throttle-enable",
}  # fmt: skip

# These stop the start: to ignore one would be to drop something that its user relies on.
REFUSED = {
    "admission-control": "use --enable-admission-plugins and --disable-admission-plugins",
    "allow-metric-labels": "label values are always bounded, and cannot be chosen",
    "allow-metric-labels-manifest": "label values are always bounded, and cannot be chosen",
    "authorization-policy-file": "there is no ABAC authorizer; use RBAC",
    "egress-selector-config-file": "outgoing calls cannot be tunnelled",
    "emulation-forward-compatible": _EXACT,
    "runtime-config-emulation-forward-compatible": _EXACT,
    "enable-garbage-collector": "deletion always honours propagation policies",
    "enable-logs-handler": "the machine's logs are never served",
    "etcd-servers-overrides": "all resources live in one etcd cluster",
    "log-json-split-stream": "the log goes to standard error alone",
    "log-text-split-stream": "the log goes to standard error alone",
    "max-connection-bytes-per-sec": "connections cannot be throttled",
    "peer-advertise-ip": "requests are not proxied to servers of other versions",
    "peer-advertise-port": "requests are not proxied to servers of other versions",
    "peer-ca-file": "requests are not proxied to servers of other versions",
    "permit-port-sharing": "one server has the port to itself",
    "service-account-signing-endpoint": "use --service-account-signing-key-file",
    "tracing-config-file": "there is no OpenTelemetry tracing",
}
# Those of them that are accepted when they ask for what the server does anyway.
FIXED = {
    "emulation-forward-compatible": False,
    "enable-garbage-collector": True,
    "enable-logs-handler": False,
    "log-json-split-stream": False,
    "log-text-split-stream": False,
    "permit-port-sharing": False,
    "runtime-config-emulation-forward-compatible": False,
}
