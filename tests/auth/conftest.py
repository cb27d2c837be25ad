import pytest

from tests.auth.outside import Outside


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    world = Outside(tmp_path_factory.mktemp("outside"))
    with world.backend:
        yield world
