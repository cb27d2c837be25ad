"""Semantic versions."""

import re
from dataclasses import dataclass
from operator import attrgetter

from pinnace.cel.functions import method, orderings, parsers, sign_of
from pinnace.cel.types import BOOL, INT, SEMVER
from pinnace.cel.values import MAX_UINT, Value
from pinnace.meta.text import quote

MAX_LENGTH = 1024  # comparing two versions costs one unit
_IDENTIFIER = re.compile(r"[0-9A-Za-z-]+").fullmatch
_DIGITS = re.compile(r"[0-9]+").fullmatch


@dataclass(frozen=True, slots=True, order=True)
class Version(Value):
    TYPE = SEMVER
    major: int
    minor: int
    patch: int
    is_release: bool
    prerelease: tuple[tuple[bool, int | str], ...]  # numbers come before words


def _number(text: str, part: str) -> int:
    if not _DIGITS(text) or int(text) > MAX_UINT:
        raise ValueError(f"Invalid character(s) found in {part} number {quote(text)}")
    if text != str(int(text)):
        raise ValueError(f"{part.title()} number must not contain leading zeroes {quote(text)}")
    return int(text)


def _identifiers(text: str, part: str) -> list[str]:
    for identifier in (found := text.split(".")):
        if not _IDENTIFIER(identifier):
            raise ValueError(f"Invalid character(s) found in {part} {quote(identifier)}")
    return found


def _normalized(text: str) -> str:
    parts = [re.sub(r"^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
    if len(parts) < 3 and ("+" in parts[-1] or "-" in parts[-1]):
        raise ValueError("short version cannot contain PreRelease/Build meta data")
    return ".".join([*parts, "0", "0"][:3])


def parse_version(text: str, normalize: bool = False) -> Version:
    """Raises ValueError."""
    if not 0 < len(text) <= MAX_LENGTH:
        raise ValueError(f"Version string {'too long' if text else 'empty'}")
    parts = (_normalized(text) if normalize else text).split(".", 2)
    if len(parts) < 3:
        raise ValueError("No Major.Minor.Patch elements found")
    rest, has_build, build = parts[2].partition("+")
    parts[2], has_prerelease, prerelease = rest.partition("-")
    major, minor, patch = map(_number, parts, ("major", "minor", "patch"))
    if has_build:
        _identifiers(build, "build meta data")
    order = tuple(
        (False, _number(word, "prerelease")) if _DIGITS(word) else (True, word)
        for word in (_identifiers(prerelease, "prerelease") if has_prerelease else ())
    )
    return Version(major, minor, patch, not has_prerelease, order)


OVERLOADS = [
    *parsers("semver", "isSemver", SEMVER, parse_version),
    *parsers("semver", "isSemver", SEMVER, parse_version, BOOL),
    *orderings(SEMVER, sign_of),
    *(method(part, [SEMVER], INT, attrgetter(part)) for part in ("major", "minor", "patch")),
]
