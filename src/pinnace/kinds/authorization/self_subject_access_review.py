"""SelfSubjectAccessReview."""

from collections.abc import Iterator

from pinnace.kinds.authorization.subject_access_review import SubjectAccessReviewStrategy
from pinnace.meta.fields import Field, FieldError
from pinnace.registry.attempt import Attempt
from pinnace.registry.user import User


class SelfSubjectAccessReviewStrategy(SubjectAccessReviewStrategy):
    def subject(self, attempt: Attempt) -> User:
        return attempt.call.user

    def validate_subject(self, spec: Field) -> Iterator[FieldError]:
        return iter(())
