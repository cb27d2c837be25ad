"""SelfSubjectReview."""

from pinnace.kinds.review import Review
from pinnace.meta import clock
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt


class SelfSubjectReviewStrategy(Review):
    async def answer(self, attempt: Attempt) -> Object:
        return attempt.obj | {
            "metadata": {"creationTimestamp": clock.timestamp()},
            "status": {"userInfo": attempt.call.user.info()},
        }
