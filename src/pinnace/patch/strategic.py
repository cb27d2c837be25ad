"""Strategic merge patch: a merge patch in which a type's lists merge by key, plus directives."""

from collections import deque
from typing import Any

from pinnace.meta.errors import bad_request, unexplained
from pinnace.meta.objects import Object
from pinnace.patch.merge import without_nulls
from pinnace.patch.wording import go_type, go_value, not_decodable, unprocessable
from pinnace.schema.model import Member, Shape, Type

_PATCH = "$patch"
_RETAIN = "$retainKeys"
_ORDER = "$setElementOrder"
_DELETE = "$deleteFromPrimitiveList"


def strategic_merge_patch(type_: Type, doc: Object, patch: Any) -> Object:
    if patch is not None and type(patch) is not dict:
        raise not_decodable(patch, "map[string]interface {}")
    return _merge_object(type_, doc, patch or {})


def _merge_object(type_: Type, original: Object, patch: Object) -> Object:
    if _PATCH in patch:
        if patch[_PATCH] == "replace":
            return {key: value for key, value in patch.items() if key != _PATCH}
        if patch[_PATCH] == "delete":
            return {}
        raise _unknown_directive(patch)
    merged = _retained(original, patch) if _RETAIN in patch else original.copy()
    ordered = {_set_order(type_, merged, patch, key) for key in patch if key.startswith(_ORDER)}
    for key, value in patch.items():
        if key in ordered or key == _RETAIN or key.startswith(_ORDER):
            continue
        deleting = key.startswith(_DELETE)
        if deleting:
            key = _target(key, _DELETE, "primitive list")
        current = merged.get(key)
        if value is None:
            merged.pop(key, None)
        elif type(current) is not type(value):
            if deleting:
                continue
            if _is_directive(value):
                merged.pop(key, None)
            else:
                merged[key] = _without_directives(without_nulls(value))
        elif type(value) is dict:
            member = _member(type_, key)
            whole = "replace" in member.patch_strategies
            merged[key] = value if whole else _merge_object(member.type, merged[key], value)
        elif type(value) is list:
            merged[key] = _merge_list(_member(type_, key), merged[key], value, deleting)[0]
        else:
            merged[key] = value
    return merged


def _member(type_: Type, key: str) -> Member:
    if member := type_.members.get(key):
        return member
    if type_.shape is Shape.MAP:
        raise unexplained("merging an object in json but data type is not struct, instead is: map")
    name = type_.name.rpartition(".")[2]
    raise unexplained(f'unable to find api field in struct {name} for the json field "{key}"')


def _target(key: str, directive: str, what: str) -> str:
    prefix, slash, name = key.partition("/")
    if prefix != directive or not slash:
        raise bad_request(f"invalid patch format of {what}")
    return name


def _is_directive(value: Any) -> bool:
    return type(value) is dict and _PATCH in value


def _without_directives(value: Any) -> Any:
    if type(value) is dict:
        return {k: _without_directives(v) for k, v in value.items() if not _is_directive(v)}
    if type(value) is list:
        return [_without_directives(item) for item in value if not _is_directive(item)]
    return value


def _unknown_directive(patch: Object) -> Exception:
    return unexplained(f"unknown patch type: {go_value(patch[_PATCH])} in map: {go_value(patch)}")


def _retained(original: Object, patch: Object) -> Object:
    listed = patch[_RETAIN]
    names = {name for name in listed if type(name) is str} if type(listed) is list else None
    if names is None or any(
        value is not None and key not in names and not key.startswith((_RETAIN, _ORDER, _DELETE))
        for key, value in patch.items()
    ):
        raise bad_request("invalid patch format of retainKeys")
    return {key: value for key, value in original.items() if key in names}


def _set_order(type_: Type, merged: Object, patch: Object, directive: str) -> str:
    """Merges and orders the list that a $setElementOrder names, and returns its name."""
    order = _as_list(patch[directive])
    name = _target(directive, _ORDER, "setElementOrder list")
    original, changes = _as_list(merged.get(name, [])), _as_list(patch.get(name, []))
    member = _member(type_, name)
    _check_order(changes, order, member.merge_key)
    if name in merged and name in patch:
        items, known = _merge_list(member, original, changes, deleting=False)
    elif name in merged or name in patch:
        items, known = original or _without_directives(changes), original
    else:
        return name
    _holds_objects(original, changes)
    merged[name] = _arranged(items, order, known, member.merge_key)
    return name


