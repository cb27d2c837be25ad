"""JSON patch (RFC 6902), with the liberties that Kubernetes clients have come to rely on.

A negative index counts from the end, and a member that is absent reads as null: `replace` may
add it, and `test` finds it equal to null.
"""

import re
from typing import Any

import orjson

from pinnace.meta.errors import too_large
from pinnace.meta.objects import Object
from pinnace.patch.wording import not_decodable, unprocessable

MAX_OPERATIONS = 10_000
MAX_COPIED_BYTES = 3 * 1024 * 1024

_INDEX = re.compile(r"[+-]?[0-9]{1,18}")


class PatchFailed(Exception):
    """An operation that does not apply."""


def json_patch(doc: Object, operations: Any, explain: bool = False) -> Any:
    """With `explain`, a failure is a PatchFailed that gives its cause instead of a bare 422."""
    operations = [] if operations is None else operations
    if type(operations) is not list:
        raise not_decodable(operations, "[]handlers.jsonPatchOp", "error decoding patch: ")
    for operation in operations:
        if type(operation) is not dict:
            raise not_decodable(operation, "handlers.jsonPatchOp", "error decoding patch: ")
        for name in ("op", "path", "from"):
            if type(operation.get(name)) not in (str, type(None)):
                raise not_decodable(operation[name], "string", "error decoding patch: ")
    if len(operations) > MAX_OPERATIONS:
        limit = f"maximum operations in a JSON patch is {MAX_OPERATIONS}, got {len(operations)}"
        raise too_large(f"The allowed {limit}")
    draft = _Draft(doc)
    try:
        for operation in operations:
            draft.perform(operation)
        _encode(draft.root)  # moves and copies can nest a document deeper than any patch is
    except PatchFailed:
        if explain:
            raise
        raise unprocessable() from None
    return draft.root


class _Draft:
    """A document under change. A container is copied the first time that it is entered."""

    def __init__(self, doc: Object) -> None:
        self.root: Any = doc
        self._own: dict[int, Any] = {}
        self._copied = 0

    def perform(self, operation: dict[str, Any]) -> None:
        name, value = operation.get("op"), operation.get("value")
        path = _pointer(operation, "path")
        if name == "add":
            _add(*self._locate(name, path), value)
        elif name == "remove":
            _take(*self._locate(name, path))
        elif name == "replace" and path:
            parent, key = self._locate(name, path)
            parent[_index(key, len(parent)) if type(parent) is list else key] = value
        elif name == "replace":
            if type(value) in (dict, list):
                self.root = value
        elif name == "move":
            value = _take(*self._locate(name, _pointer(operation, "from")))
            _add(*self._locate(name, path), value)
        elif name == "copy":
            value = self._copy(_get(*self._locate(name, _pointer(operation, "from"))))
            _add(*self._locate(name, path), value)
        elif name == "test":
            if not _same(_get(*self._locate(name, path)) if path else self.root, value):
                raise PatchFailed(f"testing value {path} failed: test failed")
        else:
            raise PatchFailed(f"Unexpected kind: {name or 'unknown'}")

    def _locate(self, name: str, path: str) -> tuple[Any, str]:
        """The container that a pointer ends in, and its last token."""
        missing = f'{name} operation does not apply: doc is missing path: "{path}": missing value'
        tokens = [token.replace("~1", "/").replace("~0", "~") for token in path.split("/")[1:]]
        if not tokens:
            raise PatchFailed(missing)
        parent = self.root = self._writable(self.root)
        for token in tokens[:-1]:
            child = _get(parent, token)
            if type(child) not in (dict, list):
                raise PatchFailed(missing)
            child = self._writable(child)
            parent[int(token) if type(parent) is list else token] = child
            parent = child
        return parent, tokens[-1]

    def _writable(self, container: Any) -> Any:
        if id(container) not in self._own:
            container = container.copy()
            self._own[id(container)] = container
        return container

    def _copy(self, value: Any) -> Any:
        encoded = _encode(value)
        self._copied += len(encoded)
        if self._copied > MAX_COPIED_BYTES:
            raise PatchFailed(
                "Unable to complete the copy, the accumulated size increase of copy is"
                f" {self._copied}, exceeding the limit {MAX_COPIED_BYTES}"
            )
        return orjson.loads(encoded)


def _encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise PatchFailed("the patched document is nested too deeply") from None


def _pointer(operation: dict[str, Any], name: str) -> str:
    pointer: str | None = operation.get(name)
    if pointer is None:
        raise PatchFailed(f"operation missing {name} field: missing value")
    return pointer


def _index(token: str, size: int) -> int:
    if not _INDEX.fullmatch(token) or not -size <= int(token) < size:
        raise PatchFailed(f"Unable to access invalid index: {token}: invalid index referenced")
    return int(token) % size


def _get(parent: Any, token: str) -> Any:
    return parent[_index(token, len(parent))] if type(parent) is list else parent.get(token)


def _add(parent: Any, token: str, value: Any) -> None:
    if type(parent) is list:
        parent.insert(len(parent) if token == "-" else _index(token, len(parent) + 1), value)
    else:
        parent[token] = value


def _take(parent: Any, token: str) -> Any:
    if type(parent) is list:
        return parent.pop(_index(token, len(parent)))
    if token not in parent:
        raise PatchFailed(f"Unable to remove nonexistent key: {token}: missing value")
    return parent.pop(token)


def _same(left: Any, right: Any) -> bool:
    """Equality of JSON, in which true is not 1."""
    if left != right:
        return False
    order = orjson.OPT_SORT_KEYS
    return orjson.dumps(left, option=order) == orjson.dumps(right, option=order)
