"""The resources and device claims that a pod and its containers ask for."""

from collections.abc import Iterator

from pinnace.kinds.core import resources as kinds_of
from pinnace.kinds.core.pods import sizing
from pinnace.kinds.core.pods.rules import Rule
from pinnace.kinds.core.resources import COMPUTE, HUGE_PAGES, amounts, is_huge_pages
from pinnace.kinds.rules import required_choice
from pinnace.meta import names
from pinnace.meta.checks import named, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.quantity import NANO, parse_quantity


def _pod_level_name(name: Field) -> Errors:
    if problems := kinds_of.validate_resource_name(name):
        return problems
    if sizing.is_pod_level(name.text):
        return ()
    return (name.unsupported(("cpu", HUGE_PAGES, "memory")),)


def validate_requirements(
    resources: Field, spec: Object, name_rule: Rule = kinds_of.validate_container_resource_name
) -> Iterator[FieldError]:
    values = resources.value
    limits, requests = values.get("limits", {}), values.get("requests", {})
    pages = False
    for side, given in (("limits", limits), ("requests", requests)):
        for name, text in given.items():
            if name not in sizing.RESIZABLE or text[0] == "-":
                yield from _amount(name, resources[side].key(name), name_rule)
                pages = pages or is_huge_pages(name)
            if given is requests and text != limits.get(name):
                yield from _within_limit(resources, name, text, limits.get(name))
    if pages and not any(name in limits or name in requests for name in sizing.RESIZABLE):
        yield resources.forbidden("HugePages require cpu or memory")
    if "claims" in values:
        yield from _claim_uses(resources["claims"], spec)


def _amount(name: str, amount: Field, name_rule: Rule) -> Iterator[FieldError]:
    yield from name_rule(amount.holding(name))
    yield from kinds_of.validate_quantity(name, amount)
    if is_huge_pages(name) and not _fills_pages(name, amount.text):
        yield amount.invalid(f"{amount.text} is not positive integer multiple of {name}")


def _fills_pages(name: str, text: str) -> bool:
    try:
        size = parse_quantity(name.removeprefix(HUGE_PAGES))
    except ValueError:
        return False
    return size.nanos > 0 and not size.nanos % NANO and not parse_quantity(text).value % size.value


def _within_limit(resources: Field, name: str, request: str, limit: str | None) -> Errors:
    overcommits = name in COMPUTE or (kinds_of.is_native(name) and not is_huge_pages(name))
    if limit is None:
        if overcommits:
            return ()
        return (resources["limits"].required("Limit must be set for non overcommitable resources"),)
    excess = parse_quantity(request).nanos - parse_quantity(limit).nanos
    if excess > 0 or (excess and not overcommits):
        relation = "less than or equal" if overcommits else "equal"
        detail = f"must be {relation} to {name} limit of {limit}"
        return (resources["requests"].invalid(detail, request),)
    return ()


def _claim_uses(uses: Field, spec: Object) -> Iterator[FieldError]:
    declared = {claim["name"] for claim in spec.get("resourceClaims", ()) if claim["name"]}
    used: dict[str, set[str]] = {}  # of each claim, the requests; "" stands for all of them
    for use in uses:
        name, request = use["name"].text, use["request"].text
        if not name:
            yield use.required()
            continue
        earlier = used.setdefault(name, set())
        if "" in earlier or (earlier and not request):
            yield use.duplicate(name)
        elif request:
            yield from named(use["request"], names.dns_label)
            if request in earlier:
                yield use.duplicate(f"{name}/{request}")
        earlier.add(request)
        if name not in declared:
            error = use.not_found(name)
            known = f": {', '.join(sorted(declared))}" if declared else " which is empty"
            hint = f": must be one of the names in pod.spec.resourceClaims{known}"
            yield error._replace(message=error.message + hint)


def validate_overhead(overhead: Field) -> Errors:
    return validate_requirements(overhead.holding({"limits": overhead.value}), {})


def validate_resize_policy(policies: Field, spec: Object) -> Iterator[FieldError]:
    seen = set()
    for policy in policies:
        name, restart = policy["resourceName"].text, policy["restartPolicy"].text
        if name in seen:
            yield policy.duplicate(name)
        seen.add(name)
        yield from required_choice(policies.holding(name), sizing.RESIZABLE)
        yield from required_choice(policies.holding(restart), ("NotRequired", "RestartContainer"))
        if spec["restartPolicy"] == "Never" and restart != "NotRequired":
            yield policies.invalid("must be 'NotRequired' when `restartPolicy` is 'Never'", restart)


def validate_claims(claims: Field) -> Iterator[FieldError]:
    seen = set()
    for claim in claims:
        name = claim["name"]
        if name and name.text in seen:
            yield name.duplicate()
        else:
            yield from required_name(name, names.dns_label)
        seen.add(name.text)
        sources = [
            claim[s] for s in ("resourceClaimName", "resourceClaimTemplateName") if s in claim
        ]
        if len(sources) > 1:
            yield claim.invalid(
                "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"
            )
        if not sources:
            yield claim.invalid(
                "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"
            )
        for source in sources:
            yield from named(source, names.dns_subdomain)


def validate_pod_level(spec: Field) -> Iterator[FieldError]:
    resources = spec["resources"]
    if dig(spec.value, "os", "name") == "windows":
        yield resources.forbidden("may not be set for a windows pod")
        return
    if "claims" in resources:
        yield resources["claims"].forbidden("claims may not be set for Resources at pod-level")
    yield from validate_requirements(resources, spec.value, _pod_level_name)
    for side in sizing.SIDES:
        whole = amounts(resources[side].value)
        for name, total in sizing.of_containers(spec.value, side).items():
            bounds_sum = side == "requests" or is_huge_pages(name)
            if bounds_sum and name in whole and total > whole[name]:
                detail = f"must be greater than or equal to aggregate container {side} of {total}"
                yield resources[side].key(name).invalid(detail)
    limits = amounts(resources["limits"].value)
    for container in resources.child("containers", spec.value["containers"]):
        for name, limit in amounts(container.value["resources"].get("limits")).items():
            if name in limits and limit > limits[name]:
                yield container.child((name,))["limits"].invalid(
                    f"must be less than or equal to pod limits of {limits[name]}", str(limit)
                )
