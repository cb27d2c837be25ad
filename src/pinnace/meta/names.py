"""Rules for names. Each returns what is wrong with a name: nothing, for a good one."""

import re
from collections.abc import Callable, Sequence

from pinnace.meta.memo import Memo
from pinnace.meta.text import byte_length

NameRule = Callable[[str], Sequence[str]]

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_QUALIFIED = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_ALPHANUMERIC_ENDS = "must start and end with an alphanumeric character"
_QUALIFIED_RULE = (
    f"must consist of alphanumeric characters, '-', '_' or '.', and {_ALPHANUMERIC_ENDS}"
)


class _Passed(Memo[str, Sequence[str]]):
    """The names that a rule has lately passed. Only those are sure to be short."""

    def __init__(self, rule: NameRule) -> None:
        super().__init__(512 * 1024)
        self._rule = rule

    def __missing__(self, name: str) -> Sequence[str]:
        return self._rule(name) or self.remember(name, ())


def _remembered(rule: NameRule) -> NameRule:
    """For a rule that limits length. The same few names come in nearly every object."""
    return _Passed(rule).__getitem__


def explain_pattern(rule: str, pattern: str, *examples: str) -> str:
    if not examples:
        return f"{rule} (regex used for validation is '{pattern}')"
    shown = " or ".join(f"'{example}', " for example in examples)
    return f"{rule} (e.g. {shown}regex used for validation is '{pattern}')"


def pattern_rule(limit: int | None, rule: str, pattern: str, *examples: str) -> NameRule:
    """The rule that a name fits in `limit` bytes and matches a pattern of our own."""
    matches = re.compile(pattern).fullmatch
    mismatch = (explain_pattern(rule, pattern, *examples),)

    def check(name: str) -> Sequence[str]:
        problems = () if matches(name) else mismatch
        if limit is not None and (byte_length(name) if problems else len(name)) > limit:
            return (f"must be no more than {limit} characters", *problems)
        return problems

    return check


_dns_subdomain = pattern_rule(
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or "
    f"'.', and {_ALPHANUMERIC_ENDS}",
    _SUBDOMAIN,
    "example.com",
)
_dns_label = pattern_rule(
    63,
    "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and "
    + _ALPHANUMERIC_ENDS,
    _LABEL,
    "my-name",
    "123-abc",
)
dns_1035_label = pattern_rule(
    63,
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an "
    "alphabetic character, and end with an alphanumeric character",
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    "my-name",
    "abc-123",
)
wildcard_dns_subdomain = pattern_rule(
    253,
    "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which "
    "must consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric "
    "character",
    rf"\*\.{_SUBDOMAIN}",
    "*.example.com",
)
_label_value = pattern_rule(
    63,
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or "
    f"'.', and {_ALPHANUMERIC_ENDS}",
    f"({_QUALIFIED})?",
    "MyValue",
    "my_value",
    "12345",
)
_name_part = pattern_rule(63, _QUALIFIED_RULE, _QUALIFIED, "MyName", "my.name", "123-abc")
_config_key = pattern_rule(
    253,
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    "[-._a-zA-Z0-9]+",
    "key.name",
    "KEY_NAME",
    "key-name",
)

dns_subdomain = _remembered(_dns_subdomain)
label_value = _remembered(_label_value)


@_remembered
def dns_label(name: str) -> Sequence[str]:
    problems = _dns_label(name)
    if problems and "." in name and re.fullmatch(_SUBDOMAIN, name):
        return (*problems[:-1], "must not contain dots")
    return problems


@_remembered
def qualified_name(name: str) -> Sequence[str]:
    """A label key: a name, with or without a DNS prefix and a slash."""
    prefix, slash, name = name.rpartition("/")
    if "/" in prefix:
        rule = explain_pattern(_QUALIFIED_RULE, _QUALIFIED, "MyName", "my.name", "123-abc")
        return (
            f"a qualified name {rule} with an optional DNS subdomain prefix and '/' "
            "(e.g. 'example.com/MyName')",
        )
    of_prefix = () if not slash else dns_subdomain(prefix) if prefix else ("must be non-empty",)
    of_name = _name_part(name)
    if not of_prefix and not of_name:
        return ()
    if not name:
        of_name = ("must be non-empty", *of_name)
    return [f"prefix part {p}" for p in of_prefix] + [f"name part {p}" for p in of_name]


@_remembered
def config_key(name: str) -> Sequence[str]:
    """A key of a ConfigMap or Secret, which becomes a file's name."""
    if name in (".", ".."):
        return (f"must not be '{name}'",)
    if name.startswith(".."):
        return (*_config_key(name), "must not start with '..'")
    return _config_key(name)


def path_segment(name: str) -> Sequence[str]:
    """The least that any object's name must be: one step of a URL."""
    if name in (".", ".."):
        return (f"may not be '{name}'",)
    if "/" in name or "%" in name:
        return [f"may not contain '{mark}'" for mark in "/%" if mark in name]
    return ()


_has_port_characters = re.compile("[-a-z0-9]+").fullmatch
_has_letter = re.compile("[a-z]").search


@_remembered
def port_name(name: str) -> Sequence[str]:
    problems = []
    if byte_length(name) > 15:
        problems.append("must be no more than 15 characters")
    if not _has_port_characters(name):
        problems.append("must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)")
    if not _has_letter(name):
        problems.append("must contain at least one letter (a-z)")
    if "--" in name:
        problems.append("must not contain consecutive hyphens")
    if name.strip("-") != name:
        problems.append("must not begin or end with a hyphen")
    return problems
