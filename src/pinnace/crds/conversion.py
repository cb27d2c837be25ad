"""Has a definition's webhook convert objects, and holds it to what a conversion may change."""

from time import perf_counter
from typing import Any

from pinnace.crds.definition import Definition
from pinnace.kinds.admissionregistration.client_config import REVIEW_VERSIONS
from pinnace.meta import errors
from pinnace.meta.fields import Field
from pinnace.meta.metadata import validate_annotations, validate_labels
from pinnace.meta.metrics import counter, histogram
from pinnace.meta.objects import Object, dig, new_uid
from pinnace.meta.text import join_messages, quote
from pinnace.patch.wording import go_type
from pinnace.registry.webhook_client import WebhookClient, WebhookError

_SECONDS = 30
_REQUESTS = counter(
    "apiserver_conversion_webhook_request_total",
    "Calls to conversion webhooks.",
    "result failure_type",
)
_DURATION = histogram(
    "apiserver_conversion_webhook_duration_seconds",
    "How long conversion webhooks took to answer.",
    "result failure_type",
    (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 45, 60),
)


class ConversionWebhook:
    def __init__(self, definition: Definition, webhook: Object) -> None:
        self._client = WebhookClient(definition.registry, webhook["clientConfig"])
        self._version = next(v for v in webhook["conversionReviewVersions"] if v in REVIEW_VERSIONS)

    async def convert(self, objects: list[Object], api_version: str) -> list[Object]:
        subject = f"conversion webhook for {objects[0]['apiVersion']}, Kind={objects[0]['kind']}"
        typed = {"kind": "ConversionReview", "apiVersion": f"apiextensions.k8s.io/{self._version}"}
        request = {"uid": new_uid(), "desiredAPIVersion": api_version, "objects": objects}
        # What the metrics call a failure of the step that is under way.
        started, failure, how = perf_counter(), "conversion_webhook_call_failure", "failed:"
        try:
            answer = await self._client.post(typed | {"request": request}, _SECONDS)
            failure = "conversion_webhook_malformed_response_failure"
            results = self._results(answer, typed, request["uid"])
            failure, how = "conversion_webhook_partial_response_failure", "returned"
            if len(results) != len(objects):
                raise WebhookError(f"{len(results)} objects, expected {len(objects)}")
            failure = "conversion_webhook_invalid_converted_object_failure"
            converted = [
                _checked(*each, api_version) for each in zip(objects, results, strict=True)
            ]
            failure = ""
        except WebhookError as error:
            raise errors.unexplained(f"{subject} {how} {error}") from None
        finally:
            labels = "failure" if failure else "success", failure
            _REQUESTS[labels].value += 1
            _DURATION[labels].observe(perf_counter() - started)
        return converted

    def _results(self, answer: Object, typed: Object, uid: Any) -> list[Any]:
        strict, response = self._version == "v1", answer.get("response")
        if strict and any(answer.get(name) != value for name, value in typed.items()):
            expected, got = (
                f"{r.get('apiVersion', '/')}, Kind={r.get('kind', '')}" for r in (typed, answer)
            )
            raise WebhookError(f"expected webhook response of {expected}, got {got}")
        if type(response) is not dict:
            raise WebhookError("no response provided")
        if strict and (got_uid := str(response.get("uid", ""))) != uid:
            raise WebhookError(f"expected response.uid={quote(uid)}, got {quote(got_uid)}")
        if (status := dig(response, "result", "status")) != "Success":
            standard = f"response.result.status was '{status or ''}', not 'Success'"
            raise WebhookError(dig(response, "result", "message") or standard)
        results = response.get("convertedObjects")
        return results if type(results) is list else []


def _checked(original: Object, converted: Any, api_version: str) -> Object:
    """The converted object, with the original's metadata but for labels and annotations."""
    for what, name, expected in (
        ("groupVersion", "apiVersion", api_version),
        ("kind", "kind", original["kind"]),
    ):
        if (got := dig(converted, name)) != expected:
            detail = f"invalid {what} (expected {expected}, received {got or ''})"
            raise WebhookError(f"invalid object at index 0: {detail}")
    metadata = dict(original["metadata"])
    for name, label in (("name", "name"), ("namespace", "namespace"), ("uid", "UID")):
        if (got := dig(converted, "metadata", name) or "") != (had := metadata.get(name, "")):
            raise WebhookError(f"invalid object: must have the same {label}: {had} != {got}")
    for name, validate in (("labels", validate_labels), ("annotations", validate_annotations)):
        given = Field(dig(converted, "metadata", name), f"metadata.{name}")
        if given.present and given.value != metadata.get(name):
            faults = _mistyped(given) or list(map(str, validate(given)))
            if faults:
                raise WebhookError(f"invalid metadata: {join_messages(faults)}")
        metadata[name] = given.value
    return dict(converted, metadata=metadata)


def _mistyped(strings: Field) -> list[str]:
    if type(strings.value) is not dict:
        return [f"invalid {strings.path} of type {go_type(strings.value)} in converted object"]
    return [
        f"{entry.path} must be a string, but is {go_type(entry.value)} in converted object"
        for _, entry in strings.entries()
        if type(entry.value) is not str
    ]
