import sys

import pytest

from tests.support import cluster
from tests.transport.peers import Http1, Http2, Server
from tests.transport.product import Product


def _stop(server):
    server.stop()
    assert server.log().count("Traceback") == server.log().count("RuntimeError: planned")


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("transport"))
    yield server
    _stop(server)


@pytest.fixture
def server(_shared_server):
    with _shared_server.opened:
        yield _shared_server


@pytest.fixture
def start(tmp_path, request):
    """Starts a server of the test's own, with the limits given."""

    def start(**options):
        server = Server(tmp_path, **options)
        request.addfinalizer(lambda: _stop(server))
        return server

    return start


@pytest.fixture(scope="session")
def _watched_pinnace():
    """Not the one that all tests share, whose memory they would move."""
    if sys.platform != "linux":
        pytest.skip("memory is capped and measured with Linux's own means")
    with cluster.start("pinnace") as started:
        yield started


@pytest.fixture
def product(_watched_pinnace, request):
    product = Product(_watched_pinnace, request.node.nodeid)
    with product.opened:
        yield product
    assert "Traceback" not in product.log(), product.log()[-5000:]


@pytest.fixture(params=[Http1, Http2])
def speak(request):
    return request.param


@pytest.fixture
def client(server, speak):
    return speak(server)
