"""SelfSubjectRulesReview."""

from pinnace.kinds.review import Review
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt


class SelfSubjectRulesReviewStrategy(Review):
    async def answer(self, attempt: Attempt) -> Object:
        namespace = attempt.obj["spec"].get("namespace")
        if not namespace:
            raise errors.bad_request("no namespace on request")
        found = self.registry.authorizer.rules_for(attempt.call.user, namespace)
        status = {
            "resourceRules": [rule for rule in found.rules if "resources" in rule],
            "nonResourceRules": [rule for rule in found.rules if "nonResourceURLs" in rule],
            "incomplete": found.incomplete,
            "evaluationError": found.error,
        }
        return attempt.obj | {"metadata": {}, "spec": {}, "status": status}
