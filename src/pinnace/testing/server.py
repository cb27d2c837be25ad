"""`Server`, which is also what the fixture `kube` is."""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from pinnace.testing.connection import Connection
from pinnace.testing.defaults import Defaults
from pinnace.testing.errors import ServerError
from pinnace.testing.faults import Faults
from pinnace.testing.objects import Objects
from pinnace.testing.process import Process
from pinnace.testing.record import Request

if TYPE_CHECKING:
    from pinnace.testing.webhooks import Webhooks

_ACCOUNT = "system:serviceaccount:"


@dataclass(frozen=True)
class Snapshot:
    """Every object of one server at one moment. It can be restored any number of times."""

    number: int
    process: Process = field(repr=False)


class _Run(NamedTuple):
    process: Process
    connection: Connection
    closing: ExitStack


class Server(Objects):
    """An API server in memory, on a free port, in a process that never outlives this one.

        with Server("--feature-gates=ImageVolume=true") as kube:
            kube.apply("crds/")

    It takes the flags of `pinnace serve`. The built-in controllers run, unless --controllers
    says otherwise, and privileged containers are allowed.
    """

    start_state: Snapshot
    """What `reset` goes back to: the empty cluster, until it is set to another snapshot."""

    def __init__(self, *flags: str | Iterable[str]) -> None:
        self.flags = [w for each in flags for w in ([each] if isinstance(each, str) else each)]
        self._run: _Run | None = None
        self._webhooks: Webhooks | None = None
        self._numbers = count(1)

    def __repr__(self) -> str:
        return f"<pinnace Server {f'at {self.url}' if self._run else 'not running'}>"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns once it is ready. Raises ServerError."""
        __tracebackhide__ = True
        if self._run:
            raise ServerError("the server has already been started")
        with ExitStack() as closing:
            process = Process(["--allow-privileged", *self.flags])
            closing.callback(process.stop)
            connection = Connection(process)
            closing.callback(connection.close)
            self._run = _Run(process, connection, closing.pop_all())
        self.start_state = Snapshot(0, process)

    def stop(self) -> None:
        run, self._run, self._webhooks = self._run, None, None
        if run:
            run.closing.close()

    @property
    def is_running(self) -> bool:
        return self._run is not None and self._run.process.is_running

    @property
    def pid(self) -> int:
        return self._running.process.pid

    @property
    def url(self) -> str:
        return self._running.process.url

    @property
    def kubeconfig(self) -> Path:
        """The admin's kubeconfig."""
        return self._running.process.kubeconfig

    @property
    def ssl_context(self) -> ssl.SSLContext:
        """Trusts the server and logs in as its admin, for a plain HTTP client."""
        return self._running.process.login.ssl_context()

    @property
    def faults(self) -> Faults:
        return Faults(self._connection)

    @property
    def webhooks(self) -> "Webhooks":
        if self._webhooks is None:
            from pinnace.testing.webhook_server import WebhookServer
            from pinnace.testing.webhooks import Webhooks

            server = WebhookServer(self._running.process.write)
            self._running.closing.callback(server.close)
            self._webhooks = Webhooks(self, self._connection, server)
        return self._webhooks

    def kubeconfig_for(self, user: str, groups: Sequence[str] = ()) -> Path:
        """A kubeconfig of anyone at all. A service account's name brings its groups with it."""
        __tracebackhide__ = True
        groups = [groups] if isinstance(groups, str) else list(groups)
        if not (user and all(groups)):
            raise ValueError("a user and each of its groups need a name")
        if user.startswith(_ACCOUNT):
            namespace = user.removeprefix(_ACCOUNT).partition(":")[0]
            groups += ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
        text = self._connection.control("kubeconfig", user=user, groups=[*dict.fromkeys(groups)])
        return self._running.process.write(f"user-{next(self._numbers)}.kubeconfig", text.encode())

    @contextmanager
    def as_default(self, user: str | None = None, groups: Sequence[str] = ()) -> Iterator[Self]:
        """In the block, clients that are given no configuration use this server.

        They log in as its admin, unless a user is named.
        """
        process = self._running.process
        login = process.login_of(self.kubeconfig_for(user, groups)) if user else process.login
        with Defaults(process, login) as defaults:
            defaults.begin()
            yield self

    def snapshot(self) -> Snapshot:
        return Snapshot(self._connection.control("snapshot"), self._running.process)

    def restore(self, snapshot: Snapshot) -> None:
        """Puts every object back as it was. Revisions only go up, and open watches get 410."""
        __tracebackhide__ = True
        self._connection.control("restore", snapshot=self._number_of(snapshot))

    def reset(self) -> None:
        """Restores `start_state`, removes the faults and empties the record of requests."""
        __tracebackhide__ = True
        self._connection.control("reset", snapshot=self._number_of(self.start_state))
        self._running.process.mend_kubeconfig()

    def requests(
        self,
        *,
        verb: str | Sequence[str] | None = None,
        resource: str | None = None,
        name: str | None = None,
        namespace: str | None = None,
        user: str | None = None,
    ) -> list[Request]:
        """What clients have asked since the last reset, in order. These helpers are left out."""
        __tracebackhide__ = True
        found = self._connection.control(
            "requests", verb=verb, resource=resource, name=name, namespace=namespace, user=user
        )
        return [Request(**each) for each in found]

    def log(self) -> str:
        """All that the server has logged."""
        return self._running.process.log()

    @property
    def _running(self) -> _Run:
        __tracebackhide__ = True
        if self._run is None:
            raise ServerError("the server is not running: use it as `with Server() as kube:`")
        return self._run

    @property
    def _connection(self) -> Connection:
        return self._running.connection

    def _number_of(self, snapshot: Snapshot) -> int:
        __tracebackhide__ = True
        if not isinstance(snapshot, Snapshot) or snapshot.process is not self._running.process:
            raise ValueError(f"{snapshot!r} is not a snapshot of this server")
        return snapshot.number
