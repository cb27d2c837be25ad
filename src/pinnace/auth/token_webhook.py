"""Asks a webhook whose a token is."""

from collections.abc import Sequence

from pinnace.auth.login import Login, Rejected
from pinnace.auth.reviewer import Reviewer, Unanswered
from pinnace.meta import clock
from pinnace.meta.memo import Memo
from pinnace.meta.objects import Object
from pinnace.registry.form import Form
from pinnace.registry.user import User

_REVIEW = Form("authentication.k8s.io/v1", "TokenReview")
_REMEMBERED_BYTES = 16 << 20


class TokenWebhook:
    def __init__(self, reviewer: Reviewer, ttl: float) -> None:
        self._reviewer = reviewer
        self._ttl = ttl
        self._answers: Memo[tuple[str, ...], tuple[Object, float]] = Memo(_REMEMBERED_BYTES)

    async def login(self, token: str, audiences: Sequence[str]) -> Login | None:
        key = token, *audiences
        status, until = self._answers.get(key, ({}, 0))
        if clock.now() >= until:
            try:
                status = await self._reviewer.ask(
                    _REVIEW, {"token": token, "audiences": [*audiences]}
                )
            except Unanswered as error:
                raise Rejected(str(error)) from None
            status, until = self._answers.remember(key, (status, clock.now() + self._ttl))
        info = status["user"]
        if not status.get("authenticated"):
            if "error" in status:
                raise Rejected(status["error"].replace(token, "<token>"))
            return None
        extra = {key: values or [] for key, values in info.get("extra", {}).items()}
        user = User(
            info.get("username", ""), info.get("uid", ""), tuple(info.get("groups", ())), extra
        )
        return Login(user, until, audiences=status.get("audiences", ()))
