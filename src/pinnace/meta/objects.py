"""An API object is a plain dict of JSON values."""

import os
from typing import Any

Object = dict[str, Any]

_UUID_VARIANT = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))
_random_numbers: list[str] = []


def dig(value: Any, *path: str) -> Any:
    """The value at a path of member names, or None where any step is missing."""
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def carry(target: Object, source: Object | None, *names: str) -> None:
    """Makes these members of the target what they are in the source, absent ones included."""
    for name in names:
        if source is not None and name in source:
            target[name] = source[name]
        else:
            target.pop(name, None)


def key_of(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def split_api_version(api_version: str) -> tuple[str, str]:
    """Group and version: "apps/v1" is ("apps", "v1"), and "v1" is ("", "v1")."""
    group, _, version = api_version.rpartition("/")
    return group, version


def join_api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def qualified(name: str, group: str) -> str:
    """A resource or kind as messages name it: "pods", "deployments.apps"."""
    return f"{name}.{group}" if group else name


def condition(obj: Object, kind: str) -> Object | None:
    """The status condition of this type."""
    return next((c for c in dig(obj, "status", "conditions") or () if c["type"] == kind), None)


def new_uid() -> str:
    """A random (version 4) UUID, at a quarter of the cost of `uuid.uuid4`."""
    try:
        x = _random_numbers.pop()
    except IndexError:
        # Many at once: each system call lets another thread take the interpreter's lock.
        x, *more = os.urandom(4096).hex(" ", 16).split()
        _random_numbers.extend(more)
    return f"{x[:8]}-{x[8:12]}-4{x[13:16]}-{_UUID_VARIANT[x[16]]}{x[17:20]}-{x[20:]}"
