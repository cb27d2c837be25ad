"""TokenReview."""

from pinnace.kinds.review import Review
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt


class TokenReviewStrategy(Review):
    async def answer(self, attempt: Attempt) -> Object:
        spec = attempt.obj["spec"]
        if "token" not in spec:
            raise errors.bad_request("token is required for TokenReview in authentication")
        # The token is read as it would be in a header: up to a space, less a line's end.
        token = spec["token"].rstrip().partition(" ")[0]
        status = await self.registry.token_reviewer.review(token, spec.get("audiences", ()))
        # As on the real server, what the review does not set is echoed, but for the verdict.
        sent = attempt.obj["status"] | {"authenticated": False}
        return attempt.obj | {"status": sent | {name: v for name, v in status.items() if v}}
