"""The servers that a pytest process shares among its tests."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from pinnace.testing.manifests import Source
from pinnace.testing.server import Server, Snapshot

Setup: TypeAlias = "Source | Callable[[Server], object] | None"


class _Shared:
    """A server, with a snapshot of each starting state that its tests have asked for."""

    def __init__(self, flags: Sequence[str]) -> None:
        self.server = Server(flags)
        self.server.start()
        self._states: list[tuple[object, Snapshot]] = [(None, self.server.start_state)]

    def state_after(self, setup: Setup) -> Snapshot:
        __tracebackhide__ = True
        for known, state in self._states:
            if known == setup:
                return state
        server = self.server
        server.start_state = self._states[0][1]
        server.reset()
        if callable(setup):
            with server.as_default():
                setup(server)
        elif setup is not None:
            server.apply(setup)
        self._states.append((setup, state := server.snapshot()))
        return state


class Pool:
    def __init__(self) -> None:
        self._shared: dict[tuple[str, ...], _Shared] = {}

    def clean_server(self, flags: Sequence[str], setup: Setup) -> Server:
        __tracebackhide__ = True
        key = (flags,) if isinstance(flags, str) else tuple(flags)
        if key in self._shared and not self._shared[key].server.is_running:
            self._shared.pop(key).server.stop()  # a test stopped it, or it crashed
        if key not in self._shared:
            self._shared[key] = _Shared(key)
        shared = self._shared[key]
        shared.server.start_state = shared.state_after(setup)
        shared.server.reset()
        return shared.server

    def close(self) -> None:
        while self._shared:
            self._shared.popitem()[1].server.stop()
