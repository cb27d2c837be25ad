"""fieldValidation: what becomes of unknown and duplicate fields."""

from collections.abc import Sequence

from pinnace.codec.errors import DecodeError
from pinnace.meta.text import quote
from pinnace.registry.call import Call

_MOST_REPORTED = 100


def is_lenient(call: Call) -> bool:
    return call.options.get("fieldValidation") == "Ignore"


def judge_fields(call: Call, duplicates: Sequence[str], unknown: Sequence[str]) -> None:
    """Warns of them, or under Strict raises DecodeError."""
    if not (duplicates or unknown) or is_lenient(call):
        return
    problems = [*duplicates, *(f"unknown field {quote(path)}" for path in unknown[:_MOST_REPORTED])]
    if call.options.get("fieldValidation") == "Strict":
        if duplicates and duplicates[0].startswith("line "):  # YAML's are one error between them
            joined = "\n  ".join(["yaml: unmarshal errors:", *duplicates[:_MOST_REPORTED]])
            problems[: len(duplicates)] = [joined]
        raise DecodeError(f"strict decoding error: {', '.join(problems[:_MOST_REPORTED])}")
    call.warnings += problems[:_MOST_REPORTED]
