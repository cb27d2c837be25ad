"""LocalSubjectAccessReview."""

from collections.abc import Iterator

from pinnace.kinds.authorization.subject_access_review import (
    SubjectAccessReviewStrategy,
    invalid_path,
)
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object


class LocalSubjectAccessReviewStrategy(SubjectAccessReviewStrategy):
    def validate(self, review: Object, old: Object | None) -> Iterator[FieldError]:
        yield from super().validate(review, old)
        spec = Field(review)["spec"]
        namespace = spec["resourceAttributes"]["namespace"]
        if "resourceAttributes" in spec and namespace.value != review["metadata"]["namespace"]:
            yield namespace.invalid("must match metadata.namespace", namespace.text)
        if "nonResourceAttributes" in spec:
            yield invalid_path(spec["nonResourceAttributes"], "disallowed on this kind of request")
