"""ServiceCIDR."""

from collections.abc import Iterator
from dataclasses import replace

from pinnace.kinds.rules import ALL_BUT_STATUS
from pinnace.meta.addresses import canonical_cidr, is_dual_stack, parse_cidr
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.patch.ownership import Scope
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.parts import Part
from pinnace.registry.strategy import Strategy


class ServiceCIDRStrategy(Strategy):
    rechecks_prefix = False
    status_keeps = ALL_BUT_STATUS
    columns = (NAME, Column("CIDRs", lambda ranges: ",".join(ranges["spec"]["cidrs"])), AGE)

    def parts(self) -> dict[str, Part]:
        return {name: replace(part, scope=Scope.ALL) for name, part in super().parts().items()}

    def prepare(self, ranges: Object, old: Object | None) -> None:
        """Unlike any other kind's, its status can be written along with the rest."""

    def validate(self, ranges: Object, old: Object | None) -> Iterator[FieldError]:
        cidrs = Field(ranges)["spec"]["cidrs"]
        before = old["spec"]["cidrs"] if old else []
        # The one change allowed is to add a second family.
        grows = (len(before), len(cidrs)) == (1, 2)
        if grows or not old:
            yield from _validate_cidrs(cidrs)
        if grows or len(cidrs) == len(before):
            for cidr, was in zip(cidrs, before, strict=False):
                yield from immutable(cidr, was)
        elif old:
            yield from immutable(cidrs, before)


def _validate_cidrs(cidrs: Field) -> Iterator[FieldError]:
    if not cidrs:
        yield cidrs.required("at least one CIDR required")
    elif len(cidrs) > 2:
        yield cidrs.invalid("may only hold up to 2 values", {"cidrs": cidrs.value})
    else:
        for cidr in cidrs:
            yield from canonical_cidr(cidr)
        networks = [parse_cidr(cidr) for cidr in cidrs.value]
        if len(networks) == 2 and all(networks) and not is_dual_stack(networks):
            yield cidrs.invalid(
                "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and "
                "2001:db8::/64"
            )
