import pytest

from tests.support import cluster
from tests.support.api import Api
from tests.support.places import HAVE_REFERENCE, NO_REFERENCE


@pytest.fixture(scope="session")
def reference():
    """One real server for the whole run."""
    if not HAVE_REFERENCE:
        pytest.skip(NO_REFERENCE)
    with cluster.start("reference") as server:
        yield server


@pytest.fixture(scope="session")
def pinnace():
    """One pinnace for the whole run, with the reference's flags."""
    with cluster.start("pinnace") as server:
        yield server
        assert "Traceback" not in server.log(), server.log()[-5000:]


@pytest.fixture
def api(pinnace, request):
    """A client of that pinnace, with a namespace of the test's own."""
    return Api(pinnace, request.node.nodeid)
