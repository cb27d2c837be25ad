"""What mutating and validating webhook configurations share."""

from collections.abc import Iterator

from pinnace.kinds.admissionregistration.client_config import (
    REVIEW_VERSIONS,
    validate_client_config,
    validate_review_versions,
)
from pinnace.kinds.admissionregistration.matching import (
    FAILURE_POLICIES,
    default_matching,
    validate_matching,
)
from pinnace.kinds.rules import optional_choice
from pinnace.meta import names
from pinnace.meta.checks import distinct
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

HARMLESS = ("None", "NoneOnDryRun")


class WebhookConfigurationStrategy(Strategy):
    unconditional_update = False
    standard_finalizers = False
    generation_follows = ("webhooks",)
    columns = (NAME, Column("Webhooks", lambda obj: len(obj.get("webhooks", ())), "integer"), AGE)
    hook_defaults: Object = {"failurePolicy": "Fail", "timeoutSeconds": 10}

    def default(self, configuration: Object) -> None:
        for hook in configuration.get("webhooks", ()):
            hook.update(self.hook_defaults | hook)
            default_matching(hook)
            if "service" in hook["clientConfig"]:
                hook["clientConfig"]["service"].setdefault("port", 443)

    def validate(self, configuration: Object, old: Object | None) -> Iterator[FieldError]:
        hooks = Field(configuration)["webhooks"]
        before = Field(old)["webhooks"]
        # What releases without these rules have stored may stay as it is.
        had_effects = any(hook["sideEffects"].value not in HARMLESS for hook in before)
        effects = (*HARMLESS, "Some", "Unknown") if had_effects else HARMLESS
        lenient = any(any(validate_matching(hook)) for hook in before)
        for hook in hooks:
            yield from _validate_hook(hook, effects)
            yield from validate_matching(hook, lenient)
            if hook["matchConditions"]:
                yield from _validate_conditions(hook["matchConditions"], before)
        if not any(distinct(hook["name"] for hook in before)):
            yield from distinct(hook["name"] for hook in hooks if hook["name"])


def _validate_name(name: Field) -> Errors:
    if not name:
        return [name.required()]
    if problems := names.dns_subdomain(name.text):
        return [name.invalid(",".join(problems))]
    if name.text.count(".") < 2:
        return [name.invalid("should be a domain with at least three segments separated by dots")]
    return ()


def _validate_hook(hook: Field, effects: tuple[str, ...]) -> Iterator[FieldError]:
    yield from _validate_name(hook["name"])
    yield from optional_choice(hook["failurePolicy"], FAILURE_POLICIES)
    if not hook["sideEffects"].present:
        yield hook["sideEffects"].required(f"must specify one of {', '.join(effects)}")
    yield from optional_choice(hook["sideEffects"], effects)
    if not 1 <= hook["timeoutSeconds"].number <= 30:
        yield hook["timeoutSeconds"].invalid("the timeout value must be between 1 and 30 seconds")
    yield from optional_choice(hook["reinvocationPolicy"], ("IfNeeded", "Never"))
    yield from validate_client_config(hook["clientConfig"])
    if versions := hook["admissionReviewVersions"]:
        yield from validate_review_versions(versions)
    else:
        yield versions.required(f"must specify one of {', '.join(REVIEW_VERSIONS)}")


def _validate_conditions(conditions: Field, before: Field) -> Errors:
    from pinnace.kinds.admissionregistration.expressions import Scope, validate_match_conditions

    stored = (
        each["expression"].text.strip() for hook in before for each in hook["matchConditions"]
    )
    return validate_match_conditions(conditions, Scope(stored=frozenset(stored)))
