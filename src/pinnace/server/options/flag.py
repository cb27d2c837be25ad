"""How a flag is declared: `secure_port: int = flag(6443, "...")` is --secure-port."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pinnace.meta.clock import parse_duration

T = TypeVar("T")

Seconds = float  # written as a Go duration, such as 1m30s
Words = tuple[str, ...]  # the flag may be repeated, and each value is split at commas
Pairs = dict[str, str]  # likewise, of key=value


class OptionError(Exception):
    """The server cannot start. The message is one line: the cause and, where it helps, the fix."""


def parse_bool(text: str) -> bool:
    if text not in ("1", "t", "T", "true", "TRUE", "True"):
        if text not in ("0", "f", "F", "false", "FALSE", "False"):
            raise ValueError("expected true or false")
        return False
    return True


def choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return text

    return parse


def parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ValueError("expected a whole number, 0 or more")
    return int(text)


def parse_seconds(text: str) -> Seconds:
    if (seconds := parse_duration(text)) < 0:
        raise ValueError("a duration cannot be negative")
    return seconds


def _parse_words(text: str) -> Words:
    return tuple(word.strip() for word in text.split(",") if word.strip())


def _parse_pairs(text: str) -> Pairs:
    pairs = (word.partition("=") for word in _parse_words(text))
    return {key.strip(): value.strip() for key, _, value in pairs}


_BY_ANNOTATION: dict[Any, tuple[str, Callable[[str], Any]]] = {
    bool: ("", parse_bool),
    bool | None: ("", parse_bool),
    str: ("TEXT", str),
    int: ("NUMBER", parse_count),
    Seconds: ("DURATION", parse_seconds),
    Path | None: ("PATH", lambda text: Path(text) if text else None),
    Words: ("LIST", _parse_words),
    Pairs: ("KEY=VALUE,...", _parse_pairs),
}


class Flag:
    def __init__(
        self, default: Any, about: str, parse: Callable[[str], Any] | None, placeholder: str
    ) -> None:
        self.default = default
        self.about = about
        self._parse = parse
        self.placeholder = placeholder  # empty for a boolean, which needs no value

    def __set_name__(self, group: type, attribute: str) -> None:
        self.attribute = attribute
        self.name = attribute.replace("_", "-")
        if self._parse:
            self.parse = self._parse
        else:
            self.placeholder, self.parse = _BY_ANNOTATION[group.__annotations__[attribute]]

    def __get__(self, options: object, group: type) -> Any:
        return self.default


def flag(
    default: T, about: str, parse: Callable[[str], Any] | None = None, placeholder: str = "TEXT"
) -> T:
    """`parse` is for a type that the annotation does not settle. Tuples and dicts add up."""
    declared: Any = Flag(default, about, parse, placeholder)
    typed: T = declared
    return typed


def read_file(name: str, path: Path) -> bytes:
    """The file that a flag names."""
    try:
        return path.read_bytes()
    except OSError as error:
        fix = "let this user read it" if isinstance(error, PermissionError) else "correct the path"
        raise OptionError(
            f"--{name}: cannot read {path.absolute()}: {error.strerror}; {fix}"
        ) from None
