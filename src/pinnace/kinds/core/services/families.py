"""A Service's IP families and cluster IPs: what is inferred, and what may be asked or changed."""

from collections.abc import Iterator, Sequence

from pinnace.kinds.core.services.spec import is_external_name, is_headless
from pinnace.kinds.rules import optional_choice
from pinnace.meta.addresses import family_of, is_dual_stack, legacy_ip, parse_ip
from pinnace.meta.checks import one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object

_OTHER_FAMILY = {"IPv4": "IPv6", "IPv6": "IPv4"}
_POLICIES = ("PreferDualStack", "RequireDualStack", "SingleStack")
_LISTS = {"clusterIPs": ("cluster IP", "cluster IPs"), "ipFamilies": ("IP family", "IP families")}


def settle_families(spec: Object, old: Object, configured: Sequence[str]) -> list[FieldError]:
    """Fills in ipFamilyPolicy and ipFamilies, or says why it cannot. `old` may be empty."""
    if is_external_name(spec) or _stays_as_preferred(spec, old):
        return []
    # With no selector and no address, nothing depends on what the cluster can route.
    unbound = spec.get("clusterIP") == "None" and "selector" not in spec
    spec.setdefault(
        "ipFamilyPolicy",
        old.get("ipFamilyPolicy", "RequireDualStack" if unbound else "SingleStack"),
    )
    field = Field(spec, "spec")
    errors = list(validate_cluster_ips(field)) or [
        *_fit_policy(field, old),
        *_infer_families(field, configured),
    ]
    if not errors and not unbound:
        errors += _validate_configured(field, configured)
    if errors:
        return errors
    families = spec.setdefault("ipFamilies", [configured[0]])
    wants_both = spec["ipFamilyPolicy"] != "SingleStack"
    if wants_both and len(families) == 1 and (unbound or len(configured) == 2):
        spec["ipFamilies"] = [families[0], _OTHER_FAMILY[families[0]]]
    return []


def _stays_as_preferred(spec: Object, old: Object) -> bool:
    """A cluster that gains or loses a family does not change such a Service behind its back."""
    return spec.get("ipFamilyPolicy") == "PreferDualStack" and all(
        spec.get(name) == old.get(name) for name in ("type", "ipFamilyPolicy", *_LISTS)
    )


def _fit_policy(spec: Field, old: Object) -> Iterator[FieldError]:
    policy = spec["ipFamilyPolicy"]
    for name, (singular, plural) in _LISTS.items():
        given = spec[name]
        if policy.value != "SingleStack":
            if 0 < len(given) < len(old.get(name, ())):
                yield policy.invalid(f"must be 'SingleStack' to release the secondary {singular}")
        elif len(given) == 2 and given.value == old.get(name):
            spec.value[name] = given.value[:1]
        elif len(given) == 2:
            yield policy.invalid(
                "must be 'RequireDualStack' or 'PreferDualStack' when multiple "
                f"{plural} are specified"
            )


def _infer_families(spec: Field, configured: Sequence[str]) -> Iterator[FieldError]:
    for index, ip in enumerate(spec["clusterIPs"]):
        address, families = parse_ip(ip.value), spec.value.get("ipFamilies", [])
        if address is None or index < len(families):
            continue
        if (family := family_of(address)) in configured:
            spec.value["ipFamilies"] = [*families, family]
        else:
            everything = spec["clusterIPs"].value
            yield ip.invalid(f"{family} is not configured on this cluster", everything)


def _validate_configured(spec: Field, configured: Sequence[str]) -> Iterator[FieldError]:
    if spec["ipFamilyPolicy"].value == "RequireDualStack" and len(configured) < 2:
        yield spec["ipFamilyPolicy"].invalid(
            "this cluster is not configured for dual-stack services"
        )
    for family in spec["ipFamilies"]:
        if family.value not in configured:
            yield family.invalid("not configured on this cluster")


def validate_cluster_ips(spec: Field) -> Iterator[FieldError]:
    if is_external_name(spec.value):
        return
    primary, ips, families = spec["clusterIP"], spec["clusterIPs"], spec["ipFamilies"]
    if not primary:
        if ips:
            yield ips.invalid("must be empty when `clusterIP` is not specified")
    elif not ips:
        yield ips.required()
    elif ips.value[0] != primary.value:
        yield ips.invalid("first value must match `clusterIP`")
    seen = set()
    for family in families:
        yield from one_of(family, _OTHER_FAMILY)
        if family.value in seen:
            yield family.duplicate()
        seen.add(family.value)
    yield from optional_choice(spec["ipFamilyPolicy"], _POLICIES)

    malformed: list[FieldError] = []
    for index, ip in enumerate(ips):
        if index or ip.value != "None":
            malformed += legacy_ip(ip)
        elif len(ips) > 1:
            malformed.append(ips.invalid("'None' must be the first and only value"))
    yield from malformed
    if len(ips) > 2:
        yield ips.invalid("may only hold up to 2 values")
    if malformed:
        return
    if len(ips) > 1 and not is_dual_stack(map(parse_ip, ips.value)):
        yield ips.invalid("may specify no more than one IP for each IP family")
    for index, (ip, family) in enumerate(zip(ips, families, strict=False)):
        address = parse_ip(ip.value)
        if address and family.value == _OTHER_FAMILY[family_of(address)]:
            yield ip.invalid(
                f"expected an {family.value} value as indicated by `ipFamilies[{index}]`"
            )


def validate_family_change(spec: Field, old: Object) -> Iterator[FieldError]:
    if is_external_name(spec.value) or is_external_name(old):
        return
    single = spec["ipFamilyPolicy"].value == "SingleStack"
    ips, before = spec["clusterIPs"], old.get("clusterIPs", [])
    yield from _validate_list_change(ips, before, single)
    if len(ips) == len(before) == 2 and ips.value[1] != before[1]:
        yield ips.child(1, ips.value).invalid("may not change once set")
    if not is_headless(spec.value) and not is_headless(old):
        yield from _validate_list_change(spec["ipFamilies"], old.get("ipFamilies", []), single)


def _validate_list_change(given: Field, before: list[str], single: bool) -> Iterator[FieldError]:
    """A second entry may come and go, but the first may not change."""
    if before and not given:
        yield given.child(0).invalid("primary clusterIP can not be unset")
        return
    if before and given.value[0] != before[0]:
        yield given.child(0, given.value).invalid("may not change once set")
    if len(given) == 1 < len(before) and not single:
        yield given.child(0, given.value).invalid(
            "`ipFamilyPolicy` must be set to 'SingleStack' when releasing the secondary clusterIP"
        )
