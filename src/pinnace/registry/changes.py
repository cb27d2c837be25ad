"""What an update asks for: a way to make the new object from the live one, as often as needed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta import errors
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object, split_api_version
from pinnace.patch.apply import apply
from pinnace.patch.json_patch import json_patch
from pinnace.patch.merge import merge_patch
from pinnace.patch.ownership import Manager, track_update
from pinnace.patch.strategic import strategic_merge_patch
from pinnace.registry.call import Call
from pinnace.registry.form import Form
from pinnace.registry.resource import Resource
from pinnace.registry.strictness import judge_fields
from pinnace.registry.versions import RemoteConversions, convert
from pinnace.schema.model import Type

JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

Body = Callable[[Form], Object]  # gives a new accepted object each time


def manager_for(call: Call, resource: Resource, form: Form) -> Manager:
    versions = resource.versions if form is resource.strategy else None
    converter: Callable[[Object, str], tuple[Type, Object]] | None = None
    if versions and not resource.custom:
        converter = partial(convert, resource)
    elif versions and (remote := resource.strategy.convert_remotely):
        converter = RemoteConversions(form.type, remote)
    return Manager(call.manager, form.api_version, call.subresource, versions, converter)


def settle_namespace(call: Call, resource: Resource, meta: Object) -> None:
    if not resource.namespaced:
        meta.pop("namespace", None)
    elif meta.setdefault("namespace", call.namespace) != call.namespace:
        raise errors.bad_request(
            "the namespace of the provided object does not match the namespace sent on the request"
        )


class Change(ABC):
    creates = False  # even an object of a kind that is not created on update
    uid = ""  # a precondition

    def __init__(self, call: Call, resource: Resource) -> None:
        self.call = call
        self.resource = resource
        part = resource.parts[call.subresource]
        self.form = part.form
        self.scope = part.scope
        self.manager = manager_for(call, resource, part.form)

    @abstractmethod
    def produce(self, live: Object | None) -> Object:
        """The object asked for, with its managedFields. `live` is not changed."""

    def _addressed(self, obj: Object) -> Object:
        meta, wanted = obj["metadata"], self.call.name
        settle_namespace(self.call, self.resource, meta)
        if "name" not in meta:
            raise errors.bad_request(
                f"the name of the object ({wanted} based on URL) was undeterminable: "
                "name must be provided"
            )
        if meta["name"] != wanted:
            raise errors.bad_request(
                f"the name of the object ({meta['name']}) does not match the name on the URL "
                f"({wanted})"
            )
        return obj

    def _tracked(self, live: Object | None, obj: Object) -> Object:
        track_update(self.form.type, live, obj, self.manager, self.scope)
        return obj


class Replacement(Change):
    def __init__(self, call: Call, resource: Resource, body: Body) -> None:
        super().__init__(call, resource)
        self._body = body
        # A bad body is refused before the object is looked for.
        self._unused: Object | None = self._addressed(body(self.form))
        self.uid = self._unused["metadata"].get("uid", "")

    def produce(self, live: Object | None) -> Object:
        obj, self._unused = self._unused or self._addressed(self._body(self.form)), None
        return self._tracked(live, obj)


class Edit(Change):
    def __init__(self, call: Call, resource: Resource, edit: Callable[[Object], object]) -> None:
        super().__init__(call, resource)
        self._edit = edit

    def produce(self, live: Object | None) -> Object:
        if live is None:
            raise errors.not_found(self.resource, self.call.name)
        copy = json.copy(live)
        self._edit(copy)
        return self._tracked(live, self._addressed(self.form.accept(copy)))


class Patch(Change):
    def __init__(
        self, call: Call, resource: Resource, media: str, patch: Any, duplicates: Sequence[str]
    ) -> None:
        super().__init__(call, resource)
        self._media = media
        self._patch = patch
        self._duplicates = duplicates

    def produce(self, live: Object | None) -> Object:
        if live is None:
            raise errors.not_found(self.resource, self.call.name)
        if self._media == STRATEGIC_PATCH:
            patched = strategic_merge_patch(self.form.type, live, self._patch)
        else:
            patched = (json_patch if self._media == JSON_PATCH else merge_patch)(live, self._patch)
        try:
            unknown: list[str] = []
            obj = self.form.accept(self._of_same_kind(patched), unknown)
            judge_fields(self.call, self._duplicates, unknown)
        except DecodeError as error:
            # The real server quotes the patched object, which a user who may not read it would see.
            problem = Field(json.dump(self._patch).decode(), "patch").invalid(str(error))
            raise errors.invalid("", "", "", [problem]) from None
        return self._tracked(live, self._addressed(obj))

    def _of_same_kind(self, patched: Any) -> Object:
        if not isinstance(patched, dict):
            raise DecodeError("the patched document is not an object")
        if self._media == JSON_PATCH:  # a merge is no deeper than what it merges
            json.check_depth(patched)
        for name, own in (("kind", self.form.kind), ("apiVersion", self.form.api_version)):
            if (patched.get(name) or own) != own and self._media != STRATEGIC_PATCH:
                raise DecodeError(f"a patch cannot change the {name} from {own}")
        return patched


class Apply(Change):
    creates = True

    def __init__(self, call: Call, resource: Resource, configuration: Object) -> None:
        super().__init__(call, resource)
        self._configuration = configuration

    def produce(self, live: Object | None) -> Object:
        form, sent = self.form, self._configuration
        if (sent.get("apiVersion"), sent.get("kind")) != (form.api_version, form.kind):
            group, version = split_api_version(str(sent.get("apiVersion") or ""))
            if sent.get("kind") == form.kind and sent.get("apiVersion"):
                raise errors.bad_request(
                    "Incorrect version specified in apply patch. Specified patch version: "
                    f"{sent['apiVersion']}, expected: {form.api_version}"
                )
            raise errors.bad_request(
                f"invalid object type: {group}/{version}, Kind={sent.get('kind') or ''}"
            )
        force = self.call.options.get("force", False)
        try:
            obj = form.conform(apply(form.type, live, sent, self.manager, self.scope, force))
            form.default(obj)
        except DecodeError as error:
            raise errors.unexplained(
                f"failed to convert new object to proper version: {error}"
            ) from None
        if live is None and (uid := obj["metadata"].get("uid")):
            raise errors.conflict(
                self.resource,
                self.call.name,
                f"uid mismatch: the provided object specified uid {uid}, and no existing object "
                "was found",
            )
        return self._addressed(obj)
