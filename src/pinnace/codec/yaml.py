"""YAML to JSON values and back, by Go's rules. PyYAML is imported only when it is needed."""

from typing import Any


def parse(data: bytes, duplicates: list[str] | None = None) -> Any:
    """The first document, with sorted keys; None if there is none. Raises DecodeError.

    Appends a line such as `line 4: key "a" already set in map` for each repeated key.
    """
    from pinnace.codec.yaml_reader import documents

    return next(documents(data, [] if duplicates is None else duplicates), None)


def parse_all(data: bytes) -> list[Any]:
    """Every document that is not empty."""
    from pinnace.codec.yaml_reader import documents

    return [value for value in documents(data, []) if value is not None]


def dump(value: Any) -> bytes:
    from pinnace.codec.yaml_writer import write

    return write(value)
