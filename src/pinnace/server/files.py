"""Reads the files that flags name."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pinnace.server.options.flag import OptionError, read_file

T = TypeVar("T")


def load(flag: str, path: Path, parse: Callable[[bytes], T]) -> T:
    """What `parse` makes of the file. Its ValueError stops the start."""
    try:
        return parse(read_file(flag, path))
    except ValueError as error:
        raise OptionError(f"--{flag}: cannot use {path}: {error}") from None
