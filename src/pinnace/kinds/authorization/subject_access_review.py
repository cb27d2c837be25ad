"""SubjectAccessReview."""

from collections.abc import Iterator

from pinnace.kinds.authorization.selectors import selector_text, validate_selector_attributes
from pinnace.kinds.rbac.rules import UNNAMED
from pinnace.kinds.review import Review
from pinnace.meta import errors
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.user import User


class SubjectAccessReviewStrategy(Review):
    async def answer(self, attempt: Attempt) -> Object:
        review = attempt.obj
        if problems := list(self.validate(review, None)):
            raise errors.invalid(self.group, "", "", problems)
        question, ignored = _question(self.subject(attempt), review["spec"])
        await self.registry.store.catch_up()
        decision = await self.registry.authorizer.authorize(question)
        status = {
            "allowed": decision.allowed,
            "denied": decision.denied,
            "reason": decision.reason,
            "evaluationError": "; ".join(filter(None, [decision.error, *ignored])),
        }
        return review | {"status": status}

    def subject(self, attempt: Attempt) -> User:
        spec = attempt.obj["spec"]
        extra = {key: values or [] for key, values in spec.get("extra", {}).items()}
        return User(spec.get("user", ""), spec.get("uid", ""), tuple(spec.get("groups", ())), extra)

    def validate(self, review: Object, old: Object | None) -> Iterator[FieldError]:
        spec, meta = Field(review)["spec"], Field(review)["metadata"]
        resource, other = spec["resourceAttributes"], spec["nonResourceAttributes"]
        if resource.present and other.present:
            yield invalid_path(other, "cannot be specified in combination with resourceAttributes")
        if not resource.present and not other.present:
            yield resource.invalid(
                "exactly one of nonResourceAttributes or resourceAttributes must be specified"
            )
        yield from self.validate_subject(spec)
        yield from validate_selector_attributes(resource)
        if meta.value.keys() - {"managedFields", "namespace"}:
            but = " except for namespace" if self.resource.namespaced else ""
            yield meta.invalid(f"must be empty{but}")

    def validate_subject(self, spec: Field) -> Iterator[FieldError]:
        if not spec["user"] and not spec["groups"]:
            yield spec["user"].invalid("at least one of user or group must be specified", "")


def invalid_path(attributes: Field, detail: str) -> FieldError:
    shown = {"Path": attributes["path"].text, "Verb": attributes["verb"].text}
    return attributes.invalid(detail, shown)


def _question(user: User, spec: Object) -> tuple[Call, list[str]]:
    """With a note on each selector that was left out."""
    if "resourceAttributes" not in spec:
        asked = spec["nonResourceAttributes"]
        return Call(user, asked.get("verb", ""), path=asked.get("path", "")), []
    asked = spec["resourceAttributes"]
    ignored: list[str] = []
    call = Call(
        user,
        asked.get("verb", ""),
        asked.get("group", ""),
        asked.get("version", "*"),
        asked.get("resource", UNNAMED),
        asked.get("namespace", ""),
        asked.get("name", ""),
        asked.get("subresource", ""),
        field_selector=selector_text(asked, "fieldSelector", ignored),
        label_selector=selector_text(asked, "labelSelector", ignored),
    )
    return call, ignored
