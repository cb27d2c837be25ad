"""One admission webhook: whether it wants a request, and what it says of it."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any

from pinnace.admission.dynamic import metrics
from pinnace.admission.dynamic.matching import Criteria
from pinnace.admission.dynamic.request import View
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.kinds.admissionregistration.client_config import REVIEW_VERSIONS
from pinnace.kinds.admissionregistration.webhooks import HARMLESS
from pinnace.meta import errors, log
from pinnace.meta.objects import Object, new_uid
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.form import Form
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.registry.webhook_client import WebhookClient, WebhookError
from pinnace.transport.remote import Remote

if TYPE_CHECKING:
    from pinnace.admission.dynamic.evaluation import Expression

_V1 = "admission.k8s.io/v1"
_STATUS = Form("v1", "Status")
# The type of each member of a response, and of the items in it.
_MEMBERS: dict[str, tuple[type, type | None]] = {
    "allowed": (bool, None),
    "patch": (str, None),
    "patchType": (str, None),
    "status": (dict, None),
    "warnings": (list, str),
    "auditAnnotations": (dict, str),
}


class Webhook:
    def __init__(
        self, spec: Object, configuration: str, registry: Registry, users: Mapping[str, Remote]
    ) -> None:
        self.name: str = spec["name"]
        self.configuration = configuration
        self.reinvocable = spec.get("reinvocationPolicy") == "IfNeeded"
        self.criteria = Criteria(spec)
        self._spec = spec
        self._mutating = "reinvocationPolicy" in spec  # which only the mutating ones have
        self._fails_open = spec["failurePolicy"] == "Ignore"
        self._client = WebhookClient(registry, spec["clientConfig"], users)
        known = (each for each in spec["admissionReviewVersions"] if each in REVIEW_VERSIONS)
        self._api_version = f"admission.k8s.io/{next(known, 'v1')}"

    @cached_property
    def _conditions(self) -> list[Expression]:
        from pinnace.admission.dynamic.evaluation import match_conditions
        from pinnace.kinds.admissionregistration.expressions import Scope

        return match_conditions(self._spec, Scope())

    async def view(self, attempt: Attempt, resource: Resource) -> View | None:
        """None unless the request passes its selectors and conditions."""
        if not self.criteria.selects(attempt):
            return None
        view = await View.of(attempt, resource)
        return view if "matchConditions" not in self._spec or await self._wants(view) else None

    async def _wants(self, view: View) -> bool:
        from pinnace.admission.dynamic.evaluation import Evaluation
        from pinnace.cel.errors import EvalError

        owner = self.name, "webhook", "admit" if self._mutating else "validating"
        try:
            if await Evaluation(view).meets(self._conditions, owner):
                return True
        except EvalError as error:
            if not self._fails_open:
                # Not the error, which may quote the object's data.
                log.warning(f"Failed evaluating match conditions, failing closed {self.name}")
                raise errors.forbidden(view.attempt.call, view.attempt.name, str(error)) from None
        phase = "admit" if self._mutating else "validate"  # spelt so in this one series
        metrics.EXCLUSIONS[self.name, "webhook", phase, view.attempt.operation].value += 1
        return False

    async def ask(self, view: View, failed_open: str) -> list[Object]:
        """The operations of its patch, if it allows the request; else it raises ApiError.

        `failed_open` is the audit annotation that records a failure which was ignored.
        """
        call = view.attempt.call
        if call.dry_run and self._spec["sideEffects"] not in HARMLESS:
            raise errors.bad_request(
                f"admission webhook {quote(self.name)} does not support dry run"
            )
        started, code, failed = perf_counter(), 200, False
        try:
            response = await self._review(view)
            for key, value in response.get("auditAnnotations", {}).items():
                call.annotations.setdefault(f"{self.name}/{key}", value)
            call.warnings += response.get("warnings", ())
            if not response.get("allowed"):
                denial = self._denial(response.get("status", {}))
                code = denial.code
                raise denial
            return _operations(response) if self._mutating and response.get("patch") else []
        except WebhookError as error:
            code, failed = 503, True
            problem = f"failed calling webhook {quote(self.name)}: {error}"
            way = "open" if self._fails_open else "closed"
            log.warning(f"Failed calling webhook, failing {way} {self.name}: {problem}")
            if not self._fails_open:
                raise errors.internal(problem) from None
            log.error(problem)
            call.annotations[failed_open] = self.name
            return []
        finally:
            call.step(f"Called webhook {self.name}")
            metrics.webhook_called(
                self.name,
                "admit" if self._mutating else "validating",
                view.attempt.operation,
                perf_counter() - started,
                code,
                failed,
                rejected=not self._fails_open if failed else code != 200,
            )

    async def _review(self, view: View) -> Object:
        uid = new_uid()
        request = {"uid": uid, **view.request(), "object": view.obj, "oldObject": view.old}
        review = {"kind": "AdmissionReview", "apiVersion": self._api_version, "request": request}
        try:
            answer = await self._client.post(review, self._spec["timeoutSeconds"])
            response = _response(answer)
        except (WebhookError, DecodeError) as error:
            raise WebhookError(f"failed to call webhook: {error}") from None
        if response is None:
            raise WebhookError("received invalid webhook response: webhook response was absent")
        if self._api_version != _V1:
            return response | {"patchType": "JSONPatch"}
        if fault := _fault(answer, response, uid, self._mutating):
            raise WebhookError(f"received invalid webhook response: {fault}")
        return response

    def _denial(self, status: Object) -> errors.ApiError:
        reason, code = status.get("reason", ""), status.get("code", 0)
        why = status.get("message") or reason
        message = f"admission webhook {quote(self.name)} denied the request"
        message += f": {why}" if why else " without explanation"
        code = code if 400 <= code < 1000 else 400
        return errors.ApiError(code, reason, message, status.get("details"))


def _response(answer: Object) -> Object | None:
    """Less its nulls. Raises DecodeError for a member of the wrong type."""
    given = answer.get("response")
    if given is None:
        return None
    if not isinstance(given, dict):
        raise DecodeError("response is not an object")
    response = {name: value for name, value in given.items() if value is not None}
    for name in response.keys() & _MEMBERS:
        value, (kind, of_items) = response[name], _MEMBERS[name]
        items = value.values() if type(value) is dict else value
        if type(value) is not kind or (of_items and any(type(i) is not of_items for i in items)):
            raise DecodeError(f"response.{name} is of the wrong type")
    if "status" in response:
        response["status"] = _STATUS.conform(response["status"])
    if "patch" in response:
        try:
            text = response["patch"].replace("\n", "").replace("\r", "")
            response["patch"] = base64.b64decode(text, validate=True)
        except ValueError:
            raise DecodeError("illegal base64 data in response.patch") from None
    return response


def _fault(answer: Object, response: Object, uid: str, mutating: bool) -> str:
    """What v1 does not accept in a response, though v1beta1 does."""
    if response.get("uid") != uid:
        return f"expected response.uid={quote(uid)}, got {quote(str(response.get('uid', '')))}"
    if answer.get("apiVersion") != _V1 or answer.get("kind") != "AdmissionReview":
        found = f"{answer.get('apiVersion') or '/'}, Kind={answer.get('kind', '')}"
        return f"expected webhook response of {_V1}, Kind=AdmissionReview, got {found}"
    has_patch, has_type = bool(response.get("patch")), "patchType" in response
    if not has_patch and not has_type:
        return ""
    given, other = ("patch", "patchType") if has_patch else ("patchType", "patch")
    if not mutating:
        return f"validating webhook may not return response.{given}"
    if has_patch != has_type:
        return f"webhook returned response.{given} but not response.{other}"
    return "" if response["patchType"] else 'webhook returned invalid response.patchType of ""'


def _operations(response: Object) -> list[Object]:
    operations: Any
    try:
        operations = json.parse(response["patch"])
        if operations is None:
            return []
        if type(operations) is not list or any(type(each) is not dict for each in operations):
            raise DecodeError("it is not a list of operations")
    except DecodeError as error:
        raise WebhookError(f"received undecodable patch in webhook response: {error}") from None
    if operations and response["patchType"] != "JSONPatch":
        raise WebhookError(f"unsupported patch type {quote(response['patchType'])}")
    return operations
