"""ServiceCIDR."""

from collections.abc import Iterator

from pinnace.meta.addresses import canonical_cidr, is_dual_stack, parse_cidr
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


class ServiceCIDRStrategy(Strategy):
    columns = (NAME, Column("CIDRs", lambda ranges: ",".join(ranges["spec"]["cidrs"])), AGE)

    def validate(self, ranges: Object, old: Object | None) -> Iterator[FieldError]:
        cidrs = Field(ranges)["spec"]["cidrs"]
        yield from _validate_cidrs(cidrs)
        if not old:
            return
        before = old["spec"]["cidrs"]
        # The one change allowed is to add a second family.
        if len(cidrs) == len(before) or len(cidrs) == 2:
            for cidr, was in zip(cidrs, before, strict=False):
                yield from immutable(cidr, was)
        else:
            yield from immutable(cidrs, before)


def _validate_cidrs(cidrs: Field) -> Iterator[FieldError]:
    if not cidrs:
        yield cidrs.required("at least one CIDR required")
    elif len(cidrs) > 2:
        yield cidrs.invalid("may only hold up to 2 values", {"cidrs": cidrs.value})
    else:
        malformed = [error for cidr in cidrs for error in canonical_cidr(cidr)]
        yield from malformed
        if len(cidrs) == 2 and not malformed and not is_dual_stack(map(parse_cidr, cidrs.value)):
            yield cidrs.invalid(
                "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and "
                "2001:db8::/64",
                {"cidrs": cidrs.value},
            )
