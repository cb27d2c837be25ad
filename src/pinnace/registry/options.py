"""The options of each verb, read from a query and checked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pinnace.meta import errors
from pinnace.meta.checks import one_of
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import validate_manager
from pinnace.meta.objects import Object
from pinnace.meta.selectors import FieldSelector, FieldTerm, LabelSelector
from pinnace.meta.text import quote
from pinnace.registry.call import Call
from pinnace.registry.resource import Resource
from pinnace.storage.selection import Selection

Query = Mapping[str, Sequence[str]]

_PROPAGATION = ("Foreground", "Background", "Orphan")
_INTEGER = re.compile(r"[+-]?[0-9]+").fullmatch


def text_of(query: Query, name: str) -> str:
    return query[name][0] if name in query else ""


def bool_of(query: Query, name: str) -> bool | None:
    """Anything but false and 0 is true, even nothing at all."""
    return query[name][0].lower() not in ("false", "0") if name in query else None


def int_of(query: Query, name: str) -> int | None:
    if name not in query:
        return None
    if not _INTEGER(text := query[name][0]):
        raise errors.bad_request(f"strconv.ParseInt: parsing {quote(text)}: invalid syntax")
    if len(text) > 20 or not -(2**63) <= int(text) < 2**63:
        raise errors.bad_request(f"strconv.ParseInt: parsing {quote(text)}: value out of range")
    return int(text)


def asks_for_initial_events(query: Query) -> bool:
    """Of a watch."""
    asked = bool_of(query, "sendInitialEvents")
    return text_of(query, "resourceVersion") in ("", "0") if asked is None else asked


def revision_of(text: str) -> int:
    """0 for none. Raises ValueError."""
    if text and not (text.isascii() and text.isdigit() and len(text) <= 20 and int(text) < 2**64):
        raise ValueError(f"strconv.ParseUint: parsing {quote(text)}: invalid syntax")
    return int(text or 0)


def _refuse(kind: str, found: Errors) -> None:
    if problems := list(found):
        raise errors.invalid("meta.k8s.io", kind, "", problems)


def _validate_dry_run(options: Field) -> Errors:
    if set(options["dryRun"].value or ()) - {"All"}:
        return (options["dryRun"].unsupported(["All"]),)
    return ()


def write_options(query: Query, kind: str, applying: bool = False) -> Object:
    """CreateOptions, UpdateOptions or PatchOptions."""
    options: Object = {}
    if "dryRun" in query:
        options["dryRun"] = list(query["dryRun"])
    if "force" in query and kind == "PatchOptions":
        options["force"] = bool_of(query, "force")
    for name in ("fieldManager", "fieldValidation"):
        if text := text_of(query, name):
            options[name] = text
    if options or applying:
        _refuse(kind, _validate_write_options(Field(options), applying))
    return options


def _validate_write_options(options: Field, applying: bool) -> Iterator[FieldError]:
    if applying and "fieldManager" not in options:
        yield options["fieldManager"].required("is required for apply patch")
    if not applying and "force" in options:
        yield options["force"].forbidden("may not be specified for non-apply patch")
    yield from validate_manager(options["fieldManager"])
    yield from _validate_dry_run(options)
    yield from one_of(options["fieldValidation"], ("", "Ignore", "Strict", "Warn"))


def delete_options(query: Query) -> Object:
    """For a request with no body to hold them."""
    preconditions = {name: query[name][0] for name in ("uid", "resourceVersion") if name in query}
    options = {
        "gracePeriodSeconds": int_of(query, "gracePeriodSeconds"),
        "preconditions": preconditions or None,
        "orphanDependents": bool_of(query, "orphanDependents"),
        "propagationPolicy": query["propagationPolicy"][0]
        if "propagationPolicy" in query
        else None,
        "dryRun": list(query.get("dryRun", ())) or None,
    }
    return {name: value for name, value in options.items() if value is not None}


def check_delete_options(options: Object) -> None:
    _refuse("DeleteOptions", _validate_delete_options(Field(options)))


def _validate_delete_options(options: Field) -> Iterator[FieldError]:
    policy = options["propagationPolicy"]
    if policy.present and "orphanDependents" in options:
        yield policy.invalid("orphanDependents and deletionPropagation cannot be both set")
    if policy.present and policy.value not in _PROPAGATION:
        yield policy.unsupported([*_PROPAGATION, "nil"])
    yield from _validate_dry_run(options)


@dataclass(slots=True)
class ListOptions:
    selection: Selection
    resource_version: str
    match: str
    limit: int
    token: str
    initial_events: bool | None
    bookmarks: bool
    timeout: float | None

    @classmethod
    def of(cls, call: Call, resource: Resource, query: Query) -> ListOptions:
        options = cls(
            _selection(call, resource),
            text_of(query, "resourceVersion"),
            text_of(query, "resourceVersionMatch"),
            max(int_of(query, "limit") or 0, 0),
            text_of(query, "continue"),
            bool_of(query, "sendInitialEvents"),
            bool(bool_of(query, "allowWatchBookmarks")),
            int_of(query, "timeoutSeconds") or None,
        )
        watching = call.verb == "watch"
        unspecified = options.initial_events is None and not options.match
        if watching and unspecified and asks_for_initial_events(query):
            options.initial_events, options.match = True, "NotOlderThan"
        _refuse("ListOptions", options._validate_watch() if watching else options._validate_list())
        return options

    def _validate_list(self) -> Iterator[FieldError]:
        if match := Field(self.match, "resourceVersionMatch"):
            if not self.resource_version:
                yield match.forbidden(
                    "resourceVersionMatch is forbidden unless resourceVersion is provided"
                )
            if self.token:
                yield match.forbidden("resourceVersionMatch is forbidden when continue is provided")
            yield from one_of(match, ("Exact", "NotOlderThan", ""))
            if (self.match, self.resource_version) == ("Exact", "0"):
                yield match.forbidden(
                    'resourceVersionMatch "exact" is forbidden for resourceVersion "0"'
                )
        if self.initial_events is not None:
            yield Field(None, "sendInitialEvents").forbidden(
                "sendInitialEvents is forbidden for list"
            )

    def _validate_watch(self) -> Iterator[FieldError]:
        match = Field(self.match, "resourceVersionMatch")
        if self.initial_events is not None and self.match != "NotOlderThan":
            yield match.forbidden(
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan"
            )
        if match:
            if self.initial_events is None:
                yield match.forbidden(
                    "resourceVersionMatch is forbidden for watch "
                    "unless sendInitialEvents is provided"
                )
            yield from one_of(match, ("NotOlderThan",))
            if self.token:
                yield match.forbidden("resourceVersionMatch is forbidden when continue is provided")


def _selection(call: Call, resource: Resource) -> Selection:
    try:
        labels = LabelSelector.parse(call.label_selector)
        fields = FieldSelector.parse(call.field_selector)
    except ValueError as error:
        raise errors.bad_request(str(error)) from None
    terms = [term._replace(path=resource.strategy.stored_field(term.path)) for term in fields.terms]
    if call.name and fields.exactly("metadata.name") != call.name:
        if fields:
            raise errors.bad_request("fieldSelector metadata.name doesn't match requested name")
        terms = [FieldTerm("metadata.name", True, call.name)]
    namespace = call.namespace if resource.namespaced else ""
    return Selection(namespace, labels, FieldSelector(tuple(terms)))
