"""Calls mutating webhooks in turn, and once more those that ask to see later changes."""

from __future__ import annotations

from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING

import orjson

from pinnace.admission.dynamic.request import View, convert
from pinnace.admission.dynamic.webhook_plugin import WebhookPlugin
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.patch.json_patch import PatchFailed, json_patch
from pinnace.registry.attempt import Attempt

if TYPE_CHECKING:
    from pinnace.admission.dynamic.webhook import Webhook

_ANNOTATIONS = "webhook.admission.k8s.io"


@dataclass
class _Reinvocation:
    """Reinvocable webhooks by configuration and name, since those may be replaced meanwhile."""

    current: set[tuple[str, str]] = field(default_factory=set)  # have seen the object as it is
    behind: set[tuple[str, str]] = field(default_factory=set)  # have seen only an earlier one
    output: bytes = b""  # of the first round

    def changed(self) -> None:
        self.behind |= self.current
        self.current.clear()


class MutatingAdmissionWebhook(WebhookPlugin):
    plural = "mutatingwebhookconfigurations"

    async def mutate(self, attempt: Attempt) -> None:
        if not (candidates := self.candidates[attempt]):
            return
        is_second = attempt.reinvocation is not None
        state = attempt.reinvocation or _Reinvocation()
        if state.current and json.dump(attempt.obj) != state.output:
            state.changed()  # by the other plugins, in their own second round
        for index, hook, resource in candidates:
            identity = hook.configuration, hook.name
            if is_second and identity not in state.behind:
                continue
            if (view := await hook.view(attempt, resource)) is None:
                continue
            if await _call(hook, view, f"round_{int(is_second)}_index_{index}"):
                state.changed()
                attempt.reinvocation = state
            if hook.reinvocable:
                state.current.add(identity)
        if state.current and attempt.reinvocation:
            state.output = json.dump(attempt.obj)


async def _call(hook: Webhook, view: View, turn: str) -> bool:
    """Says whether the webhook changed the object."""
    attempt, changed, started = view.attempt, False, perf_counter()
    author = {"configuration": hook.configuration, "webhook": hook.name}
    try:
        operations = await hook.ask(view, f"failed-open.mutation.{_ANNOTATIONS}/{turn}")
        if operations:
            patched = _patched(hook, view, operations)
            changed = patched != view.obj
            attempt.obj = await convert(patched, view.holder, attempt.resource)
            record = orjson.dumps(author | {"patch": operations, "patchType": "JSONPatch"})
            attempt.call.body_annotations[f"patch.{_ANNOTATIONS}/{turn}"] = record.decode()
    finally:
        attempt.call.waited += perf_counter() - started
        record = orjson.dumps(author | {"mutated": changed})
        attempt.call.annotations[f"mutation.{_ANNOTATIONS}/{turn}"] = record.decode()
    return changed


def _patched(hook: Webhook, view: View, operations: list[Object]) -> Object:
    attempt = view.attempt
    if view.obj is None:
        raise errors.internal(
            f"admission webhook {quote(hook.name)} attempted to modify the object, "
            "which is not supported for this operation"
        )
    form = attempt.form if view.holder is attempt.resource else view.holder.strategy
    try:
        patched = json_patch(view.obj, operations, explain=True)
        if type(patched) is not dict:
            raise DecodeError("the patched object is not a JSON object")
        return form.accept(patched)
    except (PatchFailed, DecodeError, errors.ApiError) as error:
        raise errors.internal(str(error)) from None
