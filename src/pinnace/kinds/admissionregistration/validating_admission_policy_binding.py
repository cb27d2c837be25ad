"""ValidatingAdmissionPolicyBinding."""

from collections.abc import Iterator

from pinnace.kinds.admissionregistration.matching import default_matching, validate_matching
from pinnace.kinds.admissionregistration.params import as_go_shows, may_read
from pinnace.kinds.rules import UNSET, cell, required_choice
from pinnace.meta import names
from pinnace.meta.checks import distinct, named, one_of, required, required_name
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object, dig
from pinnace.registry.attempt import Attempt
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

POLICIES = "validatingadmissionpolicies.admissionregistration.k8s.io"


def _param_ref(binding: Object) -> str:
    ref = binding["spec"].get("paramRef", {})
    if "name" in ref:
        return f"{ref.get('namespace', '*')}/{ref['name']}"
    if "selector" not in ref:
        return UNSET
    labels = "".join(f"{k}: {v}," for k, v in ref["selector"].get("matchLabels", {}).items())
    terms = "".join(
        f"LabelSelectorRequirement{{Key:{term['key']},Operator:{term['operator']},"
        f"Values:[{' '.join(term.get('values', ()))}],}},"
        for term in ref["selector"].get("matchExpressions", ())
    )
    return (
        f"&LabelSelector{{MatchLabels:map[string]string{{{labels}}},"
        f"MatchExpressions:[]LabelSelectorRequirement{{{terms}}},}}"
    )


class ValidatingAdmissionPolicyBindingStrategy(Strategy):
    unconditional_update = False
    standard_finalizers = False
    generation_follows = ("spec",)
    columns = (
        NAME,
        Column("PolicyName", cell("spec.policyName")),
        Column("ParamRef", _param_ref),
        AGE,
    )

    def default(self, binding: Object) -> None:
        if "matchResources" in binding["spec"]:
            default_matching(binding["spec"]["matchResources"])

    async def begin(self, attempt: Attempt) -> None:
        spec, user = Field(attempt.obj)["spec"], attempt.call.user
        ref = spec["paramRef"]
        if not ref or all(
            spec[member].value == dig(attempt.old, "spec", member)
            for member in ("paramRef", "policyName")
        ):
            return
        kind = dig(self.registry.peek(POLICIES, spec["policyName"].text), "spec", "paramKind")
        verb, place = "get" if ref["name"] else "list", (ref["namespace"].text, ref["name"].text)
        if not await may_read(self.registry, user, kind, verb, *place):
            lacking = f'does not have "{verb}" permission on the object referenced by paramRef'
            attempt.errors.append(ref.forbidden(f"user {as_go_shows(user)} {lacking}"))

    def validate(self, binding: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(binding)["spec"]
        yield from required_name(spec["policyName"], names.dns_subdomain)
        if spec["paramRef"].present:
            yield from _validate_param_ref(spec["paramRef"])
        yield from validate_matching(spec["matchResources"])
        actions = spec["validationActions"]
        for action in actions:
            yield from one_of(action, ("Audit", "Deny", "Warn"))
        yield from distinct(actions)
        if "Deny" in actions and "Warn" in actions:
            yield actions.invalid(
                "must not contain both Deny and Warn (repeating the same validation failure "
                "information in the API response and headers serves no purpose)"
            )
        yield from required(actions, "at least one validation action is required")


def _validate_param_ref(ref: Field) -> Iterator[FieldError]:
    name, selector = ref["name"], ref["selector"]
    yield from named(name, names.path_segment)
    yield from validate_selector(selector)
    if name and selector.present:
        yield name.forbidden("name and selector are mutually exclusive")
        yield selector.forbidden("name and selector are mutually exclusive")
    elif not name and not selector.present:
        yield ref.required("one of name or selector must be specified")
    yield from required_choice(ref["parameterNotFoundAction"], ("Deny", "Allow"))
