"""--feature-gates: which are honoured, which change nothing here, and which are refused."""

from pinnace.meta import log
from pinnace.schema import facts
from pinnace.server.options.flag import OptionError, Pairs, parse_bool
from pinnace.server.releases import Release

# Off by default. Kinds look for these in `Settings.features`.
HONOURED = (
    "HPAConfigurableTolerance",
    "HPAScaleToZero",
    "ImageVolume",
    "MaxUnavailableStatefulSet",
)
# Tools such as kind give every component the same gates, and these are for the others.
_FOR_OTHERS = (
    "CPUManager", "CSIMigration", "CSIVolumeHealth", "CloudControllerManager",
    "AllowOverwriteTerminationGracePeriodSeconds", "OrderedNamespaceDeletion",
    "ContainerCheckpoint", "CronJobsScheduledAnnotation", "CustomCPUCFSQuotaPeriod",
    "DRASchedulerFilterTimeout", "DisableCPUQuotaWithExclusiveCPUs", "DisableNodeKubeProxyVersion",
    "EventedPLEG", "ExecProbeTimeout", "GitRepoVolumeDriver", "GracefulNodeShutdown",
    "ImageMaximumGCAge", "InPlacePodVerticalScalingExclusive", "InTreePlugin",
    "KubeletCgroupDriverFromCRI", "KubeletCrashLoopBackOffMax", "KubeletEnsureSecretPulledImages",
    "KubeletInUserNamespace", "KubeletPSI", "KubeletPodResources",
    "KubeletRegistrationGetOnExistsOnly", "KubeletSeparateDiskGC", "KubeletTracing",
    "LocalStorageCapacityIsolationFSQuotaMonitoring", "LogarithmicScaleDown", "MemoryManager",
    "MemoryQoS", "NFTablesProxyMode", "NodeLogQuery", "NodeSwap",
    "NominatedNodeNameForExpectation", "PodAndContainerStatsFromCRI", "PodIndexLabel",
    "PodReadyToStartContainersCondition", "QOSReserved", "ReduceDefaultCrashLoopBackOffDecay",
    "ReloadKubeletServerCertificateFile", "RotateKubeletServerCertificate",
    "RuntimeClassInImageCriApi", "Scheduler", "SeparateTaintEvictionController",
    "StatefulSetSemanticRevisionComparison", "StorageCapacityScoring", "SystemdWatchdog",
    "TopologyManager", "Win",
)  # fmt: skip
# These tune the Go server, its caches or its own clients, and no answer depends on them.
_FOR_GO = (
    "APIServerTracing", "APIServingWithRoutine", "BtreeWatchCache", "Clients",
    "ConcurrentWatchObjectDecode", "SizeBasedListCostEstimate",
    "ConsistentListFromCache", "ContextualLogging", "DeclarativeValidation",
    "DetectCacheInconsistency", "InOrderInformers", "InformerResourceVersion",
    "ListFromCacheSnapshot", "Logging", "ResilientWatchCacheInitialization",
    "SeparateCacheWatchRPC", "StorageNamespaceIndex", "StreamingCollectionEncoding",
    "WatchCacheInitializationPostStartHook", "WatchListClient",
    "WatchFromStorageWithoutResourceVersion",
)  # fmt: skip
# These only allow a flag or a setting, which is refused with or without them.
_OF_REFUSED_SETTINGS = (
    "ExternalServiceAccountTokenSigner",
    "KMSv1",
    "StructuredAuthenticationConfigurationEgressSelector",
)


def features_turned_on(settings: Pairs, release: Release) -> frozenset[str]:
    """Those that are off by default."""
    if not settings:
        return frozenset()
    defaults: dict[str, bool] = facts.read_table("gates") | release.removed_gates
    wanted = {key.removeprefix("kube:"): _value(key, text) for key, text in settings.items()}
    for name, on in wanted.items():
        if name not in defaults:
            raise OptionError(f"--feature-gates: there is no gate {name!r}{_hint(name, defaults)}")
        # AllBeta is listed as false, though setting it so turns off every beta feature.
        if name != "AllBeta" and (on == defaults[name] or name in HONOURED):
            continue
        if name.startswith(_FOR_OTHERS):
            log.warning(f"the feature gate {name} has no effect: it is for another component")
        elif name.startswith(_FOR_GO):
            log.warning(f"the feature gate {name} has no effect: it tunes the Go server")
        elif name in _OF_REFUSED_SETTINGS:
            log.warning(f"the feature gate {name} has no effect: what it allows is not supported")
        else:
            setting = f"{name}={str(on).lower()}"
            raise OptionError(f"--feature-gates: {setting} is not supported; leave it out")
    return frozenset(name for name in HONOURED if wanted.get(name))


def _value(name: str, text: str) -> bool:
    try:
        return parse_bool(text)
    except ValueError as error:
        raise OptionError(f"--feature-gates: cannot use {name}={text}: {error}") from None


def _hint(name: str, known: dict[str, bool]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {each}?" for each in get_close_matches(name, known, n=1))
