"""What can be done at each path, in terms that suit both versions of OpenAPI."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pinnace.endpoints.negotiation import ALL_MEDIA, JSON, PROTOBUF, TEXT_MEDIA
from pinnace.endpoints.openapi.custom import schema_name
from pinnace.endpoints.openapi.parameters import Parameter, options
from pinnace.meta.objects import Object, join_api_version
from pinnace.registry.resource import Resource
from pinnace.schema import facts
from pinnace.schema.facts import META, SubresourceFacts

TEXT = ""  # in place of a schema's name
_STREAMS = (*ALL_MEDIA, f"{JSON};stream=watch", f"{PROTOBUF};stream=watch")
_STRATEGIC = "application/strategic-merge-patch+json"
_PATCHES = (
    "application/json-patch+json",
    "application/merge-patch+json",
    _STRATEGIC,
    "application/apply-patch+yaml",
)
_PRETTY = Parameter("pretty")
_STATUS, _DELETE_OPTIONS = f"{META}.Status", f"{META}.DeleteOptions"
_CONNECTED = ("attach", "exec", "portforward", "proxy")
_PROXIED = ("get", "put", "post", "delete", "options", "head", "patch")


@dataclass(frozen=True)
class Operation:
    path: str
    method: str
    id: str
    description: str
    tag: str
    answer: str  # a schema's name
    produces: tuple[str, ...] = ALL_MEDIA
    consumes: tuple[str, ...] = ("*/*",)
    codes: tuple[int, ...] = (200,)
    body: str = ""
    parameters: tuple[Parameter, ...] = ()  # in the query
    action: str = ""
    kind: Object | None = None

    @property
    def body_required(self) -> bool:
        return self.body != _DELETE_OPTIONS

    @property
    def all_parameters(self) -> set[Parameter]:
        in_path = (Parameter(name, place="path") for name in re.findall(r"{(\w+)}", self.path))
        return {*self.parameters, *in_path}


def _group_word(group: str) -> str:
    """rbac.authorization.k8s.io is RbacAuthorization."""
    words = re.split("[^a-zA-Z0-9]+", (group or "core").removesuffix(".k8s.io"))
    return "".join(_capital(word) for word in words)


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def _tag(group: str, version: str = "") -> str:
    word = _group_word(group)
    return word[0].lower() + word[1:] + (f"_{version}" if version else "")


def version_path(group: str, version: str) -> str:
    return f"apis/{group}/{version}" if group else f"api/{version}"


def _discovery(path: str, name: str, description: str, tag: str, kind: str) -> Operation:
    return Operation(
        f"/{path}/", "get", name, description, tag, f"{META}.{kind}", consumes=ALL_MEDIA
    )


def group_operation(group: str) -> Operation:
    name = f"get{_group_word(group)}APIGroup"
    return _discovery(f"apis/{group}", name, "get the group's versions", _tag(group), "APIGroup")


def version_operation(group: str, version: str) -> Operation:
    name = f"get{_group_word(group)}{_capital(version)}APIResources"
    path, tag = version_path(group, version), _tag(group, version)
    return _discovery(path, name, "get the version's resources", tag, "APIResourceList")


def _fixed(path: str, name: str, description: str, tag: str, media: str) -> Operation:
    return Operation(f"/{path}/", "get", name, description, tag, TEXT, (media,), ())


SERVER_OPERATIONS = (
    _discovery("api", "getCoreAPIVersions", "get the core group's versions", "core", "APIVersions"),
    _discovery("apis", "getAPIVersions", "get the groups", "apis", "APIGroupList"),
    replace(
        _fixed("version", "getCodeVersion", "get the server's version", "version", JSON),
        answer="io.k8s.apimachinery.pkg.version.Info",
        consumes=(JSON,),
    ),
    _fixed(
        ".well-known/openid-configuration",
        "getServiceAccountIssuerOpenIDConfiguration",
        "get the OpenID configuration of the service account issuer",
        "WellKnown",
        JSON,
    ),
    _fixed(
        "openid/v1/jwks",
        "getServiceAccountIssuerOpenIDKeyset",
        "get the keys that verify service account tokens",
        "openid",
        "application/jwk-set+json",
    ),
)


def resource_operations(resource: Resource) -> Iterator[Operation]:
    whole = SubresourceFacts(resource.group, resource.version, resource.kind, tuple(resource.verbs))
    for name, part in {"": whole, **resource.subresources}.items():
        for operation in _Routes(resource, name, part).operations():
            yield _as_custom(operation) if resource.custom else operation


def _as_custom(operation: Operation) -> Operation:
    patches = tuple(each for each in _PATCHES if each != _STRATEGIC)
    consumes = patches if operation.method == "patch" else TEXT_MEDIA
    if operation.action in ("get", "deletecollection"):
        extra = options("GetOptions" if operation.action == "get" else "ListOptions")
        operation = replace(operation, parameters=(_PRETTY, *extra), body="")
    codes = (200,) if operation.method == "patch" else operation.codes
    return replace(operation, produces=TEXT_MEDIA, consumes=consumes, codes=codes)


class _Routes:
    """Of a resource, or of one of its subresources."""

    def __init__(self, resource: Resource, subresource: str, part: SubresourceFacts) -> None:
        self.resource, self.subresource, self.verbs = resource, subresource, part.verbs
        self.root = f"/{version_path(resource.group, resource.version)}"
        self.scope = "/namespaces/{namespace}" if resource.namespaced else ""
        self.collection = f"{self.scope}/{resource.plural}"
        self.item = f"{self.collection}/{{name}}/{subresource}".removesuffix("/")
        self.noun = (
            f"the {subresource} of a {resource.kind}" if subresource else f"a {resource.kind}"
        )
        self.part = part
        named = resource if resource.custom else part
        self.kind = {"group": named.group, "version": named.version, "kind": named.kind}

    def schema(self, kind: str) -> str:
        if self.resource.custom and self.subresource != "scale":
            return schema_name(self.resource, kind)
        return facts.type_name(join_api_version(self.part.group, self.part.version), kind)

    def base(
        self, path: str, verb: str, action: str, description: str, word: str = ""
    ) -> Operation:
        """A GET that answers with the object."""
        resource = self.resource
        everywhere = resource.namespaced and self.scope not in path
        name = [verb, _group_word(resource.group), _capital(resource.version), word]
        name += ["Namespaced" * (resource.namespaced and not everywhere), resource.kind]
        name += [_capital(self.subresource), "List" * (action == "watchlist")]
        name += ["ForAllNamespaces" * everywhere, "WithPath" * path.endswith("{path}")]
        return Operation(
            self.root + path,
            "get",
            "".join(name),
            description,
            _tag(resource.group, resource.version),
            self.schema(self.part.kind),
            parameters=(_PRETTY,),
            action=action,
            kind=self.kind,
        )

    def operations(self) -> Iterator[Operation]:
        if self.subresource in _CONNECTED:
            yield from self.connections()
            return
        if "get" in self.verbs:
            yield self.read()
        yield from self.writes()
        yield from self.deletes()
        yield from self.lists()

    def read(self) -> Operation:
        read = self.base(self.item, "read", "get", f"read {self.noun}")
        if self.subresource != "log":
            return read
        parameters = (_PRETTY, *options("PodLogOptions"))
        return replace(
            read, answer=TEXT, produces=("text/plain", *ALL_MEDIA), parameters=parameters
        )

    def writes(self) -> Iterator[Operation]:
        created_at = self.item if self.subresource else self.collection
        for verb, word, method, path, codes in (
            ("create", "create", "post", created_at, (200, 201, 202)),
            ("update", "replace", "put", self.item, (200, 201)),
            ("patch", "patch", "patch", self.item, (200, 201)),
        ):
            if verb in self.verbs:
                base = self.base(path, word, method, f"{word} {self.noun}")
                yield replace(
                    base,
                    method=method,
                    codes=codes,
                    body=f"{META}.Patch" if verb == "patch" else base.answer,
                    consumes=_PATCHES if verb == "patch" else base.consumes,
                    parameters=(_PRETTY, *options(f"{_capital(verb)}Options")),
                )

    def deletes(self) -> Iterator[Operation]:
        kind, parameters = self.resource.kind, (_PRETTY, *options("DeleteOptions"))
        if "delete" in self.verbs:
            one = self.base(self.item, "delete", "delete", f"delete {self.noun}")
            if (
                self.resource.custom
                or kind not in facts.shared_table("routes")["deleteReturnsObject"]
            ):
                one = replace(one, answer=_STATUS)
            yield replace(
                one, method="delete", codes=(200, 202), body=_DELETE_OPTIONS, parameters=parameters
            )
        if "deletecollection" in self.verbs:
            text = f"delete objects of kind {kind}"
            many = self.base(self.collection, "delete", "deletecollection", text, "Collection")
            parameters += options("ListOptions", "watch", "allowWatchBookmarks")
            yield replace(
                many, method="delete", answer=_STATUS, body=_DELETE_OPTIONS, parameters=parameters
            )

    def lists(self) -> Iterator[Operation]:
        if "list" not in self.verbs:
            return
        resource, parameters = self.resource, (_PRETTY, *options("ListOptions"))
        paths = dict.fromkeys((self.collection, f"/{resource.plural}"))
        for path in paths:
            listing = self.base(
                path, "list", "list", f"list or watch objects of kind {resource.kind}"
            )
            answer = self.schema(resource.list_kind)
            yield replace(listing, answer=answer, produces=_STREAMS, parameters=parameters)
        if "watch" in self.verbs and not resource.custom:
            for path in (*paths, self.item):
                action = "watch" if path == self.item else "watchlist"
                text = "watch for changes. Deprecated: use a list's watch parameter."
                watch = self.base(f"/watch{path}", "watch", action, text)
                answer = f"{META}.WatchEvent"
                yield replace(watch, answer=answer, produces=_STREAMS, parameters=parameters)

    def connections(self) -> Iterator[Operation]:
        proxies = self.subresource == "proxy"
        for path in (self.item, f"{self.item}/{{path}}") if proxies else (self.item,):
            for method in _PROXIED if proxies else ("get", "post"):
                text = f"connect {method.upper()} requests to {self.noun}"
                yield replace(
                    self.base(path, "connect", "connect", text, _capital(method)),
                    method=method,
                    answer=TEXT,
                    produces=("*/*",),
                    parameters=options(self.part.kind),
                )
