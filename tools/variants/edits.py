"""The one-field changes that can be made to an object, from its type."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import orjson

from pinnace.meta.objects import Object
from pinnace.schema import facts
from pinnace.schema.model import Shape, Type

Path = tuple[str | int, ...]

_REACH = 2  # how many steps past what the seed holds are tried
_BAD_NAME = "Bad_Name!"
_TIME = "2023-02-03T04:05:06"
_NUMBERS = (0, -1, 1, 7, 70000, 2**31 - 1)
_SCALARS: dict[Shape, Sequence[Any]] = {
    Shape.STRING: ("other", "", _BAD_NAME, "example.com/other", "../up", "x" * 64, "x" * 1100),
    Shape.INT32: _NUMBERS,
    Shape.INT64: (*_NUMBERS, 2**33),
    Shape.NUMBER: (0, -1, 0.5),
    Shape.BOOLEAN: (True, False),
    Shape.BYTES: (b64encode(b"other").decode(), ""),
    Shape.TIME: (f"{_TIME}Z",),
    Shape.MICRO_TIME: (f"{_TIME}.000007Z",),
    Shape.QUANTITY: ("3", "0", "-1", "1500u", "5Ti"),
    Shape.INT_OR_STRING: (3, 0, -1, 70000, "", "other", _BAD_NAME, "0%", "50%", "200%"),
    Shape.ANY: ({"other": 1}, {}, "other"),
}
_ADDRESSES = ("192.0.2.77", "192.0.2.077", "::ffff:192.0.2.77", "2001:DB8::0:7", "2001:db8::7")
_SPECIAL_ADDRESSES = ("0.0.0.0", "127.0.0.9", "169.254.0.9", "224.0.0.9")
_RANGES = ("192.0.2.0/28", "192.0.2.7/28", "192.0.02.0/28", "2001:DB8::/64", "2001:db8::/64")
# By field name, what means something there though the type lists no choices.
_WORDS = {
    "status": ("True", "False", "Unknown"),
    "operator": ("In", "NotIn", "Exists", "DoesNotExist"),
    "reason": ("Completed", "NodeLost", "PodInitializing", "SchedulingGated"),
    "apiGroup": ("rbac.authorization.k8s.io", "*"),
    "name": ("a.b", "Upper", "7", "x" * 63, "x" * 254),
}
ODD_TEXTS = (
    " ", " padded ", "two words", "line\n", "é", "Upper", "7", "007", "-", "a-", "a_b", "a.b", "a.",
    "a..b", ".", "..", "..a", "/", "/a/", "a/b/c", "a//b", "a%2fb", "*", "*.a.example", "*/*",
    "a,b", "a:b", "a=b", "None", "null", "192.0.2.7", "::1", "kubernetes.io/a", "system:a", "v1",
    "https://127.0.0.1/a?b", "x" * 63, "x" * 253,
)  # fmt: skip
_KEYS = ("other", "example.com/other", "", _BAD_NAME, "x" * 300)
_RESOURCES = (
    "cpu", "memory", "storage", "ephemeral-storage", "hugepages-1Gi", "pods", "requests.memory",
    "count/pods", "kubernetes.io/other",
)  # fmt: skip
_METADATA = {"name", "generateName", "namespace", "labels", "annotations", "finalizers"}


class Edit(NamedTuple):
    path: Path
    change: str  # set, drop, repeat (a list's first item) or rename (a map's key)
    value: Any = None

    def __str__(self) -> str:
        shown = "" if self.value is None else orjson.dumps(self.value).decode()
        text = f"{'.'.join(map(str, self.path))} {self.change} {shown}".strip()
        return re.sub("x{20,}", lambda run: f"x*{len(run[0])}", text)

    def apply(self, original: Object) -> Object:
        """A changed copy. Whatever is missing on the way to the field is made."""
        result: Object = orjson.loads(orjson.dumps(original))
        if not self.path:
            return result
        holder: Any = result
        for step, following in zip(self.path, self.path[1:], strict=False):
            if _at(holder, step) is None:
                _put(holder, step, [] if isinstance(following, int) else {})
            holder = holder[min(step, len(holder) - 1) if isinstance(step, int) else step]
        last = self.path[-1]
        present = _at(holder, last)
        if self.change == "set":
            _put(holder, last, self.value)
        elif present is not None and self.change == "repeat":
            present += present[:1] * self.value
        elif present is not None:
            del holder[last]
            if self.change == "rename":
                holder[self.value] = present
        return result


class Mix(NamedTuple):
    """Several edits at once, for the rules that tie one field to another."""

    edits: Sequence[Edit]

    def __str__(self) -> str:
        return " & ".join(map(str, self.edits))

    def apply(self, original: Object) -> Object:
        return reduce(lambda changed, edit: edit.apply(changed), self.edits, original)


UNCHANGED = Edit((), "unchanged")


def _at(holder: Any, step: str | int) -> Any:
    if isinstance(step, int):
        return holder[step] if step < len(holder) else None
    return holder.get(step)


def _put(holder: Any, step: str | int, value: Any) -> None:
    if isinstance(step, int):
        holder[step : step + 1] = [value]
    else:
        holder[step] = value


def edits_of(
    of: Type, value: Any, path: Path = (), reach: int = _REACH, choices: Sequence[str] = ()
) -> Iterator[Edit]:
    if path and value is not None:
        yield Edit(path, "drop")
    if of.shape is Shape.STRUCT:
        yield from _struct_edits(of, value, path, reach)
    elif of.shape is Shape.LIST:
        yield from _list_edits(of, value, path, reach, choices)
    elif of.shape is Shape.MAP:
        yield from _map_edits(of, value, path, reach)
    else:
        words = _WORDS.get(str(path[-1]), ()) if of.shape is Shape.STRING and not choices else ()
        tried = (*_scalars(of, value, choices), *words)
        yield from (Edit(path, "set", each) for each in tried if each != value)


def _struct_edits(of: Type, value: Object | None, path: Path, reach: int) -> Iterator[Edit]:
    if path and value != {}:
        yield Edit(path, "set", {})
    reach -= value is None
    for name, member in of.members.items():
        held = (value or {}).get(name)
        if of.name.endswith(".ObjectMeta") and name not in _METADATA and held is None:
            continue
        if (held is not None or reach > 0) and (path or name not in ("kind", "apiVersion")):
            yield from edits_of(member.type, held, (*path, name), reach, _choices(of, name))


def _list_edits(
    of: Type, value: list[Any] | None, path: Path, reach: int, choices: Sequence[str]
) -> Iterator[Edit]:
    assert of.items
    if value:
        yield Edit(path, "set", [])
        yield Edit(path, "repeat", 1)
        yield Edit(path, "repeat", 33 if of.items.shape is Shape.STRUCT else 260)
    for index, item in enumerate(value or [None]):
        yield from edits_of(of.items, item, (*path, index), reach, choices)


def _map_edits(of: Type, value: Object | None, path: Path, reach: int) -> Iterator[Edit]:
    assert of.items
    sample = _SCALARS.get(of.items.shape, ([] if of.items.shape is Shape.LIST else {},))[0]
    for key in _KEYS + (_RESOURCES if of.items.shape is Shape.QUANTITY else ()):
        yield Edit((*path, key), "set", sample)
    for key, item in (value or {"other": None}).items():
        yield from edits_of(of.items, item, (*path, key), reach)
        if item is not None:
            yield Edit((*path, key), "rename", "renamed")


def _scalars(of: Type, value: Any, choices: Sequence[str]) -> Sequence[Any]:
    if choices:
        return (*choices, "", _BAD_NAME)
    if isinstance(value, str) and re.fullmatch(r"[0-9.]{7,15}(/[0-9]+)?", value):
        return (
            *_SCALARS[of.shape],
            *(_RANGES if "/" in value else _ADDRESSES + _SPECIAL_ADDRESSES),
        )
    return _SCALARS[of.shape]


def _choices(struct: Type, name: str) -> Sequence[str]:
    for row in facts.type_rows()[struct.name].get("fields", ()):
        if row["name"] == name:
            return tuple(row.get("enum", ()))
    embedded = (each.type for each in struct.fields if not each.name)
    return next((_choices(inner, name) for inner in embedded if name in inner.members), ())
