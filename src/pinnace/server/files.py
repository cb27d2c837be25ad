"""Reads the files that flags name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pinnace.codec.errors import DecodeError
from pinnace.meta.clock import parse_duration
from pinnace.meta.objects import Object
from pinnace.server.options.flag import OptionError, read_file

T = TypeVar("T")

_CONFIG_VERSIONS = (
    *(f"apiserver.config.k8s.io/{version}" for version in ("v1", "v1beta1", "v1alpha1")),
    "apiserver.k8s.io/v1alpha1",
)
_TYPE_NAMES = {str: "a string", bool: "true or false", list: "a list"}


def load(flag: str, path: Path, parse: Callable[[bytes], T]) -> T:
    """What `parse` makes of the file. Its ValueError stops the start."""
    try:
        return parse(read_file(flag, path))
    except ValueError as error:
        raise OptionError(f"--{flag}: cannot use {path}: {error}".partition("\n")[0]) from None


def parse_mapping(data: bytes) -> Object:
    """Of YAML or JSON. Raises ValueError."""
    from pinnace.codec import yaml

    repeated: list[str] = []
    try:
        document = yaml.parse(data, repeated)
    except DecodeError as error:
        raise ValueError(str(error)) from None
    if repeated:
        raise ValueError(f"a key is given twice: {repeated[0]}")
    if not isinstance(document, dict):
        raise ValueError("it must hold a mapping")
    return document


def read_document(data: bytes, kind: str, *members: str) -> Section:
    """One of the server's configuration files. Raises ValueError."""
    document = parse_mapping(data)
    if document.get("kind") != kind or document.get("apiVersion") not in _CONFIG_VERSIONS:
        raise ValueError(f"it must have kind {kind} and apiVersion {_CONFIG_VERSIONS[0]}")
    return Section(document, "", "kind", "apiVersion", *members)


class Section:
    """A mapping in a configuration file. Whatever is amiss raises a ValueError with its path.

    An unknown member is refused, since a misspelt rule would otherwise be no rule at all.
    """

    def __init__(self, value: Any, path: str, *members: str) -> None:
        if not isinstance(value, dict | None):
            raise ValueError(f"{path}: must be a mapping")
        self.value: Object = {key: each for key, each in (value or {}).items() if each is not None}
        self._prefix = path and f"{path}."
        for name in self.value.keys() - members:
            raise self.error(name, "unknown field")

    def __contains__(self, name: str) -> bool:
        return name in self.value

    def error(self, name: str, why: str) -> ValueError:
        return ValueError(f"{self._prefix}{name}: {why}")

    def text(self, name: str, required: bool = False) -> str:
        text = self._typed(name, "")
        if required and not text:
            raise self.error(name, "is required")
        return text

    def choice(self, name: str, *choices: str) -> str:
        if self.text(name) not in choices:
            raise self.error(name, f"must be {' or '.join(filter(None, choices))}")
        return self.text(name)

    def switch(self, name: str, default: bool = False) -> bool:
        return self._typed(name, default)

    def seconds(self, name: str, default: float = 0) -> float:
        text = self.text(name) or "0"
        try:
            seconds = parse_duration(text) or default
        except ValueError as error:
            raise self.error(name, str(error)) from None
        if seconds <= 0:
            raise self.error(name, "must be a duration above 0s")
        return seconds

    def texts(self, name: str) -> list[str]:
        listed: list[str] = self._typed(name, [])
        if not all(each and isinstance(each, str) for each in listed):
            raise self.error(name, "must list strings that are not empty")
        return listed

    def section(self, name: str, *members: str) -> Section:
        return Section(self.value.get(name), self._prefix + name, *members)

    def sections(self, name: str, *members: str) -> list[Section]:
        listed: list[object] = self._typed(name, [])
        return [
            Section(each, f"{self._prefix}{name}[{index}]", *members)
            for index, each in enumerate(listed)
        ]

    def _typed(self, name: str, default: T) -> T:
        value = self.value.get(name, default)
        if not isinstance(value, type(default)):
            raise self.error(name, f"must be {_TYPE_NAMES[type(default)]}")
        return value
