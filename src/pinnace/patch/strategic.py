"""Strategic merge patch: a merge patch in which a type's lists merge by key, plus directives."""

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
_CONTAINERS = frozenset((dict, list))

_Places = dict[Any, int]  # where each identity first stands in a list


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
    settled = _set_orders(type_, merged, patch) if "$" in "".join(patch) else ()
    for key, value in patch.items():
        if key in settled:
            continue
        deleting = "$" in key and key.startswith(_DELETE)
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


def _set_orders(type_: Type, merged: Object, patch: Object) -> set[str]:
    """Obeys each $setElementOrder, and returns the keys of the patch that need nothing more."""
    settled = {_RETAIN}
    for key in patch:
        if key.startswith(_ORDER):
            settled |= {key, _set_order(type_, merged, patch, key)}
    return settled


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
    key = member.merge_key
    merged[name] = _arranged(items, _places(order, key), _places(known, key), key)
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
        items = list(dict.fromkeys(original + patch))
        return _arranged(items, _places(patch, key), _places(original, key), key), original
    if not key or member.type.items is None:
        raise unexplained("cannot merge lists without merge key for struct")

    changes, deleted, replacing = _sorted_out(patch, key)
    if replacing:
        return _arranged(changes, {}, _places(changes, key), key), original
    kept = [i for i in original if _identity(i, key) not in deleted] if deleted else original
    before = _places(kept, key)
    items, places = kept.copy(), before.copy()
    for change in changes:
        place = places.setdefault(_identity(change, key), len(items))
        if place == len(items):
            items.append(change)
        else:
            items[place] = _merge_object(member.type.items, items[place], change)
    # New items inherit the last places, one for each item that was deleted.
    return _arranged(items, _places(changes, key), before, key), items[: len(original)]


def _sorted_out(patch: list[Object], key: str) -> tuple[list[Object], set[Any], bool]:
    """The items to merge, the keys to delete, and whether the whole list is replaced."""
    changes, deleted, replacing = [], set(), False
    for item in patch:
        if _PATCH not in item:
            changes.append(item)
        elif item[_PATCH] == "delete":
            deleted.add(_identity(item, key))
        elif item[_PATCH] == "replace":
            replacing = True
        elif item[_PATCH] == "merge":
            raise unexplained("merging lists cannot yet be specified in the patch")
        else:
            raise _unknown_directive(item)
    return changes, deleted, replacing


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
    if type(item) in _CONTAINERS:
        raise bad_request(f"a list cannot be merged by {go_value(item)}, which is not a scalar")
    return item


def _places(items: list[Any], key: str) -> _Places:
    places: _Places = {}
    for place, item in enumerate(items):
        places.setdefault(_identity(item, key), place)
    return places


def _arranged(items: list[Any], wanted: _Places, before: _Places, key: str) -> list[Any]:
    """Puts the wanted items in their order, and weaves in the others as they stood before.

    With [a, b, c] before and [c, new, a] wanted, the result is [b, c, new, a].
    """
    named, others = [], []
    for number, item in enumerate(items):  # the number keeps sorting from comparing items
        identity = _identity(item, key)
        place = before.get(identity, -1)
        if identity in wanted:
            named.append((wanted[identity], number, place, item))
        else:
            others.append((place, number, item))
    others.sort(reverse=True)
    result = []
    for _, _, place, item in sorted(named):
        while others and 0 <= others[-1][0] < place:
            result.append(others.pop()[2])
        result.append(item)
    while others:
        result.append(others.pop()[2])
    return result
