"""Eviction: the deletion of a pod, if its disruption budget allows."""

from dataclasses import replace

from pinnace.kinds.core.binding import SUCCESS, Subject
from pinnace.kinds.core.pods.status import is_finished, is_true, set_condition
from pinnace.meta import clock, errors
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object, condition, dig
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.attempt import Attempt
from pinnace.registry.client import Client
from pinnace.registry.form import Form

_MOST_UNCONFIRMED = 2000
_TRIES = 20
_BUDGET = Subject("policy", "poddisruptionbudget")
_AMBIGUOUS = (
    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not "
    "support."
)


class EvictionForm(Form):
    def __init__(self) -> None:
        super().__init__("policy/v1", "Eviction")

    def check_kind(self, api_version: str, kind: str) -> None:
        # The older version has the same fields, and old clients still send it.
        super().check_kind("" if api_version == "policy/v1beta1" else api_version, kind)


async def evict(attempt: Attempt) -> Object:
    call, name = attempt.call, attempt.call.name
    if attempt.obj["metadata"].get("name") != name:
        raise errors.bad_request("name in URL does not match name in Eviction object")
    options = dict(attempt.obj.get("deleteOptions", {}))
    _check_options(name, options, call.options.get("dryRun"))
    dry_run = call.dry_run or "dryRun" in options
    pods = Client(attempt.resource, dry_run=dry_run)
    budgets = attempt.resource.registry.client("policy/v1", "poddisruptionbudgets")
    given = options.get("preconditions", {})
    for tries_left in reversed(range(_TRIES)):
        pod = await pods.get(name, call.namespace)
        going = is_finished(pod) or "deletionTimestamp" in pod["metadata"]
        pending = not going and pod["status"].get("phase") == "Pending"
        spared = "" if going or pending else await _consult(replace(budgets, dry_run=dry_run), pod)
        # Leave that rests on the pod's state holds only while that state does.
        provisional = (pending or spared) and "resourceVersion" not in given
        pinned = {"resourceVersion": pod["metadata"]["resourceVersion"]} if provisional else {}
        try:
            await _mark_and_delete(pods, pod, options | {"preconditions": given | pinned})
            break
        except errors.ApiError as error:
            if error.reason != "Conflict" or not provisional:
                raise
            if spared:
                raise _not_yet(spared) from None
            if not tries_left or given.get("uid") not in (None, pod["metadata"]["uid"]):
                raise
    return SUCCESS


def _check_options(name: str, options: Object, dry_run: list[str] | None) -> None:
    if unsafe := Field(options, "deleteOptions")[
        "ignoreStoreReadErrorWithClusterBreakingPotential"
    ]:
        problem = unsafe.invalid("can not be set for pod eviction, try after removing the option")
        raise errors.invalid("policy", "Eviction", name, [problem])
    if dry_run and options.get("dryRun", dry_run) != dry_run:
        raise errors.unexplained(
            "Non-matching dry-run options in request and content: "
            f"[{' '.join(dry_run)}] and [{' '.join(options['dryRun'])}]"
        )


async def _mark_and_delete(pods: Client, pod: Object, options: Object) -> None:
    wanted, met = options["preconditions"], False

    def mark(latest: Object) -> None:
        nonlocal met
        met = wanted.items() <= latest["metadata"].items()  # if not, the delete says why
        if met:
            reason, message = "EvictionByEvictionAPI", "Eviction API: evicting"
            set_condition(latest, "DisruptionTarget", reason=reason, message=message)

    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    if not pods.dry_run:
        marked = await pods.overwrite(name, namespace, mark)
        if met and "resourceVersion" in wanted:
            wanted["resourceVersion"] = marked["metadata"]["resourceVersion"]
    await pods.delete(name, namespace, options, admit=False)


def _covers(budget: Object, pod: Object) -> bool:
    if "selector" not in budget["spec"]:
        return False
    try:
        selector = LabelSelector.of(budget["spec"]["selector"])
    except ValueError:
        return False
    return selector.matches(pod["metadata"].get("labels", {}))


async def _consult(budgets: Client, pod: Object) -> str:
    """Spends from the pod's budget, or refuses. Names a budget that an unhealthy pod spares."""
    namespace = pod["metadata"]["namespace"]
    covering = [budget for budget in await budgets.list(namespace) if _covers(budget, pod)]
    if not covering:
        return ""
    if len(covering) > 1:
        raise errors.unexplained(_AMBIGUOUS)
    budget = covering[0]
    if not is_true(pod, "Ready") and (
        budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
        or budget["status"]["currentHealthy"] >= budget["status"]["desiredHealthy"] > 0
    ):
        return str(budget["metadata"]["name"])
    await budgets.modify(
        budget["metadata"]["name"], namespace, lambda latest: _spend(latest, pod), "status"
    )
    return ""


def _spend(budget: Object, pod: Object) -> None:
    name, status = budget["metadata"]["name"], budget["status"]
    if status.get("observedGeneration", 0) < budget["metadata"]["generation"]:
        raise _not_yet(name)
    if len(status.get("disruptedPods", ())) > _MOST_UNCONFIRMED:
        why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller"
        raise errors.forbidden(_BUDGET, name, why)
    if status["disruptionsAllowed"] <= 0:
        raise _refusal(
            f"{name} needs {status['desiredHealthy']} healthy pods and has "
            f"{status['currentHealthy']} currently"
        )
    status["disruptionsAllowed"] -= 1
    status.setdefault("disruptedPods", {})[pod["metadata"]["name"]] = clock.timestamp()
    if status["disruptionsAllowed"]:
        return
    allowed = condition(budget, "DisruptionAllowed")
    if allowed is None:
        allowed = {"type": "DisruptionAllowed"}
        status.setdefault("conditions", []).append(allowed)
    if dig(allowed, "status") != "False":
        allowed["lastTransitionTime"] = clock.timestamp()
    allowed |= {
        "status": "False",
        "reason": "InsufficientPods",
        "message": "",
        "observedGeneration": status.get("observedGeneration"),
    }


def _not_yet(budget: str) -> errors.ApiError:
    return _refusal(f"{budget} is still being processed by the server.", retry_after=10)


def _refusal(why: str, retry_after: int = 0) -> errors.ApiError:
    message = "Cannot evict pod as it would violate the pod's disruption budget."
    error = errors.too_many_requests(message, retry_after)
    cause = errors.cause("DisruptionBudget", f"The disruption budget {why}")
    error.details = {"causes": [cause], **(error.details or {})}
    return error
