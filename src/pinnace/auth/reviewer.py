"""Posts reviews to a webhook: TokenReviews and SubjectAccessReviews alike."""

import asyncio
from dataclasses import dataclass

from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object
from pinnace.registry.form import Form
from pinnace.transport.client import Client, Reply
from pinnace.transport.eager import own_task
from pinnace.transport.remote import CallError, Remote

_JSON = "application/json"
_HEADERS = (("Content-Type", _JSON), ("Accept", _JSON), ("User-Agent", "pinnace"))
_PAUSES = (0.5, 0.75, 1.125, 1.7)  # between tries
_PASSING_TROUBLE = (429, 500, 504)


class Unanswered(Exception):
    """The message never holds the review or the answer: either could hold a token."""


@dataclass(frozen=True)
class Reviewer:
    client: Client
    remote: Remote
    version: str  # v1 or v1beta1, whose statuses are the same
    timeout: float = 30

    async def ask(self, form: Form, spec: Object) -> Object:
        """The status of the answer. Raises Unanswered."""
        review = form.accept({"spec": spec})
        review["apiVersion"] = f"{form.group}/{self.version}"
        if self.version == "v1beta1" and "groups" in review["spec"]:
            review["spec"]["group"] = review["spec"].pop("groups")
        await own_task()
        try:
            async with asyncio.timeout(self.timeout):
                reply = await self._post(json.dump(review))
        except TimeoutError:
            raise Unanswered(f"the webhook did not answer in {self.timeout:g}s") from None
        except CallError as error:
            # Clients see this message, and the URL may hold a password.
            raise Unanswered(f"the webhook could not be called: {error.reason}") from None
        if not 200 <= reply.status <= 206:
            raise Unanswered(f"the webhook answered with status {reply.status}")
        try:
            status: Object = form.conform(json.parse(reply.body))["status"]
        except DecodeError:
            raise Unanswered(f"the webhook's answer is not a {form.kind}") from None
        return status

    async def _post(self, body: bytes) -> Reply:
        for pause in (*_PAUSES, 0):
            try:
                reply = await self.client.call(
                    self.remote, "POST", "", _HEADERS, body, timeout=self.timeout
                )
                if reply.status not in _PASSING_TROUBLE:
                    break
            except CallError as error:
                # A pooled connection may have been closed under us. A refused one stays refused.
                if not pause or error.reason.startswith(("dial", "tls")):
                    raise
            await asyncio.sleep(pause)
        return reply
