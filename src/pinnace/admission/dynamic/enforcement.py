"""Applies a policy through its bindings, with their parameters and their actions."""

from collections.abc import Sequence
from time import perf_counter

from pinnace.admission.dynamic import metrics
from pinnace.admission.dynamic.matching import Criteria
from pinnace.admission.dynamic.policy import Failure, Policy
from pinnace.admission.dynamic.request import View
from pinnace.codec import json
from pinnace.meta.errors import ApiError, cause
from pinnace.meta.objects import Object, key_of
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.attempt import Attempt
from pinnace.registry.resource import Resource
from pinnace.storage.record import Record
from pinnace.storage.selection import Selection

_AUDIT_KEY = "validation.policy.admission.k8s.io/validation_failure"
_CODES = {"Unauthorized": 401, "Forbidden": 403, "RequestEntityTooLarge": 413}


class _Misconfigured(Exception):
    pass


class Reach:
    """Match constraints, narrowed to one resource and operation."""

    def __init__(self, spec: Object, like: Attempt) -> None:
        self._criteria = Criteria(spec)
        self._excluded = self._criteria.routes("excludeResourceRules", like)
        self.included = self._criteria.routes("resourceRules", like)
        if "resourceRules" not in spec:
            self.included = [(like.resource, ())]

    def version_for(self, attempt: Attempt) -> Resource | None:
        """None if the request is out of reach."""
        name = attempt.name
        if any(not names or name in names for _, names in self._excluded):
            return None
        for resource, names in self.included:
            if not names or name in names:
                return resource if self._criteria.selects(attempt) else None
        return None


class Enforcement:
    """For the requests to one resource with one operation."""

    def __init__(self, policy: Policy, bindings: Sequence[Object], like: Attempt) -> None:
        self._policy = policy
        self.reach = Reach(policy.spec["matchConstraints"], like)
        self._bindings = [
            (
                each["metadata"]["name"],
                each["spec"],
                Reach(each["spec"].get("matchResources", {}), like),
            )
            for each in (bindings if self.reach.included else ())
        ]
        self._kind = kind = policy.spec.get("paramKind")
        served = like.resource.registry.resources
        self._params = served.find_kind(kind["apiVersion"], kind["kind"]) if kind else None

    async def refusal(self, attempt: Attempt) -> ApiError | None:
        try:
            if (resource := self.reach.version_for(attempt)) is None:
                return None
            if (kind := self._kind) and not self._params:
                named = f"{kind['apiVersion']}, Kind={kind['kind']}"
                named = named if "/" in named else f"/{named}"
                raise _Misconfigured(f"failed to find resource referenced by paramKind: '{named}'")
        except (ApiError, _Misconfigured) as error:
            failure = Failure(f"failed to configure policy: {error}")
            return self._refuse(attempt, "", failure) if self._policy.fails_closed else None
        first, annotations = None, dict[str, list[str]]()
        for name, spec, reach in self._bindings:
            started = perf_counter()
            for failure in await self._failures(attempt, resource, spec, reach, annotations):
                actions = ["Deny"] if failure.always_denies else spec["validationActions"]
                self._report(attempt, name, actions, failure, perf_counter() - started)
                if "Deny" in actions:
                    first = first or self._refuse(attempt, name, failure)
        for key, values in annotations.items():
            attempt.call.annotations[key] = ", ".join(dict.fromkeys(values))
        return first

    async def _failures(
        self,
        attempt: Attempt,
        resource: Resource,
        binding: Object,
        reach: Reach,
        annotations: dict[str, list[str]],
    ) -> list[Failure]:
        try:
            if reach.version_for(attempt) is None:
                return []
            found = await self._parameters(attempt, binding.get("paramRef"))
            view = await View.of(attempt, resource)
        except (ApiError, _Misconfigured) as error:
            failure = Failure(f"failed to configure binding: {error}", always_denies=True)
            return [failure] if self._policy.fails_closed else []
        failures = []
        for params in found:
            failures += await self._policy.judge(
                view, params.load() if params else None, annotations
            )
        return failures

    async def _parameters(self, attempt: Attempt, ref: Object | None) -> Sequence[Record | None]:
        resource = self._params
        if resource is None or ref is None:
            return [None]
        namespace = ref.get("namespace", "")
        if not resource.namespaced and namespace:
            raise _Misconfigured(
                "paramRef.namespace must not be provided for a cluster-scoped `paramKind`"
            )
        if resource.namespaced and not (namespace := namespace or attempt.call.namespace):
            raise _Misconfigured(
                "cannot use namespaced paramRef in policy binding that matches cluster-scoped "
                "resources"
            )
        records: Sequence[Record]
        if "name" in ref:
            record = resource.collection.get(key_of(namespace, ref["name"]))
            records = [record] if record else []
        else:
            selection = Selection(namespace, LabelSelector.of(ref["selector"]))
            records = resource.collection.select(selection).records
        if not records and ref.get("parameterNotFoundAction") == "Deny":
            raise _Misconfigured(
                "no params found for policy binding with `Deny` parameterNotFoundAction"
            )
        return await resource.strategy.present(records)

    def _report(
        self, attempt: Attempt, name: str, actions: list[str], failure: Failure, seconds: float
    ) -> None:
        policy = self._policy.name
        for action in actions:
            metrics.check_failed(policy, name, failure.error_type, action, seconds)
        if "Warn" in actions:
            attempt.call.warnings.append(
                f"Validation failed for ValidatingAdmissionPolicy '{policy}' with binding "
                f"'{name}': {failure.message}"
            )
        if "Audit" in actions:
            entry = {
                "message": failure.message,
                "policy": policy,
                "binding": name,
                "expressionIndex": failure.position,
                "validationActions": actions,
            }
            attempt.call.annotations.setdefault(_AUDIT_KEY, json.dump([entry]).decode())

    def _refuse(self, attempt: Attempt, binding: str, failure: Failure) -> ApiError:
        through = f" with binding '{binding}'" if binding else ""
        subject = f"ValidatingAdmissionPolicy '{self._policy.name}'{through}"
        message = f"{subject} denied request: {failure.message}"
        error = attempt.forbidden(message)
        error.code, error.reason = _CODES.get(failure.reason, 422), failure.reason
        error.details = {**(error.details or {}), "causes": [cause("", message)]}
        return error
