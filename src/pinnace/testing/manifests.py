"""Reads objects from dicts, YAML text, files and folders."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object, dig

Source: TypeAlias = "Mapping[str, Any] | str | os.PathLike[str] | Iterable[Source]"

_SUFFIXES = (".yaml", ".yml", ".json")


def objects_in(source: Source) -> Iterator[tuple[Object, str]]:
    """Each object, and where it came from."""
    __tracebackhide__ = True
    if isinstance(source, Mapping):
        yield from _checked(dict(source), "a dict")
    elif isinstance(source, str) and ("\n" in source or source.startswith("{") or ": " in source):
        yield from _parsed(textwrap.dedent(source).encode(), "the YAML text")
    elif isinstance(source, str | os.PathLike):
        for path in _files(Path(source)):
            yield from _parsed(path.read_bytes(), str(path))
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        for each in source:
            yield from objects_in(each)
    else:
        raise TypeError(f"cannot apply a {type(source).__name__}: give a dict, YAML or a path")


def _files(path: Path) -> list[Path]:
    __tracebackhide__ = True
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path.absolute()}")
    if not path.is_dir():
        return [path]
    found = [f for f in path.rglob("*") if f.suffix in _SUFFIXES and f.stem != "kustomization"]
    if not found:
        raise FileNotFoundError(f"there is no YAML or JSON file in {path.absolute()}")
    return sorted(filter(Path.is_file, found))


def _parsed(data: bytes, origin: str) -> Iterator[tuple[Object, str]]:
    __tracebackhide__ = True
    try:
        documents = yaml.parse_all(data)
    except DecodeError as error:
        raise ValueError(f"{origin}: {error}") from None
    for document in documents:
        yield from _checked(document, origin)


def _checked(value: Any, origin: str) -> Iterator[tuple[Object, str]]:
    __tracebackhide__ = True
    if missing := [key for key in ("apiVersion", "kind") if not isinstance(dig(value, key), str)]:
        raise ValueError(f"{origin} holds an object with no {' and no '.join(missing)}")
    if value["kind"].endswith("List") and "items" in value:
        typed = {"apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
        for item in value["items"] or ():
            yield from _checked(typed | item if typed["kind"] else item, origin)
    elif dig(value, "metadata", "name") or dig(value, "metadata", "generateName"):
        yield value, origin
    else:
        raise ValueError(f"{origin} holds a {value['kind']} with no metadata.name")
