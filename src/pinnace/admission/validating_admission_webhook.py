"""Calls validating webhooks, all at once."""

import asyncio
from collections.abc import Awaitable
from time import perf_counter

from pinnace.admission.dynamic.webhook_plugin import WebhookPlugin
from pinnace.meta.errors import ApiError
from pinnace.registry.attempt import Attempt

_FAILED_OPEN = "failed-open.validating.webhook.admission.k8s.io/round_0_index_"


class ValidatingAdmissionWebhook(WebhookPlugin):
    plural = "validatingwebhookconfigurations"

    async def validate(self, attempt: Attempt) -> None:
        if not (candidates := self.candidates[attempt]):
            return
        wanted = [
            (hook, view)
            for _, hook, resource in candidates
            if (view := await hook.view(attempt, resource))
        ]
        refusals: list[ApiError] = []  # as they come: the first is the answer

        async def hear(asking: Awaitable[object]) -> None:
            try:
                await asking
            except ApiError as refusal:
                refusals.append(refusal)

        calls = [
            hear(hook.ask(view, f"{_FAILED_OPEN}{index}"))
            for index, (hook, view) in enumerate(wanted)
        ]
        if calls:
            started = perf_counter()
            await (calls[0] if len(calls) == 1 else asyncio.gather(*calls))
            attempt.call.waited += perf_counter() - started
        if refusals:
            raise refusals[0]
