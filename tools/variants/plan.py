"""The requests that are made of one seed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pinnace.schema import facts
from pinnace.schema.model import Shape, Type
from tools.variants.edits import UNCHANGED, Edit, Mix, Path, edits_of
from tools.variants.seed import Seed

BEFORE_IT_EXISTS = ("create", "create by update")
# What a write to the whole object, or to a part of it, may have to leave alone.
_ELSEWHERE = (
    Edit(("metadata", "resourceVersion"), "drop"),
    Edit(("metadata", "labels", "other"), "set", "other"),
    Edit(("metadata", "annotations", "other"), "set", "other"),
    Edit(("metadata", "finalizers", 0), "set", "example.com/other"),
    Edit(("spec",), "drop"),
    Edit(("status",), "drop"),
)


class Variant(NamedTuple):
    verb: str  # create, update, apply, select, table, delete ... or a subresource
    edit: Edit | Mix

    def __str__(self) -> str:
        return f"{self.verb}: {self.edit}"


def variants_of(seed: Seed) -> list[Variant]:
    """Creates come first: they are tried before the seed exists."""
    of, resource = facts.type_of(seed.api_version, seed.kind), seed.resource
    whole = seed.object | ({"status": seed.status} if seed.status else {}) | seed.pending
    edits = [
        edit
        for edit in edits_of(of, whole)
        if (not seed.only or _within(edit.path, seed.only)) and not _within(edit.path, seed.skip)
    ]
    has_status = resource is not None and "status" in resource.subresources
    rest = [edit for edit in edits if not (has_status and edit.path[0] == "status")]
    by_verb = {"create": rest + [Edit(("status",), "set", seed.status)] * bool(seed.status)}
    if resource and "update" in resource.verbs:
        by_verb |= {"create by update": [], "update": [*rest, *_ELSEWHERE]}
        for name, under in {**({"status": "status"} if has_status else {}), **seed.facets}.items():
            by_verb[name] = [*(edit for edit in edits if _within(edit.path, [under])), *_ELSEWHERE]
        selections = [] if seed.only else [Edit(path, "matches") for path in _selectors(of)]
        by_verb |= {"apply": [], "table": [], "select": selections, "delete": []}
    found = (Variant(verb, edit) for verb, each in by_verb.items() for edit in (UNCHANGED, *each))
    distinct = {str(variant): variant for variant in found}
    return [variant for name, variant in distinct.items() if name not in seed.unlike]


def _selectors(of: Type, path: Path = ()) -> Iterator[Path]:
    """Every field that is near enough to the top that a field selector might know it."""
    for name, member in of.members.items():
        if member.type.shape is Shape.STRUCT and not path:
            yield from _selectors(member.type, (name,))
        if member.type.shape not in (Shape.LIST, Shape.MAP):
            yield (*path, name)


def _within(path: Path, patterns: Sequence[str]) -> bool:
    return any(
        len(steps) <= len(path)
        and all(a in ("*", str(b)) for a, b in zip(steps, path, strict=False))
        for steps in (pattern.split(".") for pattern in patterns)
    )
