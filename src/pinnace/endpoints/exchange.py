"""An HTTP request, read as a call on the API."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from time import perf_counter
from typing import Any
from urllib.parse import parse_qs, unquote

from pinnace.meta import names
from pinnace.meta.errors import ApiError
from pinnace.meta.memo import Memo
from pinnace.meta.metadata import MANAGER_BYTES
from pinnace.meta.objects import Object, new_uid
from pinnace.meta.selectors import FieldSelector
from pinnace.registry.call import Call
from pinnace.registry.options import Query, bool_of, text_of
from pinnace.registry.user import ANONYMOUS, User
from pinnace.storage.record import Record
from pinnace.transport.http import Headers, Request, Response, Upgrade

Answer = Response | Upgrade

_VERBS = {
    "GET": "get", "HEAD": "get", "POST": "create", "PUT": "update", "PATCH": "patch",
    "DELETE": "delete",
}  # fmt: skip
_CONNECTING = ("attach", "exec", "log", "portforward", "proxy")
_NO_QUERY: Query = {}
_PARAMETER_BYTES = 250
_queries: Memo[str, Query] = Memo(1024 * 1024)


class Exchange:
    """What the filters and handlers share while they answer one request."""

    # What most requests never set stays here, on the class.
    beyond: Sequence[str] = ()  # the path's steps after the subresource
    failure: ApiError | None = None
    seats: ExitStack | None = None  # gives back a watch's, unless its handler keeps them
    seconds = 0.0  # that it may take
    sender: User = ANONYMOUS  # `call.user` is another when the sender impersonates
    size = 0  # of the answer's body
    status = 499  # unless it is answered, the client left first
    # For the audit log: what gives the request's and the answer's object, and whom the first named.
    received: Callable[[], Any] | None = None
    sent: Record | Callable[[], Object] | None = None
    identity: tuple[str | None, ...] = ()

    def __init__(self, request: Request) -> None:
        self.started = perf_counter()
        self.request = request
        self.query = _parse_query(request.query) if request.query else _NO_QUERY
        self.audit_id = request.headers.get("audit-id") or new_uid()
        self.headers: Headers = [("Audit-Id", self.audit_id)]  # for the answer, whatever it is
        self.on_end: list[Callable[[], object]] = []  # run, last first, once the answer is over
        path = unquote(request.path) if "%" in request.path else request.path
        self.call = Call(ANONYMOUS, request.method.lower(), path=path)
        self._read_path(path.strip("/").split("/"))
        self.is_long_running = self.call.verb == "watch" or self.call.subresource in _CONNECTING

    def end(self) -> None:
        while self.on_end:
            self.on_end.pop()()
        self.failure = None  # its traceback leads back here, through the bodies of the request

    def _read_path(self, steps: list[str]) -> None:
        call = self.call
        if steps[0] == "api" and len(steps) > 2:
            call.version, steps = steps[1], steps[2:]
        elif steps[0] == "apis" and len(steps) > 3:
            call.group, call.version, steps = steps[1], steps[2], steps[3:]
        else:
            return
        if steps[0] in ("watch", "proxy") and len(steps) > 1:
            call.verb = steps.pop(0)
            by_selector = False
        else:
            call.verb = _VERBS.get(self.request.method, "")
            by_selector = True
        if steps[0] == "namespaces" and len(steps) > 1:
            call.namespace = steps[1]
            if len(steps) > 2 and steps[2] not in ("status", "finalize"):
                steps = steps[2:]
        # An empty step must not turn the request into one for a plain path.
        call.plural = steps[0] or "/"
        if len(steps) > 1:
            call.name = steps[1]
            if len(steps) > 2:
                call.subresource, self.beyond = steps[2] or "/", steps[3:]
        if not call.name and by_selector:
            self._read_collection_verb()
        # An authorizer must not be shown a selector that narrows nothing, as on a create.
        if self.query and call.verb in ("list", "watch", "deletecollection"):
            call.label_selector = text_of(self.query, "labelSelector")
            call.field_selector = text_of(self.query, "fieldSelector")

    def _read_collection_verb(self) -> None:
        call = self.call
        if call.verb == "delete":
            call.verb = "deletecollection"
        elif call.verb == "get":
            call.verb = "watch" if bool_of(self.query, "watch") else "list"
            # A list of one name is authorized as that name.
            call.name = _selected_name(text_of(self.query, "fieldSelector"))


def _parse_query(query: str) -> Query:
    if query in _queries:
        return _queries[query]
    parsed = parse_qs(query, keep_blank_values=True)
    return _queries.remember(query, parsed, len(query) + _PARAMETER_BYTES * query.count("&"))


def _selected_name(field_selector: str) -> str:
    if "metadata.name" not in field_selector:
        return ""
    try:
        name = FieldSelector.parse(field_selector).exactly("metadata.name") or ""
    except ValueError:
        return ""
    return "" if names.path_segment(name) else name


@lru_cache(maxsize=256)
def manager_of(user_agent: str) -> str:
    """The field manager of a client that names none."""
    printable = "".join(filter(str.isprintable, user_agent.partition("/")[0]))
    return printable.encode()[:MANAGER_BYTES].decode(errors="ignore")


Handler = Callable[[Exchange], Awaitable[Answer]]
Filter = Callable[[Handler, Exchange], Awaitable[Answer]]
