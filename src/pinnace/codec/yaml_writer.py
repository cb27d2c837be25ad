"""Writes JSON values as the YAML that Go would, through libyaml's emitter."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml
from yaml._yaml import CEmitter

from pinnace.codec import json, yaml_scalars

# Text that some other YAML reader would take for a date, a base-60 number or a merge.
_AMBIGUOUS = re.compile(
    r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ][0-9]{1,2}:[0-9]{1,2}:[0-9.]+(?:Z|[-+][0-9:]+)?)?"
    r"|[-+]?[0-9][0-9_]*+(?::[0-5]?[0-9])+(?:\.[0-9_]*)?|<<"
).fullmatch


def write(value: Any) -> bytes:
    out = io.BytesIO()
    emitter = CEmitter(out, allow_unicode=True, encoding="utf-8")
    emitter.emit(yaml.StreamStartEvent(encoding="utf-8"))
    emitter.emit(yaml.DocumentStartEvent(explicit=False))
    for event in _events(value):
        emitter.emit(event)
    emitter.emit(yaml.DocumentEndEvent(explicit=False))
    return out.getvalue()


def _events(value: Any) -> Iterator[yaml.Event]:
    if type(value) is dict:
        yield yaml.MappingStartEvent(None, None, True)
        for key in sorted(value, key=_natural):
            yield _string(key)
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif type(value) is list:
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif type(value) is str:
        yield _string(value)
    else:
        yield yaml.ScalarEvent(None, None, (True, True), json.dump(value).decode())


def _string(text: str) -> yaml.Event:
    style = None
    if "\n" in text:
        style = "|"
    elif type(yaml_scalars.plain(text)) is not str or _AMBIGUOUS(text):
        style = '"'
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _natural(key: str) -> tuple[list[tuple[bool, int, int, str]], str]:
    """Go sorts other characters before letters, and runs of digits by their value."""
    return _ranks(key[:256]), key


@lru_cache(maxsize=1024)
def _ranks(key: str) -> list[tuple[bool, int, int, str]]:
    return [
        (other.isalpha(), int(digits or 0), len(digits), other)
        for digits, other in re.findall(r"([0-9]+)|(.)", key, re.DOTALL)
    ]
