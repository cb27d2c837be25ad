"""A pod's row in a Table."""

from typing import NamedTuple

from pinnace.kinds.core.pods.rules import is_sidecar
from pinnace.kinds.core.pods.status import is_finished, is_true
from pinnace.meta.clock import age
from pinnace.meta.objects import Object, condition, dig
from pinnace.registry.columns import AGE, NAME, Column


class _Progress(NamedTuple):
    stuck: str  # where initialization stands, if it is not over
    started: list[Object]  # the statuses of the init containers reached so far
    sidecars: list[Object]  # those among them that keep running
    main: list[Object] | None  # the statuses of the other containers, once they count


def _progress(pod: Object) -> _Progress:
    status = pod["status"]
    if "initContainerStatuses" not in status:
        return _Progress("", [], [], status.get("containerStatuses", []))
    init = pod["spec"].get("initContainers", ())
    lasting = {container["name"] for container in init if is_sidecar(container)}
    stuck, started = "", []
    for index, container in enumerate(status["initContainerStatuses"]):
        started.append(container)
        ended = container["state"].get("terminated")
        if (ended and not ended["exitCode"]) or (
            container["name"] in lasting and container.get("started")
        ):
            continue
        waiting = dig(container, "state", "waiting", "reason") or "PodInitializing"
        at = waiting if waiting != "PodInitializing" else f"{index}/{len(init)}"
        stuck = f"Init:{_ending(ended) if ended else at}"
        break
    counts = not stuck or is_true(pod, "Initialized")
    sidecars = [container for container in started if container["name"] in lasting]
    return _Progress(
        stuck, started, sidecars, status.get("containerStatuses", []) if counts else None
    )


def _ending(ended: Object) -> str:
    how = f"Signal:{ended['signal']}" if "signal" in ended else f"ExitCode:{ended['exitCode']}"
    return str(ended.get("reason", how))


def _is_serving(container: Object) -> bool:
    state = container["state"]
    stopped = "terminated" in state or "reason" in state.get("waiting", ())
    return container["ready"] and "running" in state and not stopped


def _ready(pod: Object) -> str:
    spec, progress = pod["spec"], _progress(pod)
    ready = sum(map(_is_serving, progress.main or ()))
    for sidecar in progress.sidecars:
        done = dig(sidecar, "state", "terminated", "exitCode") == 0
        ready += sidecar["ready"] and sidecar.get("started", False) and not done
    total = len(spec["containers"]) + sum(map(is_sidecar, spec.get("initContainers", ())))
    return f"{ready}/{total}"


def _status(pod: Object) -> str:
    status = pod["status"]
    if "deletionTimestamp" in pod["metadata"]:
        if status.get("reason") == "NodeLost":
            return "Unknown"
        if not is_finished(pod):
            return "Terminating"
    progress = _progress(pod)
    reason: str = status.get("reason") or status.get("phase", "")
    if dig(condition(pod, "PodScheduled"), "reason") == "SchedulingGated":
        reason = "SchedulingGated"
    reason = progress.stuck or reason
    for container in reversed(progress.main or ()):
        state = container["state"]
        if "reason" in state.get("waiting", ()):
            reason = state["waiting"]["reason"]
        elif "terminated" in state:
            reason = _ending(state["terminated"])
    if reason == "Completed" and any(map(_is_serving, progress.main or ())):
        return "Running" if is_true(pod, "Ready") else "NotReady"
    return reason


def _restarts(pod: Object) -> str:
    progress = _progress(pod)
    counted = progress.started if progress.main is None else progress.sidecars + progress.main
    count = sum(container["restartCount"] for container in counted)
    last = count and max(dig(c, "lastState", "terminated", "finishedAt") or "" for c in counted)
    return f"{count} ({age(last)} ago)" if last else str(count)


def _readiness_gates(pod: Object) -> str:
    gates = pod["spec"].get("readinessGates")
    if not gates:
        return "<none>"
    return f"{sum(is_true(pod, gate['conditionType']) for gate in gates)}/{len(gates)}"


POD_COLUMNS = (
    NAME,
    Column("Ready", _ready),
    Column("Status", _status),
    Column("Restarts", _restarts),
    AGE,
    Column("IP", lambda pod: pod["status"].get("podIP", "<none>"), wide=True),
    Column("Node", lambda pod: pod["spec"].get("nodeName", "<none>"), wide=True),
    Column(
        "Nominated Node", lambda pod: pod["status"].get("nominatedNodeName", "<none>"), wide=True
    ),
    Column("Readiness Gates", _readiness_gates, wide=True),
)


def completion(pod: Object) -> list[Object]:
    """A finished pod's row says so, for clients that hide such rows."""
    if not is_finished(pod):
        return []
    phase = pod["status"]["phase"]
    message = "The pod failed." if phase == "Failed" else "The pod has completed successfully."
    return [{"type": "Completed", "status": "True", "reason": phase, "message": message}]
