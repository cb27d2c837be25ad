"""The pytest plugin. Until a test asks for `kube`, it imports and starts nothing."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pinnace.testing.pool import Pool, Setup
    from pinnace.testing.server import Server

_SERVER: pytest.StashKey[Server] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("kube_setup", "Files and folders that every `kube` test starts with.", "paths")
    parser.addini("kube_flags", "Flags for the server behind `kube`.", "args")


@pytest.fixture(scope="session")
def kube_flags(pytestconfig: pytest.Config) -> Sequence[str]:
    """The server's flags. Override it, or set `kube_flags` in pytest's configuration."""
    return list(pytestconfig.getini("kube_flags"))


@pytest.fixture(scope="session")
def kube_setup(pytestconfig: pytest.Config) -> Setup:
    """What tests start with: whatever `kube.apply` takes, or a function that is given `kube`.

    Override it, or set `kube_setup` in pytest's configuration.
    """
    return list(pytestconfig.getini("kube_setup")) or None


@pytest.fixture(scope="session")
def _kube_pool() -> Iterator[Pool]:
    from pinnace.testing.pool import Pool

    yield (pool := Pool())
    pool.close()


@pytest.fixture
def kube(
    request: pytest.FixtureRequest, _kube_pool: Pool, kube_flags: Sequence[str], kube_setup: Setup
) -> Iterator[Server]:
    """A clean Kubernetes API server, at which every client points by default."""
    __tracebackhide__ = True
    server = request.node.stash[_SERVER] = _kube_pool.clean_server(kube_flags, kube_setup)
    with server.as_default():
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (server := item.stash.get(_SERVER, None)):
        from pinnace.testing import ServerError, record

        try:
            shown = record.report(server.requests())
        except ServerError as error:
            shown = str(error)
        if shown:
            report.sections.append(("Requests to kube", shown))
    return report
