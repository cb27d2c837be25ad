"""The JSONPath of kubectl, as far as a printer column can use it."""

import operator
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

Stage = Callable[[Any], Iterator[Any]]

MAX_RESULTS = 10_000  # at any stage: repeated unions and descents would otherwise multiply

_NAME = r"(?:\\.|[^\s.,\[\]$@{}\\])*+"
_TEXT = r"""(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
_TOKEN = re.compile(
    rf"""(?P<skip>[ @$])
    |\[\?\((?P<filter>(?:{_TEXT}|[^)"'\n])*+)\)\]
    |\[(?P<index>[^\]\n]*+)\]
    |\.\.(?P<descend>(?=\w){_NAME}|(?!\.\.))
    |\.(?P<member>{_NAME})
    |(?P<text>{_TEXT})
    |(?P<number>[+-]?[0-9][0-9.]{{0,30}})
    |(?P<word>\w{_NAME})""",
    re.VERBOSE,
)
_COMPARISON = re.compile("([^!<>=]++)([!<>=]+)(.+)")
_SLICE = re.compile("(-?[0-9]{1,18})?(:(-?[0-9]{1,18})?(?::(-?[0-9]{1,18})?)?)?")
_OPERATORS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


class NoMatch(Exception):
    """The path does not fit the shape of the value."""


class JsonPath:
    def __init__(self, text: str) -> None:
        """Raises ValueError if the text is malformed."""
        self._stages: list[Stage] = []
        position = 0
        while position < len(text) and text[position] != "}":
            token = _TOKEN.match(text, position)
            if not token or not token.lastgroup:
                odd = text[position]
                raise ValueError(f"unrecognized character in action: U+{ord(odd):04X} '{odd}'")
            self._stages += _stages(token.lastgroup, token[token.lastgroup])
            position = token.end()

    def find(self, value: Any) -> list[Any]:
        """A missing member is no error, but raises NoMatch for an index out of range."""
        values = [value]
        for stage in self._stages:
            values = list(islice(chain.from_iterable(map(stage, values)), MAX_RESULTS + 1))
            if len(values) > MAX_RESULTS:
                raise NoMatch
        return values


def _stages(sort: str, text: str) -> list[Stage]:
    if sort == "skip":
        return []
    if sort == "descend":
        return [_containers, _member(text)] if text else [_containers]
    if sort == "member":
        return [_member(text)]
    if sort in ("filter", "index"):
        return [_filter(text) if sort == "filter" else _index(text)]
    if sort == "word" and text not in ("true", "false"):
        return [_no_match]
    literal = _literal(sort, text)
    return [lambda _: iter([literal])]


def _literal(sort: str, text: str) -> Any:
    if sort == "text":
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    if sort == "number":
        return float(text) if "." in text else int(text)
    return text == "true"


def _no_match(_: Any) -> Iterator[Any]:
    raise NoMatch


def _children(value: Any) -> Iterator[Any]:
    return iter(value.values() if type(value) is dict else value if type(value) is list else ())


def _containers(value: Any) -> Iterator[Any]:
    if type(value) in (dict, list) and value:
        yield value
        for child in _children(value):
            yield from _containers(child)


def _member(text: str) -> Stage:
    if text == "*":
        return _children
    name = text.replace("\\", "")
    return lambda value: iter([value[name]] if type(value) is dict and name in value else ())


def _index(text: str) -> Stage:
    if "," in text:
        parts = [_index(part.strip(" ")) for part in text.split(",")]
        return lambda value: (found for part in parts for found in part(value))
    if re.fullmatch("'[^']*'", text):
        path = JsonPath(f".{text[1:-1]}")
        return lambda value: iter(path.find(value))
    if not (bounds := _SLICE.fullmatch(":" if text == "*" else text)):
        raise ValueError(f"invalid array index {text}")
    first, last, step = (int(bound) if bound else None for bound in bounds.group(1, 3, 4))

    def select(items: Any) -> Iterator[Any]:
        if items is None:
            return iter(())
        if type(items) is not list or (step is not None and step <= 0):
            raise NoMatch
        start = first + len(items) if first and first < 0 else first or 0
        end = len(items) if last is None else last + len(items) if last < 0 else last
        end = end if bounds[2] else start + 1
        if start != end and not 0 <= start < end <= len(items):
            raise NoMatch
        return iter(items[start:end:step])

    return select


def _filter(text: str) -> Stage:
    parts = _COMPARISON.fullmatch(text)
    left, right = JsonPath(parts[1] if parts else text), JsonPath(parts[3] if parts else "")

    def passes(item: Any) -> bool:
        ours = left.find(item)
        if not parts or not ours or not (theirs := right.find(item)):
            return bool(ours and not parts)
        kinds = {type(value) for value in (*ours, *theirs)}
        ordered = {str, int, float} | ({bool} if parts[2] in ("==", "!=") else set())
        if (
            len(ours + theirs) > 2
            or len(kinds) > 1
            or kinds - ordered
            or parts[2] not in _OPERATORS
        ):
            raise NoMatch
        return bool(_OPERATORS[parts[2]](ours[0], theirs[0]))

    def select(items: Any) -> Iterator[Any]:
        if type(items) is not list:
            raise NoMatch
        return filter(passes, items)

    return select
