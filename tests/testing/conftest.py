import pytest

from tests.testing.things import Client


@pytest.fixture
def client(kube):
    yield Client(kube)
    assert "Traceback" not in kube.log()
