"""`format.dns1123Label().validate(text)` and its kin."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pinnace.cel import string_formats
from pinnace.cel.functions import function, method, same
from pinnace.cel.types import FORMAT, STRING, list_of, optional_of
from pinnace.cel.urls import parse_url
from pinnace.cel.values import NONE, Optional, Value, scan_cost
from pinnace.meta import names


@dataclass(frozen=True, slots=True)
class Format(Value):
    TYPE = FORMAT
    problems: names.NameRule
    weight: int  # the cost of checking ten characters

    def validate(self, text: str) -> Optional:
        problems = self.problems(text)
        return Optional(list(problems)) if problems else NONE


def _as_prefix(rule: names.NameRule) -> names.NameRule:
    return lambda text: rule(re.sub(r".-\Z", "a", text, flags=re.DOTALL))


def _parsed_by(parse: Callable[[str], object], problem: str = "") -> names.NameRule:
    def problems(text: str) -> Sequence[str]:
        try:
            parse(text)
        except ValueError as error:
            return [problem or str(error)]
        return ()

    return problems


def _uuid_problems(text: str) -> Sequence[str]:
    return () if string_formats.is_uuid(text) else ["does not match the UUID format"]


_FORMATS = {
    "dns1123Label": Format(names.dns_label, 8),
    "dns1123Subdomain": Format(names.dns_subdomain, 15),
    "dns1035Label": Format(names.dns_1035_label, 8),
    "dns1123LabelPrefix": Format(_as_prefix(names.dns_label), 8),
    "dns1123SubdomainPrefix": Format(_as_prefix(names.dns_subdomain), 15),
    "dns1035LabelPrefix": Format(_as_prefix(names.dns_1035_label), 8),
    "qualifiedName": Format(names.qualified_name, 15),
    "labelValue": Format(names.label_value, 10),
    "uri": Format(_parsed_by(partial(parse_url, request=True)), 276),
    "uuid": Format(_uuid_problems, 18),
    "byte": Format(_parsed_by(string_formats.parse_bytes, "invalid base64"), 21),
    "date": Format(_parsed_by(string_formats.parse_date, "invalid date"), 18),
    "datetime": Format(_parsed_by(string_formats.parse_date_time, "invalid datetime"), 18),
}

OVERLOADS = [
    *(function(f"format.{name}", [], FORMAT, partial(same, it)) for name, it in _FORMATS.items()),
    function(
        "format.named",
        [STRING],
        optional_of(FORMAT),
        lambda name: Optional(_FORMATS[name]) if name in _FORMATS else NONE,
    ),
    method(
        "validate",
        [FORMAT, STRING],
        optional_of(list_of(STRING)),
        Format.validate,
        cost=lambda format, text: scan_cost(len(text) + 1) * format.weight,
        estimate=lambda _, text: (scan_cost(text.size) * 32, None),
    ),
]
