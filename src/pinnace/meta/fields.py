"""A value that knows its path, and the errors that can be found there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pinnace.meta.text import show


class FieldError(NamedTuple):
    path: str
    reason: str  # the cause's type, such as FieldValueInvalid
    message: str  # without the path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


Errors = Iterable[FieldError]

_OWN_VALUE: Any = object()
_new = object.__new__


class Field:
    """`Field(pod)["spec"]["containers"]` is the value there, or None, and how it was reached.

    The path is spelt out only for an error. A field is false when its value is absent or empty.
    """

    __slots__ = ("_parent", "_step", "value")

    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self._parent: Field | None = None
        self._step: str | int | tuple[str] = path

    def __getitem__(self, name: str) -> Field:
        # Validation makes hundreds of these for a Pod, and calling __init__ would double the cost.
        child = _new(Field)
        value = self.value
        child.value = value.get(name) if value else None
        child._parent = self
        child._step = name
        return child

    def __iter__(self) -> Iterator[Field]:
        """The items of a list."""
        for index, item in enumerate(self.value or ()):
            child = _new(Field)
            child.value = item
            child._parent = self
            child._step = index
            yield child

    def __bool__(self) -> bool:
        return bool(self.value)

    def __len__(self) -> int:
        return len(self.value or ())

    def __contains__(self, name: object) -> bool:
        return self.value is not None and name in self.value

    def child(self, step: str | int | tuple[str], value: Any = None) -> Field:
        """Any value under any step: a member's name, a list index, or a map key in a tuple."""
        child = _new(Field)
        child.value = value
        child._parent = self
        child._step = step
        return child

    def at(self, index: int, name: str) -> Field:
        """A member of a list's item, for a loop over plain values that seldom needs a Field."""
        return self.child(index, self.value[index])[name]

    def key(self, key: str) -> Field:
        """A map's value, whose path ends in `[key]`."""
        return self.child((key,), self.value.get(key) if self.value else None)

    def entries(self) -> Iterator[tuple[str, Field]]:
        for key, value in (self.value or {}).items():
            yield key, self.child((key,), value)

    def holding(self, value: Any) -> Field:
        """The same path with another value."""
        twin = _new(Field)
        twin.value = value
        twin._parent = self._parent
        twin._step = self._step
        return twin

    @property
    def present(self) -> bool:
        return self.value is not None

    @property
    def text(self) -> str:
        return self.value or ""

    @property
    def number(self) -> int:
        return self.value or 0

    @property
    def path(self) -> str:
        above = self._parent.path if self._parent is not None else ""
        step = self._step
        if isinstance(step, str):
            return f"{above}.{step}" if above else step
        return f"{above}[{step if isinstance(step, int) else step[0]}]"

    def required(self, detail: str = "") -> FieldError:
        return self._error("FieldValueRequired", "Required value", detail)

    def forbidden(self, detail: str) -> FieldError:
        return self._error("FieldValueForbidden", "Forbidden", detail)

    def invalid(self, detail: str, value: Any = _OWN_VALUE) -> FieldError:
        return self._error("FieldValueInvalid", f"Invalid value: {self._show(value)}", detail)

    def wrong_type(self, detail: str, value: Any = _OWN_VALUE) -> FieldError:
        return self._error("FieldValueTypeInvalid", f"Invalid value: {self._show(value)}", detail)

    def duplicate(self, value: Any = _OWN_VALUE) -> FieldError:
        return self._error("FieldValueDuplicate", f"Duplicate value: {self._show(value)}")

    def not_found(self, value: Any = _OWN_VALUE) -> FieldError:
        return self._error("FieldValueNotFound", f"Not found: {self._show(value)}")

    def unsupported(self, supported: Iterable[Any], value: Any = _OWN_VALUE) -> FieldError:
        choices = ", ".join(map(show, supported))
        return self._error(
            "FieldValueNotSupported",
            f"Unsupported value: {self._show(value)}",
            choices and f"supported values: {choices}",
        )

    def too_long(self, limit: int) -> FieldError:
        unit = "byte" if limit == 1 else "bytes"
        return self._error("FieldValueTooLong", "Too long", f"may not be more than {limit} {unit}")

    def too_many(self, limit: int, count: int | None = None) -> FieldError:
        return self._error(
            "FieldValueTooMany",
            f"Too many: {len(self) if count is None else count}",
            f"must have at most {limit} {'item' if limit == 1 else 'items'}",
        )

    def internal(self, detail: str) -> FieldError:
        return self._error("InternalError", "Internal error", detail)

    def _show(self, value: Any) -> str:
        return show(self.value if value is _OWN_VALUE else value)

    def _error(self, reason: str, summary: str, detail: str = "") -> FieldError:
        message = f"{summary}: {detail}" if detail else summary
        return FieldError(self.path or "<nil>", reason, message)
