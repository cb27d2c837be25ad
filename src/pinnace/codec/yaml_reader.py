"""Builds JSON values from libyaml's events, within a budget for aliases and depth."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
import yaml
from yaml._yaml import CParser

from pinnace.codec import json, yaml_scalars
from pinnace.codec.errors import DecodeError

MOST_ALIASED_BYTES = 16 << 20
# Of all nodes, aliases may make 99% in a small document, falling to 10% in a huge one.
_SMALL, _HUGE = 400_000, 4_000_000
_MERGE_TAGS = (None, "tag:yaml.org,2002:merge")


class _Anchored(NamedTuple):
    value: Any
    nodes: int


def documents(data: bytes, duplicates: list[str]) -> Iterator[Any]:
    parser = CParser(data)
    try:
        parser.get_event()
        while type(parser.get_event()) is yaml.DocumentStartEvent:
            reader = _Reader(parser, duplicates)
            value = reader.node(parser.get_event(), 0)
            parser.get_event()
            if reader.aliased_nodes:
                json.check_depth(value)
            yield value
    except yaml.MarkedYAMLError as error:
        raise DecodeError(f"yaml: {_line(error)}{error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise DecodeError(f"yaml: {error.reason}") from None
    except UnicodeDecodeError:  # in a tag's %-escapes
        raise DecodeError("yaml: invalid UTF-8 in a tag") from None


def _line(error: yaml.MarkedYAMLError) -> str:
    """Go counts from one for the scanner's errors, and from zero for the parser's."""
    line = error.problem_mark.line if error.problem_mark else 0
    if line and isinstance(error, yaml.scanner.ScannerError):
        line += 1
    return f"line {line}: " if line else ""


class _Reader:
    """Of one document."""

    def __init__(self, parser: CParser, duplicates: list[str]) -> None:
        self._next: Any = parser.get_event
        self._duplicates = duplicates
        self._anchors: dict[str, _Anchored | None] = {}  # None while it is being read
        self._nodes = self.aliased_nodes = self._aliased_bytes = 0

    def node(self, event: Any, depth: int) -> Any:
        self._nodes += 1
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._expand(event.anchor)
        anchor, before = event.anchor, self._nodes
        if anchor:
            self._anchors[anchor] = None
        if kind is yaml.ScalarEvent:
            value = event.value
            if event.tag:
                value = yaml_scalars.tagged(event.tag, value)
            elif not event.style:
                value = yaml_scalars.plain(value)
            if type(value) in (int, float):
                value = yaml_scalars.as_json(value)
        elif depth >= json.MAX_DEPTH:
            raise DecodeError(f"yaml: exceeded max depth of {json.MAX_DEPTH}")
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self.node(item, depth + 1))
        if anchor:
            self._anchors[anchor] = _Anchored(value, self._nodes - before + 1)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(key_event := self._next()) is not yaml.MappingEndEvent:
            key = self.node(key_event, depth)
            event = self._next()
            value = self.node(event, depth)
            if key == "<<" and _is_merge(key_event):
                pairs = _merged(value)
            else:
                pairs = [(key if type(key) is str else yaml_scalars.as_key(key), value)]
            for key, value in pairs:
                if key in mapping:
                    line, quoted = event.start_mark.line + 1, orjson.dumps(key).decode()
                    self._duplicates.append(f"line {line}: key {quoted} already set in map")
                mapping[key] = value
        return dict(sorted(mapping.items()))

    def _expand(self, name: str) -> Any:
        if name not in self._anchors:
            raise DecodeError(f"yaml: unknown anchor '{name}' referenced")
        anchored = self._anchors[name]
        if anchored is None:
            raise DecodeError(f"yaml: anchor '{name}' value contains itself")
        try:
            text = orjson.dumps(anchored.value)
        except orjson.JSONEncodeError:
            raise DecodeError(f"yaml: exceeded max depth of {json.MAX_DEPTH}") from None
        self._nodes += anchored.nodes
        self.aliased_nodes += anchored.nodes
        self._aliased_bytes += len(text)
        share = 0.99 - 0.89 * min(max(self._nodes - _SMALL, 0) / (_HUGE - _SMALL), 1)
        too_many = self._nodes > 1000 and self.aliased_nodes > share * self._nodes
        if too_many or self._aliased_bytes > MOST_ALIASED_BYTES:
            raise DecodeError("yaml: document contains excessive aliasing")
        return orjson.loads(text)


def _is_merge(key: Any) -> bool:
    return type(key) is yaml.ScalarEvent and key.tag in _MERGE_TAGS and not key.style


def _merged(value: Any) -> list[tuple[str, Any]]:
    """The pairs that `<<` brings. Of several mappings the first wins, so it comes last."""
    sources = value if type(value) is list else [value]
    if any(type(source) is not dict for source in sources):
        raise DecodeError("yaml: map merge requires map or sequence of maps as the value")
    return [pair for source in reversed(sources) for pair in source.items()]