def _as_list(value: Any) -> list[Any]:
    if type(value) is not list:
        raise unexplained(f"expected a {go_type([])}, but received a {go_type(value)}")
    return value


def _check_order(changes: list[Any], order: list[Any], key: str) -> None:
    remaining = (_identity(item, key) for item in order)
    if order and not all(_identity(c, key) in remaining for c in changes if not _is_directive(c)):
        raise unexplained(
            f"The order in patch list:\n{go_value(changes)}\n"
            f" doesn't match {_ORDER} list:\n{go_value(order)}\n"
        )


def _merge_list(
    member: Member, original: list[Any], patch: list[Any], deleting: bool
) -> tuple[list[Any], list[Any]]:
    """The merged list, and the items whose place a $setElementOrder takes as already known."""
    if not (deleting or "merge" in member.patch_strategies):
        return patch, original
    if not (original or patch):
        return original, original
    key = member.merge_key
    if not _holds_objects(original, patch):
        if deleting:
            unwanted = set(patch)
            return [item for item in original if item not in unwanted], original
        return _arranged(list(dict.fromkeys(original + patch)), patch, original, key), original
    if not key or member.type.items is None:
        raise unexplained("cannot merge lists without merge key for struct")

    changes = [item for item in patch if _PATCH not in item]
    deleted, replacing = _directives(patch, key)
    if replacing:
        return _arranged(changes, [], changes, key), original
    kept = [item for item in original if _identity(item, key) not in deleted]
    items, places = kept.copy(), _places(kept, key)
    for change in changes:
        place = places.setdefault(_identity(change, key), len(items))
        if place == len(items):
            items.append(change)
        else:
            items[place] = _merge_object(member.type.items, items[place], change)
    # New items inherit the last places, one for each item that was deleted.
    return _arranged(items, changes, kept, key), items[: len(original)]


def _directives(patch: list[Object], key: str) -> tuple[set[Any], bool]:
    """The keys to delete, and whether the whole list is replaced."""
    deleted, replacing = set(), False
    for item in filter(_is_directive, patch):
        if item[_PATCH] == "delete":
            deleted.add(_identity(item, key))
        elif item[_PATCH] == "replace":
            replacing = True
        elif item[_PATCH] == "merge":
            raise unexplained("merging lists cannot yet be specified in the patch")
        else:
            raise _unknown_directive(item)
    return deleted, replacing


def _holds_objects(original: list[Any], patch: list[Any]) -> bool:
    items = original + patch
    if not items:
        raise unexplained("no elements in any of the given slices")
    if type(items[0]) is list:
        raise unprocessable()
    if len(set(map(type, items))) > 1:
        raise unexplained(f"list element types are not identical: {go_value([original, patch])}")
    return type(items[0]) is dict


def _identity(item: Any, key: str) -> Any:
    if key:
        if type(item) is not dict:
            raise unexplained(
                f"expected a map[string]interface {{}}, but received a {go_type(item)}"
            )
        if key not in item:
            raise unexplained(f"map: {go_value(item)} does not contain declared merge key: {key}")
        item = item[key]
    if type(item) in (dict, list):
        raise bad_request(f"a list cannot be merged by {go_value(item)}, which is not a scalar")
    return item


def _places(items: list[Any], key: str) -> dict[Any, int]:
    places: dict[Any, int] = {}
    for place, item in enumerate(items):
        places.setdefault(_identity(item, key), place)
    return places


def _arranged(items: list[Any], order: list[Any], known: list[Any], key: str) -> list[Any]:
    """Puts the items that `order` names in its order, and weaves in the others as `known` had them.

    With known [a, b, c] and order [c, new, a], the result is [b, c, new, a].
    """
    wanted, before = _places(order, key), _places(known, key)
    keyed = [(_identity(item, key), item) for item in items]
    named = sorted((pair for pair in keyed if pair[0] in wanted), key=lambda p: wanted[p[0]])
    unnamed = (pair for pair in keyed if pair[0] not in wanted)
    others = deque(sorted(unnamed, key=lambda pair: before.get(pair[0], -1)))
    result = []
    for identity, item in named:
        place = before.get(identity, -1)
        while others and before.get(others[0][0], place) < place:
            result.append(others.popleft()[1])
        result.append(item)
    return result + [item for _, item in others]
