"""A number of pods, given outright or as a percentage."""

from collections.abc import Iterator

from pinnace.meta import names
from pinnace.meta.checks import named, not_negative
from pinnace.meta.fields import Errors, Field, FieldError

_percentage = names.pattern_rule(
    None,
    "a valid percent string must be a numeric string followed by an ending '%'",
    "[0-9]+%",
    "1%",
    "93%",
)


def validate_share(share: Field) -> Errors:
    return named(share, _percentage) if isinstance(share.value, str) else not_negative(share)


def magnitude(share: Field) -> int:
    """Of the number or the percentage. Nonsense counts as nothing."""
    if not isinstance(share.value, str):
        return share.number
    digits = share.value.removesuffix("%").lstrip("0")[:20]
    return int(digits) if digits.isascii() and digits.isdigit() else 0


def at_most_all(share: Field) -> Iterator[FieldError]:
    if isinstance(share.value, str) and not _percentage(share.value) and magnitude(share) > 100:
        yield share.invalid("must not be greater than 100%")
