"""Builds the admission chain that the flags ask for."""

from importlib import import_module

from pinnace.admission.chain import Chain
from pinnace.admission.plugin import Plugin
from pinnace.meta import log
from pinnace.meta.objects import Object
from pinnace.registry.registry import Registry
from pinnace.server.files import load, parse_mapping, read_document
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options

_CONFIG_FLAG = "admission-control-config-file"
# In the order in which they run. Each is the class of its name, in this module of `admission`.
PLUGINS = {
    "NamespaceAutoProvision": "namespace_auto_provision",
    "NamespaceLifecycle": "namespace_lifecycle",
    "NamespaceExists": "namespace_exists",
    "LimitPodHardAntiAffinityTopology": "hard_anti_affinity",
    "LimitRanger": "limit_ranger",
    "ServiceAccount": "service_account",
    "NodeRestriction": "node_restriction.plugin",
    "TaintNodesByCondition": "taint_nodes_by_condition",
    "AlwaysPullImages": "always_pull_images",
    "PodSecurity": "pod_security",
    "PodNodeSelector": "pod_node_selector",
    "Priority": "priority",
    "DefaultTolerationSeconds": "default_toleration_seconds",
    "PodTolerationRestriction": "pod_toleration_restriction",
    "ExtendedResourceToleration": "extended_resource_toleration",
    "DefaultStorageClass": "default_storage_class",
    "StorageObjectInUseProtection": "storage_object_in_use_protection",
    "OwnerReferencesPermissionEnforcement": "owner_references",
    "PersistentVolumeClaimResize": "persistent_volume_claim_resize",
    "RuntimeClass": "runtime_class",
    "CertificateApproval": "certificates",
    "CertificateSigning": "certificates",
    "ClusterTrustBundleAttest": "certificates",
    "CertificateSubjectRestriction": "certificates",
    "DefaultIngressClass": "default_ingress_class",
    "DenyServiceExternalIPs": "deny_service_external_ips",
    "MutatingAdmissionWebhook": "mutating_admission_webhook",
    "ValidatingAdmissionPolicy": "validating_admission_policy",
    "ValidatingAdmissionWebhook": "validating_admission_webhook",
    "ResourceQuota": "resource_quota",
}
_OPTIONAL = {
    "AlwaysPullImages", "DenyServiceExternalIPs", "ExtendedResourceToleration",
    "LimitPodHardAntiAffinityTopology", "NamespaceAutoProvision", "NamespaceExists",
    "NodeRestriction", "OwnerReferencesPermissionEnforcement", "PodNodeSelector",
    "PodTolerationRestriction",
}  # fmt: skip
# kube-apiserver's that do nothing while their feature is off, as it is here.
_IDLE = {"AlwaysAdmit", "MutatingAdmissionPolicy", "PodTopologyLabels"}
# kube-apiserver's optional ones that are not here: they may be disabled, but not enabled.
_ABSENT = {"AlwaysDeny", "EventRateLimit", "ImagePolicyWebhook"}


def build_admission(options: Options, registry: Registry) -> Chain:
    plugins = {name: _plugin(name, registry) for name in _enabled(options)}
    _configure(plugins, options)
    chain = Chain(plugins)
    for kind, phase in (("mutating", chain.mutating), ("validating", chain.validating)):
        if phase.plugins:
            log.info(
                f"Loaded {len(phase.plugins)} {kind} admission controller(s) successfully in the "
                f"following order: {','.join(phase.plugins)}."
            )
    return chain


def _enabled(options: Options) -> list[str]:
    on, off = set(options.enable_admission_plugins), set(options.disable_admission_plugins)
    for flag, names in (("enable", on), ("disable", off)):
        if unknown := sorted(names - PLUGINS.keys() - _IDLE - _ABSENT):
            raise OptionError(f"--{flag}-admission-plugins: there is no plugin {unknown[0]!r}")
    if absent := sorted(on & _ABSENT):
        raise OptionError(f"--enable-admission-plugins: {absent[0]} is not supported")
    if both := sorted(on & off):
        raise OptionError(f"the admission plugin {both[0]} is both enabled and disabled")
    return [name for name in PLUGINS if name not in (_OPTIONAL - on) | off]


def _configure(plugins: dict[str, Plugin], options: Options) -> None:
    """A plugin that takes a configuration has `configure`, which raises ValueError."""

    def configure(name: str, configuration: Object) -> None:
        if accept := getattr(plugins.get(name), "configure", None):
            accept(configuration)

    def configure_each(data: bytes) -> None:
        file = read_document(data, "AdmissionConfiguration", "plugins")
        for entry in file.sections("plugins", "name", "path", "configuration"):
            configuration = entry.value.get("configuration")
            if configuration is None and path and entry.text("path"):
                configuration = load(_CONFIG_FLAG, path.parent / entry.text("path"), parse_mapping)
            if not isinstance(configuration, dict | None):
                raise entry.error("configuration", "must be a mapping")
            # A misspelt PodSecurity would otherwise enforce nothing, and say nothing.
            name = entry.text("name")
            if name not in PLUGINS.keys() | _IDLE | _ABSENT:
                raise entry.error("name", f"there is no plugin {name!r}")
            if configuration is not None:
                configure(name, configuration)

    tolerations = {
        "notReady": options.default_not_ready_toleration_seconds,
        "unreachable": options.default_unreachable_toleration_seconds,
    }
    configure("DefaultTolerationSeconds", tolerations)
    if path := options.admission_control_config_file:
        load(_CONFIG_FLAG, path, configure_each)


def _plugin(name: str, registry: Registry) -> Plugin:
    plugin: Plugin = getattr(import_module(f"pinnace.admission.{PLUGINS[name]}"), name)(registry)
    return plugin
