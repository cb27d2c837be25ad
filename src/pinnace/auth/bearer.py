"""Bearer tokens: asks each source in turn, for requests and for TokenReviews."""

from collections.abc import Sequence
from dataclasses import replace

from pinnace.auth.login import Login, Rejected, TokenSource, authenticated
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages


class Tokens:
    def __init__(self, sources: Sequence[TokenSource], api_audiences: Sequence[str]) -> None:
        self.sources = sources
        self.api_audiences = api_audiences

    async def login(self, token: str, audiences: Sequence[str] = ()) -> Login:
        """For any of the audiences, or for the API if there are none. Raises Rejected."""
        audiences = audiences or self.api_audiences
        problems = ["invalid bearer token"]
        for source in self.sources:
            try:
                login = await source.login(token, audiences)
            except Rejected as rejected:
                problems.append(str(rejected))
                continue
            if login:
                named = login.audiences or self.api_audiences
                if shared := [audience for audience in named if audience in audiences]:
                    return replace(login, user=authenticated(login.user), audiences=shared)
        raise Rejected(join_messages(problems))

    async def review(self, token: str, audiences: Sequence[str]) -> Object:
        try:
            login = await self.login(token, audiences)
        except Rejected as rejected:
            return {"user": {}, "error": str(rejected)}
        return {"authenticated": True, "user": login.user.info(), "audiences": login.audiences}
