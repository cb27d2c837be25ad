"""The strategy of one version of a custom resource."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from pinnace.cel.pacing import Costly, in_background
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.crds.columns import columns_of
from pinnace.crds.definition import Definition
from pinnace.crds.places import RULES
from pinnace.crds.problems import Problem, Sort, report, unforgiven
from pinnace.crds.pruning import Node, Pruner, fill_defaults
from pinnace.crds.scale import check_scale, scaling_of
from pinnace.crds.types import type_of_schema
from pinnace.crds.validator import Checks, compile_checks, judge
from pinnace.meta import errors
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import FOREGROUND_DELETION, ORPHAN
from pinnace.meta.objects import Object, carry, dig, split_api_version
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.parts import Part
from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy
from pinnace.schema.model import Type
from pinnace.storage.record import Record

# After one of these the value may not have the types or sizes that the rules were checked for.
_BLOCKS_RULES = frozenset(
    f"FieldValue{reason}"
    for reason in ("NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid")
)
_RULES_SKIPPED = Field(None).invalid(
    "some validation rules were not checked because the object was invalid; "
    "correct the existing errors to complete validation"
)


class CustomStrategy(Strategy):
    unconditional_update = False
    standard_finalizers = False

    def __init__(self, resource: Resource, definition: Definition) -> None:
        super().__init__(resource)
        declared = definition.versions[self.version]
        self.definition = definition
        self.stored_version = f"{self.group}/{definition.storage_version}"
        self.columns = columns_of(declared.get("additionalPrinterColumns"))
        self.field_aliases = definition.objects.selectable.get(self.version, {})
        if definition.webhook:
            self.convert_remotely = self._convert
            self.served_fields = lambda obj: definition.objects.fields(obj, [self.version])
        self._scale: Object | None = dig(declared, "subresources", "scale")
        self._warnings: list[str] = []  # of the write that is being validated
        self._slow_checks: list[Callable[[], Awaitable[list[FieldError]]]] = []  # of the same
        self._opening = f'{{"apiVersion":"{self.api_version}",'.encode()
        self._served_form = object()  # a cache key that does not keep the schemas alive

    @cached_property
    def _root(self) -> Node:
        return self.definition.objects.root(self.version)

    @cached_property
    def _schema(self) -> Object:
        own = self.definition.preserves_unknown
        return self.definition.schema(self.version) if own else self._root.schema

    @cached_property
    def type(self) -> Type:
        return type_of_schema(self._root.schema)

    @cached_property
    def _checks(self) -> Checks:
        return compile_checks(self._schema)

    @cached_property
    def _status_schema(self) -> Object:
        return dig(self._schema, "properties", "status") or {}

    @cached_property
    def _status_checks(self) -> Checks:
        return compile_checks(self._status_schema)

    @cached_property
    def _rules(self) -> Callable[..., list[FieldError]] | None:
        if RULES.encode() not in self.definition.record.data:
            return None
        from pinnace.crds.rules import compile_rules

        return compile_rules(self._schema)

    def parts(self) -> dict[str, Part]:
        return super().parts() | ({"scale": scaling_of(self._scale)} if self._scale else {})

    def check_kind(self, api_version: str, kind: str) -> None:
        if not kind or not api_version:
            raise DecodeError(f"Object '{'apiVersion' if kind else 'Kind'}' is missing")
        if api_version != self.api_version:
            raise errors.bad_request(
                f"the API version in the data ({api_version}) does not match the expected API "
                f"version ({self.api_version})"
            )

    def accept(self, value: Object, unknown: list[str] | None = None) -> Object:
        typed = value | {"kind": self.kind, "apiVersion": self.api_version}
        obj = self._pruned(Pruner(), typed, unknown)
        self.default(obj)
        if (kind := value.get("kind") or self.kind) != self.kind:
            problem = Field(kind, "kind").invalid(f"must be {self.kind}")
            raise errors.invalid(self.group, str(kind), obj["metadata"].get("name", ""), [problem])
        return obj

    def conform(self, value: Any, unknown: list[str] | None = None) -> Object:
        """A null that an apply states or leaves behind is kept, for validation to refuse."""
        return self._pruned(Pruner(keep_nulls=True), value, unknown)

    def settle(self, obj: Object) -> Object:
        return self.conform(obj)

    def _pruned(self, pruner: Pruner, value: Any, unknown: list[str] | None) -> Object:
        obj: Object = pruner.prune(self._root, value)
        obj.setdefault("metadata", {})
        if unknown is not None:
            unknown += pruner.unknown
        return obj

    def default(self, obj: Object) -> None:
        fill_defaults(self._root, obj)

    async def begin(self, attempt: Attempt) -> None:
        self._warnings = attempt.call.warnings  # validation follows with no wait between
        self._slow_checks = attempt.slow_checks
        if self.resource.terminating and attempt.old is None:
            why = "create not allowed while custom resource definition is terminating"
            raise errors.forbidden(self.resource, attempt.name, why)

    def prepare(self, obj: Object, old: Object | None) -> None:
        if self.has_status:
            carry(obj, old, "status")
        if old is None:
            obj["metadata"]["generation"] = 1
        elif obj | {"metadata": None} != old | {"metadata": None}:
            obj["metadata"]["generation"] = old["metadata"]["generation"] + 1

    def prepare_status(self, obj: Object, old: Object) -> None:
        metadata = dict(old["metadata"])
        carry(metadata, obj["metadata"], "managedFields")
        carry(obj, old | {"metadata": metadata}, *(obj.keys() | old.keys()) - {"status"})

    def validate(self, obj: Object, old: Object | None) -> Errors:
        return self._paced(self._whole_errors, obj, old)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return self._paced(self._status_errors, obj, old)

    def _paced(
        self, by_schema: Callable[..., list[FieldError]], obj: Object, old: Object | None
    ) -> Errors:
        """What proves costly starts again off the loop, and the write waits for it."""
        warn = self._warnings.append

        def check(quickly: bool = False) -> list[FieldError]:
            found = by_schema(obj, old, quickly)
            if self._rules is None:
                return found
            if any(error.reason in _BLOCKS_RULES for error in found):
                return [*found, _RULES_SKIPPED]
            return found + self._rules(obj, old, warn, quickly)

        try:
            return check(quickly=True)
        except Costly:
            self._slow_checks.append(partial(in_background, check))
            return ()

    def _whole_errors(self, obj: Object, old: Object | None, quickly: bool) -> list[FieldError]:
        root, found = Field(obj), []
        if problems := judge(self._checks, obj, quickly):
            problems = unforgiven(problems, self._schema, obj, old)
            found += report(problems, Sort.VALUE, root) + report(problems, Sort.RESOURCE, root)
            found += self._duplicates(problems, root, old, quickly)
        if self._scale:
            found += check_scale(self._scale, obj, whole=True)
        return found

    def _status_errors(self, obj: Object, old: Object, quickly: bool) -> list[FieldError]:
        status, found = Field(obj)["status"], []
        if "status" in obj and (problems := judge(self._status_checks, status.value, quickly)):
            problems = unforgiven(problems, self._status_schema, status.value, old.get("status"))
            found += report(problems, Sort.VALUE, status)
            found += self._duplicates(problems, status, old, quickly)
        if self._scale:
            found += check_scale(self._scale, obj, whole=False)
        return found

    def _duplicates(
        self, problems: list[Problem], at: Field, old: Object | None, quickly: bool
    ) -> list[FieldError]:
        """An object that already has duplicates anywhere may have any."""
        found = report(problems, Sort.LIST, at)
        before = judge(self._checks, old, quickly) if found and old else ()
        return [] if any(problem.sort is Sort.LIST for problem in before) else found

    def warnings(self, obj: Object, old: Object | None) -> Iterable[str]:
        finalizers = obj["metadata"].get("finalizers")
        return _unqualified(finalizers, dig(old, "metadata", "finalizers")) if finalizers else ()

    def stored_field(self, path: str) -> str:
        if path == "metadata.namespace" and not self.resource.namespaced:
            raise errors.bad_request(f"field label not supported: {path}")
        return super().stored_field(path)

    def fields_of(self, stored: Object) -> dict[str, str]:
        return self.definition.objects.fields_to_store(stored)

    async def _convert(self, obj: Object, api_version: str) -> tuple[Type, Object]:
        version = split_api_version(api_version)[1]
        converted = await self.definition.objects.converted([obj], version)
        return self.definition.resources[version].strategy.type, converted[0]

    async def store_form(self, obj: Object) -> Object:
        stored = await self.definition.objects.store_form(obj)
        try:  # managedFields and defaults can make it deeper than what was sent
            json.check_depth(stored)
        except DecodeError as error:
            raise errors.bad_request(f"the object could not be read back: {error}") from None
        return stored

    async def present(self, records: Sequence[Record]) -> Sequence[Record]:
        since, opening, key = self.definition.in_force_after, self._opening, self._served_form
        doubtful = [r for r in records if r.revision <= since or not r.data.startswith(opening)]
        if not doubtful:
            return records
        served = {r: r.memo[key] for r in doubtful if r.memo and key in r.memo}
        unread = [record for record in doubtful if record not in served]
        forms = await self.definition.objects.read(unread, self.version)
        served.update(zip(unread, forms, strict=True))
        for record in unread:
            record.derived(key, served.get)
        return [served.get(record) or record for record in records]


def _unqualified(finalizers: list[str], known: list[str] | None) -> Iterator[str]:
    for name in sorted(
        set(finalizers) - {"kubernetes", ORPHAN, FOREGROUND_DELETION, *(known or ())}
    ):
        if "/" not in name:
            path = " including a path (/)" if "." in name else ""
            yield (
                f"metadata.finalizers: {quote(name)}: prefer a domain-qualified finalizer name"
                f"{path} to avoid accidental conflicts with other finalizer writers"
            )
