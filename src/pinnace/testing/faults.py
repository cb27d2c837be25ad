"""`kube.faults`: failures on demand."""

from collections.abc import Sequence
from typing import Self

from pinnace.testing.connection import Connection


class Fault:
    """As a context manager, it lasts for the block."""

    def __init__(self, connection: Connection, number: int) -> None:
        self._connection = connection
        self._number = number

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.remove()

    @property
    def hits(self) -> int:
        """How many requests it has struck."""
        return int(self._connection.control("faults/hits", fault=self._number))

    def remove(self) -> None:
        self._connection.control("faults/remove", fault=self._number)


class Faults:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(
        self,
        *,
        verb: str | Sequence[str] | None = None,
        resource: str | None = None,
        name: str | None = None,
        namespace: str | None = None,
        user: str | None = None,
        status: int | None = None,
        times: int | None = None,
        delay: float = 0,
        after_commit: bool = False,
    ) -> Fault:
        """Strikes the next `times` requests that match, or all of them until a reset.

        Each waits `delay` seconds, and then fails with `status` if one is given. With
        `after_commit` the write is stored first; with that alone, its connection is then cut.
        """
        __tracebackhide__ = True
        number = self._connection.control(
            "faults/add", verb=verb, resource=resource, name=name, namespace=namespace, user=user,
            status=status, times=times, delay=delay, after_commit=after_commit,
        )  # fmt: skip
        return Fault(self._connection, number)

    def clear(self) -> None:
        self._connection.control("faults/remove")

    def drop_watches(self, resource: str | None = None, *, abruptly: bool = False) -> None:
        """Ends open watches as a timeout does, or `abruptly` as a network failure does."""
        __tracebackhide__ = True
        self._connection.control("watches/drop", resource=resource, abruptly=abruptly)

    def expire_watches(self, resource: str | None = None) -> None:
        """Open watches get 410, as does any that resumes from before now."""
        __tracebackhide__ = True
        self._connection.control("watches/expire", resource=resource)
